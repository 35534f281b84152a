"""An experiment on its way to the executable."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sweepq._binary import StrPath
from sweepq._client import Client, workspace_flags
from sweepq._values import member_to_spec

_RESOURCES = ("gpus", "gpu_memory", "gpu_types", "cpus", "memory", "nodes", "time", "pools")


def gather_resources(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Moves keywords such as `gpus` under `resources`, and drops those that are None."""
    gathered = {key: value for key, value in keys.items() if value is not None}
    if resources := {key: gathered.pop(key) for key in _RESOURCES if key in gathered}:
        gathered["resources"] = {**gathered.get("resources", {}), **resources}
    return gathered


def set_flags(settings: Mapping[str, Any]) -> list[str]:
    """`--set` reads YAML, of which JSON is a part."""
    texts = {
        key: json.dumps(member_to_spec(key, value), ensure_ascii=False)
        for key, value in settings.items()
    }
    return [f"--set={key}={text}" for key, text in texts.items()]


@dataclass
class Submission:
    #: What messages call it.
    source: str
    workspace: StrPath | None = None
    #: Where it is submitted from, and with which variables besides ours.
    folder: StrPath | None = None
    environ: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    #: As `to_spec` gives them.
    keys: dict[str, Any] = field(default_factory=dict)
    parcel: str = ""
    config: str = ""
    #: The parameters that a swept function cannot do without.
    required: list[str] = field(default_factory=list)

    def start(self, **options: Any) -> Client:
        """A broker with the folder, the variables and the flags. `options` are the client's."""
        flags = [*workspace_flags(self.workspace), *self.flags]
        return Client(flags, cwd=self.folder, env={**os.environ, **self.environ}, **options)

    def fields(self) -> dict[str, Any]:
        """The rest, as `PythonSpec` in src/sdk/protocol.h has it."""
        names = ("source", "keys", "parcel", "config", "required")
        return {name: getattr(self, name) for name in names}
