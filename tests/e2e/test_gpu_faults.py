"""GPUs as real machines have them: faulty, exclusive, and wanted by others too."""

import ctypes
import os
import signal
import sys

import pytest

from fake_gpus import FakeGpus, uuid_of
from faults import finish
from gates import wait_for_reason
from harness import wait_until

SHOW = "echo $CUDA_VISIBLE_DEVICES ${CUDA_DEVICE_ORDER-} > seen"


def on_gpus(project, command, values, *flags, **options):
    project.write("sweepq.yaml", "targets: {local: {cpus: 16}}")
    return project.start("run", "--gpus", 1, "-p", f"n={values}", *flags, "--", command, **options)


def test_gpus_are_named_by_numbers_that_deepspeed_and_vllm_can_read(project):
    FakeGpus(project, 2)

    project.sweepq("run", "--gpus", 2, "--", SHOW)

    assert project.lines("seen") == ["0,1 PCI_BUS_ID"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("pstate", "[GPU requires reset]"),
        ("temperature.gpu", "[GPU requires reset]"),
        ("memory.used", "[Unknown Error]"),
        ("compute_mode", "Prohibited"),
    ],
)
def test_a_gpu_that_nvidia_smi_calls_faulty_is_left_out(project, field, value):
    fake = FakeGpus(project, 2)
    fake.gpus[0][field] = value
    fake.save()

    project.sweepq("run", "--gpus", 1, "--", SHOW)

    assert project.lines("seen") == [uuid_of(1)]  # CUDA would call that one 0.
    assert [gpu["state"] for gpu in project.json("gpus")] == ["faulty", "free"]
    assert "GPU 0 is not used" in project.sweepq("doctor", status=2).stdout


# Only the first call hangs. It lets any process trace it, whatever the kernel's policy.
HANGS_ONCE = """\
import ctypes, os, signal, sys
PR_SET_PTRACER = 0x59616D61
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)
if "memory" in str(sys.argv) and not os.path.lexists(sys.argv[0] + ".pid"):
    os.symlink(str(os.getpid()), sys.argv[0] + ".pid")
    signal.pause()
"""
PTRACE_SEIZE = 0x4206


def test_an_nvidia_smi_that_cannot_be_killed_is_given_up(project):
    program = project.bin / "nvidia-smi"
    project.write(program, f"#!{sys.executable}\n{HANGS_ONCE}", executable=True)
    mark = program.with_suffix(".pid")
    client = project.start("gpus")
    wait_until(mark.is_symlink, "nvidia-smi to start")
    pid = int(mark.readlink().name)

    # Its parent cannot reap a traced process before the tracer has, just as if it never died.
    if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, pid, None, None) != 0:
        pytest.skip("this machine allows no tracing")
    try:
        printed = client.communicate(timeout=120)
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)

    assert "nvidia-smi does not answer" in "".join(printed)


def test_a_trial_under_which_its_gpu_fails_goes_again_on_another(project, gates):
    fake = FakeGpus(project, 2)
    client = on_gpus(project, "gate {n}{attempt}; [ {attempt} = 2 ]", "a")
    gates.wait_for("a1")

    fake.gpus[0]["pstate"] = "[GPU requires reset]"
    fake.save()
    gates.open_all()

    assert "GPU 0 failed" in finish(client)[1]
    assert gates.gpus("a2") == [1]


def test_a_gpu_on_which_everything_fails_does_not_drain_the_queue(project, gates):
    FakeGpus(project, 3)
    command = 'echo $CUDA_VISIBLE_DEVICES >> used; [ "$CUDA_VISIBLE_DEVICES" != 1 ]; gate {n}'
    client = on_gpus(project, command, "1..12")
    wait_until(lambda: project.counts().get("failed") == 3, "three failures")
    wait_for_reason(project, "with 0 free", n=12)

    gates.open_all()

    assert "set aside" in finish(client)[1]
    assert project.counts() == {"succeeded": 12}
    assert project.lines("used").count("1") < 6


def test_bad_parameters_do_not_idle_a_sound_gpu(project, gates):
    FakeGpus(project, 2)
    client = on_gpus(project, "case {n} in 2|3|4) exit 1; esac; gate {n}", "1..6")

    assert gates.gpus("5") == [1]

    gates.open_all()
    finish(client, status=1)
    assert project.counts() == {"succeeded": 3, "failed": 3}


DEAD = "[[ $CUDA_VISIBLE_DEVICES != *0* ]]; "


