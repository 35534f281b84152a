"""Metrics from inside a trial. It imports nothing that Python has not loaded already."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_NON_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x20), ord('"'), ord("\\"))}

_files: dict[str, int] = {}


def report(metrics: "Mapping[str, object] | None" = None, /, **more: object) -> None:
    """Records numbers for this trial, as in `report(loss=0.3, step=10)`. Outside one, does nothing.

    A value is a number, a NumPy scalar, a tensor of one element, or a dict of those, whose
    members are named `outer.inner`. Names such as `train/loss` go in a dict: `report({...})`.
    """
    line = as_json({**metrics, **more} if metrics else more)
    if path := os.environ.get("SWEEPQ_METRICS"):
        if path not in _files:
            _files[path] = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        # One write, so that the lines of several threads or processes do not mix.
        os.write(_files[path], f"{line}\n".encode(errors="replace"))


def as_json(metrics: dict[str, object]) -> str:
    members = []
    for key, value in metrics.items():
        name = str(key)
        text = as_json(value) if isinstance(value, dict) else _as_number(name, value)
        members.append(f'"{name if name.isidentifier() else name.translate(_JSON_ESCAPES)}":{text}')
    return "{" + ",".join(members) + "}"


def _as_number(name: str, value: object) -> str:
    try:
        if isinstance(value, (str, bytes)):
            raise TypeError("it is text")
        text = repr(float(value.item() if hasattr(value, "item") else value))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError, RuntimeError) as cause:
        message = f"the metric {name!r} must be one number, but this {type(value).__name__} is not"
        raise TypeError(message) from cause
    return _NON_FINITE.get(text, text)
