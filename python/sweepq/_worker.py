"""Calls a function inside its trial, and leaves what came of it in the trial's folder."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import io
import json
import os
import pickle
import sys
import traceback
import types
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import cloudpickle

from sweepq._report import as_json, report

# An executor's function comes in the trial's folder, and a swept one in the parcel.
CALL_FILE = "call.pickle"
FUNCTION_FILE = "function.pickle"
RESULT_FILE = "result.pickle"


class Result(NamedTuple):
    attempt: int
    #: The value or the exception. None if an exception could not be pickled.
    pickled: bytes | None
    #: None if the function returned.
    traceback: str | None


class PackedCall(bytes):
    """A pickled function with its arguments and keywords, to be unpickled where it is made."""

    def make(self) -> Any:
        return call(*_unpickle(io.BytesIO(self)))


def call(
    function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    value = function(*arguments, **keywords)
    if not inspect.isawaitable(value):
        return value
    import asyncio  # It is slow to import, and few calls need it.

    return asyncio.run(_awaited(value))


async def _awaited(value: Awaitable[Any]) -> Any:
    return await value


def value_file(key: str) -> str:
    return f"value-{hashlib.sha256(key.encode()).hexdigest()[:16]}.pickle"


def takes_keyword(function: Callable[..., Any], name: str) -> bool:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Some that are written in C have no signature.
        return True
    return name in parameters or any(one.kind is one.VAR_KEYWORD for one in parameters.values())


def with_cache(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def main(parcel: Path, about: dict[str, Any]) -> None:
    is_first_node = sys.argv[1] == "0"
    del sys.argv[1:]
    sys.path[1:1] = _import_folders(parcel, about)
    folder = Path(os.environ["SWEEPQ_TRIAL_DIR"])
    attempt = int(os.environ["SWEEPQ_ATTEMPT"])
    try:
        if (parcel / FUNCTION_FILE).exists():
            # A parcel of an earlier release names one objective, or None.
            value = _call_with_params(parcel, about.get("objectives", [about.get("objective")]))
        else:
            for parts in _load(folder / CALL_FILE):  # An initializer's call may come first.
                value = call(*parts)
        result = Result(attempt, _pickle_value(value), None)
    except Exception as error:
        text = "".join(traceback.format_exception(type(error), error, _without_ours(error)))
        sys.stderr.write(text)
        result = Result(attempt, _pickle_error(error), text)
    if is_first_node:
        draft = folder / f"{RESULT_FILE}.part"
        write_private(draft, pickle.dumps(tuple(result)))
        draft.replace(folder / RESULT_FILE)
    sys.exit(0 if result.traceback is None else 1)


def write_private(path: Path, content: bytes) -> None:
    """A pickle may hold secrets."""
    path.touch(mode=0o600)
    path.write_bytes(content)


def define_script(parcel: Path) -> None:
    """For a process that multiprocessing has spawned, which would otherwise import the script."""
    swept = parcel / FUNCTION_FILE
    path = swept if swept.exists() else Path(os.environ["SWEEPQ_TRIAL_DIR"], CALL_FILE)
    with path.open("rb") as file:
        _unpickle(file, is_spawned=True)


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return _unpickle(file)


def _unpickle(file: IO[bytes], is_spawned: bool = False) -> Any:
    """What the user's script defined is put in `__main__`, where plain pickle will look for it."""
    unpickler = pickle.Unpickler(file)
    value = unpickler.load()
    script = sys.modules["__mp_main__" if is_spawned else "__main__"]
    parts: dict[int, Any] = unpickler.memo.copy()
    for part in parts.values():
        if issubclass(type(part), (type, types.FunctionType)) and part.__module__ == "__main__":
            setattr(script, part.__qualname__, part)
        elif is_spawned and type(part) is PackedCall:
            _unpickle(io.BytesIO(part), is_spawned)
    return value


def _pickle_value(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        message = f"the function's result, a {type(value).__name__}, cannot be sent back: {error}"
        raise pickle.PicklingError(message) from None


def _pickle_error(error: Exception) -> bytes | None:
    """Pickle gives `args` to `__init__`, which suits few classes that have their own."""
    with contextlib.suppress(Exception):
        pickled: bytes = cloudpickle.dumps(error)
        if str(pickle.loads(pickled)) == str(error):
            return pickled
    with contextlib.suppress(Exception):
        return bytes(cloudpickle.dumps(_ErrorWithoutInit(error)))
    return None


class _ErrorWithoutInit:
    def __init__(self, error: Exception) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self._error)
        return kind.__new__, (kind,), {**vars(self._error), "args": self._error.args}


def _without_ours(error: Exception) -> Any:
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return frames


def _import_folders(parcel: Path, about: dict[str, Any]) -> list[str]:
    """The submitter's, or their copies if this runs in a snapshot."""
    is_frozen = parcel.parent.name == ".sweepq-parcels"
    start = parcel.parents[1] if is_frozen else Path(about["folder"])
    found = []
    for folder in about["import_folders"]:
        copy = os.path.normpath(start / os.path.relpath(folder, about["folder"]))
        found.append(copy if Path(copy).exists() else folder)
    return found


def _call_with_params(parcel: Path, objectives: list[str]) -> Any:
    from sweepq import _values  # An executor's calls do without it.

    function = _load(parcel / FUNCTION_FILE)
    text = os.environ["SWEEPQ_PARAMS"]
    params = json.loads(text)
    for name, spelling in _values.load_spellings(text).items():
        if not takes_keyword(function, name):
            del params[name]
        elif (file := parcel / value_file(_values.key_of(name, spelling))).exists():
            params[name] = _load(file)
    value = call(function, (), params)
    _report_returned(value, objectives)
    return value


def _report_returned(value: Any, objectives: list[str]) -> None:
    """A bare number is the objective, unless the function has reported that itself.

    A tuple with a number for each of several objectives has them in their order.
    """
    if isinstance(value, (tuple, list)) and len(value) == len(objectives) > 1:
        value = dict(zip(objectives, value))
    elif not isinstance(value, Mapping):
        file = Path(os.environ["SWEEPQ_METRICS"])
        reported = file.read_bytes() if file.exists() else b""
        unreported = [name for name in objectives if name and f'"{name}":'.encode() not in reported]
        value = {unreported[0] if len(unreported) == 1 else "value": value}
    numbers = {}
    for name, member in value.items():
        with contextlib.suppress(TypeError):  # The rest is only in the pickle.
            as_json({name: member})
            numbers[name] = member
    if numbers:
        report(numbers)
