"""How good a model each search finds for its epochs, on tables of real learning curves.

Regret is 0 for the least loss of a table, and 1 for that of its median row. Each figure is its mean
over tasks and seeds, with the standard error that the seeds cause. Every fourth task is held back:
tune with `--tasks tuning`, and let the others judge the result. _curve_tasks.py has the format.
"""

import argparse
import contextlib
import math
import statistics
import sys
import zlib
from pathlib import Path

from _curve_tasks import Replay, Rules, Task, read_tasks
from _curve_tuners import MakeTuner, installed_tuners
from _search_driver import build_driver
from _shared import BENCH, print_table

PEERS = [
    "optuna:random+asha",
    "optuna:tpe+asha",
    "optuna:random+hyperband",
    "optuna:tpe+hyperband",
    "dehb",
]
USUAL_METHODS = ["auto", "auto-without-pausing", "random+asha", "tpe+asha", "bayes+asha", *PEERS]

#: For each budget, the regret of each seed.
Regrets = list[tuple[float, ...]]


def parse_options(methods: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=BENCH.parent.parent / "shared/data/curves", help="a folder")
    add("--tasks", choices=["all", "tuning", "held-back"], default="all")
    add("--methods", nargs="+", choices=methods, default=[m for m in USUAL_METHODS if m in methods])
    add("--seeds", type=int, default=20)
    add("--first-seed", type=int, default=0)
    add("--budgets", nargs="+", type=float, default=[2, 5, 10, 20], help="in full trainings")
    add("--rule", choices=["unused", "nearest"], default="unused", help="which row a point gets")
    add("--parallel", type=int, default=1, help="trials that run at once, and share the budget")
    add("--launch-cost", type=float, default=0, help="in epochs, for each launch or resume")
    add("--seconds", action="store_true", help="count time, on the tasks that have times")
    options = parser.parse_args()
    if options.seeds < 2:
        parser.error("a standard error needs at least 2 seeds")
    if options.parallel < 1 or options.launch_cost < 0 or min(options.budgets) <= 0:
        parser.error("--parallel and --budgets must be above 0, and --launch-cost at least 0")
    options.budgets.sort()
    return options


def groups_of(tasks: list[Task], options: argparse.Namespace) -> dict[str, list[Task]]:
    held_back = tasks[3::4]
    tuning = [task for task in tasks if task not in held_back]
    groups = {"all": tasks, "tuning": tuning, "held-back": held_back}
    return {
        name: [task for task in group if task.seconds or not options.seconds]
        for name, group in groups.items()
        if options.tasks in ("all", name)
    }


def regrets_on(task: Task, make_tuner: MakeTuner, options: argparse.Namespace) -> Regrets:
    rules = Rules(
        options.budgets,
        options.rule == "unused",
        options.parallel,
        options.launch_cost,
        options.seconds,
    )
    runs = []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        # With one seed for all tasks, their errors would rise and fall together.
        with contextlib.closing(
            make_tuner(task, rules, zlib.crc32(f"{task.name} {seed}".encode()))
        ) as tuner:
            runs.append(Replay(task, tuner, rules).regrets())
    return list(zip(*runs, strict=True))


def mean_and_error(by_task: tuple[tuple[float, ...], ...]) -> str:
    mean = statistics.fmean(statistics.fmean(seeds) for seeds in by_task)
    variance = sum(statistics.variance(seeds) / len(seeds) for seeds in by_task)
    return f"{mean:.3f} ± {math.sqrt(variance) / len(by_task):.3f}"


def main() -> None:
    tuners = installed_tuners()
    options = parse_options(list(tuners))
    if not (options.data / "tasks.json").exists():
        print(f"There is no {options.data}/tasks.json, so nothing is measured. See --data.")
        return
    if missing := [peer for peer in PEERS if peer not in tuners]:
        print(f"These peers are not installed, so they are not run: {', '.join(missing)}.")
    groups = groups_of(read_tasks(options.data), options)
    build_driver()
    regrets = {}
    for method in options.methods:
        print(f"Running {method}", file=sys.stderr)
        for task in groups[options.tasks]:
            regrets[method, task] = regrets_on(task, tuners[method], options)
    for name, tasks in groups.items():
        rows = []
        for method in options.methods:
            by_budget = zip(*(regrets[method, task] for task in tasks), strict=True)
            rows.append([method, *map(mean_and_error, by_budget)])
        print(f"\n{name}: {len(tasks)} tasks, {options.seeds} seeds\n")
        print_table(["method", *(f"{budget:g} trainings" for budget in options.budgets)], rows)


if __name__ == "__main__":
    main()
