"""One worker of an Optuna study of _digits.py, with TPE and Hyperband, which ends at a deadline."""

import argparse
import contextlib
import importlib
import math
import subprocess
import sys
import time
from collections.abc import Generator
from typing import Any

from _digits_sweep import RANGES, SCRIPT, WIDTHS
from _shared import BENCH

# Optuna is pure Python, so the one in the tuners' environment also runs beside PyTorch.
sys.path += map(str, BENCH.parent.glob("build/tuners/lib/python*/site-packages"))
optuna: Any = importlib.import_module("optuna")
optuna.logging.set_verbosity(optuna.logging.ERROR)

Reports = Generator[tuple[int, float, float], None, None]


def open_study(file: str, epochs: int, seed: int) -> Any:
    return optuna.create_study(
        study_name="digits",
        storage=optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(file)),
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.HyperbandPruner(max_resource=epochs),
        load_if_exists=True,
    )


def in_this_process(values: dict[str, Any]) -> Reports:
    yield from importlib.import_module("_digits").train(**values, folder=None)


def in_a_new_process(values: dict[str, Any]) -> Reports:
    command = [sys.executable, str(SCRIPT), *(f"--{name}={one}" for name, one in values.items())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stdout or ():
                epoch, validation, test = line.split()[1::2]
                yield int(epoch), float(validation), float(test)
        finally:
            process.kill()


def objective(trial: Any, options: argparse.Namespace) -> float:
    values = {"width": trial.suggest_int("width", *WIDTHS, log=True), "epochs": options.epochs}
    for name, distribution in RANGES.items():
        [(kind, bounds)] = distribution.items()
        values[name] = trial.suggest_float(name, *bounds, log=kind == "log_uniform")
    train = in_a_new_process if options.process_each else in_this_process
    validation = math.nan
    with contextlib.closing(train(values)) as reports:
        for epoch, validation, test in reports:
            if time.time() > options.deadline:
                raise optuna.TrialPruned
            trial.set_user_attr("last", {"epoch": epoch, "val_loss": validation, "test_loss": test})
            trial.report(validation, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
    return validation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("journal", help="the file that the workers share")
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--deadline", type=float, required=True, help="in seconds since 1970")
    parser.add_argument("--process-each", action="store_true", help="one process for each trial")
    options = parser.parse_args()
    study = open_study(options.journal, options.epochs, options.seed)
    study.optimize(lambda trial: objective(trial, options), timeout=options.deadline - time.time())


if __name__ == "__main__":
    main()
