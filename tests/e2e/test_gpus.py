"""Which GPUs a trial gets, and how they are shared with others."""

import pytest

from fake_gpus import FakeGpus, uuid_of
from gates import trial_with, wait_for_reason
from harness import wait_until

BUSY = "busy with others' work or left free"


def submit(project, trials, resources, rules="", **options):
    project.write("sweepq.yaml", f"targets: {{local: {{cpus: 16, {rules}}}}}")
    spec = f"command: gate {{n}}\nparams: {{n: [{trials}]}}\nresources: {{{resources}}}"
    project.write("sweep.yaml", spec)
    return project.sweepq("run", "--detach", "sweep.yaml", **options)


def set_field(fake, index, field, value):
    fake.gpus[index][field] = value
    fake.save()


def test_each_trial_sees_only_its_own_gpus(project, gates):
    FakeGpus(project, 4)
    command = "echo {gpus} {gpu_ids} {host_gpu_ids} > {n}; gate {n}"

    project.sweepq("run", "--detach", "--gpus", 2, "-j", 2, "-p", "n=a,b", "--", command)

    assert (gates.gpus("a"), gates.gpus("b")) == ([0, 1], [2, 3])
    assert project.lines("b") == ["2 0,1 2,3"]


def test_a_trial_on_a_gpu_that_it_was_not_given_is_pointed_out(project, gates):
    fake = FakeGpus(project, 2)
    with (project.root / "stderr").open("w") as stderr:
        project.start("run", "--gpus", 1, "--", "echo $$ > pid; gate a", stderr=stderr)
    gates.wait_for("a")

    fake.processes = [{"gpu_uuid": uuid_of(1), "pid": project.lines("pid")[0]}]
    fake.save()

    warning = f"was given GPU 0 but is using {uuid_of(1)}"
    wait_until(lambda: warning in "".join(project.lines("stderr")), "the warning")


def test_not_asking_for_gpus_hides_them_and_warns(project, gates):
    FakeGpus(project, 2)
    gates.open_all()

    unasked = project.sweepq("run", "--", "gate a")
    declined = project.sweepq("run", "--gpus", 0, "--", "gate b")

    assert (gates.devices("a"), gates.devices("b")) == ("", "")
    assert "this machine has 2 GPUs" in unasked.stderr
    assert "warning" not in declined.stderr


def test_three_trials_share_a_gpu_by_fractions(project, gates):
    FakeGpus(project, 1)

    submit(project, "a, b, c, d", "gpus: 0.33")

    assert [gates.gpus(name) for name in "abc"] == [[0]] * 3
    wait_for_reason(project, "with 0 free", n="d")


def test_memory_that_trials_have_yet_to_claim_is_counted(project, gates):
    FakeGpus(project, 2, memory_mib=40960)

    submit(project, "a, b, c, d, e", "gpu_memory: 15GiB")

    assert [gates.gpus(name) for name in "abcd"] == [[0], [0], [1], [1]]
    wait_for_reason(project, "with 0 free", n="e")


def test_memory_that_our_trials_use_does_not_make_their_gpu_busy(project, gates):
    fake = FakeGpus(project, 1, memory_mib=40960)
    submit(project, "a", "gpu_memory: 15GiB")
    gates.wait_for("a")
    set_field(fake, 0, "memory.used", 15000)

    submit(project, "a, b", "gpu_memory: 15GiB")

    assert gates.gpus("b") == [0]


def test_packing_leaves_room_for_foreign_memory(project, gates):
    set_field(FakeGpus(project, 1, memory_mib=40960), 0, "memory.used", 15000)

    submit(project, "a, b", "gpu_memory: 15GiB", "busy_above: 50%")

    assert gates.gpus("a") == [0]
    wait_for_reason(project, "with 0 free", n="b")


def test_gpu_types_match_whole_words_of_the_name(project, gates):
    set_field(FakeGpus(project, 2, name="NVIDIA A100-SXM4-40GB"), 1, "name", "NVIDIA A10")

    submit(project, "a", "gpus: 1, gpu_types: [a10, h100]")

    assert gates.gpus("a") == [1]


def test_an_allow_list_is_used_in_its_order(project, gates):
    FakeGpus(project, 8)

    submit(project, "a, b, c, d, e", "gpus: 1", "gpus: [0, 1, 7, 6]")

    assert [gates.gpus(name) for name in "abcd"] == [[0], [1], [7], [6]]
    wait_for_reason(project, "with 0 free", n="e")


def test_leave_free_keeps_a_gpu_for_others(project, gates):
    FakeGpus(project, 3)

    submit(project, "a, b, c", "gpus: 1", "leave_free: 1")

    assert [gates.gpus(name) for name in "ab"] == [[0], [1]]
    wait_for_reason(project, "with 0 free", n="c")


def test_the_last_free_gpu_is_taken_only_with_use_last_free(project, gates):
    set_field(FakeGpus(project, 2), 0, "memory.used", 30000)
    submit(project, "a", "gpus: 1", "leave_free: 1, use_last_free: false")
    wait_for_reason(project, BUSY, n="a")

    submit(project, "a", "gpus: 1", "leave_free: 1, use_last_free: true")

    assert gates.gpus("a") == [1]


def test_a_trial_that_waits_for_a_desktops_gpu_is_told_of_busy_above(project, gates):
    set_field(FakeGpus(project, 1, memory_mib=8192), 0, "memory.used", 1500)

    submit(project, "a", "gpus: 1")

    wait_for_reason(project, "`busy_above` if a desktop uses them", n="a")


