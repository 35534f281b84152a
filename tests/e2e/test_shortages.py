"""Running out of processes, threads or descriptors is neither a trial's fault nor sweepq's end."""

import fcntl
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from faults import finish, first_time_scores, gated_spec, read_until, scores, why
from harness import BINARY, Project, wait_until


class LimitedUser:
    """A user with no other process, since `ulimit -u` counts them all and does not bind root."""

    def __init__(self, base):
        self.uid = 2_000_000 + os.getpid()
        self.project = Project(base)
        self.project.env["PATH"] = "/usr/bin:/bin"
        self._binary = shutil.copy(BINARY, self.project.bin)
        for folder in (base, self.project.root, base / "home"):
            os.chown(folder, self.uid, self.uid)

    def start(self, processes, *arguments, program=None):
        become = ["setpriv", f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups"]
        words = [f"--nproc={processes}", *become, program or self._binary, *arguments]
        return self.project.start(*words, program="prlimit")


@pytest.fixture
def user():
    if os.geteuid() != 0:
        pytest.skip("becoming another user needs root")
    with tempfile.TemporaryDirectory() as base:  # pytest's own folder is closed to other users.
        limited = LimitedUser(Path(base).resolve())
        yield limited
        limited.project.close()
        shutil.rmtree(f"/tmp/sweepq-{limited.uid}", ignore_errors=True)


def controller_log(project):
    return (project.workspace / "controller.log").read_text()


# It waits for `finish_after` with no further process.
HELD = "echo score: {n}; exec flock --shared 0 < hold"


def finish_after(project, start_client, words):
    """Holds the trials until the client has said the words, and gives its rows."""
    with project.write("hold", "").open() as hold:
        fcntl.flock(hold, fcntl.LOCK_EX)
        client = start_client()
        read_until(client.stderr, words)
    return json.loads(finish(client)[0])


def test_trials_that_cannot_be_launched_wait_their_turn(user):
    spec = gated_spec(user.project, 20, command=HELD)

    rows = finish_after(
        user.project, lambda: user.start(14, "run", "--json", "-j", 20, spec), "raise `ulimit -u`"
    )

    assert scores(rows) == first_time_scores(20)
    assert controller_log(user.project) == ""


def test_trials_whose_own_processes_cannot_start_go_again_at_no_cost(user):
    command = ["sh", "-c", "sleep 0.3 | cat | cat && echo score: $0", "{n}"]
    spec = gated_spec(user.project, 12, command=command)

    rows = json.loads(finish(user.start(24, "run", "--json", "-j", 12, spec))[0])

    assert {row["params"]["n"]: row["metrics"]["score"] for row in rows} == {
        n: n for n in range(1, 13)
    }
    assert max(row["attempts"] for row in rows) > 1
    assert controller_log(user.project) == ""


def test_a_sweep_waits_while_other_programs_hold_the_processes(user):
    others = [user.start(100, 600, program="sleep") for _ in range(10)]
    for other in others:
        name = Path(f"/proc/{other.pid}/comm")
        wait_until(lambda name=name: name.read_text() == "sleep\n", "it to be that user's")
    # That leaves the client, the controller's two threads and one more, but no trial.
    client = user.start(14, "run", "--json", gated_spec(user.project, 3, command="echo score: {n}"))

    read_until(client.stderr, "raise `ulimit -u`")
    assert user.project.counts().keys() <= {"waiting", "running"}
    for other in others:
        other.kill()
        other.wait()

    assert scores(json.loads(finish(client)[0])) == first_time_scores(3)
    assert controller_log(user.project) == ""


@pytest.mark.parametrize("processes", [1, 2])
def test_with_no_room_for_a_controller_run_names_the_limit(user, processes):
    client = user.start(processes, "run", gated_spec(user.project, command="touch ran {n}"))

    assert "raise `ulimit -u`" in finish(client, status=2)[1]
    assert not (user.project.root / "ran").exists()


def test_a_trial_that_never_gets_its_threads_fails_in_the_end(project):
    command = """echo "RuntimeError: can't start new thread" {n}; exit 1"""

    project.sweepq("run", gated_spec(project, command=command), status=1)

    account = why(project)
    assert (account["state"], len(account["attempts"])) == ("failed", 6)


def test_more_trials_at_once_than_there_are_descriptors(project):
    project.launcher = ["prlimit", "--nofile=64"]
    spec = gated_spec(project, 70, command=HELD)

    rows = finish_after(
        project, lambda: project.start("run", "--json", "-j", 70, spec), "raise `ulimit -n`"
    )

    assert scores(rows) == first_time_scores(70)
    assert controller_log(project) == ""
