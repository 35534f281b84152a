"""Replays one trace for real under a policy that is blind to speed, and under the same one with it.

Two SSH hosts have six stand-in GPUs of three types. The jobs are processes that sleep at a rate
set by their GPU. Each run starts with no speeds, and the simulator is given only what it measured.
"""

import argparse
import json
import random
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from _shared import BENCH, Project, print_table
from _stand_in_lab import HOSTS, RATES, stand_in_lab, why_unavailable

ROUND = "2s"
JOBS = 24
SECONDS_ON_A_V100 = (4, 16)
MEAN_GAP_SECONDS = 2.5


@dataclass
class Run:
    real: dict[str, float]
    simulated: dict[str, float]
    restart_seconds: float
    steps_amiss: int


def make_jobs(seed: int) -> list[tuple[str, int, float]]:
    """Each is (model, steps, arrival)."""
    draws = random.Random(seed)
    models = list(RATES) * (JOBS // len(RATES))
    draws.shuffle(models)
    jobs, arrival = [], 0.0
    for model in models:
        steps = round(draws.uniform(*SECONDS_ON_A_V100) * RATES[model]["V100"])
        jobs.append((model, steps, round(arrival, 2)))
        arrival += draws.expovariate(1 / MEAN_GAP_SECONDS)
    return jobs


def write_project(project: Project, jobs: list[tuple[str, int, float]]) -> Path:
    """Returns the folder in which the jobs log their steps."""
    logs = project.folder / "logs"
    logs.mkdir()
    code = project.folder / "code"
    shutil.copytree(BENCH.parent / "python/sweepq", code / "sweepq")
    shutil.copy(BENCH / "_trainee.py", code)
    (code / "rates.json").write_text(json.dumps(RATES))
    arguments = ["{job_type}", "{total_steps}", f"{logs}/{{job}}"]
    job = {"command": [sys.executable, "-S", "_trainee.py", *arguments], "target": "lab"}
    (code / "job.yaml").write_text(json.dumps(job))
    rows = "".join(f"{model},{steps},{arrival}\n" for model, steps, arrival in jobs)
    (project.folder / "jobs.csv").write_text(f"job_type,total_steps,arrival_time\n{rows}")
    return logs


def count_steps_amiss(logs: Path, jobs: list[tuple[str, int, float]]) -> int:
    """Steps that were lost, done twice, or done from the wrong state."""
    amiss = 0
    for number, (_, steps, _) in enumerate(jobs):
        lines = (logs / str(number)).read_text().splitlines()
        right = {f"{step} {step}" for step in range(steps)}
        amiss += len(right - set(lines)) + len(lines) - len(right & set(lines))
    return amiss


def simulate(project: Project, policy: str) -> tuple[dict[str, float], float]:
    (project.folder / "speeds.json").write_text(project.sweepq("gpus", "--speeds", "--json"))
    records = json.loads((project.folder / ".sweepq/speeds.json").read_text())
    restart = fmean(kind["restart"]["mean"] for kind in records if kind["restart"]["weight"])
    types = [name for names in HOSTS.values() for name in names]
    cluster = ",".join(f"{name}={types.count(name)}" for name in dict.fromkeys(types))
    flags = ["--trace", "jobs.csv", "--throughputs", "speeds.json", "--cluster", cluster]
    rounds = ["--policy", policy, "--round", ROUND, "--preemption-cost", f"{restart:.3f}"]
    return json.loads(project.sweepq("simulate", "--json", *flags, *rounds)), restart


def replay(policy: str, jobs: list[tuple[str, int, float]]) -> Run:
    with stand_in_lab(policy={"name": policy, "round": ROUND}) as project:
        logs = write_project(project, jobs)
        flags = ["--trace", "jobs.csv", "--expected-workers", "6", "--json"]
        real = json.loads(project.sweepq("run", "code/job.yaml", *flags))
        project.wind_down()
        return Run(real, *simulate(project, policy), count_steps_amiss(logs, jobs))


def describe(policy: str, run: Run) -> list[str]:
    def both(figure: str) -> list[str]:
        real, simulated = run.real[figure], run.simulated[figure]
        return [f"{real:.1f} s", f"{simulated:.1f} s ({simulated / real - 1:+.1%})"]

    return [
        policy,
        *both("average_jct"),
        *both("makespan"),
        f"{run.real['preemptions']}",
        f"{run.restart_seconds:.2f} s",
        f"{run.steps_amiss} of {run.real['completed_steps']:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the trace")
    parser.add_argument("--policy", default="max_min_fairness", help="the blind form's name")
    options = parser.parse_args()
    if reason := why_unavailable():
        print(f"skipped: {reason}")
        return
    jobs = make_jobs(options.seed)
    runs = {policy: replay(policy, jobs) for policy in (options.policy, f"{options.policy}_perf")}
    header = ["policy", "average JCT", "simulated", "makespan", "simulated", "preemptions"]
    print_table(
        [*header, "restart", "steps lost or repeated"], [describe(*run) for run in runs.items()]
    )
    blind, aware = (run.real["average_jct"] for run in runs.values())
    print(f"\nKnowing speeds cuts the average JCT {blind / aware:.2f} times.")


if __name__ == "__main__":
    main()
