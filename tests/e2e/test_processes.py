"""An attempt is over only when every process that it started has gone."""

import os
import signal

import pytest

from fake_gpus import FakeGpus
from faults import (
    finish,
    gate,
    gated_spec,
    kill,
    parent_of,
    set_cpus,
    start_gated,
    wait_for_pids,
    why,
    write_spec,
)
from harness import is_alive, wait_until

# A child that ignores TERM, one in its own session, and an orphan with no variables left.
UNRULY_FAMILY = """
    trap '' TERM
    sleep 600 & echo $! >> pids
    setsid sleep 600 & echo $! >> pids
    (setsid env -i sleep 600 & echo $! >> pids)
    trap - TERM"""

LIST_SURVIVORS = "for pid in $(cat pids); do [ -e /proc/$pid ] && echo $pid; done > survivors; true"


@pytest.mark.parametrize("ending", ["exit", "stop", "timeout", "stall"])
def test_unruly_grandchildren_are_gone_before_the_gpu_is_handed_on(project, ending):
    FakeGpus(project, 1)
    set_cpus(project, 2)
    last_words = "exit" if ending == "exit" else "wait"
    command = f"if [ {{n}} = 1 ]; then {UNRULY_FAMILY}; {last_words}; fi; {LIST_SURVIVORS}"
    limit = {ending: 4} if ending in ("timeout", "stall") else {}
    keys = {"resources": {"gpus": 1}, "grace": 0.5, "max_attempts": 1, **limit}
    spec = write_spec(project, command=command, params={"n": [1, 2]}, **keys)
    first = project.json("plan", spec)[0]["trial"]
    client = project.start("run", spec)
    wait_for_pids(project, 3)

    if ending == "stop":
        project.sweepq("stop", first)

    finish(client, status=0 if ending == "exit" else 1)
    assert (project.root / "survivors").read_text() == ""
    assert project.json("why", first)["attempts"][0]["cause"] == ending


def test_a_grandchild_gets_the_signal_and_time_to_save(project):
    project.write(
        "train",
        f"trap 'touch saving; {gate()}; touch saved; exit' TERM; echo $$ >> pids; {gate('never')}",
    )
    start_gated(project, command="bash train; echo {n}", grace=600)

    stop = project.start("stop", "--all")
    wait_until((project.root / "saving").exists, "the signal")
    assert project.counts() == {"running": 1}
    project.write("go", "")

    finish(stop)
    assert (project.root / "saved").exists()


def test_a_job_that_ignores_the_signal_is_killed_after_its_grace(project):
    start_gated(project, command=f"trap '' TERM; echo $$ >> pids; {gate('{n}')}", grace=0.5)

    project.sweepq("stop", "--all")

    [attempt] = why(project)["attempts"]
    assert (attempt["cause"], attempt["exit_code"]) == ("stop", 137)
    assert attempt["seconds"] >= 0.5


def test_a_suspended_job_is_woken_to_hear_the_signal(project):
    [job] = start_gated(project, grace=600)
    os.kill(job, signal.SIGSTOP)

    project.sweepq("stop", "--all")

    assert why(project)["attempts"][0]["exit_code"] == 128 + signal.SIGTERM


def test_a_job_killed_before_it_reports_anything_fails_at_once(project):
    [job] = start_gated(project)

    kill(job)

    [row] = project.json("wait", status=1)
    assert (row["state"], row["exit_code"]) == ("failed", 137)


def test_a_command_that_cannot_start_fails_with_the_reason(project):
    project.write("train", "#!/no/such/python\n", executable=True)

    [row] = project.json("run", write_spec(project, command=["./train"]), status=1)

    assert row["exit_code"] == 127
    assert "./train" in why(project)["reason"]


def test_a_gpu_stays_claimed_while_the_job_of_a_killed_supervisor_lives(project):
    FakeGpus(project, 1)
    [job] = start_gated(project, resources={"gpus": 1})
    kill(project.controller_pid())
    kill(parent_of(job))

    other = ["--workspace", project.base / "other"]
    spec = gated_spec(project, command="touch second{n}", resources={"gpus": 1})
    client = project.start("run", *other, spec)
    wait_until(lambda: "waits:" in project.sweepq("status", *other).stdout, "the GPU to be seen")
    assert is_alive(job)
    assert not (project.root / "second1").exists()

    project.write("go", "")
    finish(client)
    assert (project.root / "second1").exists()
