"""Our samplers and pruners, as search_driver.cpp and auto_driver.cpp serve them."""

import json
import subprocess
from typing import Any

from _shared import BENCH

BUILD = BENCH.parent / "build/release"


def build_driver() -> None:
    build = ["cmake", "--build", str(BUILD), "--target", "search_driver", "auto_driver"]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)


def spec_of(method: str, seed: int, **keys: object) -> str:
    """One search that minimises `loss`. The keywords are further keys of its spec."""
    search = {"method": method, "trials": 1, "seed": seed}
    return json.dumps({"command": "train {args}", "minimize": "loss", "search": search} | keys)


class Program:
    def __init__(self, name: str, *arguments: object) -> None:
        self.process = subprocess.Popen(
            [BUILD / name, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def send(self, request: str, answers: int) -> list[Any]:
        assert self.process.stdout
        print(request, file=self.process.stdin, flush=answers > 0)
        return [json.loads(self.process.stdout.readline()) for _ in range(answers)]

    def close(self) -> None:
        self.process.communicate()


class AutoDriver(Program):
    def __init__(
        self,
        seed: int,
        params: object,
        *,
        length: int,
        budget: float,
        launch_cost: float,
        may_pause: bool,
    ) -> None:
        spec = spec_of("auto", seed, params=params)
        super().__init__("auto_driver", spec, length, budget, launch_cost, int(may_pause))

    def ask(self) -> tuple[int, dict[str, Any]] | None:
        [work] = self.send("ask", 1)
        return (work[0], work[1]) if work else None

    def goes_on(self, index: int, loss: float, cost: float) -> bool:
        return bool(self.send(f"report {index} {loss!r} {cost!r}", 1)[0])


class Driver(Program):
    def __init__(self, method: str, seed: int, **keys: object) -> None:
        super().__init__("search_driver", spec_of(method, seed, **keys))

    def ask(self) -> dict[str, Any]:
        return dict(self.send("ask", 1)[0])

    def is_pruned(self, index: int, step: int, loss: float) -> bool:
        return bool(self.send(f"report {index} {step} {loss!r}", 1)[0])

    def tell(self, index: int, loss: float, *further_metrics: float) -> None:
        self.send(" ".join(map(str, ["tell", index, loss, *further_metrics])), 0)
