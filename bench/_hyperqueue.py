"""Runs /bin/true under HyperQueue, with a server and a worker in this process.

Its server listens on every interface, so this belongs in a network with nothing but loopback.
"""

import sys
from pathlib import Path

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig


def main(tasks: int, cores: int) -> None:
    with LocalCluster(str(Path.cwd()), WorkerConfig(cores=cores)) as cluster:
        client = cluster.client()
        job = Job()
        for number in range(tasks):
            job.program(["/bin/true"], stdout=f"{number}.log", stderr=None)
        client.wait_for_jobs([client.submit(job)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
