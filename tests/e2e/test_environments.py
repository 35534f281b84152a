"""`env`, `setup`, `workdir`, `venv` and `conda`."""

import shutil
import subprocess
import venv

import pytest

needs_micromamba = pytest.mark.skipif(
    not shutil.which("micromamba"), reason="micromamba is not on PATH"
)


def run(project, spec, **options):
    project.write("sweep.yaml", spec)
    return project.sweepq("run", "sweep.yaml", **options)


def test_env_and_workdir_take_placeholders(project):
    project.write("sets/a/.keep", "")

    run(project, "command: echo $SET > out\nparams: {n: a}\nenv: {SET: 'x{n}'}\nworkdir: sets/{n}")

    assert project.lines("sets/a/out") == ["xa"]


def test_the_users_own_setup_runs_first_in_the_commands_shell(project):
    project.write("modules.sh", 'module() { echo "$1 $TOOL" > out; }\n')

    run(project, "setup: [source modules.sh, TOOL=cuda]\ncommand: module load")

    assert project.lines("out") == ["load cuda"]


def test_a_failed_setup_line_is_named_and_the_command_does_not_run(project):
    failed = run(project, "setup: |\n  test -e missing\n  true\ncommand: touch ran", status=1)

    assert "setup (test -e missing) failed" in failed.stderr
    assert not (project.root / "ran").exists()


def test_a_step_overrides_the_project_which_overrides_the_personal_config(project):
    personal = "targets: {local: {env: {A: home, B: home, C: home}, setup: D=target}}"
    project.write("../home/.config/sweepq/config.yaml", personal)
    project.write("sweepq.yaml", "targets: {local: {env: {B: project, C: project}}}")

    run(project, "command: echo $A $B $C $D > out\nenv: {C: step}\nsetup: D+=+step")

    assert project.lines("out") == ["home project step target+step"]


def test_each_experiment_has_its_submitters_variables(project, gates):
    project.sweepq("run", "--detach", "-j", 1, "--", "gate a", env={"WHO": "first", "ONLY": "1"})

    project.sweepq("run", "-j", 1, "--", "echo $WHO$ONLY > out", env={"WHO": "second"})

    assert project.lines("out") == ["second"]


@pytest.mark.parametrize("command", ["python where.py", "[python, where.py]"])
def test_a_venv_is_activated(project, command):
    venv.create(project.root / "my env", symlinks=True)
    project.write("where.py", "import sys; print(sys.prefix, file=open('out', 'w'))")

    run(project, f"command: {command}\nvenv: my env")

    assert project.lines("out") == [str(project.root / "my env")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("venv: missing", "there is no venv at"),
        ("venv: forge", "that is a conda environment, so give it as `conda`"),
        ("conda: ./missing", "there is no conda environment at"),
    ],
)
def test_a_wrong_environment_is_refused_before_anything_starts(project, line, message):
    project.write("forge/conda-meta/history", "")

    refused = run(project, f"command: touch ran\n{line}", status=2)

    assert refused.stderr.startswith("sweep.yaml:2: ")
    assert message in refused.stderr


def test_setup_may_make_the_venv(project):
    setup = "mkdir -p made/bin; echo MARK=active > made/bin/activate"

    run(project, f"command: echo $MARK > out\nvenv: made\nsetup: {setup}")

    assert project.lines("out") == ["active"]


@pytest.fixture
def conda_prefix(project):
    for name in [name for name in project.env if name.startswith(("CONDA", "MAMBA"))]:
        del project.env[name]
    project.env["MAMBA_ROOT_PREFIX"] = str(project.base / "mamba")
    create = ["micromamba", "create", "--yes", "--quiet", "--offline", "--name", "tiny"]
    subprocess.run(create, env=project.env, check=True)
    return project.base / "mamba/envs/tiny"


@needs_micromamba
@pytest.mark.parametrize("name", ["tiny", "../mamba/envs/tiny"])
def test_a_conda_environment_is_activated_with_its_hooks(project, conda_prefix, name):
    project.write(conda_prefix / "etc/conda/activate.d/mark.sh", "export MARK=hooked\n")
    project.write(conda_prefix / "bin/tool", "#!/bin/sh\necho $MARK > out\n", executable=True)

    run(project, f"command: [tool]\nconda: {name}")

    assert project.lines("out") == ["hooked"]


@needs_micromamba
def test_setup_may_activate_an_environment_as_one_types_it(project, conda_prefix):
    project.write(conda_prefix / "etc/conda/activate.d/mark.sh", "export MARK=hooked\n")

    run(project, "command: echo $MARK > out\nsetup: micromamba activate tiny")

    assert project.lines("out") == ["hooked"]


@needs_micromamba
@pytest.mark.usefixtures("conda_prefix")
def test_an_unknown_conda_name_fails_the_trial_and_says_so(project):
    failed = run(project, "command: touch ran\nconda: tinny", status=1)

    assert "activating the conda environment tinny failed" in failed.stderr
    assert not (project.root / "ran").exists()
