"""What the benchmarks have in common."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BINARY = Path(os.environ.get("SWEEPQ", BENCH.parent / "build/release/sweepq")).resolve()


class Project:
    """An empty folder, in which sweepq sees nothing of the user's own set-up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = os.environ | {
            "HOME": str(folder),
            "XDG_CONFIG_HOME": str(folder / ".config"),
            "SWEEPQ_WORKSPACE": str(folder / ".sweepq"),
            "SWEEPQ_CLAIMS_DIR": str(folder / ".claims"),
        }

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{command} gave {done.returncode}:\n{done.stderr[-2000:]}")
        return done.stdout

    def sweepq(self, *arguments: str) -> str:
        return self.run(BINARY, *arguments)

    def controller(self) -> int:
        return int(json.loads(self.sweepq("status", "--json"))["controller"]["pid"])

    def wind_down(self) -> None:
        """Stops the trials, and waits for the controller to leave."""
        if not (self.folder / ".sweepq").exists():
            return
        if json.loads(self.sweepq("status", "--json"))["controller"]:
            self.sweepq("stop", "--all")
        while json.loads(self.sweepq("status", "--json"))["controller"]:
            time.sleep(0.1)


@contextlib.contextmanager
def fresh_project() -> Iterator[Project]:
    """In TMPDIR, whose disk is therefore the one measured."""
    with tempfile.TemporaryDirectory(prefix="sweepq-bench-") as folder:
        project = Project(Path(folder))
        try:
            yield project
        finally:
            project.wind_down()


def seconds_for(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nearest tick of the kernel's clock."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    user_ticks, system_ticks = fields[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
