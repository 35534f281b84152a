"""Real trials under a policy."""

import json
import os
import re
import signal

import pytest

from gates import Gates, trial_with, wait_for_reason
from harness import REPOSITORY, wait_until
from mock_cloud import GATED, on_ec2
from trainees import Trainees, give_gpus, set_rates

POLICIES = re.findall(r'\{"(\w+)", Family::', (REPOSITORY / "src/policy/policy.cpp").read_text())


@pytest.fixture
def trainees(project):
    return Trainees(project)


def start_gated(project, name, values, more="", gpus=1, **options):
    project.write(
        f"{name}.yaml",
        f"name: {name}\ncommand: gate {{n}}\nparams: {{n: {values}}}\n"
        f"resources: {{gpus: {gpus}}}\n{more}",
    )
    return project.sweepq("run", f"{name}.yaml", "--detach", **options)


def test_every_policy_of_the_simulator_runs_a_sweep(project, trainees):
    give_gpus(project, "fast", "slow")
    assert len(POLICIES) > 20
    for policy in [*POLICIES, "allox_alpha=0.5"]:
        trainees.configure(policy)
        done = project.sweepq("run", "--force", "--gpus", "1", "-p", "n=1..3", "--", "true")
        assert "no allocation" not in done.stderr
        assert project.counts() == {"succeeded": 3}


def move_to_the_faster_gpu(project, trainees, setup):
    """Trial "a" starts on the slow one, as "hog" has the other until it ends."""
    give_gpus(project, "fast", "slow")
    trainees.configure()
    trainees.start("hog", ["hog"], resources="{gpus: 1, gpu_types: [fast]}")
    trainees.wait_for("hog", on="fast")
    trainees.start("exp", ["a"], f"preemptible: true\nsetup: '{setup}'")
    trainees.wait_for("a", on="slow")
    trainees.open("hog")
    trainees.wait_for("a", on="fast")


def test_a_trial_explores_and_moves_to_the_faster_gpu(project, trainees):
    move_to_the_faster_gpu(project, trainees, setup="true")
    status = project.json("status")["policy"]
    assert status["preemptions"] >= 1
    assert (
        "max_min_fairness_perf hands out the GPUs in rounds of 0.5s"
        in project.sweepq("status").stdout
    )
    assert "preempted" in project.sweepq("why", trial_with(project, n="a")).stdout

    before = status["lease_extensions"]
    wait_until(lambda: project.json("status")["policy"]["lease_extensions"] > before + 3, "rounds")
    trainees.finish("a", "hog")
    assert {attempt for _, attempt, _ in trainees.log("hog")} == {1}


def test_plain_scripts_take_turns_without_using_up_attempts(project, trainees):
    give_gpus(project, "fast")
    trainees.configure()
    more = "preemptible: true\nsignal: USR1\nresume_args: --resume\nmax_attempts: 1"
    trainees.start("exp", ["a", "b"], more, program="plain")
    trainees.wait_for("a", attempt=2)
    trainees.wait_for("b", attempt=2)
    trainees.finish("a", "b")
    assert project.counts() == {"succeeded": 2}
    assert re.search(r"\dm?s$", project.sweepq("gpus", "--speeds").stdout)


def test_a_slow_resume_is_measured_as_the_cost_of_a_restart(project, trainees):
    move_to_the_faster_gpu(project, trainees, setup="[ $SWEEPQ_ATTEMPT = 1 ] || sleep 4")
    resumed = len(trainees.log("a"))
    wait_until(lambda: len(trainees.log("a")) > resumed + 150, "the resumed attempt to be timed")
    trainees.finish("a")

    records = json.loads((project.workspace / "speeds.json").read_text())
    [restart] = [record["restart"] for record in records if record["experiment"] == "exp"]
    assert restart["mean"] > 1


def test_other_trials_are_never_preempted(project, trainees):
    give_gpus(project, "fast")
    trainees.configure()
    trainees.start("exp", ["a", "b"])
    wait_until(lambda: len(trainees.log("a")) > 150, "six rounds")
    wait_for_reason(project, "max_min_fairness_perf gives it 50% of the time on fast", n="b")
    assert not trainees.log("b")
    trainees.finish("a", "b")
    assert [row["attempts"] for row in project.json("results")] == [1, 1]


