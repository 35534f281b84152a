"""Our samplers and pruners, as search_driver.cpp serves them."""

import json
import subprocess
from typing import Any

from _shared import BENCH

BUILD = BENCH.parent / "build/release"


def build_driver() -> None:
    build = ["cmake", "--build", str(BUILD), "--target", "search_driver"]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)


class Driver:
    """One search that minimises `loss`. The keywords are further keys of its spec."""

    def __init__(self, method: str, seed: int, **keys: object) -> None:
        search = {"method": method, "trials": 1, "seed": seed}
        spec = {"command": "train {args}", "minimize": "loss", "search": search} | keys
        self.process = subprocess.Popen(
            [BUILD / "search_driver", json.dumps(spec)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def send(self, request: str, answers: int) -> list[Any]:
        assert self.process.stdout
        print(request, file=self.process.stdin, flush=answers > 0)
        return [json.loads(self.process.stdout.readline()) for _ in range(answers)]

    def ask(self) -> dict[str, Any]:
        return dict(self.send("ask", 1)[0])

    def is_pruned(self, index: int, step: int, loss: float) -> bool:
        return bool(self.send(f"report {index} {step} {loss!r}", 1)[0])

    def tell(self, index: int, loss: float) -> None:
        self.send(f"tell {index} {loss!r}", 0)

    def close(self) -> None:
        self.process.communicate()
