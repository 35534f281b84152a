"""What the Python package costs: its import, a report, and a function call beside submitit's."""

import argparse
import statistics
import textwrap

from _shared import BENCH, BINARY, fresh_project, print_table

PYTHON = BENCH.parent / "build/venv/bin/python"  # `./dev bench` installs submitit there.
EXECUTORS = {
    "sweepq": "import sweepq; executor = sweepq.Executor()",
    "submitit": "import submitit; executor = submitit.LocalExecutor('jobs')",
}


def measure(script: str, **variables: str) -> list[float]:
    """The numbers that the script prints, in a new project. It may use `now()`."""
    with fresh_project() as project:
        package = str(BENCH.parent / "python")
        project.environment |= {"SWEEPQ": str(BINARY), "PYTHONPATH": package, **variables}
        source = "from time import perf_counter as now\n" + textwrap.dedent(script)
        return [float(word) for word in project.run(PYTHON, "-c", source).split()]


def seconds_to_import(names: str, rounds: int) -> list[float]:
    script = f"start = now(); from sweepq import {names}; print(now() - start)"
    return [measure(script)[0] for _ in range(rounds)]


def seconds_to_report(rounds: int) -> list[float]:
    script = f"""
        import sweepq
        for _ in range({rounds}):
            start = now()
            for step in range(10_000):
                sweepq.report(loss=1 / (step + 3), step=step)
            print((now() - start) / 10_000)
    """
    return measure(script, SWEEPQ_METRICS="metrics.jsonl")


def seconds_for_calls(tool: str, at_once: int, rounds: int) -> list[float]:
    """For each call, when that many are submitted before the first result is asked for."""
    return measure(f"""
        {EXECUTORS[tool]}
        for _ in range({rounds}):
            start = now()
            calls = [executor.submit(lambda x: x + 1, x) for x in range({at_once})]
            assert [call.result() for call in calls] == list(range(1, {at_once} + 1))
            print((now() - start) / {at_once})
    """)


def shown(seconds: list[float], unit: str) -> str:
    times = [one * {"ms": 1e3, "µs": 1e6}[unit] for one in seconds]
    return f"{statistics.median(times):.1f} {unit} ({min(times):.1f} to {max(times):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--calls", type=int, default=40, help="how many are submitted at once")
    options = parser.parse_args()
    rounds = options.rounds

    rows = [
        ["`import sweepq`, with `report`", shown(seconds_to_import("report", rounds), "ms"), ""],
        ["with `run` and `Executor`", shown(seconds_to_import("run, Executor", rounds), "ms"), ""],
        ["a `report` of two numbers", shown(seconds_to_report(rounds), "µs"), ""],
    ]
    for title, at_once, repeats in [
        ("a call, from `submit` to its result", 1, rounds),
        (f"each of {options.calls} calls submitted at once", options.calls, min(rounds, 3)),
    ]:
        times = [seconds_for_calls(tool, at_once, repeats) for tool in EXECUTORS]
        rows.append([title, *(shown(seconds, "ms") for seconds in times)])
    print_table(["median (range)", "sweepq", "submitit's local executor"], rows)


if __name__ == "__main__":
    main()
