"""The process that takes an executor's calls: `python-calls` in src/cli/python_verbs.h."""

from __future__ import annotations

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from sweepq import _controller, _order
from sweepq.errors import Error


class Desk:
    def __init__(self, order: _order.Order) -> None:
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self._bytes_told = 0
        self._process = order.start("python-calls", subprocess.PIPE, self._messages)
        self._replies = io.BufferedReader(self._process.stdout)  # type: ignore[type-var]
        try:
            introduction = self._receive()
        except BaseException:
            self._process.terminate()
            self.close()
            raise
        self.experiment: str = introduction["experiment"]
        self.workspace = Path(introduction["workspace"])

    def ask(self, **message: Any) -> Any:
        _order.send(self._process, _order.encode_line(message))
        return self._receive()

    def close(self) -> None:
        # A forked child of ours may hold the pipe open, so closing it would not do.
        _order.send(self._process, b"\n")
        with self._process, self._messages:
            pass

    def _receive(self) -> Any:
        line = self._replies.readline()
        messages = os.pread(self._messages.fileno(), 1 << 20, self._bytes_told)
        self._bytes_told += len(messages)
        if not line:
            told = messages.decode(errors="replace").strip()
            raise Error(told or f"the executor's sweepq process ended with {self._process.wait()}")
        sys.stderr.write(messages.decode(errors="replace"))
        return _controller.decode_reply(line)
