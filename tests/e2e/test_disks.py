"""Workspaces that fill up, cannot be written, vanish or have awkward paths."""

import json
import shutil
import signal

import pytest

from fake_gpus import FakeGpus
from faults import (
    SmallDisk,
    causes,
    finish,
    first_time_scores,
    gate,
    gated_spec,
    kill,
    parent_of,
    read_until,
    scores,
    set_cpus,
    start_gated,
    wait_for_end,
    wait_for_pids,
    why,
)
from harness import is_alive, wait_until

# It reports first, since what a job prints to a full disk is lost.
EARLY_REPORTER = f"echo score: {{n}}; echo $$ >> pids; {gate('go{n}')}"


@pytest.fixture
def disk(project):
    disk = SmallDisk(project)
    yield disk
    disk.close()


def wait_for_trouble(project, words="space"):
    wait_until(lambda: words in project.json("status").get("trouble", ""), "news of the disk")


def test_a_full_disk_launches_nothing_harms_nothing_and_is_reported(project, disk):
    set_cpus(project, 2)
    client = project.start("run", "--json", gated_spec(project, 4, command=EARLY_REPORTER))
    jobs = wait_for_pids(project, 2)
    disk.fill()

    project.write("go1", "")

    assert "warning" in read_until(client.stderr, "nothing new is launched for now")
    wait_for_trouble(project)
    assert sum(map(is_alive, jobs)) == 1
    assert len(project.lines("pids")) == 2

    disk.free()
    for n in (2, 3, 4):
        project.write(f"go{n}", "")
    assert scores(json.loads(finish(client)[0])) == first_time_scores(4)


def test_a_trial_that_fails_on_a_full_disk_goes_again_at_no_cost(project, disk):
    start_gated(project)
    disk.fill()
    project.write("go", "")
    wait_for_trouble(project)

    disk.free()

    assert scores(project.json("wait")) == {1: (1, 2)}
    assert causes(why(project)) == ["full_disk", "exit"]


def test_a_controller_that_cannot_record_a_failure_stays_to_retry_it(project, disk):
    command = EARLY_REPORTER + "; [ {attempt} = 2 ]"
    [job] = start_gated(project, command=command, retries=1)
    wait_until((disk.path / "status.json").exists, "the last write")
    controller = project.controller_pid()
    (disk.path / "spare").write_text("room for an exit record, but not for a transaction")
    disk.fill()
    (disk.path / "spare").unlink()

    project.write("go1", "")
    wait_for_end(job)
    wait_for_trouble(project, "store.1.db")
    assert project.controller_pid() == controller
    disk.free()

    wait_for_end(controller)
    assert scores(project.json("results")) == {1: (1, 2)}


def test_the_trial_that_fills_the_disk_can_be_stopped(project, disk):
    [job] = start_gated(project)
    disk.fill()

    refusal = project.sweepq("stop", "--all", status=2).stderr

    assert "being stopped" in refusal
    assert "free some space" in refusal
    wait_for_end(job)
    disk.free()
    assert [row["state"] for row in project.json("wait", status=1)] == ["stopped"]


def test_the_job_of_a_killed_supervisor_is_ended_even_on_a_full_disk(project, disk):
    [job] = start_gated(project)
    disk.fill()

    kill(parent_of(job))

    wait_for_end(job)
    disk.free()
    project.write("go", "")
    assert scores(project.json("wait")) == {1: (1, 2)}


@pytest.mark.parametrize(
    ("fault", "cause"), [(SmallDisk.fill, "No space left"), (SmallDisk.make_read_only, "Read-only")]
)
def test_a_workspace_that_cannot_be_written_is_read_but_takes_no_work(project, disk, fault, cause):
    project.write("go", "")
    project.sweepq("run", gated_spec(project, 2))
    wait_until(lambda: not project.processes(), "the controller to close its files")
    fault(disk)

    assert project.counts() == {"succeeded": 2}
    assert scores(project.json("results")) == first_time_scores(2)
    assert cause in project.sweepq("run", gated_spec(project, 3), status=2).stderr
    assert len(project.lines("pids")) == 2


def test_a_deleted_workspace_stays_deleted_and_its_gpu_is_freed_with_the_job(project):
    FakeGpus(project, 1)
    client = project.start("run", gated_spec(project, 2, resources={"gpus": 1}))
    [job] = wait_for_pids(project, 1)

    shutil.rmtree(project.workspace.rename(project.base / "deleted"), ignore_errors=True)

    assert "was deleted or moved" in finish(client, status=1)[1]
    assert is_alive(job)
    assert len(list((project.base / "claims").iterdir())) == 1
    project.write("go", "")
    wait_until(lambda: not project.processes(), "everything to end")
    assert list((project.base / "claims").iterdir()) == []
    assert not project.workspace.exists()
    assert len(project.lines("pids")) == 1


def test_a_job_from_a_deleted_workspace_does_not_report_to_its_successor(project):
    command = f"echo $$ >> pids; {gate('go$$')}; echo score: {{n}}"
    [old] = start_gated(project, command=command)
    old_supervisor = parent_of(old)
    kill(project.controller_pid(), number=signal.SIGTERM)
    shutil.rmtree(project.workspace)
    project.sweepq("run", "--detach", "sweep.yaml")
    _, new = wait_for_pids(project, 2)
    kill(project.controller_pid())

    project.write(f"go{old}", "")
    wait_for_end(old_supervisor)

    assert project.counts() == {"running": 1}
    project.write(f"go{new}", "")
    assert scores(project.json("wait")) == first_time_scores(1)


def test_a_long_path_with_spaces_and_accents(project):
    project.root /= "Mes expériences [été] d'août " * 4 + "/" + "größer & weiter " * 6 + "$HOME"
    command = "echo score: {n} > {trial_dir}/out; cat {trial_dir}/out"
    spec = gated_spec(project, 2, command=command)
    assert len(str(project.root)) > 200

    rows = project.json("run", spec)

    assert scores(rows) == first_time_scores(2)
    assert all(row["dir"].startswith(str(project.workspace)) for row in rows)
    assert project.sweepq("logs", rows[0]["trial"]).stdout == "score: 1\n"
