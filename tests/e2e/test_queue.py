"""Who goes next: CPUs, GPUs, pools and priorities."""

import pytest

from fake_gpus import FakeGpus
from gates import wait_for_reason


@pytest.fixture(autouse=True)
def _many_cpus(project):
    project.write("sweepq.yaml", "pools: {license: 2}\ntargets: {local: {cpus: 8}}\n")


def submit(project, name, trials, *lines):
    spec = [f"name: {name}", "command: gate {n}", f"params: {{n: [{trials}]}}", *lines]
    project.write(f"{name}.yaml", "\n".join(spec))
    project.sweepq("run", "--detach", f"{name}.yaml")


def test_a_freed_gpu_takes_the_next_trial_while_a_slow_one_goes_on(project, gates):
    FakeGpus(project, 2)
    submit(project, "sweep", "slow, b, c, d", "resources: {gpus: 1}")
    assert (gates.gpus("slow"), gates.gpus("b")) == ([0], [1])
    wait_for_reason(project, "1 GPU, with 0 free", n="c")

    gates.open("b", "c")

    assert (gates.gpus("c"), gates.gpus("d")) == ([1], [1])


def test_a_cpu_only_trial_passes_waiting_gpu_trials(project, gates):
    FakeGpus(project, 1)
    submit(project, "train", "a, b", "resources: {gpus: 1}")
    wait_for_reason(project, "1 GPU", n="b")

    submit(project, "prepare", "cpu", "resources: {gpus: 0}")

    assert gates.devices("cpu") == ""
    assert "b" not in gates.started()


def test_a_cpu_only_trial_passes_gpu_trials_of_its_own_experiment(project, gates):
    FakeGpus(project, 1)
    project.write("rows.csv", "n,g\na,1\nb,1\ncpu,0\n")

    project.sweepq("run", "--detach", "--rows", "rows.csv", "--gpus", "{g}", "--", "gate {n}")

    gates.wait_for("a", "cpu")
    assert "b" not in gates.started()


def test_a_wide_trial_is_not_starved_by_narrow_ones(project, gates):
    FakeGpus(project, 4)
    submit(project, "narrow", "a, b, c, d, e, f", "resources: {gpus: 1}")
    gates.wait_for(*"abcd")
    submit(project, "wide", "wide", "resources: {gpus: 4}")

    for free, name in enumerate("abcd"):
        wait_for_reason(project, f"4 GPUs, with {free} free", n="wide")
        gates.open(name)

    assert gates.gpus("wide") == [0, 1, 2, 3]
    assert gates.started()[4:] == ["wide"]


def test_a_second_run_joins_the_controller_and_shares_by_priority(project, gates):
    FakeGpus(project, 4)
    submit(project, "first", "blocker", "resources: {gpus: 4}")
    gates.wait_for("blocker")
    controller = project.controller_pid()
    submit(project, "low", "l1, l2, l3, l4", "resources: {gpus: 1}")
    submit(project, "high", "h1, h2, h3, h4", "resources: {gpus: 1}", "priority: 3")

    gates.open("blocker")

    gates.wait_for_count(5)
    assert sorted(gates.started()[1:]) == ["h1", "h2", "h3", "l1"]
    assert project.controller_pid() == controller


def test_resources_vary_with_the_parameters(project, gates):
    FakeGpus(project, 4)
    project.write(
        "sweep.yaml",
        """\
command: gate {batch}-on-{gpus}
params: {batch: [32, 96], cards: {expr: batch // 32}}
resources: {gpus: "{cards}"}
""",
    )

    project.sweepq("run", "--detach", "sweep.yaml")

    assert (gates.gpus("32-on-1"), gates.gpus("96-on-3")) == ([0], [1, 2, 3])


def test_waiting_trials_take_the_resources_of_a_new_definition(project, gates):
    FakeGpus(project, 2)
    submit(project, "sweep", "a, b", "resources: {gpus: 2}")
    gates.wait_for("a")

    submit(project, "sweep", "a, b", "resources: {gpus: 1}")
    gates.open("a")

    assert (gates.gpus("a"), gates.gpus("b")) == ([0, 1], [0])


def test_cpus_are_counted(project, gates):
    submit(project, "sweep", "a, b, c", "resources: {cpus: 3}")

    gates.wait_for("a", "b")
    wait_for_reason(project, "3 CPUs, with 2 free", n="c")
    gates.open("a")
    gates.wait_for("c")


def test_memory_is_counted(project, gates):
    project.write("sweepq.yaml", "targets: {local: {cpus: 8, memory: 1GiB}}\n")

    submit(project, "sweep", "a, b", "resources: {memory: 768MiB}")

    wait_for_reason(project, "768MiB of memory, with 256MiB free", n="b")
    gates.open("a")
    gates.wait_for("b")


def test_j_runs_that_many_whatever_the_core_count(project, gates):
    project.write("sweepq.yaml", "targets: {local: {cpus: 1}}\n")

    project.sweepq("run", "--detach", "-j", 3, "-p", "n=a,b,c,d", "--", "gate {n}")

    gates.wait_for(*"abc")
    wait_for_reason(project, "max_parallel", n="d")


def test_a_pool_is_shared_by_experiments(project, gates):
    submit(project, "one", "a", "resources: {pools: {license: 1}}")
    submit(project, "two", "b, c", "resources: {pools: {license: 1}}")
    gates.wait_for("a", "b")
    wait_for_reason(project, "the pool 'license', which has 0 free", n="c")

    gates.open("a")

    gates.wait_for("c")
