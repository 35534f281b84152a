"""The submitter's environment reaches the job, and nowhere that others could read it."""

import stat
from pathlib import Path

from fake_gpus import FakeGpus
from faults import (
    GATED_JOB,
    gated_spec,
    kill,
    parent_of,
    set_cpus,
    wait_for_end,
    wait_for_pids,
)

SECRET = "made-up-token-5f1c9e"
SPELLINGS = (SECRET.encode(), SECRET.encode().hex().encode())


def files_with_the_secret(project):
    found = []
    for path in project.base.rglob("*"):
        try:
            if path.is_file() and any(spelling in path.read_bytes() for spelling in SPELLINGS):
                found.append(path)
        except FileNotFoundError:
            continue  # A draft, which has been renamed meanwhile.
    return found


def start_with_secret(project, **keys):
    """The job's score is the length of the secret that it was given."""
    spec = gated_spec(project, command=GATED_JOB + "; echo score: ${#API_TOKEN}", **keys)
    project.sweepq("run", "--detach", spec, env={"API_TOKEN": SECRET}, umask=0)
    return wait_for_pids(project, 1)[0]


def test_a_secret_is_kept_in_one_private_file_until_the_work_ends(project):
    FakeGpus(project, 1)
    start_with_secret(project, resources={"gpus": 1})

    [file] = files_with_the_secret(project)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
    for pid in project.processes():
        assert SECRET.encode() not in read_command_line(pid)

    project.write("go", "")
    [row] = project.json("wait")
    assert row["metrics"] == {"score": len(SECRET)}
    assert files_with_the_secret(project) == []
    for verb in (["status"], ["results"], ["why", row["trial"]], ["plan", "sweep.yaml"]):
        assert SECRET not in project.sweepq(*verb, "--json", env={"API_TOKEN": SECRET}).stdout


def read_command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return b""


def test_stopping_deletes_the_secret(project):
    start_with_secret(project)

    project.sweepq("stop", "--all")

    assert files_with_the_secret(project) == []


def test_work_that_ends_without_a_controller_has_its_secret_deleted_by_the_next_command(project):
    supervisor = parent_of(start_with_secret(project))
    kill(project.controller_pid())
    project.write("go", "")
    wait_for_end(supervisor)

    assert project.counts() == {"succeeded": 1}
    assert files_with_the_secret(project) == []


def test_waiting_trials_keep_their_submitters_environment_through_a_crash(project):
    set_cpus(project, 1)
    start_with_secret(project, params={"n": [1, 2]})
    kill(project.controller_pid())
    project.write("go", "")

    rows = project.json("resume", env={"API_TOKEN": "another"})

    assert [row["metrics"]["score"] for row in rows] == [len(SECRET)] * 2


def test_another_experiment_does_not_inherit_the_secret_from_the_controller(project):
    set_cpus(project, 2)
    start_with_secret(project)

    project.sweepq("run", "--name", "other", "--", "sh", "-c", "env > seen")

    seen = (project.root / "seen").read_text()
    assert "SWEEPQ_TRIAL=" in seen
    assert SECRET not in seen
