"""How soon the first trial starts, from cold, and what a controller uses while it only waits."""

import argparse
import json
import statistics
import time

from _shared import Project, cpu_seconds, fresh_project, print_table


def make_checkout(project: Project) -> None:
    """With a change that is not committed, so that there is a diff to record."""
    for number in range(200):
        (project.folder / f"module_{number}.py").write_text(f"value = {number}\n")
    project.run("git", "init")
    project.run("git", "add", ".")
    project.run("git", "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "a")
    (project.folder / "module_0.py").write_text("value = None\n")


def milliseconds_to_first_trial(in_checkout: bool) -> float:
    with fresh_project() as project:
        if in_checkout:
            make_checkout(project)
        asked_ns = time.time_ns()
        (result,) = json.loads(project.sweepq("run", "--json", "--", "date", "+%s%N"))
        started_ns = int(project.sweepq("logs", result["trial"]))
        return (started_ns - asked_ns) / 1e6


def idle_cpu_seconds(period: float) -> float:
    with fresh_project() as project:
        project.sweepq("run", "--detach", "--", "sleep", str(period + 60))
        controller = project.controller()
        time.sleep(1)  # The launch is not part of it.
        before = cpu_seconds(controller)
        time.sleep(period)
        return cpu_seconds(controller) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--idle-seconds", type=float, default=20)
    options = parser.parse_args()

    rows = []
    for place, in_checkout in [("a plain folder", False), ("a git checkout", True)]:
        times = [milliseconds_to_first_trial(in_checkout) for _ in range(options.rounds)]
        figure = f"{statistics.median(times):.0f} ms ({min(times):.0f} to {max(times):.0f})"
        rows.append([f"command to first trial, in {place}", figure, "50 ms"])
    idle_ms = idle_cpu_seconds(options.idle_seconds) * 1000
    rows.append(
        [f"idle controller's CPU time in {options.idle_seconds:g} s", f"{idle_ms:.0f} ms", "0 ms"]
    )
    print_table(["from cold", "measured", "target"], rows)


if __name__ == "__main__":
    main()
