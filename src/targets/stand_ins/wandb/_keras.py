"""W&B's callbacks for Keras, which have to derive from the script's own Keras."""

import importlib
import sys
from typing import Any, Callable, Mapping, Optional

PREFIXES = {"WandbCallback": "", "WandbMetricsLogger": "epoch/"}


def callback_class(name: str, log: Callable[[Mapping[str, Any]], None]) -> type:
    keras = sys.modules.get("keras") or importlib.import_module("keras")
    base = keras.callbacks.Callback

    def start(self: Any, *args: Any, **kwargs: Any) -> None:
        base.__init__(self)

    def on_epoch_end(self: Any, epoch: int, logs: Optional[Mapping[str, Any]] = None) -> None:
        values = {"epoch": epoch, **(logs or {})}
        log({PREFIXES[name] + key: value for key, value in values.items()})

    return type(name, (base,), {"__init__": start, "on_epoch_end": on_epoch_end})