def test_a_new_controller_goes_on_with_the_rounds(project, trainees):
    give_gpus(project, "fast")
    trainees.configure()
    trainees.start("exp", ["a", "b"], "preemptible: true")
    trainees.wait_for("a")
    os.kill(project.controller_pid(), signal.SIGKILL)
    project.sweepq("resume", "--detach")
    latest = max(attempt for _, attempt, _ in trainees.log("a"))
    trainees.wait_for("b")
    trainees.wait_for("a", attempt=latest + 1)
    trainees.finish("a", "b")


@pytest.mark.parametrize(
    ("policy", "high", "low"),
    [
        ({}, "priority: 3", "priority: 1"),
        (
            {"name": "max_min_fairness_water_filling_perf", "teams": {"x": 3, "y": {"weight": 1}}},
            "team: x",
            "team: y\npriority: 9",
        ),
    ],
    ids=["priority", "teams"],
)
def test_gpus_are_divided_by_weight_not_by_the_number_of_trials(
    project, trainees, policy, high, low
):
    give_gpus(project, *["fast"] * 4)
    gates = Gates(project)
    # Beside so long a round, the time for which `low` has waited longer counts for nothing.
    trainees.configure(**policy, round="1h")
    start_gated(project, "first", "[wide]", gpus=4)
    gates.wait_for("wide")
    start_gated(project, "low", [f"low{n}" for n in range(20)], low)
    start_gated(project, "high", [f"high{n}" for n in range(5)], high)
    wait_for_reason(project, "gives it", n="high4")
    # If it ended by itself, the others would soon be taken to be as short as it was.
    project.sweepq("stop", "first")
    gates.wait_for_count(5)
    assert sorted(gates.started()) == ["high0", "high1", "high2", "low0", "wide"]
    gates.open_all()
    project.sweepq("wait", "high")


def test_a_deadline_gets_turns_for_a_trial_that_would_have_none(project, trainees):
    give_gpus(project, "fast")
    trainees.configure("max_sum_throughput_normalized_by_cost_perf_SLOs")
    trainees.start("light", ["light"], "preemptible: true")
    trainees.start("heavy", ["heavy"], "preemptible: true\nsetup: 'true'")
    wait_until(lambda: len(project.json("gpus", "--speeds").get("fast", [])) == 2, "both speeds")
    wait_for_reason(project, "puts other trials first", n="heavy")
    turns = trainees.log("heavy")[-1][1]

    trainees.start("heavy", ["heavy"], "preemptible: true\nsetup: 'true'\ndeadline: 50h")
    trainees.wait_for("heavy", attempt=turns + 1)
    trainees.finish("light", "heavy")


def test_visible_gpus_and_max_parallel_hold(project, trainees):
    give_gpus(project, "fast", "slow", "slow", "slow")
    gates = Gates(project)
    trainees.configure()
    start_gated(
        project, "exp", "[a, b, c]", "max_parallel: 2", env={"CUDA_VISIBLE_DEVICES": "1,2,3"}
    )
    gates.wait_for_count(2)
    wait_for_reason(project, "max_parallel", n="c")
    gates.open_all()
    project.sweepq("wait")
    assert all(gates.gpus(name) != [0] for name in "abc")


def test_a_packing_policy_pairs_trials_whose_memory_fits(project, trainees):
    gpus = give_gpus(project, "fast")
    trainees.configure("max_min_fairness_packed")
    trainees.start("exp", ["first", "a", "b"], "speed_depends_on: []")
    trainees.wait_for("first")
    gpus.gpus[0]["memory.used"] = 3072
    gpus.save()
    wait_until(lambda: "3GiB" in project.sweepq("gpus", "--speeds").stdout, "its peak")
    trainees.open("first")
    wait_until(lambda: len(project.json("gpus")[0]["holders"]) == 2, "a pair")

    def pair_rates():
        return project.json("gpus", "--speeds")["fast"]["('exp', 1)"].get("('exp', 1)")

    assert all(rate > 0 for rate in wait_until(pair_rates, "the pair to be timed"))
    trainees.finish("a", "b")


