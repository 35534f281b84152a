"""Time and memory with a great many trials waiting behind one that runs."""

import argparse
import json
import os
import statistics
from pathlib import Path

from _shared import Project, cpu_seconds, fresh_project, print_table, seconds_for

SPEC = """
command: [sleep, "3600"]
omit_args: [i]
params:
  i: {{range: [1, {trials}]}}
max_parallel: 1
"""


def peak_memory_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def clients_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def time_submission(project: Project, controller_cpu_before: float) -> str:
    """CPU time, of the client and the controller, says more than the clock on a busy machine."""
    before = clients_cpu_seconds() + controller_cpu_before
    seconds = seconds_for(lambda: project.sweepq("run", "--detach", "sweep.yaml"))
    cpu = clients_cpu_seconds() + cpu_seconds(project.controller()) - before
    return f"{seconds:.1f} s ({cpu:.1f} s of CPU)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1_000_000)
    options = parser.parse_args()

    with fresh_project() as project:
        (project.folder / "sweep.yaml").write_text(SPEC.format(trials=options.trials))
        first = time_submission(project, 0)
        controller = project.controller()
        status = statistics.median(seconds_for(lambda: project.sweepq("status")) for _ in range(21))
        again = time_submission(project, cpu_seconds(controller))
        memory = peak_memory_mib(controller)
        (experiment,) = json.loads(project.sweepq("status", "--json"))["experiments"]
        if sum(experiment["counts"].values()) != options.trials:
            raise RuntimeError(f"trials are missing: {experiment}")

    print_table(
        [f"{options.trials:,} trials", "measured", "target"],
        [
            ["submit", first, "10 s"],
            ["submit again", again, "10 s"],
            ["`status`", f"{status * 1000:.0f} ms", "50 ms"],
            ["controller's peak memory", f"{memory:.0f} MiB", "200 MiB"],
        ],
    )


if __name__ == "__main__":
    main()
