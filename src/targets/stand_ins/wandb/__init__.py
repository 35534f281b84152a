"""sweepq's stand-in for `wandb`: the config is the trial's parameters, and logs are its metrics."""

import importlib
import secrets
from pathlib import Path
from typing import Any, Callable, Optional

from _sweepq_stand_in import fill_gaps, needs_server, say_once, trial_id

from . import _keras
from ._run import Config, Run, Summary, as_dict

__version__ = "0.19.0"

config: Any = Config()
summary = Summary()
run: Optional[Run] = None

_config = config


class Error(Exception):
    pass


CommError = UsageError = Error


def init(*args: Any, **settings: Any) -> Run:
    global run, summary, config  # noqa: PLW0603 (scripts read them from the module)
    if Path("config-defaults.yaml").is_file():
        _config.setdefaults("config-defaults.yaml")
    _config.update(as_dict(settings.get("config")))
    if settings.get("sync_tensorboard"):
        say_once("TensorBoard's files are not read; report the metric with wandb.log, or print it")
    if run is None:
        run = Run(_config, settings)
    config, summary = _config, run.summary
    return run


def log(*args: Any, **kwargs: Any) -> None:
    (run or init()).log(*args, **kwargs)


def define_metric(*args: Any, **kwargs: Any) -> None:
    (run or init()).define_metric(*args, **kwargs)


def finish(*args: Any, **kwargs: Any) -> None:
    global run  # noqa: PLW0603 (as above)
    run = None


join = finish


def login(*args: Any, **kwargs: Any) -> bool:
    return True


def sweep(*args: Any, **kwargs: Any) -> str:
    say_once("wandb.sweep starts no sweep here, since this process is one trial of sweepq's")
    return trial_id()


def agent(sweep_id: str, function: Optional[Callable[[], Any]] = None, *a: Any, **k: Any) -> None:
    """This process is one trial, so the function is called once."""
    if function is not None:
        function()


def generate_id(length: int = 8) -> str:
    return secrets.token_hex(length)[:length]


Api = needs_server("wandb.Api")
restore = needs_server("wandb.restore")
use_artifact = needs_server("wandb.use_artifact")


def _make(name: str) -> Any:
    if name in _keras.PREFIXES:
        return _keras.callback_class(name, log)
    if name in ("errors", "integration", "keras", "lib", "runid", "sdk", "util", "wandb_run"):
        return importlib.import_module("wandb." + name)
    return None


fill_gaps(__name__)
