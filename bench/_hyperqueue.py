"""Runs /bin/true under HyperQueue, and prints the seconds from its server's start to the last end.

Its server listens on every interface, so this belongs in a network with nothing but loopback.
"""

import sys
import time
from pathlib import Path

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig


def main(tasks: int, cores: int) -> None:
    start = time.perf_counter()
    with LocalCluster(Path.cwd(), WorkerConfig(cores=cores)) as cluster:
        client = cluster.client()
        job = Job()
        for number in range(tasks):
            job.program(["/bin/true"], stdout=f"{number}.log", stderr=None)
        client.wait_for_jobs([client.submit(job)])
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
