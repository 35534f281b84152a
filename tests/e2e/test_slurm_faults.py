"""Time limits, preemption, outages and crashes, on a real Slurm."""

import contextlib
import os
import random
import shutil
import signal
import subprocess

import pytest

from faults import kill
from harness import is_alive, wait_until
from slurm_site import GATED

pytestmark = pytest.mark.on_both_disks

# The first run saves a checkpoint when it is signalled, and the run that is given it ends.
CHECKPOINTING = (
    """\
set -- {resume_args}
if [ "$1" = --resume ]; then echo "resumed from $(cat "$2")"; exit; fi
trap 'echo step 7 > {trial_dir}/last.ckpt; exit 0' TERM
"""
    + GATED
)
RESUMING = 'checkpoint: "*.ckpt"\nresume_args: --resume {checkpoint}\n'

AT_LIMIT = """\
sbatch: no time was given, so it gets the partition's MaxTime
sbatch: error: QOSMaxSubmitJobPerUserLimit
sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, \
user's size and/or time limits)"""


def kill_controller(project):
    pid = wait_until(project.controller_pid, "a controller")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid), "the controller to die")


def assert_resumed(site, **setbacks):
    why = site.why()
    assert why["state"] == "succeeded"
    assert {kind: count for kind, count in why["counts"].items() if count} == setbacks
    assert "resumed from step 7" in site.project.sweepq("logs", why["trial"]).stdout


def test_a_short_time_limit_is_announced_late_and_the_trial_goes_on_until_done(site, project):
    site.spec(CHECKPOINTING, more=RESUMING + "resources: {time: 4s}")

    project.sweepq("run", "exp.yaml")

    assert_resumed(site, preemptions=1)
    first = site.why()["attempts"][0]
    assert first["cause"] == "time_limit"
    assert first["seconds"] >= 3
    assert len(site.calls("sbatch")) == 2


def test_a_long_time_limit_is_announced_by_slurm(site, project):
    site.spec(CHECKPOINTING, more=RESUMING + "grace: 2m\nresources: {time: 2h}")
    run = project.start("run", "exp.yaml")
    [(_, job)] = site.started(1)

    assert "--signal=B:USR2@130" in site.calls("sbatch")[0]
    site.cluster.run(
        "scancel", "--batch", "--signal=USR2", job
    )  # What Slurm would do in two hours.

    assert run.wait(60) == 0
    assert_resumed(site, preemptions=1)


def test_a_preemption_that_sends_only_term_lets_the_trial_save_and_costs_no_retry(site, project):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, partition: low}}")
    site.spec(CHECKPOINTING, more=RESUMING)
    run = project.start("run", "exp.yaml")
    site.started(1)

    site.cluster.run("sbatch", "--nodes=2", "--exclusive", "--wrap=true")

    assert run.wait(90) == 0
    assert_resumed(site, preemptions=1)
    assert site.why()["attempts"][0]["cause"] == "preemption"


def test_slurms_own_requeue_is_followed_and_never_doubled(site, project):
    site.spec(CHECKPOINTING, more=RESUMING + "retries: 3")
    run = project.start("run", "exp.yaml")
    [(_, job)] = site.started(1)

    site.cluster.run("scontrol", "requeue", job)
    wait_until(lambda: "BeginTime" in site.why()["reason"], "the requeue to be seen")
    assert project.counts() == {"queued": 1}
    # A node refuses a job within the second in which it was taken away.
    site.cluster.run("scontrol", "update", f"JobId={job}", "StartTime=now+2")

    assert run.wait(60) == 0
    assert_resumed(site, preemptions=1)
    assert len(site.calls("sbatch")) == 1


@pytest.mark.upsets_slurm
def test_a_failed_node_costs_no_retry(site, project):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, options: [--no-requeue]}}")
    site.spec(GATED)
    run = project.start("run", "exp.yaml")
    site.started(1)
    [node] = site.cluster.jobs("%N")

    site.cluster.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    try:
        site.started(2)
    finally:
        site.cluster.run("scontrol", "update", f"NodeName={node}", "State=RESUME", check=False)
    site.open()

    assert run.wait(60) == 0
    assert site.why()["counts"]["failures"] == 0


def test_a_frozen_job_is_ended_and_submitted_again(site, project):
    site.spec("echo attempt {attempt}; [ {attempt} = 2 ] || sleep 1000", more="stall: 2s")

    project.sweepq("run", "exp.yaml")

    assert [attempt["cause"] for attempt in site.why()["attempts"]] == ["stall", "exit"]


