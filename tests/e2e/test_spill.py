"""One sweep on several targets: this machine, a real Slurm and SSH hosts."""

import json
import os
import signal

import pytest

from fake_gpus import FakeGpus
from harness import wait_until

# Notes where it starts, and then waits for a file named after its value, or for `open`.
GATED = """\
echo "{n} ${SLURM_JOB_ID:+slurm}${BOX:-}:${WHERE:-} $SWEEPQ_ATTEMPT" >> $TEST_PROJECT/started
until [ -e $TEST_PROJECT/open ] || [ -e $TEST_PROJECT/open.{n} ]; do sleep 0.05; done
"""
LOCAL = {"cpus": 1, "env": {"WHERE": "local"}}
# Its jobs stay pending until they are released.
HELD = {"type": "slurm", "options": ["--hold"], "env": {"WHERE": "held"}}


def set_up(project, targets, values, more="", policy=None):
    project.write("sweepq.yaml", json.dumps({"targets": targets, "policy": policy}))
    project.write(
        "exp.yaml",
        f"name: exp\ntarget: [{', '.join(targets)}]\ncommand: {json.dumps(GATED)}\n"
        f"params: {{n: {values}}}\n{more}",
    )


def starts(project, count=0):
    """Waits for that many, and gives each as (value, where, attempt)."""
    wait_until(lambda: len(project.lines("../started")) >= count, f"{count} starts")
    return [tuple(line.split()) for line in project.lines("../started")]


def open_gate(project, value=None):
    (project.base / ("open" if value is None else f"open.{value}")).touch()


def wait_for_queued(project, count):
    wait_until(lambda: project.counts().get("queued") == count, f"{count} jobs to be queued")


def release_jobs(site):
    for job in site.cluster.jobs("%i"):
        site.project.sweepq("release", job, program="scontrol")


def test_a_sweep_runs_here_over_ssh_and_in_slurm_at_once(project, site, lab):
    lab.add("box")
    targets = {
        "local": LOCAL,
        "lab": {"type": "ssh", "hosts": ["box"], "cpus": 1, "env": {"WHERE": "lab"}},
        "cluster": {"type": "slurm", "max_queued": 1, "env": {"WHERE": "cluster"}},
    }
    set_up(project, targets, [1, 2, 3, 4, 5])
    planned = [row["trial"] for row in project.json("plan", "exp.yaml", "--target", "local")]
    project.sweepq("run", "exp.yaml", "--detach")

    assert {where for _, where, _ in starts(project, 3)} == {":local", "box:lab", "slurm:cluster"}
    open_gate(project)
    rows = project.json("wait")

    assert sorted(row["trial"] for row in rows) == sorted(planned)
    assert sorted(value for value, _, _ in starts(project)) == ["1", "2", "3", "4", "5"]


@pytest.mark.parametrize("policy", [None, "max_min_fairness_perf"])
def test_a_pending_job_is_pulled_back_when_a_local_gpu_frees(project, site, policy):
    FakeGpus(project, 1)
    set_up(project, {"local": LOCAL, "held": HELD}, [1, 2, 3], "resources: {gpus: 1}", policy)
    project.sweepq("run", "exp.yaml", "--detach")
    wait_for_queued(project, 2)
    assert starts(project, 1) == [("1", ":local", "1")]

    open_gate(project, 1)
    assert starts(project, 2)[1] == ("3", ":local", "1")
    wait_until(lambda: len(site.cluster.jobs()) == 1, "its job to be cancelled")
    open_gate(project)
    rows = project.json("wait")

    assert [(row["state"], row["attempts"]) for row in rows] == [("succeeded", 1)] * 3
    assert len(site.calls("sbatch")) == 1
    wait_until(lambda: site.cluster.jobs() == [], "the queue to empty")


def test_a_pending_job_is_pulled_back_through_a_login_node(project, site, lab):
    lab.add("login")
    set_up(project, {"local": LOCAL, "held": {**HELD, "via": "login"}}, [1, 2])
    project.sweepq("run", "exp.yaml", "--detach")
    wait_for_queued(project, 1)

    open_gate(project)
    project.sweepq("wait")

    assert starts(project) == [("1", ":local", "1"), ("2", ":local", "1")]
    wait_until(lambda: site.cluster.jobs() == [], "the queue to empty")


def test_packed_allocations_and_this_machine_share_a_sweep(project, site):
    packed = {"type": "slurm", "pack": {"allocations": 1, "slots": 2}}
    set_up(project, {"local": LOCAL, "packed": packed}, [1, 2, 3, 4])
    project.sweepq("run", "exp.yaml", "--detach")

    assert sorted(where for _, where, _ in starts(project, 3)) == [":local", "slurm:", "slurm:"]
    assert "its other targets have no room" in site.why(3)["reason"]
    open_gate(project)
    project.sweepq("wait")


def test_a_job_that_starts_after_it_was_pulled_back_runs_nothing(project, site):
    site.intercept("scancel", "exit 0")
    set_up(project, {"local": LOCAL, "held": HELD}, [1, 2])
    project.sweepq("run", "exp.yaml", "--detach")
    wait_for_queued(project, 1)
    open_gate(project, 1)
    starts(project, 2)

    release_jobs(site)
    wait_until(lambda: site.cluster.jobs() == [], "the job to come and go")

    wait_until(lambda: project.counts() == {"succeeded": 1, "running": 1}, "the trial to go on")
    open_gate(project)
    project.sweepq("wait")
    assert starts(project) == [("1", ":local", "1"), ("2", ":local", "1")]


