"""Tasks whose learning curves are in a table, and a tuner's run on one of them.

A folder of tasks has a `tasks.json`, which gives each one's `direction`, `epochs` and `space`.
`TASK.csv.gz` has a row for each configuration: its parameters, `seconds_per_epoch` if that is
known, and the validation metric at `e1`, `e2` and so on.
"""

import csv
import gzip
import heapq
import json
import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, Protocol

Point = Mapping[str, float]

WORST_LOSS = 1000.0
WORST_REGRET = 2.0


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    low: float
    high: float
    log: bool

    def scale(self, value: float) -> float:
        """To between 0 and 1."""
        value = round(value) if self.type == "int" else value
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def unscale(self, share: float) -> float:
        if self.log:
            return self.low * math.pow(self.high / self.low, share)
        return self.low + share * (self.high - self.low)


class Task:
    def __init__(self, folder: Path, name: str, facts: dict[str, Any]) -> None:
        self.name = name
        self.epochs: int = facts["epochs"]
        self.space = [Parameter(**parameter) for parameter in facts["space"]]
        with gzip.open(folder / f"{name}.csv.gz", "rt") as file:
            rows = list(csv.DictReader(file))
        sign = -1 if facts["direction"] == "maximize" else 1
        self.places = [self.place_of(row) for row in rows]
        self.curves = [
            [loss_of(row[f"e{epoch + 1}"], sign) for epoch in range(self.epochs)] for row in rows
        ]
        #: For each epoch of each row. Empty if the table has no times.
        self.seconds = [float(row["seconds_per_epoch"]) for row in rows if row["seconds_per_epoch"]]
        least_losses = [min(curve) for curve in self.curves]
        self.least, self.usual = min(least_losses), statistics.median(least_losses)

    def place_of(self, point: Mapping[str, Any]) -> tuple[float, ...]:
        return tuple(parameter.scale(float(point[parameter.name])) for parameter in self.space)

    def regret(self, loss: float) -> float:
        """0 for the table's least loss, and 1 for the least of its median row."""
        return min((loss - self.least) / (self.usual - self.least), WORST_REGRET)


def loss_of(cell: str, sign: int) -> float:
    loss = sign * float(cell or "nan")
    return min(loss, WORST_LOSS) if math.isfinite(loss) else WORST_LOSS


def read_tasks(folder: Path) -> list[Task]:
    tasks = json.loads((folder / "tasks.json").read_text())
    return [Task(folder, name, facts) for name, facts in tasks.items()]


class Tuner(Protocol):
    def ask(self) -> tuple[int, Point] | None:
        """A trial's number and point. A number that it has given before resumes that trial."""

    def goes_on(self, trial: int, epoch: int, loss: float, cost: float) -> bool:
        """Epochs count from 1. No trial goes on after the last. `cost` includes any launch."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Rules:
    #: In full trainings, of all workers together. They rise.
    budgets: list[float]
    #: A point gets the nearest row that the run has not had yet, and not simply the nearest.
    unused: bool = True
    workers: int = 1
    #: In epochs, for each launch and each resume.
    launch_cost: float = 0
    #: An epoch costs its row's seconds over the table's mean, and not 1.
    in_seconds: bool = False


class Replay:
    """Runs a tuner on a virtual clock, which counts epochs."""

    def __init__(self, task: Task, tuner: Tuner, rules: Rules) -> None:
        self.task, self.tuner, self.rules = task, tuner, rules
        self.free_rows = dict(enumerate(task.places))
        self.rows: dict[int, int] = {}
        self.epochs_done: dict[int, int] = {}
        #: A heap of the times at which trials end their epochs, with the trials and the costs.
        self.running: list[tuple[float, int, float]] = []
        self.mean_seconds = statistics.fmean(task.seconds) if rules.in_seconds else math.nan

    def regrets(self) -> list[float]:
        """After each budget."""
        limits = [budget * self.task.epochs for budget in self.rules.budgets]
        best = [math.inf] * len(limits)
        spent = 0.0
        for cost, loss in self.reports():
            spent += cost
            if spent > limits[-1]:
                break
            for i, limit in enumerate(limits):
                if spent <= limit:
                    best[i] = min(best[i], loss)
        return [self.task.regret(loss) for loss in best]

    def reports(self) -> Iterator[tuple[float, float]]:
        """The cost and loss of each epoch, for as long as the tuner has work."""
        self.fill_places(0)
        while self.running:
            now, trial, cost = heapq.heappop(self.running)
            epoch = self.epochs_done[trial] = self.epochs_done.get(trial, 0) + 1
            loss = self.task.curves[self.rows[trial]][epoch - 1]
            yield cost, loss
            if self.tuner.goes_on(trial, epoch, loss, cost):
                self.start_epoch(trial, now)
            else:
                self.fill_places(now)

    def fill_places(self, now: float) -> None:
        while len(self.running) < self.rules.workers and (work := self.tuner.ask()):
            trial, point = work
            if trial not in self.rows:
                self.rows[trial] = self.take_row(point)
            self.start_epoch(trial, now, self.rules.launch_cost)

    def start_epoch(self, trial: int, now: float, launch_cost: float = 0) -> None:
        row = self.rows[trial]
        cost = self.task.seconds[row] / self.mean_seconds if self.rules.in_seconds else 1
        cost += launch_cost
        heapq.heappush(self.running, (now + cost, trial, cost))

    def take_row(self, point: Point) -> int:
        rows = self.free_rows = self.free_rows or dict(enumerate(self.task.places))
        distances = map(math.dist, rows.values(), repeat(self.task.place_of(point)))
        _, row = min(zip(distances, rows, strict=True))
        if self.rules.unused:
            del rows[row]
        return row
