"""Commands on a real Slurm, when nothing goes wrong with the cluster."""

import os

import pytest

from harness import BINARY, wait_until
from slurm_site import GATED

pytestmark = pytest.mark.on_both_disks


def test_a_local_experiment_runs_on_the_cluster_as_one_array(site, project):
    project.write("train.sh", 'echo "accuracy: 0.$2 in job $SLURM_ARRAY_JOB_ID"; [ "$2" != 2 ]')
    project.write(
        "exp.yaml", "command: bash train.sh {args}\nparams: {n: [1, 2, 3]}\nmaximize: accuracy"
    )

    rows = project.json("run", "exp.yaml", "--target", "cluster", status=1)

    assert [(r["params"]["n"], r["state"], r["metrics"], r["exit_code"]) for r in rows] == [
        (3, "succeeded", {"accuracy": 0.3}, 0),
        (1, "succeeded", {"accuracy": 0.1}, 0),
        (2, "failed", {"accuracy": 0.2}, 1),
    ]
    [call] = site.calls("sbatch")
    assert "--array=0-2" in call
    assert not any(option in call for option in ("--gres", "--cpus", "--mem", "--time"))
    array = project.json("why", rows[0]["trial"])["attempts"][0]["job"].split("_")[0]
    assert project.sweepq("logs", rows[0]["trial"]).stdout == f"accuracy: 0.3 in job {array}\n"
    assert site.cluster.jobs() == []


def test_resources_become_sbatch_options(site, project):
    project.write(
        "sweepq.yaml",
        "targets:\n"
        "  cluster: {type: slurm, partition: main, account: lab, options: [--comment=a b]}",
    )
    site.spec(
        'echo "{gpus} {gpu_ids} $CUDA_VISIBLE_DEVICES $SLURMD_NODENAME" > {root}/seen\n' + GATED,
        more="resources: {gpus: 2, gpu_types: [h100, t4], cpus: 3, memory: 300MiB, time: 20m}",
    )
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(1)

    assert site.cluster.jobs("%P|%a|%k|%C|%m|%l|%b") == ["main|lab|a b|3|300M|20:00|gres:gpu:t4:2"]
    assert project.lines("seen") == ["2 0,1 0,1 n2"]


def test_trials_with_other_resources_get_an_array_of_their_own(site, project):
    site.spec(
        "echo $SLURM_CPUS_PER_TASK > {trial_dir}/cpus",
        "[1, 2]",
        'seeds: 2\nresources: {cpus: "{n}"}',
    )
    project.write("exp.yaml", (project.root / "exp.yaml").read_text().replace("[n]", "[n, seed]"))

    rows = project.json("run", "exp.yaml")

    assert len(site.calls("sbatch")) == 2
    cpus = sorted((row["params"]["n"], project.lines(f"{row['dir']}/cpus")) for row in rows)
    assert cpus == [(1, ["1"]), (1, ["1"]), (2, ["2"]), (2, ["2"])]


@pytest.mark.slurm(MaxArraySize="4", MinJobAge="2")
def test_arrays_keep_within_max_array_size(site, project):
    site.spec("true", "{range: [1, 10]}")

    assert {row["state"] for row in project.json("run", "exp.yaml")} == {"succeeded"}
    assert [call.split("--array=")[1].split()[0] for call in site.calls("sbatch")] == [
        "0-3",
        "0-3",
        "0-1",
    ]


def test_max_queued_is_kept_and_every_way_out_frees_its_place(site, project):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, max_queued: 2}}")
    site.intercept("sbatch", 'real "$@"; squeue -hr | wc -l >> $base/project/depths; exit')
    site.spec(GATED + "[ {n} != 1 ]", "[1, 2, 3, 4, 5]")
    run = project.start("run", "exp.yaml")

    site.started(2)
    wait_until(lambda: project.counts()["waiting"] == 3, "the others to wait")
    site.open(1)
    site.cluster.run("scancel", dict(site.started(3))["2"])
    site.started(4)
    site.open()

    assert run.wait(60) == 1
    assert project.counts() == {"succeeded": 3, "failed": 1, "stopped": 1}
    assert max(map(int, project.lines("depths"))) == 2


