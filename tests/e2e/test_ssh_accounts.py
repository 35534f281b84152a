"""Hosts whose accounts are set up as people really have them."""

import subprocess

import pytest

from fake_gpus import FakeGpus
from faults import finish
from ssh_lab import GATED

# As `conda init` leaves it, below the test that Debian's and Ubuntu's ~/.bashrc start with.
STOCK_BASHRC = """\
case $- in *i*) ;; *) return;; esac
# >>> conda initialize >>>
__conda_setup="$('{conda}' 'shell.bash' 'hook' 2> /dev/null)"
eval "$__conda_setup"
# <<< conda initialize <<<
"""


def test_a_profile_may_keep_trials_to_some_gpus(project, lab):
    [box] = lab.target("box")
    FakeGpus(box, 4)
    with (box.home / ".profile").open("a") as profile:
        profile.write("export CUDA_VISIBLE_DEVICES=2\n")
    lab.spec("echo gpu: $CUDA_VISIBLE_DEVICES", "[1, 2]", "resources: {gpus: 1}\nmetrics: [gpu]")

    assert [row["metrics"]["gpu"] for row in project.json("run", "exp.yaml")] == [2, 2]


def test_the_file_in_bash_env_gives_its_functions_and_undoes_nothing(project):
    FakeGpus(project, 4)
    project.write("rc", "export CUDA_VISIBLE_DEVICES=0,1,2,3\ncd /\nshow() { echo $*; }\n")
    project.write("inner.sh", "show $CUDA_VISIBLE_DEVICES > seen\n")

    project.sweepq(
        "run", "--gpus", 1, "--", ": ; bash inner.sh", env={"BASH_ENV": "$TEST_PROJECT/project/rc"}
    )

    assert project.lines("seen") == ["0"]


def test_bashrc_undoes_neither_the_gpus_nor_the_folder(project, lab):
    [box] = lab.target("box")
    FakeGpus(box, 4)
    (box.home / "proj").mkdir()
    (box.home / "proj/version").write_text("old")
    (box.home / ".bashrc").write_text("export CUDA_VISIBLE_DEVICES=0,1,2,3\ncd ~/proj\n")
    project.write("version", "new")
    lab.spec("echo $CUDA_VISIBLE_DEVICES $(cat version)", more="resources: {gpus: 1}")

    [row] = project.json("run", "exp.yaml")

    assert project.sweepq("logs", row["trial"]).stdout == "0 new\n"


@pytest.mark.parametrize("settings", [{"conda": "work"}, {"setup": "conda activate work"}])
def test_conda_is_found_through_its_block_in_bashrc(project, lab, settings):
    [box] = lab.target("box", **settings)
    conda = box.home / "miniconda3/bin/conda"
    project.write(conda, """#!/bin/sh\necho 'conda() { export ACTIVE=$2; }'\n""", executable=True)
    (box.home / ".bashrc").write_text(STOCK_BASHRC.format(conda=conda))
    lab.spec("echo $ACTIVE")

    [row] = project.json("run", "exp.yaml")

    assert project.sweepq("logs", row["trial"]).stdout == "work\n"
    assert "its `setup` and environment work" in project.sweepq("doctor", "lab").stdout


@pytest.mark.parametrize("settings", [{"setup": "module load cuda"}, {"venv": "/no/such/venv"}])
def test_doctor_tries_a_targets_setup_and_environment(project, lab, settings):
    lab.target("box", **settings)

    assert "environment fails" in project.sweepq("doctor", "lab", status=2).stdout


def test_claims_go_where_the_hosts_profile_says(project, lab):
    [box] = lab.target("box")
    FakeGpus(box, 1)
    with (box.home / ".profile").open("a") as profile:
        profile.write(f"export SWEEPQ_CLAIMS_DIR={box.home}/claims\n")
    lab.spec(GATED, more="resources: {gpus: 1}")
    client = project.start("run", "exp.yaml")

    lab.started(1)

    assert len(list(box.home.glob("claims/*"))) == 1
    lab.open()
    finish(client)


def test_a_home_that_runs_no_programs_is_named(project, lab):
    [box] = lab.target("box")
    box.stop()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "noexec", "-", box.home], check=True)
    try:
        box.start()
    finally:
        subprocess.run(["umount", box.home], check=True)  # The host has its own copy of the mount.

    assert "set the target's `folder`" in project.sweepq("doctor", "lab", status=2).stdout


def test_one_pruner_judges_the_trials_of_all_targets(project, lab):
    lab.target("box", cpus=1)
    config = (project.root / "sweepq.yaml").read_text()
    project.write("sweepq.yaml", config.replace('"lab":', '"local": {"cpus": 1}, "lab":'))
    command = (
        "while :; do echo score: 0.{n}; sleep 0.1; [ ! -e $TEST_PROJECT/open ] || exit 0; done"
    )
    more = "maximize: score\nprune: {method: bandit, slack_factor: 0.5}"
    lab.spec(command, "[9, 1]", more, target="[local, lab]")
    client = project.start("run", "exp.yaml")

    next(line for line in client.stderr if "pruned" in line)
    lab.open()

    finish(client)
    assert [row["state"] for row in project.json("results")] == ["succeeded", "pruned"]


def test_a_target_may_change_its_type_under_a_live_controller(project, site, lab):
    lab.target("box")
    lab.spec(GATED)
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)
    controller = project.controller_pid()
    project.write("sweepq.yaml", "targets: {lab: {type: slurm}}")

    project.sweepq("run", "--target", "lab", "--", "test $SLURM_JOB_ID")

    assert project.controller_pid() == controller
    lab.open()
    project.sweepq("wait")
    assert project.counts() == {"succeeded": 2}