def test_a_trial_moves_between_ssh_hosts_with_its_checkpoint(project, lab, trainees):
    for name, gpu in (("box1", "slow"), ("box2", "fast")):
        give_gpus(lab.add(name), gpu)
    trainees.configure(targets={"lab": {"type": "ssh", "hosts": ["box1", "box2"]}})
    trainees.start("hog", ["hog"], "target: lab", resources="{gpus: 1, gpu_types: [fast]}")
    trainees.wait_for("hog", on="fast")
    trainees.start("exp", ["a"], "target: lab\npreemptible: true\nsetup: 'true'")
    trainees.wait_for("a", on="slow")
    trainees.open("hog")
    trainees.wait_for("a", on="fast")
    trainees.finish("a")


@pytest.mark.parametrize(
    ("config", "keys", "message"),
    [
        ("policy: min_jtc", "", "sweepq.yaml:1: unknown policy 'min_jtc'; did you mean 'min_jct'?"),
        ("policy: {name: fifo, teams: {x: 1}}", "", "'fifo' knows nothing of teams"),
        ("policy: {name: fifo, round: 0}", "", "'round' must be"),
        ("pools: {}", "team: x", "exp.yaml:2: there are no teams"),
        ("pools: {}", "policy: fifo", "'policy' belongs in sweepq.yaml"),
        ("pools: {}", "deadline: 2030-02-30 09:00", "must be a duration or a time"),
        ("pools: {}", "speed_depends_on: [batch]", "unknown parameter 'batch'"),
    ],
)
def test_bad_settings_are_refused(project, config, keys, message):
    project.write("sweepq.yaml", config)
    project.write("exp.yaml", f"command: 'true'\n{keys}")
    assert message in project.sweepq("run", "exp.yaml", status=2).stderr


def test_a_policy_says_what_it_does_not_weigh(project, trainees):
    give_gpus(project, "fast")
    trainees.configure("min_jct")
    project.write("exp.yaml", "command: 'true'\nresources: {gpus: 1}\npriority: 2\ndeadline: 1h")
    warnings = project.sweepq("plan", "exp.yaml").stderr
    assert "min_jct does not weigh `priority`" in warnings
    assert "min_jct does not weigh `deadline`" in warnings


def test_preemptible_without_a_policy_is_warned_of(project, trainees):
    project.write("exp.yaml", "command: 'true'\npreemptible: true")
    assert "no policy is set" in project.sweepq("plan", "exp.yaml").stderr
    trainees.configure("min_jct")
    assert "no policy is set" not in project.sweepq("plan", "exp.yaml").stderr


def test_trials_take_turns_in_a_packed_allocation(site, project, trainees):
    gpus = give_gpus(project, "fast", "fast")
    gpus.gpus[0]["memory.used"] = gpus.gpus[1]["memory.used"] = 2048
    gpus.save()
    trainees.configure(targets={"packed": {"type": "slurm", "pack": {"allocations": 1}}})
    more = "target: packed\npreemptible: true\nspeed_depends_on: []"
    trainees.start("exp", list("abc"), more, resources="{gpus: 1, gpu_types: [t4]}")
    for name in "abc":
        trainees.wait_for(name, attempt=2)
    wait_until(lambda: "2GiB" in project.sweepq("gpus", "--speeds").stdout, "their peak memory")
    trainees.finish(*"abc")


def test_the_policy_can_be_set_and_taken_away_while_trials_run(project, trainees):
    give_gpus(project, "fast")
    trainees.start("exp", ["a", "b", "c"], "preemptible: true")
    trainees.wait_for("a")
    trainees.configure()
    project.sweepq("resume", "--detach")
    trainees.wait_for("b")

    project.write("sweepq.yaml", "pools: {}")
    project.sweepq("resume", "--detach")
    assert "policy" not in project.json("status")
    trainees.finish(*"abc")


def test_what_the_policy_cannot_seat_spills_to_a_queue(site, project, trainees, gates):
    give_gpus(project, "fast")
    trainees.configure("fifo_perf", {"cluster": {"type": "slurm"}})
    start_gated(project, "exp", "[a, b]", "target: [local, cluster]")
    assert gates.devices("a") == "0"
    gates.wait_for("b")
    assert len(site.cluster.jobs()) == 1
    gates.open_all()
    project.sweepq("wait")


