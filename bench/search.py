"""How well and how fast `tpe` and `bayes` search, beside Optuna.

Regret is the true loss of the trial that seemed best, less the known minimum. Optuna's regrets on
five functions come from the reference file. Its speed is measured here, if it can be imported.
"""

import argparse
import contextlib
import csv
import importlib
import importlib.util
import math
import random
import statistics
import time
from collections import deque
from typing import Any, Protocol

from _search_driver import Driver, build_driver
from _search_functions import FUNCTIONS, Function, Point
from _shared import BENCH, print_table

REFERENCE = BENCH.parent.parent / "shared/data/search/search-reference.csv"
RIVALS = {"tpe": ("tpe", "tpe_multivariate"), "bayes": ("gp",)}


class Search(Protocol):
    def ask(self) -> Point: ...

    def tell(self, index: int, loss: float) -> None: ...


def our_search(method: str, function: Function, seed: int) -> contextlib.closing[Driver]:
    return contextlib.closing(Driver(method, seed, params=function.params))


class OptunaSearch:
    """Optuna's TPE with its defaults."""

    def __init__(self, function: Function, seed: int) -> None:
        self.optuna = importlib.import_module("optuna")
        self.optuna.logging.set_verbosity(self.optuna.logging.ERROR)
        self.study = self.optuna.create_study(sampler=self.optuna.samplers.TPESampler(seed=seed))
        self.params = function.params

    def ask(self) -> Point:
        return self.suggest(self.study.ask(), self.params)

    def suggest(self, trial: Any, params: dict[str, Any]) -> dict[str, Any]:
        point = {}
        for name, domain in params.items():
            if isinstance(domain, list):
                point[name] = trial.suggest_categorical(name, domain)
            elif "cases" in domain:
                point[name] = trial.suggest_categorical(name, list(domain["cases"]))
                point |= self.suggest(trial, domain["cases"][point[name]])
            elif "int" in domain:
                point[name] = trial.suggest_int(name, *domain["int"])
            elif "log_uniform" in domain:
                point[name] = trial.suggest_float(name, *domain["log_uniform"], log=True)
            elif "normal" in domain:
                mean, deviation = domain["normal"]
                point[name] = trial.suggest_float(name, mean - 3 * deviation, mean + 3 * deviation)
            else:
                point[name] = trial.suggest_float(name, *domain["uniform"], step=domain.get("q"))
        return point

    def tell(self, index: int, loss: float) -> None:
        if math.isnan(loss):
            self.study.tell(index, state=self.optuna.trial.TrialState.FAIL)
        else:
            self.study.tell(index, loss)


def regret_of(search: Search, function: Function, seed: int, options: argparse.Namespace) -> float:
    noise = random.Random(seed)
    running: deque[Point] = deque()
    results = []
    for index in range(options.trials):
        while len(running) < min(options.parallel, options.trials - index):
            running.append(search.ask())
        loss = function.loss(running.popleft())
        seen = loss + noise.gauss(0, function.noise)
        search.tell(index, seen)
        if not math.isnan(loss):
            results.append((seen, loss))
    return min(results)[1] - function.minimum


def regrets_of(method: str, function: Function, options: argparse.Namespace) -> list[float]:
    regrets = []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        if method == "optuna":
            regrets.append(regret_of(OptunaSearch(function, seed), function, seed, options))
        else:
            with our_search(method, function, seed) as search:
                regrets.append(regret_of(search, function, seed, options))
    return regrets


def bar_for(name: str, method: str, trials: int) -> float | None:
    """The upper quartile of Optuna's like sampler, or the lower of two."""
    if not REFERENCE.exists():
        return None
    with REFERENCE.open() as file:
        bars = [
            float(row["q75"])
            for row in csv.DictReader(file)
            if (row["measure"], row["function"], int(row["trials"])) == ("regret", name, trials)
            and row["sampler"] in RIVALS.get(method, ())
        ]
    return min(bars, default=None)


def report_quality(options: argparse.Namespace) -> None:
    if not REFERENCE.exists():
        print(f"There is no {REFERENCE}, so regrets are not compared with it.")
    rows = []
    for name in options.functions:
        for method in options.methods:
            quartiles = statistics.quantiles(
                regrets_of(method, FUNCTIONS[name], options), method="inclusive"
            )
            bar = bar_for(name, method, options.trials) if options.parallel == 1 else None
            verdict = ["", ""] if bar is None else [f"{bar:.3g}", str(quartiles[1] <= bar)]
            rows.append([name, method, *(f"{regret:.3g}" for regret in quartiles), *verdict])
    print_table(["function", "method", "q25", "median", "q75", "Optuna's q75", "met"], rows)


def our_milliseconds(method: str, function: Function, trials: int, repeats: int) -> list[float]:
    times = []
    with our_search(method, function, 0) as search:
        for index, point in enumerate(search.send(f"fill {trials}", trials)):
            search.tell(index, function.loss(point))
        for index in range(trials, trials + repeats):
            point = search.ask()
            times += search.send("cpu", 1)
            search.tell(index, function.loss(point))
    return times


def optuna_milliseconds(function: Function, trials: int, repeats: int) -> list[float]:
    search = OptunaSearch(function, 0)
    tpe, search.study.sampler = search.study.sampler, search.optuna.samplers.RandomSampler(0)
    for index in range(trials):
        search.tell(index, function.loss(search.ask()))
    search.study.sampler = tpe
    times = []
    for index in range(trials, trials + repeats):
        start = time.process_time()
        point = search.ask()
        times.append((time.process_time() - start) * 1000)
        search.tell(index, function.loss(point))
    return times


def report_speed(methods: list[str]) -> None:
    """CPU time for one more point, after so many random trials of ackley10."""
    function, repeats = FUNCTIONS["ackley10"], 21
    rows = []
    for trials in (100, 1000, 5000):
        times = [
            optuna_milliseconds(function, trials, repeats)
            if method == "optuna"
            else our_milliseconds(method, function, trials, repeats)
            for method in methods
        ]
        rows.append([str(trials), *(f"{statistics.median(each):.3g}" for each in times)])
    print_table(["trials", *(f"{method}, ms" for method in methods)], rows)


def main() -> None:
    methods = ["tpe", "bayes"]
    if importlib.util.find_spec("optuna"):
        methods.append("optuna")
        print(f"'optuna' is the TPE of Optuna {importlib.import_module('optuna').__version__}.")
    else:
        print("Optuna is not installed, so it is not run.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--parallel", type=int, default=1, help="trials that run at once")
    options = parser.parse_args()
    build_driver()
    if options.only != "speed":
        report_quality(options)
    if options.only != "quality":
        report_speed(options.methods)


if __name__ == "__main__":
    main()
