"""`notify` runs a command when an experiment ends or first fails."""

import os
import signal

import pytest

from harness import is_alive, wait_until

NOTIFY = 'notify: echo "$SWEEPQ_EVENT $SWEEPQ_MESSAGE $WHO" >> told\n'


def told(project):
    """All that will be told, since the controller stays until it has been."""
    wait_until(lambda: not project.processes(), "the controller to leave")
    return [line.strip() for line in project.lines("told")]


def test_it_tells_of_the_first_failure_and_the_end_once_for_each_run(project):
    spec = "name: x\ncommand: test -e mended || exit {n}\nparams: {n: [0, 1, 2]}\nmax_parallel: 1\n"
    project.write("sweep.yaml", spec + NOTIFY)
    project.sweepq("run", "--detach", "sweep.yaml", env={"WHO": "ann"})
    failure, end = told(project)
    assert failure.startswith("failure x has its first failure: ")
    assert end == "end x has ended: 1 succeeded, 2 failed ann"

    project.write("mended", "")
    project.sweepq("retry", "x", env={"WHO": "bob"})
    project.sweepq("run", "sweep.yaml")
    project.sweepq("wait", "x")
    assert told(project)[2:] == ["end x has ended: 3 succeeded bob"]


def test_facts_arrive_as_variables_and_stay_text(project):
    name = "it's $(touch oops)"
    project.write("inner/sweep.yaml", 'command: "false"\nnotify: [./tell, one word]')
    project.write("inner/tell", '#!/bin/sh\nARGUMENT=$1 env > "$SWEEPQ_EVENT"', executable=True)
    [row] = project.json("run", "inner/sweep.yaml", "--name", name, status=1)
    told(project)
    assert {
        "ARGUMENT=one word",
        f"SWEEPQ_EXPERIMENT={name}",
        f"SWEEPQ_WORKSPACE={project.workspace}",
        f"SWEEPQ_FAILED_TRIAL={row['trial']}",
        "SWEEPQ_FAILED=1",
        "SWEEPQ_SUCCEEDED=0",
    } <= set(project.lines("inner/failure"))
    assert not list(project.root.rglob("oops"))


def test_the_config_speaks_for_experiments_that_do_not(project):
    project.write("sweepq.yaml", NOTIFY)
    project.write("quiet.yaml", "command: echo quiet\nnotify: false")
    project.write("steps.yaml", "steps: {a: {command: echo a}, b: {command: echo b, needs: a}}")
    project.sweepq("run", "quiet.yaml")
    project.sweepq("run", "steps.yaml")
    project.sweepq("run", "steps.yaml")
    project.python("import sweepq; print(sweepq.Executor().submit(abs, -1).result())")
    assert told(project) == ["end steps.yaml has ended: 2 succeeded"]


def test_a_slow_command_holds_up_no_trial_and_the_controller_waits_for_it(project, gates):
    spec = "command: exit {n}\nparams: {n: [1, 0]}\nmax_parallel: 1\nnotify: gate $SWEEPQ_EVENT"
    project.write("sweep.yaml", spec)
    project.sweepq("run", "--detach", "sweep.yaml")
    gates.wait_for("failure")
    wait_until(lambda: project.counts() == {"failed": 1, "succeeded": 1}, "the other trial")
    assert gates.started() == ["failure"]
    gates.open_all()
    told(project)
    assert gates.started() == ["failure", "end"]


def test_a_new_controller_tells_what_is_left_to_tell(project, gates):
    spec = "name: x\ncommand: test {n} = 2 && gate a\nparams: {n: [1, 2]}\n"
    project.write("sweep.yaml", spec + NOTIFY)
    project.sweepq("run", "--detach", "sweep.yaml", env={"WHO": "ann"})
    gates.wait_for("a")
    wait_until(lambda: project.lines("told"), "the failure to be told")
    controller = project.controller_pid()
    os.kill(controller, signal.SIGKILL)
    wait_until(lambda: not is_alive(controller), "the controller to die")
    project.sweepq("stop", "x")
    assert told(project)[1:] == ["end x has ended: 1 failed, 1 stopped ann"]
    assert not list((project.workspace / "notify").iterdir())


def test_a_command_that_fails_is_logged_and_changes_no_result(project):
    project.write("sweep.yaml", "command: echo\nnotify: echo no network >&2; exit 6")
    project.sweepq("run", "sweep.yaml")
    told(project)
    assert project.lines(".sweepq/controller.log") == [
        "the `notify` of sweep.yaml failed: exit code 6; no network"
    ]


@pytest.mark.parametrize("file", ["sweep.yaml", "sweepq.yaml"])
@pytest.mark.parametrize(
    ("setting", "words"), [("true", "a command, or false"), ("echo {name}", "no placeholder")]
)
def test_a_setting_that_cannot_work_is_refused(project, file, setting, words):
    project.write("sweep.yaml", "command: echo\n")
    project.write(file, ("command: echo" if file == "sweep.yaml" else "") + f"\nnotify: {setting}")
    refusal = project.sweepq("run", "sweep.yaml", status=2).stderr
    assert f"{file}:2: " in refusal
    assert words in refusal
