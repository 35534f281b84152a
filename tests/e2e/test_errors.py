"""Bad input says where, what is wrong and what to do, and launches nothing."""

import pytest


def refusal(project, *arguments):
    refused = project.sweepq(*arguments, status=2)
    assert refused.stdout == ""
    assert not project.workspace.exists()
    [line] = refused.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("parms: {x: 1}", "unknown key 'parms'; did you mean 'params'?"),
        ("resources: {gpu: 1}", "did you mean 'gpus'?"),
        ("resources: {pools: {licence: 1}}", "did you mean 'license'?"),
        ("resources: {pools: {license: 3}}", "can never start"),
        ("resources: {memory: lots}", "'lots'"),
        ("timeout: 5x", "write it like 90s"),
        ("env: {A: '{trial_dri}'}", "trial_dir"),
        ("params: {x: [1, 2]}", "nothing uses 'x'"),
        ("params: {x: {expr: '1 +'}}", "1 +"),
        ("exclude: ['y > 1']", "'y'"),
        ("rows: missing.csv", "missing.csv"),
        ("metrics: {loss: 'no group'}", "exactly one group"),
        ("workdir: missing", "is not a folder"),
        ("stage: [{from: missing, to: copy}]", "nothing to stage"),
        ("target: clutser", "unknown target 'clutser'"),
    ],
)
def test_a_mistake_in_a_file_is_named_by_its_line(project, line, words):
    project.write("sweepq.yaml", "pools: {license: 2}")
    project.write("sweep.yaml", f"# A comment.\ncommand: touch ran\n{line}\n")

    message = refusal(project, "run", "sweep.yaml")

    assert message.startswith("sweep.yaml:3: ")
    assert words in message
    assert "; " in message


def test_a_mistake_in_the_config_is_named_by_its_line(project):
    project.write("sweepq.yaml", "targets:\n  local:\n    leave_fre: 1\n")

    message = refusal(project, "run", "--", "true")

    assert message.endswith("sweepq.yaml:3: unknown key 'leave_fre'; did you mean 'leave_free'?")


def test_one_bad_trial_at_the_end_keeps_all_from_starting(project):
    project.write("sweepq.yaml", "targets: {local: {cpus: 2}}")
    project.write("sweep.yaml", "command: echo\nparams: {n: [1, 2, 3]}\nresources: {cpus: '{n}'}")

    assert "needs 3 CPUs" in refusal(project, "run", "sweep.yaml")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("stauts", "did you mean 'status'?"),
        ("run", "nothing to run"),
        ("run missing.yaml", "there is no file 'missing.yaml'"),
        ("run --maximise acc -- true", "did you mean --maximize?"),
        ("run python train.py", "put -- before the command"),
        ("run -p lr -- true", "write it like -p lr=0.1,0.01"),
        ("run -p lr=1,2 -- echo {rl}", "lr"),
        ("run -p lr=uniform:0:1 -- true", "random"),
        ("run -p lr=1,2 --only lr=3 -- true", "--only"),
        ("run --maximize a --minimize a -- true", "an objective twice"),
        ("run -j 0 -- true", "-j: "),
        ("status nothing", "no experiment is called 'nothing'"),
        ("wait", "there is no workspace"),
    ],
)
def test_a_mistake_on_the_command_line_is_explained(project, arguments, words):
    assert words in refusal(project, *arguments.split())


@pytest.mark.parametrize(("script", "program"), [("train.py", "python"), ("train.sh", "bash")])
def test_a_script_in_place_of_a_file_is_shown_as_a_command(project, script, program):
    project.write(script, "echo accuracy: 1\n")

    assert f"`sweepq run -- {program} {script}`" in refusal(project, "run", script)
