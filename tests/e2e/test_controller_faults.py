"""A controller that is stopped or stuck, and files that are deleted or damaged under it."""

import contextlib
import json
import os
import shutil
import signal
import socket
import sqlite3
import sys
import time
from pathlib import Path

import pytest

from dashboard import Ui
from faults import (
    causes,
    finish,
    first_time_scores,
    gate,
    gated_spec,
    kill,
    owner_file,
    parent_of,
    scores,
    set_cpus,
    start_gated,
    stat_field,
    wait_for_end,
    wait_for_pids,
    why,
)
from harness import is_alive, wait_until


def suspend(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: stat_field(pid, 3) == "T", f"{pid} to be stopped")
    return pid


def faults_found(project, status=2):
    return [one["text"] for one in project.json("doctor", status=status) if not one["ok"]]


def test_a_stopped_controller_is_read_around_and_pointed_out(project):
    first, _ = start_gated(
        project, 2, command=f"echo $$ >> pids; {gate('go$$')}; echo score: {{n}}"
    )
    assert faults_found(project, status=0) == []
    controller = suspend(project.controller_pid())
    project.write(f"go{first}", "")
    wait_until(lambda: project.counts() == {"succeeded": 1, "running": 1}, "a result")

    advice = f"the controller (process {controller}) is stopped; `kill -CONT {controller}`"
    assert advice in project.sweepq("status").stdout
    other, done = sorted(project.json("results"), key=lambda row: row["state"])
    assert (done["metrics"], other["state"]) == ({"score": done["params"]["n"]}, "running")
    assert sorted(row["done"] for row in project.json("plan", "sweep.yaml")) == [False, True]
    assert causes(project.json("why", done["trial"])) == ["exit"]
    assert project.sweepq("logs", done["trial"]).stdout == f"score: {done['params']['n']}\n"
    assert advice in json.dumps(Ui(project).ask("overview"))
    [fault] = faults_found(project)
    assert advice in fault
    assert stat_field(controller, 3) == "T"


def test_a_verb_that_needs_a_stopped_controller_continues_it(project):
    [job] = start_gated(project)
    suspend(project.controller_pid())

    project.sweepq("stop", "--all")

    assert not is_alive(job)
    assert project.counts() == {"stopped": 1}


def test_a_run_and_an_executor_outlast_a_stop_of_their_controller(project):
    set_cpus(project, 2)
    client = project.start("run", "--json", gated_spec(project, 2, max_parallel=1))
    script = project.start_python(f"""
        import os, sweepq
        def job(n):
            os.system("echo $$ >> calls; {gate()}")
            return -n
        print(list(sweepq.Executor(1).map(job, [1, 2])))
    """)
    wait_for_pids(project, 1)
    wait_for_pids(project, 1, "calls")

    suspend(project.controller_pid())
    project.write("go", "")

    assert scores(json.loads(finish(client)[0])) == first_time_scores(2)
    assert finish(script)[0] == "[-1, -2]\n"