def test_a_cancellation_that_comes_too_late_spares_the_rest_of_the_array(project, site):
    set_up(project, {"local": LOCAL, "held": HELD}, [1, 2, 3])
    project.sweepq("run", "exp.yaml", "--detach")
    wait_for_queued(project, 2)
    site.intercept("squeue", "echo Unable to contact slurm controller >&2; exit 1")
    wait_until(lambda: "cannot be reached" in site.why(1)["reason"], "Slurm to be missed")
    open_gate(project, 1)
    starts(project, 2)  # Trial 3 runs here, and its job has yet to be cancelled.
    release_jobs(site)
    starts(project, 3)
    wait_until(lambda: len(site.cluster.jobs()) == 1, "its job to come and go")

    site.intercept("squeue", "")
    wait_until(lambda: project.counts() == {"succeeded": 1, "running": 2}, "Slurm to be seen")
    open_gate(project)

    assert [row["attempts"] for row in project.json("wait")] == [1, 1, 1]
    assert site.calls("scancel") == []


def test_a_new_controller_clears_away_a_batch_that_was_pulled_back(project, site):
    site.intercept("scancel", "exit 0")
    set_up(project, {"local": LOCAL, "held": HELD}, [1, 2])
    project.sweepq("run", "exp.yaml", "--detach")
    wait_for_queued(project, 1)
    open_gate(project, 1)
    starts(project, 2)
    os.kill(project.controller_pid(), signal.SIGKILL)

    project.sweepq("resume", "--detach")
    release_jobs(site)
    wait_until(lambda: site.cluster.jobs() == [], "the job to come and go")
    open_gate(project)
    project.sweepq("wait")

    assert list(project.workspace.glob("slurm/batches/*")) == []
    assert starts(project) == [("1", ":local", "1"), ("2", ":local", "1")]


def test_a_job_that_has_just_started_is_left_to_run(project, site):
    set_up(project, {"local": LOCAL, "held": HELD}, [1, 2])
    project.sweepq("run", "exp.yaml", "--detach")
    wait_for_queued(project, 1)
    # So the controller takes the job for pending all along.
    site.intercept("squeue", "until [ -e $base/open ]; do sleep 0.05; done")
    release_jobs(site)
    starts(project, 2)

    open_gate(project, 1)
    wait_until(lambda: project.counts().get("succeeded") == 1, "the local trial to end")
    open_gate(project)
    project.sweepq("wait")

    assert starts(project) == [("1", ":local", "1"), ("2", "slurm:held", "1")]
    assert site.calls("scancel") == []


def test_a_new_controller_finds_each_attempt_on_its_target(project, site):
    site.intercept("scancel", "exit 0")
    set_up(project, {"local": LOCAL, "held": HELD}, [1, 2, 3])
    project.sweepq("run", "exp.yaml", "--detach")
    wait_for_queued(project, 2)
    open_gate(project, 1)
    starts(project, 2)  # Trial 3 runs here, and its job is still in the queue.
    os.kill(project.controller_pid(), signal.SIGKILL)
    release_jobs(site)
    starts(project, 3)

    project.sweepq("resume", "--detach")
    wait_until(lambda: project.counts() == {"succeeded": 1, "running": 2}, "both to be adopted")
    open_gate(project)
    rows = project.json("wait")

    assert starts(project)[1:] == [("3", ":local", "1"), ("2", "slurm:held", "1")]
    assert [row["attempts"] for row in rows] == [1, 1, 1]


def test_trials_that_do_not_fit_one_target_use_the_other(project, site):
    FakeGpus(project, 1)
    targets = {"cluster": {"type": "slurm"}, "local": LOCAL}
    set_up(project, targets, [0.5, 2], 'resources: {gpus: "{n}"}')
    open_gate(project)

    run = project.sweepq("run", "exp.yaml")

    assert sorted(starts(project)) == [("0.5", ":local", "1"), ("2", "slurm:", "1")]
    assert "trials that do not fit 'cluster' use the other targets" in run.stderr


def test_trials_that_slurm_rejects_use_the_other_target(project, site):
    set_up(project, {"cluster": {"type": "slurm", "partition": "gone"}, "local": LOCAL}, [1, 2])
    open_gate(project)

    rows = project.json("run", "exp.yaml")

    assert starts(project) == [("1", ":local", "1"), ("2", ":local", "1")]
    assert [row["attempts"] for row in rows] == [1, 1]


def test_a_trial_that_fits_no_target_is_refused_with_each_reason(project, site):
    set_up(project, {"local": LOCAL, "cluster": {"type": "slurm"}}, [1], "resources: {gpus: 0.5}")

    refusal = project.sweepq("run", "exp.yaml", status=2).stderr

    assert "fits none of these targets" in refusal
    assert "local: " in refusal
    assert "Slurm hands out whole GPUs" in refusal


def test_every_target_runs_the_same_frozen_code(project, site):
    project.write("sweepq.yaml", json.dumps({"targets": {"local": LOCAL, "held": HELD}}))
    project.write("train.sh", "until [ -e $TEST_PROJECT/open ]; do sleep 0.05; done; echo v: 1")
    project.sweepq(
        *("run", "--target", "local,held", "-p", "n=1,2", "--metric", "v", "--detach"),
        *("--", "sh", "train.sh"),
    )
    project.write("train.sh", "echo v: 2")
    open_gate(project)

    assert [row["metrics"]["v"] for row in project.json("wait")] == [1, 1]


def test_a_bad_list_of_targets_is_refused(project):
    def refusal(targets):
        return project.sweepq("run", "--target", targets, "--", "true", status=2).stderr

    assert "the target 'local' is named twice" in refusal("local,local")
    assert "unknown target 'locl'; did you mean 'local'?" in refusal("local,locl")