def test_a_request_that_the_cluster_can_never_meet_is_refused_before_anything_starts(site, project):
    site.spec("true", more="resources: {gpus: 3}")

    refusal = project.sweepq("run", "exp.yaml", status=2).stderr

    assert refusal.startswith("exp.yaml:")
    assert "node configuration is not available" in refusal
    assert site.calls("sbatch") == []


def test_why_gives_slurms_reason_and_stop_empties_the_queue(site, project):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, partition: closed}}")
    site.spec("true", "[1, 2, 3]")
    project.sweepq("run", "exp.yaml", "--detach")

    wait_until(lambda: "PartitionDown" in site.why()["reason"], "Slurm's reason")
    assert project.counts() == {"queued": 3}
    project.sweepq("stop", project.json("results")[1]["trial"])
    assert [job.split("_")[1] for job in site.cluster.jobs()] == ["0", "2"]
    project.sweepq("stop", "exp")

    assert project.counts() == {"stopped": 3}
    assert site.cluster.jobs() == []


def test_a_point_that_is_removed_leaves_the_queue(site, project):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, partition: closed}}")
    site.spec("true", "[1, 2]")
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: project.counts() == {"queued": 2}, "both jobs")

    site.spec("true", "[2]")
    project.sweepq("run", "exp.yaml", "--detach")

    wait_until(lambda: [job[-2:] for job in site.cluster.jobs()] == ["_1"], "the first to go")
    assert len(site.calls("sbatch")) == 1


def test_a_running_trial_shows_its_metrics_and_is_stopped_with_its_own_signal(site, project):
    site.spec(
        "trap 'echo saved > {root}/saved; exit' USR1\necho loss: 0.5\n" + GATED,
        more="signal: USR1\nmetrics: [loss]",
    )
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: project.json("results")[0]["metrics"] == {"loss": 0.5}, "a live metric")
    wait_until(lambda: project.counts() == {"running": 1}, "Slurm to say that it runs")

    project.sweepq("stop", "exp")

    assert project.lines("saved") == ["saved"]
    assert project.counts() == {"stopped": 1}


@pytest.mark.parametrize("options", ["[]", "[--job-name=mine]"])
def test_neither_spaces_in_a_name_nor_the_users_own_job_name_lose_a_job(site, project, options):
    project.write("sweepq.yaml", f"targets: {{cluster: {{type: slurm, options: {options}}}}}")
    site.spec(GATED)
    run = project.start("run", "exp.yaml", "--name", "two words; $(x)")
    site.started(1)

    assert site.cluster.jobs("%j") == ["mine" if "mine" in options else "two words; $(x)"]
    site.open()
    assert run.wait(60) == 0


def test_a_sweep_started_inside_an_array_job_does_not_pass_that_jobs_variables_on(site, project):
    site.spec("echo ${SLURM_ARRAY_JOB_ID-none} ${CUDA_VISIBLE_DEVICES-none} $MINE > {root}/seen")
    parent = {"SLURM_JOB_ID": "900", "SLURM_ARRAY_JOB_ID": "899", "SLURM_ARRAY_TASK_ID": "7"}

    project.sweepq("run", "exp.yaml", env={**parent, "CUDA_VISIBLE_DEVICES": "3", "MINE": "kept"})

    assert project.lines("seen") == ["none none kept"]


