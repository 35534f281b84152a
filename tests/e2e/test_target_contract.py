"""What every kind of target has to do. A new kind adds its set-up to `SET_UPS`."""

import os
import re
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from gated_sweep import GatedSweep, gated
from harness import wait_until


@dataclass
class Target:
    sweep: GatedSweep
    # A command that notes its start and its attempt, and waits for `sweep.open()`.
    gated: str
    # Whether it is rid of all that the trials had: processes, jobs or instances.
    is_clear: Callable[[], bool]


def target_named(name, project, is_clear):
    """For one whose trials can see the test's folder."""
    sweep = GatedSweep(project, name, project.base)
    return Target(sweep, gated(project.base, "$SWEEPQ_ATTEMPT"), is_clear)


def this_machine(project, _fixture):
    return target_named("local", project, lambda: not project.processes())


def ssh_host(project, fixture):
    [box] = fixture("lab").target("box")
    return target_named("lab", project, lambda: not box.processes())


def cluster(name, project, fixture):
    site = fixture("site")
    return target_named(name, project, lambda: not site.cluster.jobs())


def cluster_over_ssh(project, fixture):
    target = cluster("cluster", project, fixture)
    fixture("lab").add("login")
    del project.env["SLURM_CONF"]
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, via: login}}")
    return target


def rented_host(provider, project, fixture):
    cloud = fixture("start_cloud")(provider)
    cloud.target()
    sweep = GatedSweep(project, "sky", cloud.shared)
    return Target(
        sweep, gated("/mnt", "$SWEEPQ_ATTEMPT"), lambda: len(cloud.rented) == 1 and not cloud.billed
    )


# Each name starts with that of its kind.
SET_UPS = {
    "local": this_machine,
    "ssh": ssh_host,
    "slurm": partial(cluster, "cluster"),
    "slurm-packed": partial(cluster, "packed"),
    "slurm-via-ssh": cluster_over_ssh,
    "ec2": partial(rented_host, "ec2"),
    "gce": partial(rented_host, "gce"),
}


@pytest.fixture(params=SET_UPS)
def target(request, project):
    target = SET_UPS[request.param](project, request.getfixturevalue)
    yield target
    wait_until(target.is_clear, "the target to be clear")


def test_every_kind_of_target_is_covered(project):
    project.write("sweepq.yaml", "targets: {new: {type: unheard_of}}")

    refusal = project.sweepq("plan", "--", "true", status=2).stderr

    kinds = re.findall(r"\w+", refusal.rpartition("use one of:")[2])
    assert set(kinds) == {name.partition("-")[0] for name in SET_UPS}


def test_results_come_back_and_failures_are_retried(project, target):
    """Trial `n` succeeds at its nth attempt, and gets two."""
    project.write("train.sh", 'echo "score: $1"; echo "made by $1" > "$2/out"\n')
    target.sweep.spec(
        "sh train.sh {n} {trial_dir}\n[ $SWEEPQ_ATTEMPT -ge {n} ] || exit 7",
        "[1, 2, 3]",
        "minimize: score\nretries: 1",
    )

    rows = project.json("run", "exp.yaml", status=1)

    assert [(row["state"], row["attempts"], row["exit_code"], row["metrics"]) for row in rows] == [
        ("succeeded", 1, 0, {"score": 1}),
        ("succeeded", 2, 0, {"score": 2}),
        ("failed", 2, 7, {"score": 3}),
    ]
    assert [Path(row["dir"], "out").read_text() for row in rows] == [
        f"made by {n}\n" for n in (1, 2, 3)
    ]
    assert project.sweepq("logs", rows[0]["trial"]).stdout == "score: 1\n"


def test_each_trial_gets_its_copy_of_the_config(project, target):
    project.write("base.yaml", "n: 0  # Swept.\n")
    target.sweep.spec("cat {config}", "[1, 2]", "config: base.yaml\nminimize: n")

    rows = project.json("run", "exp.yaml")

    copies = [f"n: {n}  # Swept.\n" for n in (1, 2)]
    assert [project.sweepq("logs", row["trial"]).stdout for row in rows] == copies
    assert [Path(row["dir"], "config/base.yaml").read_text() for row in rows] == copies


def test_stop_ends_a_trial_and_keeps_what_it_saved(project, target):
    target.sweep.spec("trap 'echo saved > {trial_dir}/state; exit' TERM\n" + target.gated)
    project.sweepq("run", "exp.yaml", "--detach")
    target.sweep.started(1)

    project.sweepq("stop", "exp")

    [row] = project.json("results")
    assert row["state"] == "stopped"
    assert Path(row["dir"], "state").read_text() == "saved\n"


def test_a_new_controller_adopts_a_running_trial(project, target):
    target.sweep.spec(f"echo begun\n{target.gated}echo score: 3", more="maximize: score")
    project.sweepq("run", "exp.yaml", "--detach")
    target.sweep.started(1)
    os.kill(project.controller_pid(), signal.SIGKILL)
    wait_until(lambda: project.controller_pid() is None, "the controller to die")

    project.sweepq("resume", "--detach")
    target.sweep.open()
    project.sweepq("wait")

    [row] = project.json("results")
    assert (row["state"], row["attempts"], row["metrics"]) == ("succeeded", 1, {"score": 3})
    assert target.sweep.started() == [("1", "1")]
    assert project.sweepq("logs", row["trial"]).stdout == "begun\nscore: 3\n"
