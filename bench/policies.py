"""Solve times of the allocation policies, beside the plain LP, and what POP trades for speed."""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from _shared import BENCH, BINARY, print_table

GAVEL_TABLE = BENCH.parent.parent / "shared/data/gavel/simulation_throughputs.json"
GPU_TYPES = ("v100", "p100", "k80")
PRICES = {"v100": 0.74, "p100": 0.43, "k80": 0.135}
PROCEDURES = ("fifo", "fifo_perf", "fifo_packed", "isolated", "allox", "gandiva")
OPTIMISERS = (
    *(
        family + form
        for family in (
            "max_min_fairness",
            "max_min_fairness_water_filling",
            "finish_time_fairness",
            "min_total_duration",
        )
        for form in ("", "_perf", "_packed")
    ),
    "max_sum_throughput_perf",
    "max_sum_throughput_packed",
    "max_sum_throughput_normalized_by_cost_perf",
    "max_sum_throughput_normalized_by_cost_packed",
    "max_sum_throughput_normalized_by_cost_perf_SLOs",
    "max_sum_throughput_normalized_by_cost_packed_SLOs",
    "min_jct",
)

Json = dict[str, Any]


def made_up_rates(draws: random.Random) -> dict[str, float]:
    slowest = 10 ** draws.uniform(0, 1.5)
    gains = (draws.uniform(1.5, 10), draws.uniform(1.2, 6), 1)
    return {gpu: round(slowest * gain, 5) for gpu, gain in zip(GPU_TYPES, gains, strict=True)}


def made_up_table() -> Json:
    """As many one-GPU job types as Gavel has. The busier two are, the less they gain by sharing."""
    draws = random.Random(0)
    kinds = {f"('model {i}', 1)": (made_up_rates(draws), draws.uniform(0.4, 1)) for i in range(26)}
    table: Json = {gpu: {} for gpu in GPU_TYPES}
    for gpu in GPU_TYPES:
        for key, (rates, load) in kinds.items():
            table[gpu][key] = {"null": rates[gpu]}
            for partner, (partner_rates, partner_load) in kinds.items():
                crowding = max(1, load + partner_load)
                table[gpu][key][partner] = [rates[gpu] / crowding, partner_rates[gpu] / crowding]
    return table


