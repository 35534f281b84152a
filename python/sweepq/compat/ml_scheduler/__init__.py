"""ml_scheduler's API: `from sweepq.compat import ml_scheduler`. See docs/migrating.md."""

from __future__ import annotations

import os
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping
from collections.abc import Set as AbstractSet

from sweepq import _exp, _exp_func
from sweepq.compat.ml_scheduler import pools
from sweepq.errors import Error

__all__ = ["Exp", "exp_func", "pools", "to_thread"]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


class Exp(_exp.Exp):
    """Commands see all of the script's GPUs, and only pools limit how many run at once."""

    async def report(
        self, metrics: Mapping[str, object] | AbstractSet[object] | None = None, **kwargs: object
    ) -> None:
        """Also takes a set of a name and a value, as in `{"Accuracy", stdout}`."""
        await super().report(
            self._pair_up(metrics) if isinstance(metrics, AbstractSet) else metrics, **kwargs
        )

    def _pair_up(self, items: AbstractSet[object]) -> dict[str, object]:
        """A set has no order, so the name is the one that is more like a column's."""
        texts = [item for item in items if isinstance(item, str)]
        for names in (
            [text for text in texts if text in self._table.resumption.continue_columns],
            [text for text in texts if text in self._row.values],
            [text for text in texts if text and "\n" not in text and not _is_number(text)],
        ):
            if len(items) == 2 and len(names) == 1:
                (value,) = items - {names[0]}
                return {names[0]: value}
        raise Error(f"cannot tell the name from the value in {items!r}; write {{name: value}}")

    def _usual_cpus(self) -> int:
        return 0

    def _show_gpus(self, variables: dict[str, object]) -> None:
        """A GPU's number has to mean the same in the command as it does here."""
        variables.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
        if "CUDA_VISIBLE_DEVICES" in os.environ:
            variables.setdefault("CUDA_VISIBLE_DEVICES", os.environ["CUDA_VISIBLE_DEVICES"])


class ExpFunc(_exp_func.ExpFunc):
    _exp_type = Exp
    _digits = r"\d+"
    _blank_takes_default = False


def exp_func(function: Callable[..., Awaitable[object]]) -> ExpFunc:
    return ExpFunc(function)