def test_a_sites_limit_on_submitted_jobs_makes_trials_wait_and_costs_no_retry(site, project):
    # The real limit needs slurmdbd and a database, so this stands in for it.
    site.intercept(
        "sbatch",
        'last=$(grep -oP -- "--array=0-\\K\\d+" <<< "$*")\n'
        f"if (( $(squeue -hr | wc -l) + ${{last:-0}} + 1 > 3 ))\n"
        f'then echo "{AT_LIMIT}" >&2; exit 1; fi',
    )
    site.spec(GATED, "{range: [1, 7]}")
    run = project.start("run", "exp.yaml")

    site.started(3)
    wait_until(lambda: "QOSMaxSubmitJobPerUserLimit" in site.why(6)["reason"], "the reason")
    assert site.why(6)["state"] == "waiting"
    site.open()

    assert run.wait(120) == 0
    assert [row["attempts"] for row in project.json("results")] == [1] * 7


def test_a_job_that_sbatch_rejects_fails_with_slurms_words(site, project):
    site.intercept("sbatch", 'real --partition=gone "$@"; exit')
    site.spec("true", "[1, 2]")

    output = project.sweepq("run", "exp.yaml", status=1).stderr

    assert "invalid partition specified: gone" in output
    assert project.counts() == {"failed": 2}


@pytest.mark.slurm(MessageTimeout="4")
def test_an_sbatch_that_times_out_after_queueing_its_job_is_not_repeated(site, project):
    frozen = site.cluster.folder / "slurmctld.pid"
    site.intercept("sbatch", f'kill -STOP $(<{frozen}); real "$@"; kill -CONT $(<{frozen}); exit 1')
    site.spec("echo {n} >> {root}/ran", "[1, 2]")

    project.sweepq("run", "exp.yaml")

    assert len(site.calls("sbatch")) == 1
    assert sorted(project.lines("ran")) == ["1", "2"]


def test_an_sbatch_that_times_out_without_queueing_is_repeated(site, project):
    complaint = (
        "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
    )
    site.intercept("sbatch", f'mkdir $base/once 2>/dev/null && echo "{complaint}" && exit 1')
    site.spec("echo {n} >> {root}/ran")

    [row] = project.json("run", "exp.yaml")

    assert (row["attempts"], len(site.calls("sbatch")), project.lines("ran")) == (1, 2, ["1"])


def test_a_controller_killed_during_sbatch_waits_for_its_answer(site, project):
    site.intercept("sbatch", "until [ -e $base/project/answer ]; do sleep 0.05; done")
    site.spec("echo {n} >> {root}/ran", "[1, 2]")
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: site.calls("sbatch"), "sbatch")

    kill_controller(project)
    project.sweepq("resume", "--detach")
    project.write("answer", "")
    project.sweepq("wait")

    assert len(site.calls("sbatch")) == 1
    assert sorted(project.lines("ran")) == ["1", "2"]


@pytest.mark.parametrize("target", ["cluster", "packed"])
def test_killing_the_controller_again_and_again_doubles_and_forgets_nothing(site, project, target):
    project.write(
        "sweepq.yaml",
        "targets:\n  cluster: {type: slurm, max_queued: 8}\n"
        "  packed: {type: slurm, pack: {allocations: 2, slots: 2}}",
    )
    site.spec(
        "echo {n} >> {root}/ran; sleep 0.1; echo score: {n}",
        "{range: [1, 30]}",
        "metrics: [score]",
        target,
    )
    run = project.start("run", "exp.yaml")
    wait_until(project.counts, "the submission")

    moments = random.Random(4)
    kills = 0
    while kills < 25 and run.poll() is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(moments.uniform(0, 0.3))
        if pid := project.controller_pid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                kills += 1

    assert run.wait(120) == 0
    assert kills >= 3
    assert sorted(map(int, project.lines("ran"))) == list(range(1, 31))
    metrics = {row["params"]["n"]: row["metrics"] for row in project.json("results")}
    assert metrics == {n: {"score": n} for n in range(1, 31)}
    wait_until(lambda: not site.cluster.jobs(), "an empty queue")


@pytest.mark.on_own_disk  # The commands of Slurm 24.11 go on trying for a minute.
@pytest.mark.upsets_slurm
@pytest.mark.slurm(MessageTimeout="4")
def test_while_slurmctld_is_down_nothing_fails_and_nothing_is_submitted_again(site, project):
    site.spec(GATED + "touch {root}/ended.{n}; exit {n}", "[0, 3]")
    run = project.start("run", "exp.yaml")
    site.started(2)
    site.cluster.save_jobs()

    site.cluster.stop_controller()
    try:
        site.open()
        wait_until(lambda: "cannot be seen" in run.stderr.readline(), "the outage to be reported")
        assert set(project.counts()) <= {"running", "queued"}
    finally:
        site.cluster.start_controller()

    assert run.wait(120) == 1
    assert [(row["exit_code"], row["attempts"]) for row in project.json("results")] == [
        (0, 1),
        (3, 1),
    ]
    assert len(site.calls("sbatch")) == 1


