"""Python values on their way into a spec, and back.

A spec holds only text, booleans and lists. So the values of parameters are remembered by their
spelling, and whatever comes back so spelled is that value again.
"""

from __future__ import annotations

import contextlib
import datetime
import enum
import json
import numbers
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, MappingView
from typing import Any

from sweepq.errors import Error

_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_AXES = (list, tuple, range, MappingView, Iterator)
# A longer value goes in a file, since variables and command lines have limits.
_LONGEST_SPELLING = 1000


def as_text(value: object) -> str:
    text = str(value)
    if found := _SURROGATE.search(text):
        raise Error(
            f"{text!r:.60} is not Unicode text, since it has the lone surrogate {found[0]!r}; "
            "decode it from its real encoding"
        )
    return text


@contextlib.contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except (Error, TypeError) as error:
        raise (Error if isinstance(error, Error) else TypeError)(f"{what}: {error}") from error


def to_spec(value: Any) -> Any:
    """JSON in which numbers are strings, since those keep their spelling."""
    if isinstance(value, enum.Enum):
        return to_spec(value.value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (str, os.PathLike)):
        return as_text(os.fsdecode(value))
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, datetime.timedelta):
        return to_spec(value.total_seconds())
    if isinstance(value, Mapping):
        return {as_text(key): member_to_spec(key, member) for key, member in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [to_spec(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's arrays and scalars.
        return to_spec(value.tolist())
    raise TypeError(f"a {type(value).__name__} cannot be written in a spec: {value!r:.60}")


def member_to_spec(key: object, member: Any) -> Any:
    with _blaming(repr(key)):
        return to_spec(member)


def spell_for_command(value: Any) -> Any:
    """`None` and maps are written as the formats `{name:json}` and `{name:repr}` read them."""
    if value is None:
        return "None"
    if isinstance(value, Mapping):
        return json.dumps(value, separators=(",", ":"), default=to_spec)
    if isinstance(value, (list, tuple)):
        return [spell_for_command(item) for item in value]
    return to_spec(value)


def survives_json(value: Any) -> bool:
    """Whether its spelling alone, in $SWEEPQ_PARAMS, gives this value again."""
    if type(value) in (str, list) and len(str(value)) > _LONGEST_SPELLING:
        return False
    if type(value) is str:
        return not (value == "None" or _JSON_NUMBER.fullmatch(value) or _SURROGATE.search(value))
    if type(value) is list:
        return all(map(survives_json, value))
    return type(value) in (bool, int, float) and abs(value) <= sys.float_info.max


def load_spellings(text: str) -> Any:
    """Reads JSON as `to_spec` would have written it."""
    return json.loads(text, parse_int=str, parse_float=str)


def key_of(name: str, spelling: Any) -> str:
    return json.dumps([name, spelling])


class Values:
    """The values of one run's parameters, by `key_of` their name and spelling."""

    def __init__(self, spell: Callable[[Any], Any]) -> None:
        self._spell = spell
        self.by_key: dict[str, Any] = {}
        #: The parameters, but for the labels of cases.
        self.names: set[str] = set()

    def read_params(self, params: Any) -> Any:
        if not isinstance(params, Mapping):
            return to_spec(params)  # The executable says what is wrong with it.
        return {
            as_text(name): self._read_domain(str(name), domain) for name, domain in params.items()
        }

    def restore(self, params: dict[str, Any], spellings: dict[str, Any]) -> dict[str, Any]:
        return {
            name: self.by_key.get(key_of(name, spellings[name]), value)
            for name, value in params.items()
        }

    def _read_domain(self, name: str, domain: Any) -> Any:
        if isinstance(domain, Mapping) and isinstance(cases := domain.get("cases"), Mapping):
            read = {str(label): self.read_params(case) for label, case in cases.items()}
            return to_spec({**domain, "cases": read})
        self.names.add(name)
        if isinstance(domain, Mapping):
            readers = {"value": self._read_value, "choice": self._read_axis}
            return {
                key: readers[key](name, member) if key in readers else to_spec(member)
                for key, member in domain.items()
            }
        if isinstance(domain, _AXES) or getattr(domain, "ndim", 0) == 1:
            return self._read_axis(name, domain)
        return {"value": self._read_value(name, domain)}

    def _read_axis(self, name: str, axis: Any) -> list[Any]:
        has_floats = getattr(getattr(axis, "dtype", None), "kind", None) == "f"
        items = axis.tolist() if hasattr(axis, "tolist") and not has_floats else axis
        return [self._read_value(name, item) for item in items]

    def _read_value(self, name: str, value: Any) -> Any:
        if isinstance(value, numbers.Number) and hasattr(value, "item"):
            # A float32 of 0.1 prints as that, but widens to 0.10000000149.
            value = float(str(value)) if isinstance(value.item(), float) else value.item()
        with _blaming(f"the parameter {name!r}"):
            spelling = self._spell(value)
        earlier = self.by_key.setdefault(key_of(name, spelling), value)
        if type(earlier) is not type(value):
            raise Error(
                f"the values {earlier!r} and {value!r} of {name!r} are spelled alike; keep one"
            )
        return spelling