def test_jobs_and_their_retries_run_the_code_as_it_was_submitted(site, project):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm, options: [--hold]}}")
    project.write("train.sh", f"echo good >> {project.root}/ran; [ $SWEEPQ_ATTEMPT = 2 ]")
    site.spec("bash train.sh", more="retries: 1")
    run = project.start("run", "exp.yaml")
    for attempt in (1, 2):
        wait_until(
            lambda n=attempt: len(site.calls("sbatch")) == n and site.cluster.jobs(), "a job"
        )
        project.write("train.sh", f"echo broken >> {project.root}/ran")
        site.cluster.run("scontrol", "release", site.cluster.jobs()[0])

    assert run.wait(60) == 0
    assert project.lines("ran") == ["good", "good"]


def test_the_multi_node_example_meets_its_peers(site, project):
    project.copy_example("multi_node")
    # In the tests' network, the machine's own name leads nowhere.
    with (project.root / "sweep.yaml").open("a") as spec:
        spec.write("setup: 'echo \"$MASTER_ADDR\"; export MASTER_ADDR=127.0.0.1'\n")

    rows = project.json("run", "sweep.yaml", "--target", "cluster")

    assert [row["metrics"]["total"] for row in rows] == [sum(range(200)), sum(range(20))]
    assert project.sweepq("logs", rows[0]["trial"]).stdout.count(os.uname().nodename) == 2


def test_every_node_of_a_trial_gets_its_rank_and_the_signal(site, project):
    site.spec(
        "trap 'echo {node_rank} of {nodes} $SLURMD_NODENAME >> {root}/saved; exit 1' TERM\n"
        + GATED,
        more="resources: {nodes: 2}",
    )
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(2)

    project.sweepq("stop", "exp")

    assert sorted(project.lines("saved")) == ["0 of 2 n1", "1 of 2 n2"]


def test_inside_an_allocation_the_local_target_keeps_to_what_slurm_granted(site, project):
    project.write("wide.yaml", "command: 'true'\nresources: {cpus: 4}")
    project.write("fitting.yaml", "command: 'true'\nresources: {cpus: 3, gpus: 0}")
    inner = f"{BINARY} run fitting.yaml; echo $? > fits; {BINARY} run wide.yaml 2> refusal; true"

    site.cluster.run("sbatch", "--wait", "--cpus-per-task=3", f"--wrap={inner}", cwd=project.root)

    assert project.lines("fits") == ["0"]
    assert "this machine offers 3" in project.lines("refusal")[0]


def test_doctor_does_not_take_a_failed_sinfo_for_a_cluster_without_nodes(site, project):
    site.intercept("sinfo", "echo Socket timed out >&2; exit 1")

    assert "Socket timed out" in project.sweepq("doctor", "cluster", status=2).stdout


def test_doctor_passes_a_sound_target_and_says_what_to_mend(site, project):
    project.write(
        "sweepq.yaml", "targets: {good: {type: slurm}, typo: {type: slurm, partition: mian}}"
    )

    assert "GPUs of type a100, t4" in project.sweepq("doctor", "good").stdout
    faults = [finding for finding in project.json("doctor", status=2) if not finding["ok"]]

    assert {finding["target"] for finding in faults} == {"typo"}
    assert "did you mean 'main'?" in faults[0]["text"]


def test_a_built_script_runs_without_sweepq(site, project):
    site.spec(
        "echo {n} {node_rank} {master_addr} >> {root}/seen", '["a b"]', "resources: {nodes: 2}"
    )
    project.sweepq("build", "exp.yaml")
    assert site.calls("sbatch") == []

    [script] = (project.root / "sbatch").iterdir()
    site.cluster.run("sbatch", "--wait", str(script), cwd=project.root)

    assert sorted(project.lines("seen")) == [f"a b {rank} {os.uname().nodename}" for rank in (0, 1)]


@pytest.mark.parametrize("folder", ["é 100%j", "a\\b '$x' %j"])
def test_a_project_may_have_any_path(site, project, folder):
    project.root = project.root.rename(project.base / folder)
    site.spec("echo score: 7", more="maximize: score")

    [row] = project.json("run", "exp.yaml")

    assert row["metrics"] == {"score": 7}
