"""Our searches and their peers, each as a `Tuner`. Halving has `eta` 3, from the first epoch on."""

import importlib
import importlib.util
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from _curve_tasks import Parameter, Point, Rules, Task, Tuner
from _search_driver import AutoDriver, Driver

ETA = 3

MakeTuner = Callable[[Task, Rules, int], Tuner]


def domain_of(parameter: Parameter) -> dict[str, object]:
    bounds = [parameter.low, parameter.high]
    if parameter.type == "int":
        return {"log_uniform": bounds, "q": 1} if parameter.log else {"int": bounds}
    return {"log_uniform" if parameter.log else "uniform": bounds}


class Ours:
    def __init__(
        self, method: str, pruner: str | None, task: Task, rules: Rules, seed: int
    ) -> None:
        params = {parameter.name: domain_of(parameter) for parameter in task.space}
        prune = pruner and {"method": pruner, "step": "epoch", "max_steps": task.epochs}
        self.driver = Driver(method, seed, params=params, prune=prune)
        self.epochs = task.epochs
        self.trials = 0

    def ask(self) -> tuple[int, Point]:
        self.trials += 1
        return self.trials - 1, self.driver.ask()

    def goes_on(self, trial: int, epoch: int, loss: float, cost: float) -> bool:
        if self.driver.is_pruned(trial, epoch, loss) or epoch == self.epochs:
            self.driver.tell(trial, loss)
            return False
        return True

    def close(self) -> None:
        self.driver.close()


class Auto:
    """It is told the largest budget. The smaller ones are read off on the way there."""

    def __init__(self, may_pause: bool, task: Task, rules: Rules, seed: int) -> None:
        params = {parameter.name: domain_of(parameter) for parameter in task.space}
        self.driver = AutoDriver(
            seed,
            params,
            length=task.epochs,
            budget=rules.budgets[-1] * task.epochs,
            launch_cost=rules.launch_cost,
            may_pause=may_pause,
        )

    def ask(self) -> tuple[int, Point] | None:
        return self.driver.ask()

    def goes_on(self, trial: int, epoch: int, loss: float, cost: float) -> bool:
        return self.driver.goes_on(trial, loss, cost)

    def close(self) -> None:
        self.driver.close()


class Optuna:
    def __init__(self, sampler: str, pruner: str, task: Task, rules: Rules, seed: int) -> None:
        self.optuna = optuna = importlib.import_module("optuna")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        samplers = {"random": optuna.samplers.RandomSampler, "tpe": optuna.samplers.TPESampler}
        pruners = {
            "asha": optuna.pruners.SuccessiveHalvingPruner,
            "hyperband": partial(optuna.pruners.HyperbandPruner, max_resource=task.epochs),
        }
        self.study = optuna.create_study(
            study_name=str(seed),  # Hyperband picks brackets by it.
            sampler=samplers[sampler](seed=seed),
            pruner=pruners[pruner](min_resource=1, reduction_factor=ETA),
        )
        self.task = task
        self.trials: list[Any] = []

    def ask(self) -> tuple[int, Point]:
        trial = self.study.ask()
        self.trials.append(trial)
        for parameter in self.task.space:
            suggest = trial.suggest_int if parameter.type == "int" else trial.suggest_float
            suggest(parameter.name, parameter.low, parameter.high, log=parameter.log)
        return trial.number, trial.params

    def goes_on(self, trial: int, epoch: int, loss: float, cost: float) -> bool:
        self.trials[trial].report(loss, epoch)
        if epoch == self.task.epochs:
            self.study.tell(trial, loss)
        elif self.trials[trial].should_prune():
            self.study.tell(trial, state=self.optuna.trial.TrialState.PRUNED)
        else:
            return True
        return False

    def close(self) -> None:
        pass


@dataclass
class DehbTrial:
    number: int
    losses: list[float] = field(default_factory=list)


class Dehb:
    """It asks for a point again to train it further, and that resumes the point's trial."""

    def __init__(self, task: Task, rules: Rules, seed: int) -> None:
        self.logs = tempfile.TemporaryDirectory(prefix="sweepq-bench-")
        self.dehb = importlib.import_module("dehb").DEHB(
            dimensions=len(task.space),
            min_fidelity=1,
            max_fidelity=task.epochs,
            eta=ETA,
            seed=seed,
            n_workers=1,  # More would start a Dask cluster, which `ask` and `tell` do not need.
            save_freq="end",
            output_path=self.logs.name,
        )
        self.space = task.space
        self.trials = 0
        self.paused: dict[tuple[float, ...], DehbTrial] = {}
        self.running: dict[int, tuple[DehbTrial, dict[str, Any]]] = {}

    def ask(self) -> tuple[int, Point]:
        while True:
            job = self.dehb.ask()
            trial = self.paused.pop(tuple(job["config"]), None) or self.new_trial()
            if not self.answer(job, trial):
                self.running[trial.number] = trial, job
                shares = zip(self.space, job["config"], strict=True)
                return trial.number, {each.name: each.unscale(share) for each, share in shares}

    def goes_on(self, trial: int, epoch: int, loss: float, cost: float) -> bool:
        running, job = self.running[trial]
        running.losses.append(loss)
        return not self.answer(job, running)

    def new_trial(self) -> DehbTrial:
        self.trials += 1
        return DehbTrial(self.trials - 1)

    def answer(self, job: dict[str, Any], trial: DehbTrial) -> bool:
        """Returns false, and does nothing, if the trial has not come far enough."""
        epochs = round(job["fidelity"])
        if len(trial.losses) < epochs:
            return False
        self.paused[tuple(job["config"])] = trial
        self.dehb.tell(job, {"fitness": trial.losses[epochs - 1], "cost": epochs})
        return True

    def close(self) -> None:
        self.logs.cleanup()


def installed_tuners() -> dict[str, MakeTuner]:
    """By name. Each is made from a task, the rules and a seed."""
    tuners: dict[str, MakeTuner] = {
        "auto": partial(Auto, True),
        "auto-without-pausing": partial(Auto, False),
    }
    for method in ("random", "tpe", "bayes"):
        tuners[method] = partial(Ours, method, None)
        for pruner in ("asha", "hyperband"):
            tuners[f"{method}+{pruner}"] = partial(Ours, method, pruner)
    if importlib.util.find_spec("optuna"):
        for sampler in ("random", "tpe"):
            for pruner in ("asha", "hyperband"):
                tuners[f"optuna:{sampler}+{pruner}"] = partial(Optuna, sampler, pruner)
    if importlib.util.find_spec("dehb"):
        tuners["dehb"] = Dehb
    return tuners
