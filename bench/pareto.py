"""The hypervolume that `bayes` and `tpe` reach with several objectives, beside Optuna's samplers.

Each has its default settings. Optuna's `GPSampler` needs PyTorch.
"""

import argparse
import contextlib
import importlib
import importlib.util
import json
import statistics
import warnings
from collections import deque
from pathlib import Path
from typing import Any

from _pareto_problems import PROBLEMS, Numbers, Problem
from _search_driver import Driver, build_driver
from _shared import print_table

OURS = ["bayes", "tpe"]
PEERS = ["GPSampler", "TPESampler", "NSGAIISampler"]


def hypervolume(points: list[Numbers], reference: Numbers) -> float:
    """Slice by slice along the last objective."""
    inside = [one for one in points if all(a < b for a, b in zip(one, reference, strict=True))]
    if len(reference) == 1:
        return reference[0] - min((one[0] for one in inside), default=reference[0])
    inside.sort(key=lambda one: one[-1])
    tops = [one[-1] for one in inside[1:]] + [reference[-1]]
    return sum(
        (top - one[-1]) * hypervolume([low[:-1] for low in inside[: place + 1]], reference[:-1])
        for place, (one, top) in enumerate(zip(inside, tops, strict=False))
    )


def our_points(method: str, problem: Problem, seed: int, options: argparse.Namespace) -> list[Any]:
    conditions = len(problem.excesses([low for low, _ in problem.bounds]))
    search = {"method": method, "trials": options.trials, "seed": seed}
    driver = Driver(
        method,
        seed,
        params={f"x{i}": {"uniform": bounds} for i, bounds in enumerate(problem.bounds)},
        minimize=[f"loss{i}" for i in range(len(problem.reference))],
        search=search | {"require": [f"excess{i} <= 0" for i in range(conditions)]},
    )
    points: list[Numbers] = []
    running: deque[Numbers] = deque()
    with contextlib.closing(driver):
        for index in range(options.trials):
            while len(running) < min(options.parallel, options.trials - index):
                running.append(list(driver.ask().values()))
            points.append(running.popleft())
            driver.tell(index, *problem.losses(points[-1]), *problem.excesses(points[-1]))
    return points


def optuna_points(sampler: str, problem: Problem, seed: int, trials: int) -> list[Any]:
    optuna = importlib.import_module("optuna")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    points = []

    def objective(trial: Any) -> Numbers:
        point = [trial.suggest_float(f"x{i}", *bounds) for i, bounds in enumerate(problem.bounds)]
        points.append(point)
        for i, excess in enumerate(problem.excesses(point)):
            trial.set_constraint(f"excess{i}", excess)
        return problem.losses(point)

    optuna.create_study(
        sampler=getattr(optuna.samplers, sampler)(seed=seed),
        directions=["minimize"] * len(problem.reference),
    ).optimize(objective, n_trials=trials)
    return points


def points_of(method: str, name: str, seed: int, options: argparse.Namespace) -> list[Any]:
    if method in OURS:
        return our_points(method, PROBLEMS[name], seed, options)
    options.cache.mkdir(parents=True, exist_ok=True)
    file = options.cache / f"{method}-{name}-{options.trials}-{seed}.json"
    if not file.exists():
        file.write_text(json.dumps(optuna_points(method, PROBLEMS[name], seed, options.trials)))
    return list(json.loads(file.read_text()))


def measure(method: str, name: str, options: argparse.Namespace) -> str:
    problem = PROBLEMS[name]
    volumes = []
    for seed in range(options.gp_seeds if method == "GPSampler" else options.seeds):
        points = points_of(method, name, seed, options)
        feasible = [one for one in points if max(problem.excesses(one), default=0) <= 0]
        volumes.append(hypervolume([problem.losses(one) for one in feasible], problem.reference))
    error = statistics.stdev(volumes) / len(volumes) ** 0.5 if len(volumes) > 1 else 0
    return f"{statistics.mean(volumes):.5g} ± {error:.2g}"


def main() -> None:
    methods = OURS + PEERS
    if not importlib.util.find_spec("torch"):
        methods.remove("GPSampler")
        print("PyTorch is not installed, so GPSampler is run only if it is asked for.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=OURS + PEERS, default=methods)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--gp-seeds", type=int, default=1, help="for GPSampler, which is slow")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--parallel", type=int, default=1, help="our trials that run at once")
    parser.add_argument(
        "--cache", type=Path, default=Path("build/pareto"), help="keeps the points of Optuna's runs"
    )
    options = parser.parse_args()
    if set(options.methods) & set(OURS):
        build_driver()
    print("Mean hypervolume and its standard error. * marks the problems that were held back.")
    rows = [
        [name + "*" * PROBLEMS[name].is_held_back]
        + [measure(method, name, options) for method in options.methods]
        for name in options.problems
    ]
    print_table(["problem", *options.methods], rows)


if __name__ == "__main__":
    main()
