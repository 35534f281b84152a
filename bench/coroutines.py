"""What 1,000 coroutine rows use while they wait for one slot, and how fast they then get it."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from _shared import BENCH, BINARY, Project, cpu_seconds, fresh_project, print_table

SCRIPT = """\
import asyncio
import sweepq

slot = sweepq.pools.CounterPool(1)

@sweepq.exp_func
async def row(exp, n):
    await exp.get(slot.allocate, 1)
    if n == 0:
        await asyncio.to_thread(input)

raise SystemExit(len(row.run_csv("rows.csv").failures))
"""


def waiting_rows(project: Project) -> int:
    if not (project.folder / ".sweepq/owners").exists():
        return 0
    experiments = json.loads(project.sweepq("status", "--json"))["experiments"]
    return sum(one["counts"]["waiting"] for one in experiments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--idle-seconds", type=float, default=20)
    options = parser.parse_args()

    with fresh_project() as project:
        numbers = "".join(f"{n}\n" for n in range(options.rows + 1))
        (project.folder / "rows.csv").write_text(f"n\n{numbers}")
        ours = {"SWEEPQ": str(BINARY), "PYTHONPATH": str(BENCH.parent / "python")}
        with subprocess.Popen(
            [sys.executable, "-c", SCRIPT],
            cwd=project.folder,
            env=project.environment | ours,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as script:
            while waiting_rows(project) != options.rows and script.poll() is None:
                time.sleep(0.1)
            children = Path(f"/proc/{script.pid}/task/{script.pid}/children").read_text()
            pids = {
                "script": script.pid,
                "broker": int(children),
                "controller": project.controller(),
            }
            time.sleep(2)  # The launch is not part of it.
            before = {name: cpu_seconds(pid) for name, pid in pids.items()}
            time.sleep(options.idle_seconds)
            used = {name: cpu_seconds(pid) - before[name] for name, pid in pids.items()}

            start = time.perf_counter()
            _, messages = script.communicate("\n")
            each_ms = (time.perf_counter() - start) / options.rows * 1000
        if script.returncode != 0:
            raise RuntimeError(messages[-2000:])

    waiting = f"while {options.rows:,} rows wait for {options.idle_seconds:g} s"
    rows = [[f"CPU time of the {name}, {waiting}", f"{cpu:.2f} s"] for name, cpu in used.items()]
    print_table(
        ["what", "figure"], [*rows, ["from one row's grant to the next", f"{each_ms:.1f} ms"]]
    )


if __name__ == "__main__":
    main()
