"""Finds the `sweepq` executable, and runs its verbs."""

from __future__ import annotations

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, Union

from sweepq.errors import Error

StrPath = Union[str, "os.PathLike[str]"]

BAD_INPUT = 2


def executable() -> str:
    """$SWEEPQ, else the one that was installed with this package, else the one on PATH."""
    if given := os.environ.get("SWEEPQ"):
        if found := shutil.which(given):
            return str(Path(found).absolute())
        raise Error(f"SWEEPQ is {given}, which is not an executable; correct it, or unset it")
    if found := _installed() or shutil.which("sweepq"):
        return found
    raise Error("cannot find the sweepq executable; `pip install` the project, or set SWEEPQ")


@functools.cache
def _installed() -> str | None:
    """Only the installer's record knows where scripts went, and PATH need not have that folder."""
    site = Path(__file__).parents[1]
    for record in site.glob("sweepq-*.dist-info/RECORD"):
        for line in record.read_text(encoding="utf-8").splitlines():
            path = line.rsplit(",", 2)[0].strip('"')
            if path.endswith("bin/sweepq"):
                # `pip install --target` moves the scripts after it has written the record.
                return shutil.which(site / path) or shutil.which(site / "bin/sweepq")
    return None


def command(verb: str, *arguments: StrPath, workspace: StrPath | None = None) -> list[str]:
    place = [] if workspace is None else ["--workspace", os.fspath(workspace)]
    return [executable(), verb, *place, *(os.fspath(word) for word in arguments)]


def output(verb: str, *arguments: StrPath, workspace: StrPath | None = None) -> str:
    """What a verb prints. If it refuses, raises Error with its message."""
    finished = subprocess.run(
        command(verb, *arguments, workspace=workspace),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if finished.returncode not in (0, 1):
        raise Error(finished.stderr.strip() or f"`sweepq {verb}` ended with {finished.returncode}")
    return finished.stdout


def document(verb: str, *arguments: StrPath, workspace: StrPath | None = None) -> Any:
    """What a verb prints with `--json`."""
    return json.loads(output(verb, "--json", *arguments, workspace=workspace))
