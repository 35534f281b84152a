"""Trivial trials on a real Slurm in three ways, and the calls that a long queue costs."""

import argparse
import contextlib
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from _shared import BINARY, Project, fresh_project, print_table, seconds_for
from slurm_cluster import SlurmCluster, why_unavailable

TARGETS = """\
targets:
  arrays: {type: slurm}
  packed: {type: slurm, pack: true}
  closed: {type: slurm, partition: closed, max_queued: 10000}
"""


class Site:
    """A project on the cluster, which notes the time of each call to Slurm."""

    def __init__(self, cluster: SlurmCluster, project: Project) -> None:
        self._cluster = cluster
        self._project = project
        self._calls = project.folder / "calls"
        (project.folder / "sweepq.yaml").write_text(TARGETS)
        project.environment.update(cluster.env)

    def count_calls(self) -> None:
        wrappers = self._project.folder / "bin"
        wrappers.mkdir()
        for name in ("sbatch", "squeue", "scancel", "scontrol", "sinfo", "sacct"):
            wrapper = wrappers / name
            wrapper.write_text(
                f'#!/bin/sh\ndate +%s.%N >> {self._calls}\nexec {shutil.which(name)} "$@"\n'
            )
            wrapper.chmod(0o755)
        self._project.environment["PATH"] = f"{wrappers}:{self._project.environment['PATH']}"

    def call_times(self) -> list[float]:
        return [float(line) for line in self._calls.read_text().split()]

    def write(self, name: str, text: str) -> None:
        (self._project.folder / name).write_text(text)

    def sweepq(self, *arguments: str | Path) -> str:
        return self._project.run(*self._cluster.launcher, BINARY, *arguments)


@contextlib.contextmanager
def fresh_site() -> Iterator[Site]:
    with SlurmCluster() as cluster, fresh_project() as project:
        yield Site(cluster, project)


def seconds_to_run(trials: int, how: str, target: str) -> float:
    with fresh_site() as site:
        site.write("job.sbatch", "#!/bin/sh\n/bin/true {n}\n")
        site.write("exp.yaml", f"{how}\nparams: {{n: {{range: [1, {trials}]}}}}\n")
        return seconds_for(lambda: site.sweepq("run", "exp.yaml", "--target", target))


def most_calls_in_a_minute(trials: int, target: str, seconds: float) -> tuple[int, int]:
    """Also gives how many trials were in the queue at the end."""
    with fresh_site() as site:
        site.count_calls()
        site.sweepq("run", "--target", target, "--detach", "-p", f"n=1..{trials}", "--", "true")
        time.sleep(seconds)
        [experiment] = json.loads(site.sweepq("status", "--json"))["experiments"]
        times = site.call_times()
    most = max(sum(start <= other < start + 60 for other in times) for start in times)
    return most, experiment["counts"]["queued"]


def compare_ways(trials: int) -> None:
    command = 'command: [/bin/true, "{n}"]'
    times = {
        "one sbatch each": seconds_to_run(trials, "template: job.sbatch", "arrays"),
        "arrays": seconds_to_run(trials, command, "arrays"),
        "packed": seconds_to_run(trials, command, "packed"),
    }
    rows = [[way, f"{taken:.1f}", f"{times['arrays'] / taken:.1f}"] for way, taken in times.items()]
    print_table([f"{trials} trials", "seconds", "speed against arrays"], rows)


def count_calls(trials: int, seconds: float) -> None:
    rows = []
    for label, target in [("all pending", "closed"), ("ending all the time", "arrays")]:
        most, queued = most_calls_in_a_minute(trials, target, seconds)
        rows.append([label, str(queued), str(most)])
    print_table([f"{trials} trials", "in the queue", "most Slurm calls in any minute"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="0 skips that part")
    parser.add_argument("--queued", type=int, default=10000, help="0 skips that part")
    parser.add_argument("--watch-seconds", type=float, default=75)
    options = parser.parse_args()
    if reason := why_unavailable():
        print(f"Skipped: {reason}.")
        return
    if options.trials:
        compare_ways(options.trials)
        print()
    if options.queued:
        count_calls(options.queued, options.watch_seconds)


if __name__ == "__main__":
    main()