@pytest.mark.slurm(MaxArraySize="4", MinJobAge="2")
def test_jobs_that_slurm_has_forgotten_keep_their_results_without_accounting(site, project):
    site.spec(GATED + "echo score: {n}; exit {n}", "[0, 3]", "metrics: [score]")
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(2)

    kill_controller(project)
    site.open()
    wait_until(lambda: not site.cluster.jobs(states="all"), "Slurm to forget", timeout=120)
    rows = project.json("resume", status=1)

    assert [(r["exit_code"], r["metrics"]["score"], r["attempts"]) for r in rows] == [
        (0, 0, 1),
        (3, 3, 1),
    ]
    assert site.calls("sacct") == []


def test_stop_after_a_crash_cancels_the_jobs_and_submits_nothing(site, project):
    project.write(
        "sweepq.yaml", "targets: {cluster: {type: slurm, partition: closed, max_queued: 2}}"
    )
    site.spec("true", "[1, 2, 3]")
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: project.counts().get("queued") == 2, "two jobs")

    kill_controller(project)
    project.sweepq("stop", "--all")

    assert project.counts() == {"stopped": 3}
    assert (site.cluster.jobs(), len(site.calls("sbatch"))) == ([], 1)


def test_sbatchs_answer_is_heard_after_the_client_that_started_the_controller_has_left(
    site, project
):
    site.intercept("sbatch", 'real "$@" && test -f /proc/$$/fd/1 && touch $base/heard; exit')
    site.intercept("sinfo", "until [ -e $base/project/left ]; do sleep 0.05; done")
    site.spec("true")

    project.sweepq("run", "exp.yaml", "--detach")
    project.write("left", "")

    wait_until((project.base / "heard").exists, "sbatch to print into its file")


@pytest.mark.slurm(FirstJobId="100")
def test_jobs_that_a_killed_slurmctld_forgot_are_submitted_again_though_others_have_their_ids(
    site, project
):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, partition: closed}}")
    project.write("job.sbatch", "#!/bin/sh\necho script {n} >> ran\n")
    project.write("script.yaml", "target: cluster\ntemplate: job.sbatch\nparams: {n: 1}")
    site.spec("echo command {n} >> {root}/ran")
    site.intercept("squeue", "until [ -e $base/project/look ]; do sleep 0.05; done")

    def submit(*arguments, jobs):
        project.sweepq("run", *arguments, "--detach")
        wait_until(lambda: project.counts() == {"queued": jobs}, f"{jobs} jobs")

    submit("exp.yaml", jobs=1)
    submit("script.yaml", jobs=2)
    ids = site.cluster.jobs()
    site.cluster.forget_jobs()
    submit("exp.yaml", "-p", "n=2", "--name", "later", jobs=3)
    submit("script.yaml", "-p", "n=2", "--name", "last", jobs=4)
    assert site.cluster.jobs() == ids
    site.cluster.run("scontrol", "update", "PartitionName=closed", "State=UP")
    project.write("look", "")
    project.sweepq("wait")

    assert sorted(project.lines("ran")) == ["command 1", "command 2", "script 1", "script 2"]


def test_a_job_that_slurm_holds_after_a_failed_launch_is_submitted_again(site, project):
    # A real one needs a node that fails at just that moment.
    site.intercept("sbatch", 'mkdir $base/once 2>/dev/null && set -- --hold "$@"')
    site.intercept(
        "squeue", 'real "$@" | sed -E "s/JobHeld[A-Za-z]+/launch failed requeued held/"; exit'
    )
    site.spec("true")

    project.sweepq("run", "exp.yaml")

    assert [attempt["cause"] for attempt in site.why()["attempts"]] == ["loss", "exit"]


@pytest.mark.upsets_slurm
def test_a_sweep_may_be_submitted_while_the_nodes_are_drained(site, project):
    site.spec("true", more="resources: {gpus: 1}")

    site.cluster.run("scontrol", "update", "NodeName=n[1-2]", "State=DRAIN", "Reason=test")
    try:
        project.sweepq("run", "exp.yaml", "--detach")
    finally:
        site.cluster.run("scontrol", "update", "NodeName=n[1-2]", "State=RESUME")

    assert [row["state"] for row in project.json("wait")] == ["succeeded"]


@pytest.mark.on_own_disk  # Another host cannot read back a log that was deleted.
@pytest.mark.parametrize("target", ["cluster", "packed"])
def test_a_job_whose_attempt_folder_is_deleted_runs_once(site, project, target):
    site.spec("echo score: 3\n" + GATED, more="maximize: score", target=target)
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(1)
    kill(project.controller_pid())

    shutil.rmtree(project.workspace / "attempts")
    project.sweepq("resume", "--detach")
    site.open()

    [row] = project.json("wait")
    assert (row["state"], row["attempts"], row["metrics"]) == ("succeeded", 1, {"score": 3})
    assert len(site.started()) == 1