def test_one_bad_parameter_does_not_clear_a_dead_gpu(project):
    FakeGpus(project, 2)

    finish(on_gpus(project, DEAD + "sleep 0.5; [ {n} != 1 ]", "1..10"), status=1)

    assert project.counts() == {"succeeded": 9, "failed": 1}


@pytest.mark.parametrize(("share", "trials"), [(2, 8), (0.25, 4)])
def test_an_idle_gpu_is_tried_when_all_trials_fail_on_the_others(project, share, trials):
    FakeGpus(project, 3)
    project.write("sweepq.yaml", "targets: {local: {cpus: 16}}")

    project.sweepq("run", "--gpus", share, "-p", f"n=1..{trials}", "--", DEAD + "echo {n}")

    assert project.counts() == {"succeeded": trials}


def test_retries_that_were_spent_on_a_bad_gpu_are_given_back(project, gates):
    FakeGpus(project, 2)
    fail_once = "[ {n} != 2 ] || [ -e seen ] || { touch seen; exit 1; }"
    command = f'[ "$CUDA_VISIBLE_DEVICES" != 1 ]; gate {{n}}; {fail_once}'
    client = on_gpus(project, command, "1..4", "--retries", 1)
    wait_until(lambda: len(list(project.workspace.glob("attempts/*/exit"))) >= 3, "three failures")

    gates.open_all()

    finish(client)
    assert project.counts() == {"succeeded": 4}


def test_a_script_that_fails_everywhere_blames_no_gpu(project):
    FakeGpus(project, 3)

    finish(on_gpus(project, "exit 1; : {n}", "1..12"), status=1)

    assert [row["attempts"] for row in project.json("results")] == [1] * 12


def test_an_exclusive_gpu_is_not_shared_and_any_process_makes_it_busy(project, gates):
    fake = FakeGpus(project, 2)
    for gpu in fake.gpus:
        gpu["compute_mode"] = "Exclusive_Process"
    fake.gpus[0]["memory.used"] = 74
    fake.processes = [{"gpu_uuid": uuid_of(0), "pid": 1}]
    fake.save()

    project.sweepq("run", "--detach", "--gpus", 0.25, "-p", "n=a,b", "--", "gate {n}")

    assert gates.gpus("a") == [1]
    wait_for_reason(project, "with 0 free", n="b")


@pytest.mark.parametrize(
    ("resources", "expected"),
    [("gpus: 0.25", "false true"), ("gpu_memory: auto", "false true"), ("gpus: 1", "")],
)
def test_jax_and_tensorflow_take_only_what_they_need_of_a_shared_gpu(project, resources, expected):
    FakeGpus(project, 1)
    command = "echo $XLA_PYTHON_CLIENT_PREALLOCATE $TF_FORCE_GPU_ALLOW_GROWTH > seen"
    project.write("s.yaml", f"command: {command}\nresources: {{{resources}}}")

    project.sweepq("run", "s.yaml")

    assert project.lines("seen") == [expected]


def test_tensorflows_way_of_running_out_of_memory_earns_a_whole_gpu(project):
    FakeGpus(project, 1)
    command = "echo Dst tensor is not initialized.; [ -z $TF_FORCE_GPU_ALLOW_GROWTH ]"

    [row] = project.json("run", "--gpus", 0.5, "--", command)

    assert row["attempts"] == 2


@pytest.mark.parametrize("command", [["deepspeed", "t.py"], ["cd . && deepspeed t.py"]])
def test_launchers_get_the_trials_own_port(project, command):
    launcher = '#!/bin/sh\necho "$* $PET_MASTER_PORT $MASTER_PORT" > seen\n'
    project.write(project.bin / "deepspeed", launcher, executable=True)

    project.sweepq("run", "--", *command)

    [seen] = project.lines("seen")
    port = seen.split()[-1]
    assert seen == f"--master_port={port} t.py {port} {port}"


def test_workspaces_that_wait_for_the_same_gpu_take_turns(project, gates):
    FakeGpus(project, 1)
    other = project.base / "other"
    other.mkdir()
    first = on_gpus(project, "gate {n}", "a1,a2,a3")
    gates.wait_for("a1")
    second = on_gpus(project, "gate {n}", "b1,b2,b3", cwd=other)

    for count in range(1, 5):
        gates.wait_for_count(count)
        wait_until(lambda: list(project.base.glob("claims/*.wait")), "the other to say so")
        gates.open(gates.started()[-1])
    gates.open_all()

    finish(first)
    finish(second)
    assert gates.started()[:5] == ["a1", "b1", "a2", "b2", "a3"]
