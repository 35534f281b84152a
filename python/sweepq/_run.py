"""`sweepq run`, from Python."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sweepq import _values
from sweepq._binary import StrPath
from sweepq._results import Results, read_trials
from sweepq._submission import Submission, gather_resources, set_flags

# Readers of pipelines and of other tools' files know what to make of these, as flags.
_FLAGS = (
    *("name", "target", "gpus", "search", "rows", "seeds"),
    *("cpus", "memory", "time", "prune"),
    *("retries", "timeout", "priority", "max_failures"),
)


def run(
    spec: StrPath | Mapping[str, Any] | Sequence[str] | Callable[..., Any] | None = None,
    /,
    *,
    trials: int | None = None,
    jobs: int | None = None,
    force: bool = False,
    on_change: str | None = None,
    detach: bool = False,
    quiet: bool = False,
    python: str | Sequence[str] | None = None,
    workspace: StrPath | None = None,
    set: Mapping[str, Any] | None = None,
    flags: Sequence[str] = (),
    **keys: Any,
) -> Results:
    """Runs the trials that are missing, waits for them, and returns them all, best first.

    `spec` is a file's path, a dict of a spec's keys, a command as a list of words, or a function to
    call with each trial's parameters. `keys` are laid over it; resources such as `gpus` may stand
    among them. Bad input raises Error. A failed trial raises nothing: see `Results.ok`.

    trials, jobs, force, on_change, detach, workspace: as the flags of `sweepq run`.
    set: keys by their dotted paths, as for `--set`, such as {"target.partition": "gpu"}.
    flags: any others.
    quiet: print warnings only.
    python: for a function, the command that starts Python on the target.
    """
    submission = Submission("sweepq.run()", workspace, flags=[*flags, *set_flags(set or {})])
    given = {"--trials": trials, "--jobs": jobs, "--on-change": on_change}
    submission.flags += [f"{flag}={value}" for flag, value in given.items() if value is not None]
    submission.flags += ["--force"] * force + ["--detach"] * detach

    if callable(spec):
        from sweepq import _parcel  # Commands do without cloudpickle.

        values = _values.Values(_parcel.spell_for_function)
        submission.keys = _read_keys(keys, values)
        with _parcel.for_sweep(submission, python, spec, values):
            return follow(submission, values, quiet)

    if python is not None:
        raise TypeError("`python` is for a function; a command names its own")
    if isinstance(spec, (str, os.PathLike)):
        submission.flags = [_as_operand(spec), *submission.flags, *_take_flags(keys)]
    elif isinstance(spec, Mapping):
        keys = {**spec, **keys}
    elif spec is not None:
        keys = {"command": spec, **keys}
    values = _values.Values(_values.spell_for_command)
    submission.keys = _read_keys(keys, values)
    return follow(submission, values, quiet)


def _as_operand(file: StrPath) -> str:
    path = os.fspath(file)
    return f"./{path}" if path.startswith("-") else path


def _take_flags(keys: dict[str, Any]) -> list[str]:
    texts = {key: _values.member_to_spec(key, keys[key]) for key in _FLAGS if key in keys}
    texts = {key: text for key, text in texts.items() if isinstance(text, str)}
    for key in texts:
        del keys[key]
    flags = [f"--{key.replace('_', '-')}={text}" for key, text in texts.items()]
    for key in [key for key in keys if key in ("maximize", "minimize")]:
        names = keys.pop(key) or []
        flags += [f"--{key}={name}" for name in ([names] if isinstance(names, str) else names)]
    if isinstance(keys.get("prune"), Mapping):
        flags.append(f"--prune={json.dumps(_values.to_spec(keys.pop('prune')))}")
    return flags + set_flags({"config": keys.pop("config")} if "config" in keys else {})


def _read_keys(keys: Mapping[str, Any], values: _values.Values) -> dict[str, Any]:
    read = {}
    for key, value in gather_resources(keys).items():
        if key == "params":
            read[key] = values.read_params(value)
        elif key == "steps" and isinstance(value, Mapping):
            read[key] = {
                name: _read_keys(step, values)
                if isinstance(step, Mapping)
                else _values.to_spec(step)
                for name, step in value.items()
            }
        else:
            read[key] = _values.member_to_spec(key, value)
    return read


def follow(submission: Submission, values: _values.Values, quiet: bool) -> Results:
    def show(line: str) -> None:
        if not quiet or line.startswith("warning:"):
            sys.stderr.write(line)

    submission.flags.append("--json")
    shows_itself = not quiet and _is_terminal(sys.stderr)
    may_ask = shows_itself and sys.stdin is not None and sys.stdin.isatty()
    stderr = sys.stderr.fileno() if shows_itself else subprocess.PIPE
    with (
        tempfile.TemporaryFile() as output,
        submission.start(show=show, stdout=output, stderr=stderr) as client,
    ):
        try:
            reply = client.ask("sweep", may_ask=may_ask, **submission.fields())
            client.wait()
        except KeyboardInterrupt:
            # This stops the trials. A second Ctrl-C ends the wait for that.
            client.process.send_signal(signal.SIGINT)
            client.wait()
            raise
        output.seek(0)
        document = output.read().decode()
        if reply["status"] not in (0, 1) or not document:
            raise client.failure()
    return Results(read_trials(document, values), reply["objective"])


def _is_terminal(stream: Any) -> bool:
    """A notebook's stream may claim to be one, or have the descriptor of the server's."""
    return stream is sys.__stderr__ and stream is not None and stream.isatty()
