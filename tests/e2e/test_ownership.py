"""One process at a time owns a workspace, whoever else arrives and from wherever."""

import contextlib
import json
import socket
import sqlite3
from pathlib import Path

import pytest

from faults import (
    finish,
    first_time_scores,
    gated_spec,
    kill,
    owner_file,
    scores,
    set_cpus,
    start_gated,
    wait_for_end,
)
from harness import is_alive, wait_until

pytestmark = pytest.mark.on_both_disks


def read_owner(project):
    return json.loads(owner_file(project).read_text())


def change_owner(project, **fields):
    owner_file(project).write_text(json.dumps({**read_owner(project), **fields}))


def give_to_another_host(project):
    """Does what `--takeover` there would do to the owner files."""
    number = int(owner_file(project).suffix[1:]) + 1
    process = {"host": "login2", "boot": "other", "pid": 4242, "start_ticks": 1}
    owner = {**read_owner(project), "process": process, "socket": "/elsewhere.sock"}
    project.write(f".sweepq/owners/owner.{number}", json.dumps(owner))


def test_ten_runs_started_together_share_one_controller_and_run_each_trial_once(project):
    spec = gated_spec(project, 20)
    project.write("go", "")

    clients = [project.start("run", "--json", spec) for _ in range(10)]

    for client in clients:
        assert scores(json.loads(finish(client)[0])) == first_time_scores(20)
    assert len(project.lines("pids")) == 20


def test_ten_experiments_started_together_keep_within_the_machine(project):
    set_cpus(project, 1)
    command = ["sh", "-c", "mkdir only-one 2>&- && echo {n} >> ran && rmdir only-one"]

    clients = [
        project.start("run", "--name", f"e{n}", "-p", f"n={n}", "--", *command) for n in range(10)
    ]

    for client in clients:
        finish(client)
    assert sorted(project.lines("ran")) == list("0123456789")


def test_readers_that_arrive_together_never_find_the_store_locked(project):
    project.write("go", "")
    project.sweepq("run", gated_spec(project, 2))

    readers = [project.start("results", "--json") for _ in range(10)]

    for reader in readers:
        assert scores(json.loads(finish(reader)[0])) == first_time_scores(2)


def test_a_workspace_owned_by_another_host_can_be_read_but_not_changed(project):
    project.write("go", "")
    spec = gated_spec(project)
    project.sweepq("run", spec)
    give_to_another_host(project)

    assert project.json("status")["controller"] == {"pid": 4242, "host": "login2"}
    assert scores(project.json("results")) == first_time_scores(1)
    for verb in (["run", "--force", spec], ["stop", "--all"], ["clean", "--all"]):
        refusal = project.sweepq(*verb, status=2).stderr
        assert "login2" in refusal
        assert "--takeover" in refusal
    assert len(project.lines("pids")) == 1


def test_a_displaced_controller_leaves_and_a_takeover_loses_nothing(project):
    [job] = start_gated(project, 2, at_once=1)
    controller = project.controller_pid()

    give_to_another_host(project)
    wait_for_end(controller)
    assert is_alive(job)
    project.write("go", "")

    assert scores(project.json("resume", "--takeover")) == first_time_scores(2)
    assert len(project.lines("pids")) == 2


def test_an_attempt_on_another_host_is_not_launched_again_until_the_user_stops_it(project):
    start_gated(project, grace=0.1)
    kill(project.controller_pid())
    kill(*project.processes())
    [claim] = project.workspace.glob("attempts/*/claim")
    claim.write_text(claim.read_text().replace(f'"{socket.gethostname()}"', '"login2"'))

    project.sweepq("resume", "--detach")
    assert project.counts() == {"running": 1}
    project.sweepq("stop", "--all")

    assert project.counts() == {"stopped": 1}
    assert len(project.lines("pids")) == 1


def test_an_older_controller_makes_way_and_its_trials_go_on(project):
    [job] = start_gated(project)
    older = project.controller_pid()
    change_owner(project, protocol=0)

    project.sweepq("resume", "--detach")

    assert not is_alive(older)
    assert is_alive(job)
    project.write("go", "")
    assert scores(project.json("wait")) == first_time_scores(1)


def test_a_newer_controller_is_left_alone(project):
    start_gated(project)
    newer = project.controller_pid()
    change_owner(project, protocol=999)

    for verb in (["status"], ["stop", "--all"]):
        assert "from a newer sweepq" in project.sweepq(*verb, status=2).stderr
    assert is_alive(newer)


def test_a_store_from_the_future_is_refused_and_left_as_it_was(project):
    project.write("go", "")
    spec = gated_spec(project)
    project.sweepq("run", spec)
    [store] = project.workspace.glob("store.*.db")
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 999")
    before = store.read_bytes()

    for verb in (["results"], ["run", "--force", spec]):
        assert "has format 999, from a newer sweepq" in project.sweepq(*verb, status=2).stderr
    assert store.read_bytes() == before


def test_no_socket_is_left_behind_even_by_a_killed_controller(project):
    start_gated(project)
    first = Path(read_owner(project)["socket"])
    kill(project.controller_pid())
    project.sweepq("resume", "--detach")
    second = Path(read_owner(project)["socket"])
    assert (first.exists(), second.exists()) == (False, True)
    controller = project.controller_pid()

    project.write("go", "")
    wait_for_end(controller)

    assert not second.exists()


def test_a_dead_controller_on_another_host_does_not_look_alive(project):
    start_gated(project)
    login2 = ["unshare", "--uts", "sh", "-c", 'hostname login2 && exec "$@"', "sh"]
    controller = project.controller_pid()
    project.launcher = login2
    assert project.controller_pid() == controller

    kill(controller)

    wait_until(lambda: project.controller_pid() is None, "its silence to show")
    assert "no sign of life" in project.sweepq("status").stdout
