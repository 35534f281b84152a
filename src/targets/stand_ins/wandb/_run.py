"""A run, its config and its summary."""

import importlib
import json
import os
from pathlib import Path
from typing import Any, Mapping, Optional

from _sweepq_stand_in import inert, needs_server, numbers_in, report, trial_dir, trial_id


def swept_values() -> "dict[str, Any]":
    """SWEEPQ_WANDB_CONFIG is set where nesting or types would be lost in SWEEPQ_PARAMS."""
    text = os.environ.get("SWEEPQ_WANDB_CONFIG") or os.environ.get("SWEEPQ_PARAMS") or "{}"
    return dict(json.loads(text))


def as_dict(values: Any) -> "dict[str, Any]":
    """Takes a mapping, argparse's or absl's flags, any object with fields, or a file's path."""
    if values is None:
        return {}
    if isinstance(values, (str, os.PathLike)):
        return _read_config_file(values)
    if hasattr(values, "flag_values_dict"):
        return dict(values.flag_values_dict())
    if hasattr(values, "keys"):
        return dict(values)
    return {name: value for name, value in vars(values).items() if not name.startswith("_")}


def _read_config_file(path: Any) -> "dict[str, Any]":
    text = Path(path).read_text()
    is_json = str(path).endswith(".json")
    entries = json.loads(text) if is_json else importlib.import_module("yaml").safe_load(text)
    return {
        name: entry["value"] if isinstance(entry, dict) and "value" in entry else entry
        for name, entry in (entries or {}).items()
    }


def _laid_over(own: Any, swept: Any) -> Any:
    if not isinstance(own, Mapping) or not isinstance(swept, dict):
        return swept
    return {**own, **{name: _laid_over(own.get(name), value) for name, value in swept.items()}}


class _Fields(dict):  # type: ignore[type-arg]
    """A dict whose items are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def as_dict(self) -> "dict[str, Any]":
        return dict(self)

    _as_dict = as_dict
    _items = property(as_dict)


class Config(_Fields):
    """The sweep's values win over those that the script sets, as they do under W&B's agent."""

    def __init__(self) -> None:
        super().__init__(swept_values())

    def __setitem__(self, name: str, value: Any) -> None:
        self.update({name: value})

    def update(self, values: Any = None, allow_val_change: Any = None, **more: Any) -> None:  # type: ignore[override]
        swept = swept_values()
        for name, value in {**as_dict(values), **more}.items():
            super().__setitem__(name, _laid_over(value, swept[name]) if name in swept else value)

    def setdefaults(self, values: Any) -> None:
        swept = swept_values()
        defaults = as_dict(values).items()
        self.update({name: value for name, value in defaults if name in swept or name not in self})

    def persist(self) -> None:
        pass


class Summary(_Fields):
    def __setitem__(self, name: str, value: Any) -> None:
        self.update({name: value})

    def update(self, values: Any = None, **more: Any) -> None:  # type: ignore[override]
        changes = {**as_dict(values), **more}
        super().update(changes)
        report(changes)


class Run:
    def __init__(self, config: Config, settings: Mapping[str, Any]) -> None:
        self.config = config
        self.summary = Summary()
        self.id = settings.get("id") or trial_id()
        self.name = settings.get("name") or trial_id()
        self.project = settings.get("project") or os.environ.get("WANDB_PROJECT", "sweepq")
        self.entity = settings.get("entity") or os.environ.get("WANDB_ENTITY", "")
        self.group = settings.get("group")
        self.job_type = settings.get("job_type")
        self.notes = settings.get("notes")
        self.tags = tuple(settings.get("tags") or ())
        self.dir = str(trial_dir())
        self.path = f"{self.entity}/{self.project}/{self.id}"
        self.url = None
        self.sweep_id = "sweepq"
        self.resumed = False
        self.disabled = False
        self.offline = True
        self.step = 0
        self._extremes: "dict[str, list[str]]" = {}

    def log(
        self,
        data: Mapping[str, Any],
        step: Optional[int] = None,
        commit: Optional[bool] = None,
        sync: Any = None,
    ) -> None:
        values = {**data, **self._extremes_after(numbers_in(data))}
        self.summary.update(values)
        if step is not None:
            self.step = step
        if commit or (commit is None and step is None):
            self.step += 1

    def define_metric(self, name: str, *args: Any, summary: str = "", **kwargs: Any) -> None:
        """With `summary="max"`, the highest value so far is reported as `NAME.max`."""
        kinds = [kind.strip() for kind in (summary or "").split(",")]
        self._extremes[name] = [kind for kind in kinds if kind in ("min", "max")]

    def _extremes_after(self, numbers: Mapping[str, float]) -> "dict[str, float]":
        extremes = {}
        for name, number in numbers.items():
            for kind in self._extremes.get(name, ()):
                pick = max if kind == "max" else min
                key = f"{name}.{kind}"
                extremes[key] = pick(self.summary.get(key, number), number)
        return extremes

    def finish(self, *args: Any, **kwargs: Any) -> None:
        """Everything has been written already."""

    def project_name(self) -> str:
        return str(self.project)

    def get_url(self) -> None:
        return None

    use_artifact = needs_server("use_artifact")
    use_model = needs_server("use_model")
    restore = needs_server("restore")

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *exception: object) -> None:
        self.finish()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return inert("wandb." + name)
