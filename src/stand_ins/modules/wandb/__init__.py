"""sweepq's stand-in for `wandb`: the config is the trial's parameters, and logs are its metrics."""

import importlib
import os
import secrets
from pathlib import Path
from typing import Any, Callable, Optional

from _sweepq_stand_in import fill_gaps, needs_server, say_once, trial_id

from ._callbacks import FRAMEWORKS, make_callback
from ._config import Config, as_dict
from ._run import Run, Settings
from ._summary import Summary

__version__ = "0.19.0"

config: Any = Config()
summary = Summary()
run: Optional[Run] = None

# A script may hold on to this from before `init`, or put a dict in the place of `wandb.config`.
_first_config = config
_latest_run: Optional[Run] = None
_process_settings: "dict[str, Any]" = {}

_SUBMODULES = ("env", "errors", "integration", "lib", "runid", "sdk", "util", "wandb_run")


class Error(Exception):
    pass


def setup(settings: Any = None) -> None:
    _process_settings.update(as_dict(settings))


def init(*args: Any, **options: Any) -> Run:
    given = {name: value for name, value in options.items() if value is not None}
    own_config = as_dict(given.pop("config", None))
    from_afar = {"mode": os.environ.get("WANDB_MODE"), **_process_settings}
    chosen = {**from_afar, **as_dict(given.pop("settings", None)), **given}
    is_disabled = chosen["mode"] == "disabled"
    reinit = chosen.get("reinit")
    if (
        run is not None
        and not is_disabled
        and reinit not in (True, "finish_previous", "create_new")
    ):
        run.config.setdefaults(own_config)
        return run

    if is_disabled:
        say_once("this wandb run is disabled, so what it logs is not recorded")
    started = Run(_first_config if _latest_run is None else Config(), Settings(**chosen))
    if Path("config-defaults.yaml").is_file():
        started.config.setdefaults("config-defaults.yaml")
    started.config.update(own_config)
    return started if reinit == "create_new" else _attach(started)


def _attach(attach_id: Run) -> Run:
    """Makes it the module's run."""
    global run, _latest_run, summary, config  # noqa: PLW0603 (scripts read them from the module)
    run = _latest_run = attach_id
    config, summary = run.config, run.summary
    return run


def _current_run() -> Run:
    return run or _latest_run or init()


def log(*args: Any, **kwargs: Any) -> None:
    _current_run().log(*args, **kwargs)


def define_metric(*args: Any, **kwargs: Any) -> Any:
    return _current_run().define_metric(*args, **kwargs)


def use_artifact(*args: Any, **kwargs: Any) -> Any:
    return _current_run().use_artifact(*args, **kwargs)


def use_model(*args: Any, **kwargs: Any) -> Any:
    return _current_run().use_model(*args, **kwargs)


def restore(*args: Any, **kwargs: Any) -> Any:
    return _current_run().restore(*args, **kwargs)


def finish(*args: Any, **kwargs: Any) -> None:
    if run is not None:
        run.finish()


join = finish


def login(*args: Any, **kwargs: Any) -> bool:
    return True


def require(*args: Any, **kwargs: Any) -> None:
    pass


def sweep(*args: Any, **kwargs: Any) -> str:
    say_once("wandb.sweep starts no sweep here, since this process is one trial of sweepq's")
    return os.environ.get("WANDB_SWEEP_ID") or trial_id()


def agent(sweep_id: str, function: Optional[Callable[[], Any]] = None, *a: Any, **k: Any) -> None:
    """This process is one trial, so the function is called once."""
    if function is not None:
        function()


def generate_id(length: int = 8) -> str:
    return secrets.token_hex(length)[:length]


Api = needs_server("wandb.Api")


def _make(module: str, name: str) -> Any:
    if name.endswith("Error"):
        return Error
    if module == "wandb.env" and name.isupper():
        return "WANDB_" + name
    if name in _SUBMODULES or name in FRAMEWORKS:
        return importlib.import_module("wandb." + name)
    return make_callback(module, name)


fill_gaps(__name__)
