"""Sums the numbers below NNODES * shard_size, with each node adding up its own shard."""

import argparse
import os
import socket
import time


def connect(address: tuple[str, int]) -> socket.socket:
    deadline = time.monotonic() + 60
    while True:
        try:
            return socket.create_connection(address)
        except ConnectionRefusedError:  # The first node may start after us.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shard_size", type=int, required=True)
    shard_size = parser.parse_args().shard_size
    rank, nodes = int(os.environ["NODE_RANK"]), int(os.environ["NNODES"])
    address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))

    total = sum(range(rank * shard_size, (rank + 1) * shard_size))
    if rank > 0:
        with connect(address) as first_node:
            first_node.sendall(f"{total}\n".encode())
        return
    with socket.create_server(("", address[1])) as server:
        for _ in range(nodes - 1):
            with server.accept()[0] as peer, peer.makefile() as lines:
                total += int(lines.readline())
    print(f"total: {total}")


if __name__ == "__main__":
    main()
