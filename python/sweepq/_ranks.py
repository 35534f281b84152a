"""Lets the ranks of one trial agree on a few numbers, with or without PyTorch or a shared disk."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import sys
import time
from collections.abc import Sequence
from typing import Any

from sweepq.errors import Error

_SECONDS_TO_MEET = 1800  # As torch.distributed allows.
_VOTE = struct.Struct("!3q")


class Ranks:
    """A process on its own."""

    is_first = True

    def highest(self, numbers: Sequence[int]) -> list[int]:
        """Of three numbers, the highest that any rank gives for each. All ranks must call it."""
        return list(numbers)

    def wait_for_all(self) -> None:
        self.highest((0, 0, 0))


class _TorchRanks(Ranks):
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.is_first = torch.distributed.get_rank() == 0
        # On the CPU, so that a vote does not wait for the GPU's queue to drain.
        self._group = torch.distributed.new_group(backend="gloo")

    def highest(self, numbers: Sequence[int]) -> list[int]:
        torch = self._torch
        votes = torch.tensor(numbers, dtype=torch.int64, device="cpu")
        torch.distributed.all_reduce(votes, op=torch.distributed.ReduceOp.MAX, group=self._group)
        return [int(vote) for vote in votes.tolist()]


class _SocketRanks(Ranks):
    """Each has a connection to the first, which listens only until all have come."""

    def __init__(self, rank: int, size: int, address: tuple[str, int]) -> None:
        self.is_first = rank == 0
        greeting = os.environ.get("SWEEPQ_TRIAL", "").encode()
        self._peers = (
            _receive_ranks(address, size - 1, greeting)
            if self.is_first
            else [_call_first_rank(address, greeting)]
        )
        for peer in self._peers:
            peer.settimeout(None)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def highest(self, numbers: Sequence[int]) -> list[int]:
        if not self.is_first:
            self._peers[0].sendall(_VOTE.pack(*numbers))
            return list(_VOTE.unpack(_read(self._peers[0], _VOTE.size)))
        votes = [_VOTE.unpack(_read(peer, _VOTE.size)) for peer in self._peers]
        agreed = [max(column) for column in zip(numbers, *votes)]
        for peer in self._peers:
            peer.sendall(_VOTE.pack(*agreed))
        return agreed


def join_ranks(port: int | None, alone: bool) -> Ranks:
    if alone:
        return Ranks()
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return _TorchRanks(sys.modules["torch"])
    size = int(os.environ.get("WORLD_SIZE", "1"))
    if size == 1:
        return Ranks()
    try:
        address = (os.environ["MASTER_ADDR"], port or int(os.environ["MASTER_PORT"]))
        return _SocketRanks(int(os.environ["RANK"]), size, address)
    except KeyError as missing:
        raise Error(
            f"WORLD_SIZE is {size}, but {missing} is not set; set it for each rank"
        ) from None


def _read(peer: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := peer.recv(size - len(data))):
            raise ConnectionError("another rank of this trial has ended")
        data += more
    return data


def _receive_ranks(address: tuple[str, int], count: int, greeting: bytes) -> list[socket.socket]:
    host, port = address
    # A host's own name may stand for a loopback address here, and for another elsewhere.
    is_local = host == "localhost" or host.startswith("127.")
    try:
        listener = socket.create_server((host if is_local else "", port))
    except OSError as cause:
        raise Error(
            f"the Lease cannot meet its ranks on port {port}: {cause.strerror}; make it after "
            "torch.distributed.init_process_group, or give it another `port`"
        ) from cause
    peers: list[socket.socket] = []
    with listener:
        listener.settimeout(_SECONDS_TO_MEET)
        while len(peers) < count:
            peer, _ = listener.accept()
            peer.settimeout(10)
            with contextlib.suppress(OSError):
                if _read(peer, len(greeting)) == greeting:
                    peers.append(peer)
                    continue
            peer.close()
    return peers


def _call_first_rank(address: tuple[str, int], greeting: bytes) -> socket.socket:
    deadline = time.monotonic() + _SECONDS_TO_MEET
    while True:
        try:
            peer = socket.create_connection(address, timeout=10)
        except OSError as cause:
            if time.monotonic() > deadline:
                raise Error(f"rank 0 does not answer at {address[0]}:{address[1]}") from cause
            time.sleep(0.05)
        else:
            peer.sendall(greeting)
            return peer
