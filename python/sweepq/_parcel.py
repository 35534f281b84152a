"""Sends functions to trials, and reads what came of them.

A parcel (src/spec/parcel.h) holds this package and cloudpickle, so a host needs only a Python.
"""

from __future__ import annotations

import ast
import contextlib
import enum
import functools
import importlib.resources
import importlib.util
import inspect
import io
import json
import linecache
import marshal
import os
import pickle
import re
import shlex
import shutil
import site
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from sweepq import _client, _values, _worker
from sweepq._fingerprint import fingerprint
from sweepq._pickler import Pickler
from sweepq._submission import Submission
from sweepq._uses import describe_uses
from sweepq.errors import CallError, Error, RemoteTraceback

# Each call imports these, and Python cannot keep what it compiles from a zip file.
_PRECOMPILED = (
    "cloudpickle",
    "cloudpickle.cloudpickle",
    "sweepq",
    "sweepq._report",
    "sweepq._values",
    "sweepq._worker",
)
_LONGEST_LABEL = 60
_FRAME_WITHOUT_SOURCE = re.compile(r'  File "(?P<file>.+)", line (?P<line>\d+), in .+\n(?!    )')
_INDENTED_LINE = re.compile(r"^  .*\n", re.MULTILINE)


def dumps(value: Any, what: str) -> bytes:
    pickled = io.BytesIO()
    try:
        Pickler(pickled).dump(value)
    except Exception as error:
        raise pickle.PicklingError(
            f"{what} cannot be sent to another process: {error}; make that inside the function"
        ) from error
    return pickled.getvalue()


def name_of(function: Any) -> str:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def spell_for_function(value: Any) -> Any:
    """Any value can reach a function. No two are spelled alike, since they would share a trial."""
    if _values.survives_json(value):
        return _values.to_spec(value)
    text = repr(value)
    if len(text) <= _LONGEST_LABEL and "{" not in text:
        if isinstance(value, (float, os.PathLike, enum.Enum)):
            return text
        with contextlib.suppress(ValueError, SyntaxError):
            if type(ast.literal_eval(text)) is type(value):
                return text
    dumps(value, f"the value {text:.60}")
    return f"{name_of(value)}-{fingerprint(value)[:8]}"


@contextlib.contextmanager
def for_calls(submission: Submission, python: str | Sequence[str] | None) -> Iterator[None]:
    """Has the submission run the `call.pickle` in each trial's folder."""
    about = _about(submission)
    with _packed(submission, python, f"calls-{fingerprint(about)}", about, {}):
        yield


@contextlib.contextmanager
def for_sweep(
    submission: Submission,
    python: str | Sequence[str] | None,
    function: Callable[..., Any],
    values: _values.Values,
) -> Iterator[None]:
    """Has the submission call the function with each trial's parameters."""
    for name in sorted(values.names - set(_listed(submission.keys.get("omit_args", [])))):
        if not _worker.takes_keyword(function, name):
            raise Error(
                f"{name_of(function)}{inspect.signature(function)} takes no {name!r}; "
                "correct `params`, or list it in `omit_args`"
            )
    submission.required = _required_keywords(function)
    files = {_worker.FUNCTION_FILE: dumps(function, name_of(function))}
    for key, value in values.by_key.items():
        if not _values.survives_json(value):
            files[_worker.value_file(key)] = dumps(value, key)
    # The name is in the command, so the trials' ids cover the function. One that can be imported
    # is pickled by its name alone, hence these parts.
    parts = [
        getattr(function, part, None) for part in ("__code__", "__defaults__", "__kwdefaults__")
    ]
    identity = fingerprint([function, parts])
    objectives = [
        name
        for key, names in submission.keys.items()
        if key in ("maximize", "minimize") and names
        for name in ([names] if isinstance(names, str) else names)
    ]
    about = {**_about(submission), "objectives": objectives}
    # The ids do not cover imported modules. These two tell sweepq where to start looking for them.
    files["uses.py"] = describe_uses([function, *values.by_key.values()]).encode()
    files["import_folders"] = os.fsencode("\n".join(about["import_folders"]))
    submission.keys.setdefault("name", f"{name_of(function)}-{identity[:6]}")
    with _packed(submission, python, identity, about, files):
        yield


