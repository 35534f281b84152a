"""A forecast made a fifth of the way into a sweep against its real end, and what one costs."""

import argparse
import json
import time

from _shared import fresh_project, print_table, seconds_for
from _stand_in_lab import RATES, stand_in_lab, why_unavailable

# The models take turns, so that the first fifth has met them all.
SWEEP = f"""\
name: sweep
target: lab
command: python3 train.py {{model}} {{steps}}
params:
  seed: {{range: [1, SEEDS]}}
  steps: [20, 45, 30]
  model: [{", ".join(RATES)}]
omit_args: [seed]
resources: {{gpus: 1}}
progress: {{metric: progress, total: "{{steps}}"}}
"""


def forecast_and_finish(seeds: int, policy: str | None) -> list[str]:
    with stand_in_lab(**({"policy": policy} if policy else {})) as project:
        (project.folder / "sweep.yaml").write_text(SWEEP.replace("SEEDS", str(seeds)))
        project.sweepq("run", "sweep.yaml", "--detach")
        start = time.monotonic()
        while True:
            counts = json.loads(project.sweepq("status", "--json"))["experiments"][0]["counts"]
            if 5 * counts["succeeded"] >= sum(counts.values()):
                break
            time.sleep(0.5)
        asked = time.monotonic()
        forecast = json.loads(project.sweepq("forecast", "--json"))
        project.sweepq("wait")
        left = time.monotonic() - asked
    return [
        policy or "none",
        str(sum(counts.values())),
        f"{asked - start:.0f} s",
        f"{forecast['seconds']:.1f} s ({forecast['low']:.0f} to {forecast['high']:.0f})",
        f"{left:.1f} s",
        f"{forecast['seconds'] / left - 1:+.1%}",
    ]


def time_a_forecast(trials: int) -> list[str]:
    with fresh_project() as project:
        spec = f"name: many\ncommand: [sleep, 0.1]\nparams: {{n: {{range: [1, {trials}]}}}}\n"
        (project.folder / "many.yaml").write_text(spec + "omit_args: [n]\n")
        project.sweepq("run", "many.yaml", "--detach")
        while json.loads(project.sweepq("forecast", "--json"))["seconds"] is None:
            time.sleep(0.5)
        by_name = seconds_for(lambda: project.sweepq("forecast", "many"))
        by_file = seconds_for(lambda: project.sweepq("forecast", "many.yaml"))
    return [f"{trials:,}", f"{by_name:.2f} s", f"{by_file:.2f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12, help="each makes nine trials")
    parser.add_argument("--policy", action="append", help="in place of none and min_jct")
    options = parser.parse_args()

    print_table(["trials", "by name", "by file"], [time_a_forecast(100_000)])
    print()
    if reason := why_unavailable():
        print(f"the accuracy is not measured: {reason}")
        return
    policies = [None if name == "none" else name for name in options.policy or ["none", "min_jct"]]
    print_table(
        ["policy", "trials", "asked after", "forecast time left", "real", "error"],
        [forecast_and_finish(options.seeds, policy) for policy in policies],
    )


if __name__ == "__main__":
    main()
