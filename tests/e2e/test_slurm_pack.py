"""Many trials to an allocation, on a real Slurm."""

import pytest

from fake_gpus import FakeGpus
from harness import wait_until
from slurm_site import GATED

pytestmark = pytest.mark.on_both_disks


def pack(project, settings):
    project.write("sweepq.yaml", f"targets: {{packed: {{type: slurm, pack: {settings}}}}}")


def test_many_trials_share_a_few_allocations_which_are_released_at_the_end(site, project):
    site.spec("echo score: {n}; [ {n} != 5 ]", "{range: [1, 100]}", "maximize: score", "packed")

    rows = project.json("run", "exp.yaml", status=1)

    assert [row["metrics"]["score"] for row in rows[:3]] == [100, 99, 98]
    assert project.counts() == {"succeeded": 99, "failed": 1}
    assert len(site.calls("sbatch")) == 2
    assert site.cluster.jobs() == []


def test_trials_in_one_allocation_get_a_gpu_each(site, project):
    pack(project, "{allocations: 1}")
    site.spec(
        "echo $CUDA_VISIBLE_DEVICES >> {root}/gpus\n" + GATED,
        "[1, 2, 3]",
        "resources: {gpus: 1, gpu_types: [t4]}",
        "packed",
    )
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(2)

    assert site.cluster.jobs("%N %b") == ["n2 gres:gpu:t4:2"]
    assert sorted(project.lines("gpus")) == ["0", "1"]
    assert site.why(2)["reason"] == "it needs 1 GPU, with 0 free"


def test_an_idle_allocation_is_released_while_another_is_in_use(site, project):
    pack(project, "{allocations: 2, slots: 1, idle: 1s}")
    site.spec(GATED, "[1, 2]", target="packed")
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(2)

    site.open(1)

    wait_until(lambda: len(site.cluster.jobs()) == 1, "one allocation to go")
    wait_until(lambda: project.counts() == {"succeeded": 1, "running": 1}, "its result")


def test_no_trial_starts_that_cannot_fit_in_the_time_left(site, project):
    # An allocation is good for 15 s, of which a trial may need 12. The first uses more than 3.
    pack(project, "{allocations: 1, slots: 1, time: 20s, idle: 1s}")
    command = "echo $SLURM_JOB_ID >> $TEST_PROJECT/jobs; [ {n} = 2 ] || sleep 3.5"
    site.spec(command, "[1, 2]", "timeout: 12s", "packed")

    rows = project.json("run", "exp.yaml")

    assert [row["attempts"] for row in rows] == [1, 1]
    assert len(set(project.lines("../jobs"))) == 2


def test_a_trial_too_long_for_any_allocation_is_refused(site, project):
    pack(project, "{time: 10m}")
    site.spec("true", more="timeout: 1h", target="packed")

    assert "can never start" in project.sweepq("run", "exp.yaml", status=2).stderr


def test_a_trial_that_outlasts_its_allocation_saves_and_goes_on_in_the_next(site, project):
    pack(project, "{allocations: 1, time: 12s}")
    site.spec(
        "[ -e {trial_dir}/saved ] && exit\ntrap 'touch {trial_dir}/saved; exit' TERM\n" + GATED,
        target="packed",
    )

    project.sweepq("run", "exp.yaml")

    assert [attempt["cause"] for attempt in site.why()["attempts"]] == ["time_limit", "exit"]


def test_the_trials_of_a_cancelled_allocation_go_on_in_another(site, project):
    pack(project, "{allocations: 1}")
    site.spec(GATED, "[1, 2]", target="packed")
    run = project.start("run", "exp.yaml")
    site.started(2)

    site.cluster.run("scancel", site.cluster.jobs()[0])
    site.started(4)
    site.open()

    assert run.wait(60) == 0
    assert site.why()["counts"]["failures"] == 0


def test_stop_ends_one_packed_trial_and_leaves_its_neighbour(site, project):
    site.spec(GATED, "[1, 2]", target="packed")
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(2)

    project.sweepq("stop", project.json("results")[0]["trial"])

    assert project.counts() == {"stopped": 1, "running": 1}


def test_trials_fail_with_slurms_words_if_it_rejects_their_allocation(site, project):
    site.intercept("sbatch", 'real --partition=gone "$@"; exit')
    site.spec("true", "[1, 2, 3]", target="packed")

    project.sweepq("run", "exp.yaml", status=1)

    assert project.counts() == {"failed": 3}
    assert "invalid partition" in site.why()["reason"]


def test_trials_share_an_allocations_gpus_by_size(site, project):
    FakeGpus(project, 2)
    pack(project, "{allocations: 1}")
    site.spec(GATED, "{range: [1, 8]}", "resources: {gpu_memory: 8GiB}", "packed")
    project.sweepq("run", "exp.yaml", "--detach")

    site.started(8)

    assert site.cluster.jobs("%C %b") == ["8 gres:gpu:2"]


def test_a_trial_too_large_for_the_gpus_that_slurm_grants_fails_and_lets_them_go(site, project):
    FakeGpus(project, 2)
    site.spec("true", more="resources: {gpu_memory: 80GiB}", target="packed")

    project.sweepq("run", "exp.yaml", status=1)

    assert "name larger ones in `gpu_types`" in site.why()["reason"]
    assert site.cluster.jobs() == []


def test_why_gives_slurms_reason_for_an_allocation(site, project):
    project.write("sweepq.yaml", "targets: {packed: {type: slurm, partition: closed, pack: true}}")
    site.spec("true", target="packed")
    project.sweepq("run", "exp.yaml", "--detach")

    wait_until(lambda: "is pending (PartitionDown)" in site.why()["reason"], "Slurm's reason")


def test_a_packed_trial_sees_its_own_job_and_not_the_one_it_was_submitted_from(site, project):
    site.spec("echo ${SLURM_ARRAY_JOB_ID-none} $MINE > {root}/seen\n" + GATED, target="packed")
    parent = {"SLURM_JOB_ID": "900", "SLURM_ARRAY_JOB_ID": "899", "MINE": "kept"}
    project.sweepq("run", "exp.yaml", "--detach", env=parent)

    [(_, job)] = site.started(1)

    assert site.cluster.jobs() == [job]
    assert project.lines("seen") == ["none kept"]


def test_a_trial_that_hears_of_a_preemption_before_its_supervisor_does_goes_on(site, project):
    # Slurm's own order of signals, with time between them.
    signals = "kill -CONT $PPID; (trap '' TERM; sleep 0.5; kill -TERM $PPID) & kill -TERM $$"
    site.spec(f"[ {{attempt}} = 2 ] && exit; {signals}", target="packed")

    project.sweepq("run", "exp.yaml")

    assert [attempt["cause"] for attempt in site.why()["attempts"]] == ["preemption", "exit"]