def test_a_wide_trial_keeps_to_one_ssh_host(project, lab, trainees, gates):
    give_gpus(lab.add("box1"), "fast", "slow", "slow")
    give_gpus(lab.add("box2"), "fast")
    trainees.configure(targets={"lab": {"type": "ssh", "hosts": ["box1", "box2"]}})
    start_gated(project, "exp", "[a]", "target: lab", gpus=2)
    assert gates.devices("a") == "1,2"
    gates.open_all()
    project.sweepq("wait")


@on_ec2
def test_a_policy_places_trials_on_instances_as_they_are_rented(cloud, project):
    cloud.gpus = 1
    (cloud.shared / "nvidia-smi").write_text("#!/bin/sh\necho 0, GPU-1, Tesla T4, 15360, 0\n")
    (cloud.shared / "nvidia-smi").chmod(0o755)
    cloud.target("""max_hosts: 2, price: 6, boot: ['echo "PATH=/mnt:\\$PATH" >> /etc/profile']""")
    with (project.root / "sweepq.yaml").open("a") as config:
        config.write("policy: max_sum_throughput_normalized_by_cost_perf\n")
    cloud.spec(GATED, "[1, 2, 3]", "resources: {gpus: 1}")
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: project.counts().get("running") == 2, "two instances", timeout=120)
    (cloud.shared / "open").touch()
    project.sweepq("wait")
    assert (len(cloud.rented), cloud.billed) == (2, [])
    assert list(project.json("gpus", "--speeds")) == ["Tesla T4"]


@pytest.mark.parametrize("wish", ["0.5", "1, gpu_memory: auto"])
def test_trials_that_share_a_gpu_get_turns_with_the_policys(project, trainees, gates, wish):
    give_gpus(project, "fast")
    trainees.configure()
    start_gated(project, "hog", "[a, b, c]")
    gates.wait_for("a")
    told = start_gated(project, "small", "[x]", "preemptible: true", gpus=wish)
    wait_for_reason(project, "GPU", n="x")

    gates.open_all()
    project.sweepq("wait")

    assert gates.started()[:2] == ["a", "x"]
    assert "a policy moves no trial that shares a GPU" in told.stderr


def test_gpus_of_mixed_types_are_saved_for_a_trial_that_fits_no_others(project, trainees, gates):
    give_gpus(project, "fast", "slow")
    trainees.configure("fifo")
    start_gated(project, "hog", "[a, b, c]")
    gates.wait_for("a", "b")
    start_gated(project, "mixed", "[wide]", gpus=2)
    wait_for_reason(project, "2 GPUs", n="wide")

    gates.open("a")
    wait_until(lambda: project.counts().get("succeeded") == 1, "a to end")
    gates.open_all()
    project.sweepq("wait")

    assert gates.started()[2:] == ["wide", "c"]
    assert sorted(gates.devices("wide").split(",")) == ["0", "1"]


def test_nobody_waits_for_ever_behind_a_trial_that_is_overdue(project, trainees, gates):
    give_gpus(project, "fast", "slow")
    trainees.configure(round="1h")
    gates.open("teach")
    start_gated(project, "exp", "[teach]", "speed_depends_on: []")
    project.sweepq("wait")
    wait_until(lambda: project.controller_pid() is None, "the controller to leave")
    set_rates(project, fast=1, slow=0.25)

    start_gated(project, "exp", "[overdue]", "speed_depends_on: []")
    assert gates.devices("overdue") == "0"
    start_gated(project, "other", "[next]", "speed_depends_on: []")

    assert gates.devices("next") == "1"
    gates.open_all()
    project.sweepq("wait")


def test_a_script_that_starts_afresh_after_a_preemption_is_pointed_out(project, trainees):
    give_gpus(project, "fast")
    trainees.configure()
    trainees.start("exp", ["a", "b"], "preemptible: true\nsignal: USR1", program="plain")
    follower = project.start("wait")

    assert any("lose steps when they resume" in line for line in follower.stderr)
