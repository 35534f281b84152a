"""What it costs to dispatch a trial: many runs of /bin/true, beside other ways to run them."""

import argparse
import os
import shlex
import shutil
import statistics
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import private_network
from _shared import BENCH, BINARY, fresh_project, print_table, seconds_for

PEERS = ["posix_spawn", "HyperQueue", "task-spooler", "parallel"]
PROGRAMS = {"task-spooler": "tsp", "parallel": "parallel"}
VENV_PYTHON = BENCH.parent / "build/venv/bin/python"


def shell_lines(trials: int, jobs: int, spawn_loop: Path, launcher: list[str]) -> dict[str, str]:
    """Each gives every task a log file of its own."""
    hyperqueue = [*launcher, VENV_PYTHON, BENCH / "_hyperqueue.py"]
    return {
        "sweepq": f"{shlex.quote(str(BINARY))} run -j {jobs} -p i=1..{trials} -- /bin/true",
        "xargs": f"seq {trials} | xargs -P{jobs} -I@ sh -c '/bin/true >@.log 2>&1'",
        "posix_spawn": f"{shlex.quote(str(spawn_loop))} {trials} {jobs}",
        "HyperQueue": f"{shlex.join(map(str, hyperqueue))} {trials} {jobs}",
        "task-spooler": f"""
            export TS_SOCKET="$PWD/socket" TMPDIR="$PWD"
            trap 'tsp -K' EXIT
            tsp -S {jobs}
            for i in $(seq {trials}); do tsp /bin/true; done
            tsp -w""",
        "parallel": f"seq {trials} | parallel -j{jobs} --joblog jobs '/bin/true >{{}}.log 2>&1'",
    }


def is_installed(peer: str) -> bool:
    if peer in PROGRAMS and not shutil.which(PROGRAMS[peer]):
        print(f"{peer} is not installed, so it is left out", file=sys.stderr)
        return False
    if peer == "HyperQueue" and (reason := private_network.why_unavailable()):
        print(f"{peer} is left out: {reason}", file=sys.stderr)
        return False
    return True


def time_once(line: str) -> float:
    with fresh_project() as project:
        os.sync()  # Or our commits would wait for what the last contender wrote.
        return seconds_for(partial(project.run, "sh", "-ec", line))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    parser.add_argument("--jobs", type=int, default=2, help="how many run at once")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="besides xargs")
    options = parser.parse_args()

    names = ["sweepq", "xargs", *filter(is_installed, options.peers)]
    times: dict[str, list[float]] = {name: [] for name in names}
    with fresh_project() as tools, ExitStack() as networks:
        launcher = []
        if "HyperQueue" in names:
            launcher = networks.enter_context(private_network.PrivateNetwork()).launcher
        spawn_loop = tools.folder / "spawn_loop"
        if "posix_spawn" in names:
            compiler = shlex.split(os.environ.get("CXX", "c++"))
            tools.run(*compiler, "-O2", "-o", spawn_loop, BENCH / "spawn_loop.cpp")
        lines = shell_lines(options.trials, options.jobs, spawn_loop, launcher)
        # In turns, and with another one first each time, so that a drift hits them all alike.
        for _ in range(options.rounds):
            for name in names:
                times[name].append(time_once(lines[name]))
            names.append(names.pop(0))

    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    print_table(
        [f"{options.trials:,} tasks, {options.jobs} at once", "median", "range", "to xargs"],
        [
            [
                name,
                f"{median:.2f} s",
                f"{min(times[name]):.2f} to {max(times[name]):.2f} s",
                f"{median / medians['xargs']:.2f}",
            ]
            for name, median in medians.items()
        ],
    )


if __name__ == "__main__":
    main()