def pose_as_controller(project, process):
    """Names the process as the owner, and returns the socket that it is said to listen on."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"/proc/self/fd/{os.open(project.base, os.O_PATH)}/socket")
    listener.listen()
    owner = json.loads(owner_file(project).read_text())
    owner["process"] |= {"pid": process.pid, "start_ticks": int(stat_field(process.pid, 22))}
    # The project's own path may be too long for a socket's.
    owner["socket"] = f"/proc/{process.pid}/cwd/socket"
    number = int(owner_file(project).suffix[1:]) + 1
    project.write(f".sweepq/owners/owner.{number}", json.dumps(owner))
    return listener


def finished_sweep(project, trials=2):
    project.write("go", "")
    project.sweepq("run", gated_spec(project, trials))


def test_nothing_waits_for_good_on_a_controller_that_is_stuck(project):
    finished_sweep(project)
    stuck = project.start(600, program="sleep", cwd=project.base)
    advice = f"the controller (process {stuck.pid}) does not answer; end it with `kill -KILL"

    with pose_as_controller(project, stuck):
        status, results = project.start("status"), project.start("results", "--json")
        doctor, stop = project.start("doctor"), project.start("stop", "--all")
        script = project.start_python("import sweepq; sweepq.Executor().submit(int).result()")

        assert advice in finish(status)[0]
        assert scores(json.loads(finish(results)[0])) == first_time_scores(2)
        assert advice in finish(doctor, status=2)[0]
        assert advice in finish(stop, status=2)[1]
        assert f"sweepq.Error: {advice}" in finish(script, status=1)[1]


def test_a_controller_that_is_busy_is_waited_for(project):
    finished_sweep(project)
    busy = project.start("-c", "while True: pass", program=sys.executable, cwd=project.base)

    with pose_as_controller(project, busy) as listener:
        status = project.start("status", "--json")
        with listener.accept()[0] as connection:
            time.sleep(8)  # A reader gives up on an idle one after five seconds.
            connection.sendall(b'{"reply": {"experiments": [{"name": "from-the-controller"}]}}\n')
            answer = json.loads(finish(status)[0])

    assert [one["name"] for one in answer["experiments"]] == ["from-the-controller"]


def start_two_sweeps(project):
    """`sweep` has one trial running and one waiting, and `other` has one running."""
    set_cpus(project, 2)
    project.sweepq("run", "--detach", gated_spec(project, 2, max_parallel=1))
    project.sweepq("run", "--detach", "--name", "other", "--", "sh", "-c", gate("never"))
    wait_until(lambda: project.counts() == {"running": 2, "waiting": 1}, "both to run")


def test_a_deleted_socket_comes_back_and_other_sweeps_go_on(project):
    start_two_sweeps(project)
    controller = project.controller_pid()
    Path(json.loads(owner_file(project).read_text())["socket"]).unlink()

    project.sweepq("stop", "other")

    assert project.controller_pid() == controller
    project.write("go", "")
    wait_until(lambda: project.counts() == {"succeeded": 2, "stopped": 1}, "the sweep to end")


@pytest.mark.parametrize("change", [{"protocol": 1}, {"socket": "/nowhere/gone.sock"}])
def test_sweeps_go_on_when_stop_has_to_replace_the_controller(project, change):
    start_two_sweeps(project)
    controller = project.controller_pid()
    owner_file(project).write_text(json.dumps(json.loads(owner_file(project).read_text()) | change))

    project.sweepq("stop", "other")

    assert not is_alive(controller)
    project.write("go", "")
    wait_until(lambda: project.counts() == {"succeeded": 2, "stopped": 1}, "the sweep to end")


# The score is printed before the folder is deleted, and the loss after.
TALKS_EARLY = {
    "command": f"echo score: {{n}}; echo $$ >> pids; {gate()}; echo loss: 7",
    "metrics": ["score", "loss"],
}


def delete_attempts(project):
    shutil.rmtree((project.workspace / "attempts").rename(project.base / "deleted"))


@pytest.mark.parametrize("controller", ["lives", "is killed", "is killed, and status is read"])
def test_a_trial_whose_attempt_folder_is_deleted_runs_once_and_keeps_its_log(project, controller):
    start_gated(project, 3, at_once=2, **TALKS_EARLY)
    if controller != "lives":
        kill(project.controller_pid())

    delete_attempts(project)
    if controller.endswith("read"):
        assert project.counts().get("succeeded") is None
    project.sweepq("resume", "--detach")
    assert project.counts() == {"running": 2, "waiting": 1}
    project.write("go", "")

    rows = project.json("wait")
    assert len(project.lines("pids")) == 3
    assert scores(rows) == first_time_scores(3)
    for row in rows:
        printed = project.sweepq("logs", row["trial"]).stdout
        assert printed == f"score: {row['params']['n']}\nloss: 7\n"


def test_a_job_that_ends_before_its_claim_is_back_does_not_run_again(project):
    # Without the preloaded library, its file calls do not wait for the supervisor.
    script = project.write("job.sh", f"echo $$ >> pids; {gate()}; echo score: $1")
    [job] = start_gated(project, command=f"exec env -u LD_PRELOAD sh {script} {{n}}")
    kill(project.controller_pid())
    supervisor = suspend(parent_of(job))
    delete_attempts(project)
    project.sweepq("resume", "--detach")

    project.write("go", "")
    wait_for_end(job)
    time.sleep(0.5)  # Time in which the trial must not be launched again.
    os.kill(supervisor, signal.SIGCONT)

    assert scores(project.json("wait")) == first_time_scores(1)
    assert project.lines("pids") == [str(job)]


def test_a_trial_whose_attempt_folder_is_deleted_can_be_stopped(project):
    [job] = start_gated(project)
    delete_attempts(project)

    project.sweepq("stop", "--all")

    assert not is_alive(job)
    assert project.counts() == {"stopped": 1}


def test_a_job_with_neither_folder_nor_supervisor_is_ended_before_it_goes_again(project):
    [job] = start_gated(project)
    kill(project.controller_pid())
    kill(parent_of(job))
    delete_attempts(project)

    project.sweepq("resume", "--detach")

    wait_for_pids(project, 2)
    assert not is_alive(job)
    project.write("go", "")
    project.sweepq("wait")
    assert causes(why(project)) == ["loss", "exit"]


def test_a_supervisor_whose_attempt_was_claimed_anew_ends_its_job(project):
    # With its variables cleared, the job cannot be found by them.
    script = project.write("job.sh", f"echo $$ >> pids; {gate()}; echo score: $1")
    [job] = start_gated(project, command=f"exec env -i sh {script} {{n}}")
    kill(project.controller_pid())
    supervisor = suspend(parent_of(job))
    delete_attempts(project)
    project.sweepq("resume", "--detach")
    _, second = wait_for_pids(project, 2)

    os.kill(supervisor, signal.SIGCONT)

    wait_for_end(job)
    assert is_alive(second)
    project.write("go", "")
    assert scores(project.json("wait")) == first_time_scores(1)


PAGE = 4096
DAMAGE = {
    "overwritten": lambda store: b"not a database\n" * 1000,
    "cut short": lambda store: store[: 2 * PAGE],
    "emptied": lambda store: b"",
    "zeroed after its first page": lambda store: store[:PAGE].ljust(len(store), b"\0"),
}


def damage_store(project, damage):
    [store] = project.workspace.glob("store.*.db")
    store.write_bytes(damage(store.read_bytes()))
    return store


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_named_with_what_to_do(project, damage):
    finished_sweep(project)
    store = damage_store(project, DAMAGE[damage])
    before = store.read_bytes()

    messages = faults_found(project)
    assert len(messages) == 1
    for verb in (["status"], ["results"], ["plan", "sweep.yaml"], ["run", "sweep.yaml"]):
        messages.append(project.sweepq(*verb, status=2).stderr)

    for message in messages:
        assert f"cannot use {store}: it is damaged" in message
        assert "restore it from a backup, or move it away" in message
    assert store.read_bytes() == before


def damage_table(project, table):
    [store] = project.workspace.glob("store.*.db")
    with contextlib.closing(sqlite3.connect(store)) as database:
        [[page]] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", [table])
    return damage_store(project, lambda b: b[: (page - 1) * PAGE] + bytes(PAGE) + b[page * PAGE :])


def test_damage_that_status_does_not_meet_is_found_by_doctor_and_ends_a_run(project):
    finished_sweep(project)
    store = damage_table(project, "attempts")
    assert project.counts() == {"succeeded": 2}

    [fault] = faults_found(project)
    run = project.sweepq("run", "--name", "more", "--", "true", status=None)

    assert f"cannot use {store}: it is damaged" in fault
    assert run.returncode in (1, 2)
    assert f"cannot use {store}: it is damaged" in run.stderr
    wait_until(lambda: not project.processes(), "the controller to leave")
