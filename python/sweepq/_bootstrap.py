"""A parcel's `__main__.py`. Any Python 3 can run it, far enough to say that it is the wrong one."""

import json
import os
import sys
from pathlib import Path


def main() -> None:
    parcel = Path(__file__).parent
    about = json.loads((parcel / "about.json").read_text())
    theirs, ours = about["python"], "{}.{}".format(*sys.version_info)
    if ours != theirs:
        sys.exit(
            f"sweepq: Python version mismatch: the function was sent from Python {theirs}, but "
            f"{sys.executable} on {os.uname().nodename} is Python {ours}; name a Python {theirs} "
            "with `python`, `venv` or `conda`"
        )
    sys.path[0] = str(parcel / "runtime.zip")
    from sweepq import _worker

    _worker.main(parcel, about)


if __name__ == "__main__":
    # Only then does multiprocessing run this file in each process that it spawns.
    globals()["__spec__"] = None
    main()
elif __name__ == "__mp_main__":
    from sweepq._worker import define_script

    define_script(Path(__file__).parent)
