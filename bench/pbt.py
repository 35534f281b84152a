"""Population-based training of a small PyTorch network, against the best fixed values.

Fixed values get the same epochs, and then also the same seconds, since pbt pays for a launch at
each comparison. The winner is picked by its loss in validation, and then tested on other digits.
"""

import argparse
import sys
from collections import defaultdict
from typing import Any

from _digits_sweep import mean_and_error, sweep
from _shared import print_table

Rows = list[dict[str, Any]]
WIDTH = 64


def seconds_of(rows: Rows) -> float:
    return float(sum(row["seconds"] for row in rows))


def run_methods(options: argparse.Namespace, seed: int) -> dict[str, Rows]:
    def run(**search: Any) -> Rows:
        params = {"width": WIDTH, "epochs": options.epochs}
        return sweep(params, {"seed": seed, **search}, options.workers)

    pbt = run(method="pbt", trials=options.trials, interval=options.interval)
    fixed = run(method="sobol", trials=options.trials)
    runs = {"pbt": pbt, "fixed, the same epochs": fixed}
    if not options.epochs_only:
        trials = round(options.trials * seconds_of(pbt) / seconds_of(fixed))
        runs["fixed, the same seconds"] = run(method="sobol", trials=trials)
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the search")
    parser.add_argument("--trials", type=int, default=8, help="the population")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--interval", type=int, default=4, help="epochs between two comparisons")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--epochs-only", action="store_true", help="skip the run at equal seconds")
    options = parser.parse_args()

    runs: dict[str, list[Rows]] = defaultdict(list)
    for seed in options.seeds:
        for name, rows in run_methods(options, seed).items():
            runs[name].append(rows)
            best = rows[0]
            print(f"seed {seed}, {name}: {len(rows)} trials, {best['metrics']}", file=sys.stderr)
    table = [
        [
            name,
            mean_and_error([rows[0]["metrics"]["val_loss"] for rows in sweeps]),
            mean_and_error([rows[0]["metrics"]["test_loss"] for rows in sweeps]),
            f"{sum(map(seconds_of, sweeps)) / len(sweeps):.0f}",
        ]
        for name, sweeps in runs.items()
    ]
    print_table(["method", "validation loss", "test loss", "trials' seconds"], table)


if __name__ == "__main__":
    main()