def test_foreign_use_is_measured_again_and_again(project, gates):
    fake = FakeGpus(project, 1)
    submit(project, "a, b", "gpus: 1", "busy_above: 150MiB")
    gates.wait_for("a")

    set_field(fake, 0, "memory.used", 200)
    gates.open("a")
    wait_for_reason(project, BUSY, n="b")
    set_field(fake, 0, "memory.used", 100)

    assert gates.gpus("b") == [0]


@pytest.mark.parametrize("visible", ["3,1", f"{uuid_of(3)},{uuid_of(1)[:12]}", "3,1,9,0"])
def test_inherited_visible_devices_are_subdivided(project, gates, visible):
    FakeGpus(project, 4)

    submit(project, "a, b, c", "gpus: 1", env={"CUDA_VISIBLE_DEVICES": visible})

    assert [gates.gpus(name) for name in "ab"] == [[3], [1]]
    wait_for_reason(project, "with 0 free", n="c")


def test_mig_instances_are_handed_out_one_by_one(project, gates):
    fake = FakeGpus(project, 1)
    fake.gpus[0]["memory.used"] = "[Insufficient Permissions]"
    set_field(fake, 0, "mig", [["1g.5gb", "MIG-small"], ["3g.20gb", "MIG-large"]])

    submit(project, "a", "gpu_memory: 16GiB")
    assert gates.devices("a") == "MIG-large"
    submit(project, "a, b", "gpus: 1")
    assert gates.devices("b") == "MIG-small"


def test_a_gpu_of_unknown_size_is_used_but_not_packed(project, gates):
    set_field(FakeGpus(project, 1, memory_mib="[N/A]"), 0, "memory.used", "[N/A]")

    submit(project, "a, b", "gpu_memory: 1GiB")

    assert gates.gpus("a") == [0]
    wait_for_reason(project, "with 0 free", n="b")
    [gpu] = project.json("gpus")
    assert (gpu["memory_mib"], gpu["used_mib"]) == (None, None)


def test_two_workspaces_never_hold_the_same_gpu(project):
    FakeGpus(project, 2)
    hold = ": {n}; mkdir held-{host_gpu_ids} 2>&- && nvidia-smi -L && rmdir held-{host_gpu_ids}"
    line = ["--gpus", 1, "-j", 2, "-p", "n=1..5", "--", hold]

    runs = [project.start("run", "--workspace", name, *line) for name in ("one", "two")]

    for run in runs:
        assert "5 succeeded" in run.communicate(timeout=120)[1]


def test_a_gpu_that_another_workspace_holds_is_taken_when_it_is_freed(project, gates):
    FakeGpus(project, 1)
    other = project.base / "other"
    project.sweepq("run", "--detach", "--workspace", other, "--gpus", 1, "--", "gate theirs")
    gates.wait_for("theirs")
    submit(project, "ours", "gpus: 1")
    wait_for_reason(project, BUSY, n="ours")
    assert f"in {other}" in project.sweepq("gpus").stdout

    gates.open("theirs")

    assert gates.gpus("ours") == [0]


def test_gpus_lists_the_devices_and_their_holders(project, gates):
    set_field(FakeGpus(project, 4), 1, "memory.used", 20480)
    submit(project, "a", "gpus: 0.5", "gpus: [0, 1, 2]")
    gates.wait_for("a")
    trial = trial_with(project, n="a")

    gpus = project.json("gpus")

    assert [gpu["state"] for gpu in gpus] == ["held", "busy", "free", "excluded"]
    assert [(one["trial"], one["share"]) for one in gpus[0]["holders"]] == [(trial, 0.5)]
    assert project.sweepq("gpus").stdout.splitlines()[1].endswith(f"trial {trial[:8]} (50%)")


@pytest.mark.parametrize(
    ("resources", "rules", "words"),
    [
        ("gpus: 3", "", "needs 3 GPUs"),
        ("gpus: 2", "leave_free: 1", "less 1 for leave_free"),
        ("gpus: 2", "gpus: [1]", "under the target's `gpus`"),
        ("gpu_memory: 80GiB", "", "with 80GiB"),
        ("gpus: 1, gpu_types: [h100]", "", "of type h100"),
        ("cpus: 17", "", "needs 17 CPUs"),
    ],
)
def test_a_request_that_can_never_fit_is_refused(project, resources, rules, words):
    FakeGpus(project, 2)

    refused = submit(project, "a", resources, rules, status=2)

    assert refused.stderr.startswith("sweep.yaml:3: ")
    assert words in refused.stderr
    assert not project.workspace.exists()


def test_gpus_that_have_not_been_read_yet_are_not_called_busy(project, gates):
    FakeGpus(project, 1)
    fake = (project.bin / "nvidia-smi").rename(project.bin / "slow")
    (project.bin / "nvidia-smi.json").rename(project.bin / "slow.json")
    # `run` reads them before there is a workspace, and the controller afterwards.
    hold = f"while [ -d {project.workspace} -a ! -e {project.root}/answer ]; do sleep 0.05; done"
    project.write(project.bin / "nvidia-smi", f'#!/bin/sh\n{hold}\n{fake} "$@"', executable=True)
    submit(project, "a", "gpus: 1")

    wait_for_reason(project, "none has been seen yet", n="a")
    project.write("answer", "")

    assert gates.gpus("a") == [0]
