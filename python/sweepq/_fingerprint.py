"""A name for a function or a value, which is the same in the next Python process."""

from __future__ import annotations

import hashlib
import types
from typing import Any

import cloudpickle

from sweepq._pickler import Pickler

# Not the file's name or the line numbers, which change with every cell of a notebook.
_CODE_PARTS = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_cellvars")


class _SteadyPickler(Pickler):
    """Writes what cloudpickle would send, less what differs by chance. It cannot be read back."""

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if type(value) is types.FunctionType and reduced is not NotImplemented:
            # Each function is given its script's path. One that uses it has it in its state too.
            _, module_globals, *_ = reduced[1]
            module_globals.pop("__file__", None)
        return reduced

    def persistent_id(self, value: Any) -> Any:
        if type(value) is types.CodeType:
            parts = [getattr(value, part) for part in _CODE_PARTS]
            return [*parts, getattr(value, "co_exceptiontable", b"")]
        if type(value) is str:
            # A class that is sent by value gets a random id. And equal strings may be one object.
            random_ids = getattr(cloudpickle.cloudpickle, "_DYNAMIC_CLASS_TRACKER_BY_ID", ())
            return b"" if value in random_ids else value.encode(errors="surrogatepass")
        if type(value) in (set, frozenset) and all(type(item) is str for item in value):
            return sorted(value)
        return None


def fingerprint(value: Any) -> str:
    """Where it errs, equal things get different names, and a trial runs again."""
    digest = hashlib.sha256()
    _SteadyPickler(types.SimpleNamespace(write=digest.update)).dump(value)
    return digest.hexdigest()[:16]
