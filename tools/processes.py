"""What the servers that tests and benchmarks start have in common."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterable

#: Where daemons and `ip` are found, whoever runs this.
SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"


def missing_programs(*names: str) -> str:
    """Those that are not installed, with commas between them."""
    return ", ".join(name for name in names if not shutil.which(name, path=SEARCH_PATH))


def signal_all(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 90
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
