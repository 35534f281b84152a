"""One row of a coroutine experiment, as its function sees it."""

from __future__ import annotations

import asyncio
import itertools
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from sweepq._broker import Broker
from sweepq._command import Arguments, Command
from sweepq._tables import Row, Table
from sweepq.errors import Error
from sweepq.pools import Gpu, Grant, Resource, Resources, current_row

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    _P = ParamSpec("_P")
_R = TypeVar("_R", bound=Resource)

_task_numbers: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
_next_task_number = itertools.count(1)


class Exp:
    """The first argument of an `exp_func`. `uuid` is the row's id."""

    def __init__(self, broker: Broker, table: Table, row: Row) -> None:
        self.uuid = row.uuid
        self._broker = broker
        self._table = table
        self._row = row
        self._grants: dict[int, Grant] = {}
        # The kind of pool of each grant that came from one.
        self._kinds: dict[int, object] = {}
        self._task = asyncio.current_task()
        self._loss: str | None = None
        self._has_ended = False

    async def get(
        self, allocator: Callable[_P, Awaitable[Sequence[_R]]], *args: _P.args, **kwargs: _P.kwargs
    ) -> Resources[_R]:
        """Waits for a grant, as in `await exp.get(gpus.allocate, 2)`. It lasts until the row ends.

        Raises Error if it could never be given.
        """
        token = current_row.set(self)  # A task of another row may be asking for this one.
        try:
            given = await allocator(*args, **kwargs)
        finally:
            current_row.reset(token)
        if not isinstance(given, Sequence) or not all(isinstance(x, Resource) for x in given):
            raise Error(
                f"exp.get cannot release {given!r:.60}; an allocator must return a list of what "
                "pools have given it"
            )
        return Resources(given)

    async def run(
        self,
        args: Arguments,
        env: Mapping[str, object] | None = None,
        *,
        cpus: int | None = None,
        **popen_kwargs: Any,
    ) -> str:
        """Runs a command inside the row's grants, and returns its stdout.

        It sees only the row's GPUs. `env` replaces the script's variables. It waits for `cpus`,
        which is 1, or 0 in a row that holds part of a CounterPool. Raises CalledProcessError if it
        fails.
        """
        self._require_not_ended()
        command = Command(args, **popen_kwargs)
        cpus = self._usual_cpus() if cpus is None else cpus
        if not isinstance(cpus, int) or cpus < 0:
            raise Error(f"cpus must be a whole number from 0, not {cpus!r}")
        variables = dict(os.environ if env is None else env)
        self._show_gpus(variables)
        request, ending = await self._broker.hold(
            "run",
            command.take_stderr,
            row=self._row.label,
            amount=cpus,
            what=command.shown,
            grants=list(self._kinds),
            **command.as_request(variables),
        )
        self._broker.release(request)
        return command.output(ending)

    async def report(self, metrics: Mapping[str, object] | None = None, **kwargs: object) -> None:
        """Writes values into the row's results. They are on the disk when this returns."""
        if not isinstance(metrics, (Mapping, type(None))):
            kind = type(metrics).__name__
            raise Error(f"exp.report takes a dict or keywords, not a {kind}; write {{name: value}}")
        values = {**(metrics or {}), **kwargs}
        await self._table.write(self._row, {str(name): value for name, value in values.items()})

    async def cleanup(self) -> None:
        """Releases all that the row holds, as its end does."""
        for grant in list(self._grants.values()):
            grant.release()

    async def _get(self, pool: Mapping[str, object], amount: int, what: str) -> Grant:
        task = _task_numbers.setdefault(asyncio.current_task(), next(_next_task_number))
        grant = await self._hold(
            "get", row=self._row.label, task=task, pool=pool, amount=amount, what=what
        )
        self._kinds[grant.request] = pool["kind"]
        return grant

    async def _hold(self, verb: str, **fields: object) -> Grant:
        request, reply = await self._broker.hold(verb, self._lose_grant, **fields)
        grant = self._grants[request] = Grant(request, reply, self._give_back)
        if self._has_ended:
            grant.release()
        self._require_not_ended()
        return grant

    async def _live_through(self, call: Awaitable[object]) -> object:
        """Runs the row's function, and releases its grants however that ends."""
        current_row.set(self)
        try:
            return await call
        except asyncio.CancelledError:
            if self._loss is None:
                raise
            raise Error(self._loss) from None
        finally:
            self._has_ended = True
            await self.cleanup()

    def _require_not_ended(self) -> None:
        if self._has_ended:
            raise Error(f"row {self._row.label} has ended; await its tasks before it returns")

    def _give_back(self, request: int) -> None:
        self._grants.pop(request, None)
        self._kinds.pop(request, None)
        self._broker.release(request)

    def _lose_grant(self, reason: str) -> None:
        if self._task and self._loss is None:
            self._loss = reason
            self._task.cancel()

    def _usual_cpus(self) -> int:
        """A counter says how many run at once, whatever the core count, as `run -j` does."""
        return 0 if "counter" in self._kinds.values() else 1

    def _show_gpus(self, variables: dict[str, object]) -> None:
        name = "CUDA_VISIBLE_DEVICES"
        if variables.get(name) in (None, os.environ.get(name)):  # Else the row has chosen.
            variables[name] = ",".join(
                resource.uuid
                for grant in self._grants.values()
                for resource in grant.resources
                if isinstance(resource, Gpu)
            )
