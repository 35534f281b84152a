"""Copies a trial's output to ours while it runs."""

from __future__ import annotations

import codecs
from pathlib import Path


class Echo:
    def __init__(self, workspace: Path, trial: str) -> None:
        self._start_of_path = workspace / "attempts" / trial
        self._attempt = 1
        self._offset = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unfinished_line = ""

    def copy_lines(self) -> None:
        """Only whole ones, so that those of several trials do not mix."""
        while True:
            has_next = self._log(self._attempt + 1).exists()
            text = self._unfinished_line + self._decoder.decode(self._read())
            end = max(text.rfind("\n"), text.rfind("\r")) + 1
            self._unfinished_line = text[end:]
            print(text[:end], end="", flush=True)
            if not has_next:
                return
            self._attempt, self._offset = self._attempt + 1, 0

    def finish(self) -> None:
        self.copy_lines()
        if self._unfinished_line:
            print(self._unfinished_line, flush=True)

    def _log(self, attempt: int) -> Path:
        return Path(f"{self._start_of_path}.{attempt}", "log")

    def _read(self) -> bytes:
        try:
            with self._log(self._attempt).open("rb") as log:
                log.seek(self._offset)
                new = log.read()
        except FileNotFoundError:
            return b""
        self._offset += len(new)
        return new
