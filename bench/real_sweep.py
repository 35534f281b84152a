"""`method: auto` against Optuna's TPE with Hyperband on a PyTorch network, at equal wall time.

Each is scored by the lowest last loss in validation of any trial, whether or not that has ended.
Optuna runs as usual, with its trials in its workers' processes, and also with a process for each
trial, as a script needs that is not written for it.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import _digits_optuna
from _digits_sweep import WIDTHS, mean_and_error, sweep
from _shared import print_table

# Of each trial that has reported.
LastReports = list[dict[str, float]]


def with_sweepq(options: argparse.Namespace, seed: int) -> LastReports:
    params = {"width": {"log_uniform": WIDTHS, "q": 1}, "epochs": options.epochs}
    search = {"method": options.method, "seed": seed, "time_limit": f"{options.seconds}s"}
    rows = sweep(params, search, options.workers)
    # JSON has no number for a loss that has diverged.
    return [
        {name: math.nan if value is None else value for name, value in row["metrics"].items()}
        for row in rows
        if "val_loss" in row["metrics"]
    ]


def with_optuna(flags: list[str], options: argparse.Namespace, seed: int) -> LastReports:
    with tempfile.TemporaryDirectory(prefix="sweepq-bench-") as folder:
        journal = f"{folder}/journal"
        study = _digits_optuna.open_study(journal, options.epochs, seed)
        command = [sys.executable, _digits_optuna.__file__, journal, *flags]
        command += [f"--epochs={options.epochs}", f"--deadline={time.time() + options.seconds}"]
        workers = [
            subprocess.Popen([*command, f"--seed={seed * options.workers + worker}"])
            for worker in range(options.workers)
        ]
        statuses = [worker.wait() for worker in workers]
        if any(statuses):
            raise RuntimeError(f"Optuna's workers gave {statuses}")
        return [trial.user_attrs["last"] for trial in study.trials if trial.user_attrs]


def best_of(reports: LastReports) -> dict[str, float]:
    finite = [report for report in reports if math.isfinite(report["val_loss"])]
    if not finite:
        sys.exit("no trial has reported a loss in that time; raise --seconds")
    return min(finite, key=lambda report: report["val_loss"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the search")
    parser.add_argument("--seconds", type=int, default=38, help="for each tuner and seed")
    parser.add_argument("--epochs", type=int, default=27, help="of a full training")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--method", default="auto", help="sweepq's")
    options = parser.parse_args()
    tuners: dict[str, Callable[[argparse.Namespace, int], LastReports]] = {
        f"sweepq, {options.method}": with_sweepq,
        "Optuna, in process": partial(with_optuna, []),
        "Optuna, a process for each trial": partial(with_optuna, ["--process-each"]),
    }

    runs: dict[str, list[dict[str, float]]] = defaultdict(list)
    for seed in options.seeds:
        for name, tune in tuners.items():
            start = time.monotonic()
            reports = tune(options, seed)
            cost = {"trials": len(reports), "seconds": time.monotonic() - start}
            runs[name].append(best_of(reports) | cost)
            print(f"seed {seed}, {name}: {runs[name][-1]}", file=sys.stderr)
    table = [
        [
            name,
            *(mean_and_error([run[key] for run in seeds]) for key in ("val_loss", "test_loss")),
            *(
                f"{sum(run[key] for run in seeds) / len(seeds):.0f}"
                for key in ("trials", "seconds")
            ),
        ]
        for name, seeds in runs.items()
    ]
    print_table(["tuner", "validation loss", "test loss", "trials", "wall seconds"], table)


if __name__ == "__main__":
    main()
