"""Jobs that wait for the test's word, and ways to break things around them."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import is_alive, wait_until


def gate(name="go"):
    """Shell words that wait until the test makes the file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


# A job's shell brings on its time limit, by the warning that Slurm would send to its supervisor.
RUN_OUT_OF_TIME = "kill -USR2 $PPID; sleep 600"

# Adds its pid to `pids`, waits for `go`, and reports its `n` as its score.
GATED_JOB = f"echo $$ >> pids; {gate()}; echo score: {{n}}"


def write_spec(project, **keys):
    project.write("sweep.yaml", json.dumps({"name": "sweep", **keys}, ensure_ascii=False))
    return "sweep.yaml"


def gated_spec(project, trials=1, **keys):
    defaults = {"command": GATED_JOB, "params": {"n": {"range": [1, trials]}}, "metrics": ["score"]}
    return write_spec(project, **{**defaults, **keys})


def set_cpus(project, count):
    """Makes the number of trials that run at once the same on every machine."""
    project.write("sweepq.yaml", f"targets: {{local: {{cpus: {count}}}}}")


def wait_for_pids(project, count, name="pids"):
    wait_until(lambda: len(project.lines(name)) >= count, f"{count} lines in {name}")
    return [int(line) for line in project.lines(name)]


def start_gated(project, trials=1, at_once=None, **keys):
    """Starts a detached sweep, and returns the pids of the jobs that have reached the gate."""
    set_cpus(project, at_once or trials)
    project.sweepq("run", "--detach", gated_spec(project, trials, **keys))
    return wait_for_pids(project, at_once or trials)


def parent_of(pid):
    return int(stat_field(pid, 4))


def stat_field(pid, number):
    """Numbered as in proc(5)."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[number - 3]


def wait_for_end(*pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"the end of {pids}")


def kill(*pids, number=signal.SIGKILL):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
    wait_for_end(*pids)


def owner_file(project):
    files = (project.workspace / "owners").glob("owner.*")
    numbers = [int(file.suffix[1:]) for file in files if file.suffix[1:].isdigit()]
    return project.workspace / "owners" / f"owner.{max(numbers)}"


def finish(client, status=0):
    """Waits for a client from `Project.start`, and returns what it printed."""
    stdout, stderr = client.communicate(timeout=200)
    assert client.returncode == status, stderr
    return stdout, stderr


def read_until(stream, words):
    """Returns the lines up to the first that holds the words."""
    text = ""
    while words not in text:
        line = stream.readline()
        assert line, f"the output ended without '{words}':\n{text}"
        text += line
    return text


def scores(results):
    """Each trial's `n`, with its score and its number of attempts."""
    return {row["params"]["n"]: (row["metrics"].get("score"), row["attempts"]) for row in results}


def first_time_scores(trials):
    return {n: (n, 1) for n in range(1, trials + 1)}


def why(project):
    """The account of the project's only trial."""
    [row] = project.json("results")
    return project.json("why", row["trial"])


def causes(account):
    return [attempt["cause"] for attempt in account["attempts"]]


def setbacks(account):
    return {kind: count for kind, count in account["counts"].items() if count}


class SmallDisk:
    """A tmpfs for the workspace, mounted where only the project's processes see it."""

    def __init__(self, project):
        if subprocess.run(["unshare", "-m", "true"], capture_output=True, check=False).returncode:
            pytest.skip("a private mount namespace needs root")
        project.workspace.mkdir()
        script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "-m", "sh", "-c", script, project.workspace],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline() == b"mounted\n"
        self._enter = ["nsenter", "-m", "-t", str(self._holder.pid)]
        self._mount_point = project.workspace
        self.path = Path(f"/proc/{self._holder.pid}/root{project.workspace}")
        project.launcher = [*self._enter, "env", "-C", str(project.root)]

    def fill(self):
        with pytest.raises(OSError, match="No space left"):
            (self.path / "ballast").write_bytes(bytes(5 << 20))

    def free(self):
        (self.path / "ballast").unlink()

    def make_read_only(self):
        subprocess.run([*self._enter, "mount", "-o", "remount,ro", self._mount_point], check=True)

    def close(self):
        self._holder.communicate()
