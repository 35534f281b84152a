"""Functions on any target."""

from __future__ import annotations

import atexit
import concurrent.futures
import itertools
import multiprocessing.util
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from sweepq import _parcel, _worker
from sweepq._binary import StrPath
from sweepq._dispatcher import Call, Dispatcher
from sweepq._submission import Submission, gather_resources, set_flags
from sweepq._values import to_spec

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")

# The trials are the calls, so nothing else may make, repeat or prune them.
_REFUSED = ("params", "rows", "exclude", "seeds", "search", "prune", "for_each", "version")

_dispatchers: weakref.WeakSet[Dispatcher] = weakref.WeakSet()
_detached: weakref.WeakSet[Dispatcher] = weakref.WeakSet()


class Executor(concurrent.futures.Executor):
    """Runs each call as a trial on a target, in a process of its own.

    `keys` are those of a step, such as `target`, `gpus`, `timeout`, `retries` or `venv`.

    max_workers: run this many at once, whatever the core count.
    initializer: called with `initargs` before each call, in that call's process.
    python: the command that starts Python there. It must have this one's minor version.
    stream: print the calls' output while they run.
    folder, environ, workspace, set, flags: as the current folder, further variables, `--workspace`,
        `--set` and further flags would be for `sweepq run`.
    """

    def __init__(
        self,
        max_workers: int | None = None,
        *,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] = (),
        python: str | Sequence[str] | None = None,
        stream: bool = False,
        folder: StrPath | None = None,
        environ: Mapping[str, str] | None = None,
        workspace: StrPath | None = None,
        set: Mapping[str, Any] | None = None,
        flags: Sequence[str] = (),
        **keys: Any,
    ) -> None:
        if refused := [key for key in _REFUSED if key in keys]:
            raise TypeError(f"an Executor takes no {refused[0]!r}; sweepq.run() sweeps a function")
        if max_workers is not None and max_workers < 1:
            raise ValueError("max_workers must be greater than 0")
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")
        self._first_calls: list[Any] = [(initializer, tuple(initargs), {})] if initializer else []
        _parcel.dumps(self._first_calls, "the initializer")
        token = os.urandom(8).hex()  # So that no call is taken for another executor's.
        ours = {"name": f"calls-{token[:6]}", "version": token, "params": {"call": "-"}}
        keys.setdefault("notify", False)  # Its experiment ends each time that it runs out of calls.
        submission = Submission(
            "sweepq.Executor()",
            workspace,
            folder,
            environ=dict(environ or {}),
            flags=[
                *flags,
                *set_flags(set or {}),
                *([f"--jobs={max_workers}"] if max_workers else []),
            ],
            keys=to_spec({**ours, **gather_resources(keys)}),
        )
        with _parcel.for_calls(submission, python):
            self._dispatcher = Dispatcher(submission, stream)
        #: The experiment's name, for `sweepq status` and `stop`.
        self.name = self._dispatcher.experiment
        _dispatchers.add(self._dispatcher)
        weakref.finalize(self, self._dispatcher.close)
        if multiprocessing.parent_process():  # Such a process may end without calling `atexit`.
            multiprocessing.util.Finalize(None, _finish, [self._dispatcher], exitpriority=0)

    def submit(
        self,
        fn: Callable[Parameters, Value],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> Call[Value]:
        """The function and its arguments are pickled now, so later changes do not reach it."""
        if self._dispatcher.is_inherited:
            raise RuntimeError("this Executor is from before a fork; make another in this process")
        name = _parcel.name_of(fn)
        # In one pickle, so that the function sees the globals that the initializer sets.
        pickled = _parcel.dumps([*self._first_calls, (fn, args, kwargs)], f"the call of {name}")
        return self._dispatcher.add(name, pickled)

    def map(
        self,
        fn: Callable[..., Value],
        *iterables: Iterable[Any],
        chunksize: int = 1,
        **options: Any,
    ) -> Iterator[Value]:
        """With `chunksize`, one trial makes that many calls. `timeout` is as in the base class."""
        if chunksize < 1:
            raise ValueError("chunksize must be at least 1")
        if chunksize == 1:
            return super().map(fn, *iterables, **options)

        def call_each(chunk: list[tuple[Any, ...]]) -> list[Value]:
            return [_worker.call(fn, arguments, {}) for arguments in chunk]

        call_each.__name__ = _parcel.name_of(fn)
        calls = zip(*iterables)
        chunks = iter(lambda: list(itertools.islice(calls, chunksize)), [])
        return itertools.chain.from_iterable(super().map(call_each, chunks, **options))

    def detach(self) -> None:
        """Returns once the calls are stored. Nothing waits for them or stops them from then on."""
        _detached.add(self._dispatcher)
        _wait_until_stored(self._dispatcher)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            for call in self._dispatcher.calls():
                call.cancel()
        self._dispatcher.close()
        if wait:
            _finish(self._dispatcher)

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        _finish(self._dispatcher, is_interrupted=kind is KeyboardInterrupt)


def _wait_until_stored(dispatcher: Dispatcher) -> None:
    for call in dispatcher.calls():
        _ = call.trial


def _finish(dispatcher: Dispatcher, is_interrupted: bool = False) -> None:
    """Waits for the calls. Ctrl-C stops them, and a second one ends the wait for that."""
    if dispatcher.is_inherited:
        return
    dispatcher.close()
    if dispatcher in _detached:
        _wait_until_stored(dispatcher)
    elif is_interrupted:
        for call in reversed(dispatcher.calls()):  # Or a later one would take the freed place.
            call.stop()
        dispatcher.finished.wait()
    else:
        try:
            dispatcher.finished.wait()
        except KeyboardInterrupt:
            _finish(dispatcher, is_interrupted=True)
            raise


@atexit.register
def _finish_all() -> None:
    # In a notebook or at a prompt, the last exception may be from long ago.
    last_exception = None if hasattr(sys, "ps1") else getattr(sys, "last_type", None)
    for dispatcher in list(_dispatchers):
        _finish(dispatcher, is_interrupted=last_exception is KeyboardInterrupt)
