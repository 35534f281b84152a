"""cloudpickle, with what it lacks for scripts."""

from __future__ import annotations

import functools
import types
from typing import Any

import cloudpickle

from sweepq._worker import with_cache

_Cached = type(functools.cache(print))


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is types.CodeType:
            return self._reduce_code(value)
        # It would be sent by name, and the other end has no script to look that up in.
        if type(value) is _Cached and value.__module__ == "__main__":
            return with_cache, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)

    def _reduce_code(self, code: types.CodeType) -> Any:
        """Keeps the source file's name for tracebacks, which cloudpickle 3.1 and later drop."""
        make, parts = self.dispatch_table[types.CodeType](code)
        name = code.co_filename
        return make, tuple(name if type(x) is str and x == "<dynamic-code>" else x for x in parts)
