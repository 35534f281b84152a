"""The simulator beside Gavel's recorded runs: its speed, its results, and what min_jct gains."""

import argparse
import csv
import json
import resource
import statistics
from pathlib import Path

from _shared import BENCH, Project, fresh_project, print_table

Row = dict[str, str]
PHILLY = "philly_ed69ec_seed0.trace"


class Replayer:
    def __init__(self, project: Project, data: Path) -> None:
        self.project = project
        self.data = data
        with (data / "simulations.csv").open() as file:
            self.recorded = [
                row
                for row in csv.DictReader(file)
                # Gavel's `fifo` is defective as shipped, and random once repaired.
                if row["seed"] == "0" and row["solver"] in ("", "ECOS") and row["policy"] != "fifo"
            ]

    def replay(self, row: Row, policy: str, *flags: str) -> dict[str, float]:
        printed = self.project.sweepq(
            *["simulate", "--json", "--policy", policy, *flags],
            *["--trace", str(self.data / row["trace"]), "--cluster", row["cluster_v100_p100_k80"]],
            *["--throughputs", str(self.data / "simulation_throughputs.json")],
        )
        return dict(json.loads(printed))

    def cpu_seconds(self, row: Row, mechanism: str) -> float:
        """Of the whole process, the reading of its files included."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.replay(row, row["policy"], "--mechanism", mechanism)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def show_speed(replayer: Replayer, rounds: int) -> None:
    table = []
    for row in replayer.recorded:
        if row["trace"] == PHILLY:
            as_gavel, as_sweepq = (
                statistics.median(replayer.cpu_seconds(row, mechanism) for _ in range(rounds))
                for mechanism in ("gavel", "sweepq")
            )
            theirs = float(row["cpu_s"])
            times = [f"{theirs:.0f} s", f"{as_gavel:.3f} s", f"{theirs / as_gavel:.0f}"]
            table.append([row["policy"], *times, f"{as_sweepq:.2f} s"])
    header = ["CPU time, Philly trace", "Gavel", "--mechanism gavel", "times faster", "default"]
    print_table(header, table)


def show_agreement(replayer: Replayer) -> None:
    changes: dict[str, list[tuple[float, float]]] = {}
    for row in replayer.recorded:
        result = replayer.replay(row, row["policy"], "--mechanism", "gavel")
        changes.setdefault(row["policy"], []).append(
            (
                result["average_jct"] / float(row["avg_jct_s"]) - 1,
                result["makespan"] / float(row["makespan_s"]) - 1,
            )
        )
    table = []
    for policy, by_trace in sorted(changes.items()):
        spans = [
            f"{min(figure):+.1%} to {max(figure):+.1%}" for figure in zip(*by_trace, strict=True)
        ]
        table.append([policy, str(len(by_trace)), *spans])
    print_table(["--mechanism gavel against Gavel", "traces", "average JCT", "makespan"], table)


def show_gains(replayer: Replayer) -> None:
    fair = "max_min_fairness_perf"
    contenders = [(fair, "0"), ("min_jct", "0"), (fair, "30"), ("min_jct", "30")]
    table = []
    for row in replayer.recorded:
        if row["policy"] == fair:
            results = [replayer.replay(row, p, "--preemption-cost", cost) for p, cost in contenders]
            ratios = [result["average_jct"] / float(row["avg_jct_s"]) for result in results]
            table.append([row["trace"], *(f"{ratio:.3f}" for ratio in ratios)])
    header = [f"{policy}, {cost} s a preemption" for policy, cost in contenders]
    print_table([f"average JCT over that of Gavel's {fair}", *header], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=BENCH.parent.parent / "shared/data/gavel")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not options.data.is_dir():
        print(f"skipped: Gavel's data and results are not in {options.data}")
        return
    with fresh_project() as project:
        replayer = Replayer(project, options.data.resolve())
        show_speed(replayer, options.rounds)
        print()
        show_agreement(replayer)
        print()
        show_gains(replayer)


if __name__ == "__main__":
    main()