def result_of(trial: str, attempt: int, workspace: Path) -> Any:
    """Returns what the trial's function returned, or raises what it raised."""
    try:
        file = workspace / "trials" / trial / _worker.RESULT_FILE
        result = _worker.Result(*pickle.loads(file.read_bytes()))
    except FileNotFoundError:
        result = None
    if result is None or result.attempt != attempt:
        why = _client.output_of("why", trial, workspace=workspace).rstrip()
        raise CallError(f"the function did not return\n{why}")
    if result.traceback is None:
        assert result.pickled is not None
        return pickle.loads(result.pickled)
    try:
        error = pickle.loads(result.pickled or b"")
    except Exception:
        after_frames = _INDENTED_LINE.split(result.traceback)[-1]
        error = CallError(f"the function raised {after_frames.rstrip()}")
    text = _FRAME_WITHOUT_SOURCE.sub(_with_source, result.traceback).rstrip()
    raise error from RemoteTraceback(f"in trial {trial}\n{text}")


def _with_source(frame: re.Match[str]) -> str:
    """Only this process has a notebook's cells, and another host lacks our paths."""
    source = linecache.getline(frame["file"], int(frame["line"])).strip()
    return f"{frame[0]}    {source}\n" if source else frame[0]


def _required_keywords(function: Callable[..., Any]) -> list[str]:
    names = []
    with contextlib.suppress(ValueError):  # Some that are written in C have no signature.
        for name, one in inspect.signature(function).parameters.items():
            if one.default is not one.empty or one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                continue
            if one.kind is one.POSITIONAL_ONLY:
                raise Error(
                    f"{name_of(function)} takes {name!r} only by position, but parameters come as "
                    "keywords; wrap it in a lambda"
                )
            names.append(name)
    return names


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _about(submission: Submission) -> dict[str, Any]:
    """The host's Python has a library and packages of its own."""
    libraries = map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib"))
    own = [
        Path(x).resolve() for x in (*libraries, *site.getsitepackages(), site.getusersitepackages())
    ]
    folders = dict.fromkeys(Path(entry).resolve() for entry in sys.path)
    return {
        "python": "{}.{}".format(*sys.version_info),
        "folder": str(Path(submission.folder or "").resolve()),
        "import_folders": [
            str(folder)
            for folder in folders
            if folder.exists() and not any(map(folder.is_relative_to, own))
        ],
    }


@contextlib.contextmanager
def _packed(
    submission: Submission,
    python: str | Sequence[str] | None,
    name: str,
    about: Mapping[str, Any],
    files: Mapping[str, bytes],
) -> Iterator[None]:
    for key in ("command", "template", "steps"):
        if key in submission.keys:
            raise TypeError(f"a function is run in place of a command, so it takes no {key!r}")
    words = shlex.split(python) if isinstance(python, str) else _values.to_spec(python)
    submission.keys["command"] = [
        *(words or [_this_python(submission)]),
        "{parcels}/" + name,
        "{node_rank}",
    ]
    runtime = {
        "__main__.py": importlib.resources.files("sweepq").joinpath("_bootstrap.py").read_bytes(),
        "about.json": json.dumps(about).encode(),
        "runtime.zip": _runtime(),
    }
    with tempfile.TemporaryDirectory(prefix="sweepq-parcel-") as submission.parcel:
        for file, content in {**runtime, **files}.items():
            Path(submission.parcel, file).write_bytes(content)
        yield


def _this_python(submission: Submission) -> str:
    """Puts this interpreter first on PATH, where a venv, a container or a host can outrank it."""
    ours = Path(sys.executable)
    usual = ours.with_name("python3")
    name = usual.name if usual.exists() and usual.samefile(ours) else ours.name
    path = submission.environ.get("PATH", os.environ.get("PATH", os.defpath))
    if shutil.which(name, path=path) != str(ours.with_name(name)):
        submission.environ["PATH"] = f"{ours.parent}{os.pathsep}{path}"
    return name


@functools.cache
def _runtime() -> bytes:
    """The same bytes for the same files, so that snapshots are shared."""
    if (home := Path(__file__).parents[1]).is_file():  # A function that is making calls of its own.
        return home.read_bytes()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for package in (Path(__file__).parent, Path(cloudpickle.__file__).parent):
            for source in sorted(package.rglob("*.py")):
                entry = zipfile.ZipInfo(str(source.relative_to(package.parent)))
                archive.writestr(entry, source.read_bytes())
        for module in _PRECOMPILED:
            loader: Any = importlib.import_module(module).__loader__
            path = module.replace(".", "/") + ("/__init__" if loader.is_package(module) else "")
            # PEP 552: the flag 1 stands for a hash of the source that is never checked.
            header = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
            code = marshal.dumps(loader.get_code(module), 2)  # Later versions vary by chance.
            archive.writestr(zipfile.ZipInfo(f"{path}.pyc"), header + code)
    return content.getvalue()
