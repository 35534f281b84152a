"""Speaks the controller's socket API, which src/controller/api.h describes."""

from __future__ import annotations

import contextlib
import json
import socket
import subprocess
from pathlib import Path
from typing import Any

from sweepq import _binary
from sweepq.errors import Error

PROTOCOL = 2


class ControllerGoneError(Error):
    """The controller has died. A new `Connection` starts the next one."""


def encode_request(verb: str, request: dict[str, Any]) -> bytes:
    return json.dumps({"protocol": PROTOCOL, "verb": verb, "request": request}).encode() + b"\n"


def decode_reply(line: bytes) -> Any:
    """Raises the error that the line carries, if it does."""
    if not line.endswith(b"\n"):
        raise ControllerGoneError("the controller has gone; see controller.log in the workspace")
    envelope = json.loads(line)
    if "error" in envelope:
        raise Error(envelope["error"])
    return envelope["reply"]


class Connection:
    """A connection to a workspace's controller, which is started if there is none.

    The controller stays for as long as this is open. It is for one thread at a time; asyncio can
    take over `socket`, with `encode_request` and `decode_reply`.
    """

    def __init__(self, workspace: _binary.StrPath | None = None) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self._lines = self.socket.makefile("rb")
        try:
            introduction = self._meet(workspace)
        except BaseException:
            self.close()
            raise
        self.workspace = Path(introduction["workspace"])
        #: For the requests that have a `caller`.
        self.caller: dict[str, Any] = introduction["caller"]

    def _meet(self, workspace: _binary.StrPath | None) -> Any:
        """`sweepq connect` keeps the controller from leaving until its input is closed."""
        pipe = subprocess.PIPE
        argv = _binary.command("connect", workspace=workspace)
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe) as usher:
            assert usher.stdout
            if not (line := usher.stdout.readline()):
                raise Error(usher.communicate()[1].decode(errors="replace").strip())
            introduction = json.loads(line)
            with contextlib.suppress(OSError):  # The request tells of that.
                self.socket.connect(introduction["socket"])
            self.ask("states")  # Once it has answered, it counts us among its clients.
            return introduction

    def ask(self, verb: str, /, **request: Any) -> Any:
        self.send(verb, **request)
        return self.receive()

    def send(self, verb: str, /, **request: Any) -> None:
        with contextlib.suppress(OSError):  # `receive` tells of that.
            self.socket.sendall(encode_request(verb, request))

    def receive(self) -> Any:
        try:
            line = self._lines.readline()
        except OSError:
            line = b""
        return decode_reply(line)

    def close(self) -> None:
        self._lines.close()
        self.socket.close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
