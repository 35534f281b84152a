"""Gives `exp.run` the arguments of `subprocess.Popen`."""

from __future__ import annotations

import codecs
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Union

from sweepq._binary import StrPath
from sweepq.errors import Error

Arguments = Union[StrPath, Sequence[object]]
Stream = Union[int, IO[Any], None]


def _hexadecimal(strings: Iterable[str]) -> str:
    encoded = [os.fsencode(string) for string in strings]
    if any(b"\0" in string for string in encoded):
        raise ValueError("embedded null byte")
    return b"".join(string + b"\0" for string in encoded).hex()


def _word(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def _descriptor(stream: int | IO[Any]) -> int:
    return stream if isinstance(stream, int) else stream.fileno()


class Command:
    def __init__(
        self,
        args: Arguments,
        *,
        shell: bool = False,
        cwd: StrPath | None = None,
        stdin: Stream = None,
        stderr: Stream = None,
        encoding: str = "utf-8",
        errors: str = "replace",
        **others: object,
    ) -> None:
        # These only ask for what is so anyway.
        for name in ("text", "universal_newlines", "close_fds", "start_new_session"):
            if others.get(name):
                del others[name]
        if others or stdin == subprocess.PIPE:
            raise Error(
                f"exp.run cannot honour {', '.join(others) or 'stdin=PIPE'}; it takes env, cpus, "
                "shell, cwd, stdin (a file), stderr, encoding and errors"
            )
        self._args = args
        words = [args] if isinstance(args, (str, bytes, os.PathLike)) else args
        self._words = [_word(word) for word in words]
        if not self._words:
            raise Error("exp.run needs a command")
        self.shown = self._words[0] if shell else shlex.join(self._words)
        if shell:
            self._words = ["/bin/sh", "-c", *self._words]
        self._cwd = Path(cwd or ".").absolute()
        self._cwd.stat()
        self._stdin = stdin
        self._stderr = stderr
        self._encoding = encoding
        self._errors = errors
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._kept_stderr: list[str] = []

    def as_request(self, variables: Mapping[str, object]) -> dict[str, object]:
        source = ""
        if self._stdin is not None and self._stdin != subprocess.DEVNULL:
            source = f"/proc/{os.getpid()}/fd/{_descriptor(self._stdin)}"
        return {
            "words": _hexadecimal(self._words),
            "variables": _hexadecimal(f"{name}={_word(v)}" for name, v in variables.items()),
            "workdir": os.fsencode(self._cwd).hex(),
            "input": source.encode().hex(),
            "merges_errors": self._stderr == subprocess.STDOUT,
        }

    def take_stderr(self, hexadecimal: str) -> None:
        data = bytes.fromhex(hexadecimal)
        if self._stderr == subprocess.PIPE:
            self._kept_stderr.append(self._decoder.decode(data))
        elif self._stderr is None:
            print(self._decoder.decode(data), end="", file=sys.stderr, flush=True)
        elif self._stderr not in (subprocess.DEVNULL, subprocess.STDOUT):
            with open(_descriptor(self._stderr), "wb", closefd=False) as file:
                file.write(data)

    def output(self, ending: Mapping[str, Any]) -> str:
        if number := ending["error_number"]:
            raise OSError(number, os.strerror(number), self._words[0])
        text = Path(ending["output_file"]).read_bytes().decode(self._encoding, self._errors)
        if ending["status"] != 0:
            stderr = "".join(self._kept_stderr) if self._stderr == subprocess.PIPE else None
            raise subprocess.CalledProcessError(ending["status"], self._args, text, stderr)  # type: ignore[arg-type]
        return text
