"""How the Python package finds the executable and the controller."""

import json
import socket

from harness import wait_until


def test_an_executor_starts_a_controller_that_leaves_after_it(project):
    source = "import sweepq\nwith sweepq.Executor():\n    input('made\\n')"
    script = project.start_python(source, stdin=-1)
    assert script.stdout.readline() == "made\n"
    wait_until(lambda: len(project.processes()) == 3, "the script, its broker and a controller")
    assert project.json("status")["experiments"] == []
    script.communicate("\n")
    wait_until(lambda: not project.processes(), "the controller to leave")


def test_the_brokers_refusal_is_raised_with_its_message(project):
    printed = project.python("""
        import sweepq
        from sweepq._client import Client
        with Client() as client:
            try:
                client.ask("dance")
            except sweepq.Error as error:
                print(error)
    """)
    assert printed.stdout.startswith("this sweepq does not know the verb 'dance'; install the")


def test_a_bad_flag_is_raised_and_not_printed_too(project):
    printed = project.python("""
        import sweepq
        for start in (sweepq.Executor, lambda flags: sweepq.run(["true"], flags=flags)):
            try:
                start(flags=["--forse"])
            except sweepq.Error as error:
                print(error)
    """)
    assert printed.stdout == 2 * "`sweepq run` has no flag --forse; did you mean --force?\n"
    assert printed.stderr == ""


def test_a_controller_refuses_unknown_verbs_and_later_protocols(project, gates):
    project.sweepq("run", "--detach", "--", "gate", "a")
    [owner] = [json.loads(file.read_text()) for file in project.workspace.glob("owners/owner.*")]
    ours = owner["protocol"]

    def refusal(verb, protocol):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(owner["socket"])
            connection.sendall(json.dumps({"protocol": protocol, "verb": verb}).encode() + b"\n")
            with connection.makefile() as replies:
                return json.loads(replies.readline())["error"]

    assert refusal("dance", ours) == "the controller does not know the verb 'dance'"
    assert f"the controller speaks protocol {ours}, not {ours + 1}" in refusal("status", ours + 1)


def test_a_wrong_path_to_the_executable_is_named(project):
    printed = project.python(
        "import sweepq; sweepq.Executor()", env={"SWEEPQ": "/no/such"}, status=1
    )
    assert "sweepq.Error: SWEEPQ is /no/such, which is not an executable" in printed.stderr