class Bench:
    def __init__(self, folder: Path, time_limit: float) -> None:
        self.folder = folder
        self.time_limit = time_limit
        self.table = GAVEL_TABLE
        if not GAVEL_TABLE.exists():
            print(f"Skipping Gavel's rates, which are not in {GAVEL_TABLE}, for made-up ones.\n")
            self.table = folder / "table.json"
            self.table.write_text(json.dumps(made_up_table()))
        rates = json.loads(self.table.read_text())["v100"]
        self.rates = {key[2:-5]: row["null"] for key, row in rates.items() if key.endswith(", 1)")}

    def problem(self, size: int) -> Json:
        """One-GPU jobs, each at its own point of its life, and a quarter as many GPUs of a type."""
        draws = random.Random(size)
        jobs = []
        for job_type in draws.choices(list(self.rates), k=size):
            seconds = 60 * 10 ** draws.uniform(1.5, 4)
            age = draws.uniform(0, seconds)
            jobs.append(
                {
                    "job_type": job_type,
                    "remaining_steps": seconds * self.rates[job_type],
                    "time_since_arrival": age,
                    "isolated_time_so_far": age * draws.uniform(0.5, 1.5),
                    "slo_seconds_left": seconds * draws.choice([2, 10, 10]),
                }
            )
        return {"cluster": dict.fromkeys(GPU_TYPES, size // 4), "prices": PRICES, "jobs": jobs}

    def solve(self, problem: Json, *flags: str) -> Json | None:
        """Nothing if it runs out of time. A quick solve's time is the median of five."""
        path = self.folder / "problem.json"
        path.write_text(json.dumps(problem))
        command = [str(BINARY), "allocate", str(path), "--json", "--throughputs", str(self.table)]
        answers: list[Json] = []
        while len(answers) < (5 if answers and answers[0]["solve_seconds"] < 0.1 else 1):
            try:
                done = subprocess.run(
                    [*command, *flags], capture_output=True, check=True, timeout=self.time_limit
                )
            except subprocess.TimeoutExpired:
                return None
            answers.append(json.loads(done.stdout))
        return answers[0] | {
            "solve_seconds": statistics.median(a["solve_seconds"] for a in answers)
        }

    def times(self, problems: list[Json], *flags: str) -> list[str]:
        """In milliseconds. After one that is too slow, the larger ones are not tried."""
        cells: list[str] = []
        for problem in problems:
            try:
                answer = self.solve(problem, *flags)
            except subprocess.CalledProcessError as error:
                if b"million variables" not in error.stderr:
                    raise
                cells.append("too large")
                break
            if answer is None:
                cells.append(f"over {self.time_limit:g} s")
                break
            cells.append(milliseconds(answer))
        return cells + ["-"] * (len(problems) - len(cells))


def milliseconds(answer: Json) -> str:
    count = 1000 * answer["solve_seconds"]
    return f"{count:.2g}" if count < 10 else f"{count:.0f}"


def with_distinct_rates(problem: Json) -> Json:
    draws = random.Random(1)
    return problem | {
        "jobs": [job | {"throughput": made_up_rates(draws)} for job in problem["jobs"]]
    }


def with_entities(problem: Json, policy: str) -> Json:
    return problem | {
        "entities": [{"id": i, "weight": i % 3 + 1, "policy": policy} for i in range(5)],
        "jobs": [job | {"entity": i % 5} for i, job in enumerate(problem["jobs"])],
    }


def with_skew(problem: Json) -> Json:
    jobs = [job | {"priority_weight": i % 4 + 1} for i, job in enumerate(problem["jobs"])]
    return problem | {"jobs": jobs}


def scaling_cases(problems: list[Json]) -> Iterator[tuple[str, str, list[Json]]]:
    for policy in (*OPTIMISERS, *PROCEDURES):
        yield policy, "", problems
    filling = "max_min_fairness_water_filling_perf"
    distinct = [with_distinct_rates(problem) for problem in problems]
    for policy in ("max_min_fairness_perf", filling, "finish_time_fairness_perf"):
        yield policy, ", all rates distinct", distinct
    for inner in ("fairness", "fifo"):
        yield filling, f", 5 {inner} entities", [with_entities(one, inner) for one in problems]


def report_scaling(bench: Bench, sizes: list[int]) -> None:
    rows = []
    for policy, note, problems in scaling_cases([bench.problem(size) for size in sizes]):
        fast = bench.times(problems, "--policy", policy)
        if policy in OPTIMISERS:
            plain = bench.times(problems, "--policy", policy, "--solver", "lp")
            fast = [f"{one} ({other})" for one, other in zip(fast, plain, strict=True)]
        rows.append([f"`{policy}`{note}", *fast])
    print("Milliseconds to solve, with the plain LP in brackets:\n")
    print_table(["policy", *(f"{size:,} jobs" for size in sizes)], rows)


def pop_rows(bench: Bench, problem: Json, policy: str) -> Iterator[list[str]]:
    whole = bench.solve(problem, "--policy", policy)
    if whole is None:
        yield ["1", "", f"over {bench.time_limit:g} s", "", ""]
        return
    yield ["1", "", milliseconds(whole), "1", "1"]
    for split in ("modulo", "balanced"):
        for parts in ("2", "4", "8", "16"):
            answer = bench.solve(problem, "--policy", policy, "--parts", parts, "--split", split)
            if answer is not None:
                rates = zip(
                    answer["effective_throughput"], whole["effective_throughput"], strict=True
                )
                ratios = [part / all_at_once for part, all_at_once in rates]
                spread = f"{statistics.mean(ratios):.4f} ± {statistics.pstdev(ratios):.4f}"
                objective = f"{answer['objective'] / whole['objective']:.4f}"
                yield [parts, split, milliseconds(answer), spread, objective]


def report_pop(bench: Bench) -> None:
    problem = bench.problem(1000)
    # Half the usual GPUs, so that the heaviest jobs do not simply run all the time.
    problem["cluster"] = dict.fromkeys(GPU_TYPES, 125)
    for policy, note, case in (
        ("max_min_fairness_packed", "equal weights", problem),
        ("max_min_fairness_packed", "weights 1 to 4", with_skew(problem)),
        ("finish_time_fairness_packed", "equal weights", problem),
    ):
        print(f"\nPOP, `{policy}`, 1,000 jobs, {note}; ratios are to one part:\n")
        header = ["parts", "split", "ms", "jobs' throughput", "objective"]
        print_table(header, list(pop_rows(bench, case, policy)))


def report_million(folder: Path) -> None:
    draws = random.Random(2)
    problem, answer = folder / "million.json", folder / "answer.json"
    with problem.open("w") as file:
        cluster = json.dumps(dict.fromkeys(GPU_TYPES, 250_000))
        file.write(f'{{"policy": "max_min_fairness_perf", "cluster": {cluster}, "jobs": [')
        for job in range(1_000_000):
            file.write(
                "," * (job > 0) + json.dumps({"id": job, "throughput": made_up_rates(draws)})
            )
        file.write("]}")
    start = time.perf_counter()
    with answer.open("w") as file:
        child = subprocess.Popen([BINARY, "allocate", problem, "--json"], stdout=file)
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise RuntimeError(f"allocate ended with the wait status {status}")
    solving = json.loads(answer.read_text())["solve_seconds"]
    print("\nMax-min over 1,000,000 distinct jobs:\n")
    print_table(
        ["solving", "with reading and printing", "peak memory"],
        [[f"{solving:.2f} s", f"{seconds:.2f} s", f"{usage.ru_maxrss / 1024:.0f} MiB"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["scaling", "pop", "million"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[32, 128, 512, 2048])
    parser.add_argument("--time-limit", type=float, default=10, help="seconds for one solve")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sweepq-bench-") as folder:
        bench = Bench(Path(folder), options.time_limit)
        if options.only in (None, "scaling"):
            report_scaling(bench, options.sizes)
        if options.only in (None, "pop"):
            report_pop(bench)
        if options.only in (None, "million"):
            report_million(Path(folder))


if __name__ == "__main__":
    main()
