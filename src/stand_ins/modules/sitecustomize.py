"""Keeps a checkpoint from undoing the values that population-based training has changed.

Frameworks save an optimizer's settings with its state, and restore both. Python imports this module
as it starts, and each framework is patched once the script has imported it.
"""

import functools
import importlib.util
import json
import math
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

# The pairs of an ancestor's value and this trial's, with the parent's first.
CHANGES = json.loads(os.environ.get("SWEEPQ_CHANGES", "[]"))
# The key of a parameter group that holds the settings it was made with. It is saved with them.
MADE_WITH = "sweepq_made_with"
# A scheduler adds the last three to a group.
RATES = ("lr", "initial_lr", "max_lr", "min_lr")


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def plain_setting(value: Any) -> Any:
    """A number or a tuple of numbers, and None for anything else."""
    if getattr(value, "ndim", None) == 0:
        return value.item()
    if isinstance(value, (tuple, list)) and value and all(map(is_number, value)):
        return tuple(value)
    return value if is_number(value) else None


def carried_over(saved: Any, old: Any, new: Any) -> Any:
    """A value that has decayed from `old` has decayed as far from `new`."""
    if isinstance(new, (tuple, list)):
        return tuple(map(carried_over, saved, old, new))
    return saved * (new / old) if old and saved != old else saved * 0 + new


def restore_settings(group: "dict[str, Any]", own: "dict[str, Any]") -> None:
    """`group` has just been loaded over `own`."""
    old, new = dict(group.get(MADE_WITH, {})), dict(own.get(MADE_WITH, {}))
    if "lr" in old and "initial_lr" in group and "initial_lr" in own:
        old["lr"], new["lr"] = plain_setting(group["initial_lr"]), plain_setting(own["initial_lr"])
    for setting in old.keys() & new.keys():
        if old[setting] != new[setting]:
            for key in group.keys() & set(RATES if setting == "lr" else [setting]):
                group[key] = carried_over(group[key], old[setting], new[setting])
    group[MADE_WITH] = own.get(MADE_WITH, {})


def patch_torch_optimizer(module: Any) -> None:
    add, load = module.Optimizer.add_param_group, module.Optimizer.load_state_dict

    @functools.wraps(add)
    def add_param_group(self: Any, *args: Any, **kwargs: Any) -> None:
        add(self, *args, **kwargs)
        for group in self.param_groups[-1:]:
            settings = {key: plain_setting(group.get(key)) for key in self.defaults}
            group[MADE_WITH] = {key: one for key, one in settings.items() if one is not None}

    @functools.wraps(load)
    def load_state_dict(self: Any, *args: Any, **kwargs: Any) -> None:
        before = [dict(group) for group in self.param_groups]
        load(self, *args, **kwargs)
        for index, own in enumerate(before):
            restore_settings(self.param_groups[index], own)

    module.Optimizer.add_param_group = add_param_group
    module.Optimizer.load_state_dict = load_state_dict


def keeping_scheduler_settings(load: Any) -> Any:
    @functools.wraps(load)
    def load_state_dict(self: Any, state_dict: "dict[str, Any]") -> None:
        before = dict(vars(self))
        load(self, state_dict)
        for name, own in before.items():
            is_changed = is_number(own) and [getattr(self, name), own] in CHANGES
            if name in ("base_lrs", "max_lrs") or (is_changed and name != "last_epoch"):
                setattr(self, name, own)
        if "base_lrs" in state_dict and "_last_lr" in state_dict:
            rates = state_dict["_last_lr"], state_dict["base_lrs"], self.base_lrs
            self._last_lr = list(map(carried_over, *rates))

    return load_state_dict


def patch_torch_schedulers(module: Any) -> None:
    for scheduler in list(vars(module).values()):
        is_defined_there = isinstance(scheduler, type) and scheduler.__module__ == module.__name__
        if is_defined_there and "load_state_dict" in vars(scheduler):
            scheduler.load_state_dict = keeping_scheduler_settings(scheduler.load_state_dict)


def patch_lightning_cli(module: Any) -> None:
    """With --ckpt_path, it would put the checkpoint's hyperparameters over the command line's."""
    module.LightningCLI._parse_ckpt_path = lambda _self: None


def patch_keras_optimizer(module: Any) -> None:
    load = module.BaseOptimizer.load_own_variables

    @functools.wraps(load)
    def load_own_variables(self: Any, store: Any) -> None:
        own = float(self.learning_rate)
        load(self, store)
        if not hasattr(self._learning_rate, "assign"):
            return  # A schedule is not among the saved variables.
        saved = float(self.learning_rate)
        is_parents = os.environ.get("SWEEPQ_ATTEMPT") == "1"
        is_near = functools.partial(math.isclose, rel_tol=1e-6)  # Keras keeps 32 bits.
        for old, new in CHANGES:
            if is_near(saved, old) or (is_parents and is_near(own, new)):
                self.learning_rate = carried_over(saved, old, new)
                return

    module.BaseOptimizer.load_own_variables = load_own_variables


class PatchingFinder:
    def __init__(self, patches: "dict[str, Any]") -> None:
        self.patches = patches

    def find_spec(self, name: str, path: Any, _target: Any = None) -> "ModuleSpec | None":
        spec = PathFinder.find_spec(name, path) if name in self.patches else None
        loader: Any = spec and spec.loader
        if loader:
            execute = loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                self.patches[name](module)

            loader.exec_module = execute_and_patch
        return spec


def run_hidden_sitecustomize() -> None:
    """The environment may have one of its own, which this module hides."""
    others = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


PATCHES = {"torch.optim.optimizer": patch_torch_optimizer}
if CHANGES:
    PATCHES["torch.optim.lr_scheduler"] = patch_torch_schedulers
    PATCHES["lightning.pytorch.cli"] = PATCHES["pytorch_lightning.cli"] = patch_lightning_cli
    PATCHES["keras.src.optimizers.base_optimizer"] = patch_keras_optimizer
sys.meta_path.insert(0, PatchingFinder(PATCHES))
run_hidden_sitecustomize()
