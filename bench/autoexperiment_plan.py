"""How long `plan` takes for a large autoexperiment config."""

import json
import statistics
from functools import partial

from _shared import fresh_project, print_table, seconds_for

JOBS = 7500
REPEATS = 5
SETTINGS = [f"setting_{number}" for number in range(30)]

CONFIG = """
template: job.sbatch
cmd: "sbatch {sbatch_script}"
name: "{run}_{stage}"
run: "{model}_lr{lr}_bs{batch}_seed{seed:02d}"
folder: "/scratch/experiments/scaling/{run}"
sbatch_script: "scripts/{name}.sbatch"
output_file: "{folder}/{stage}.out"
shards: "/data/shards/{00000..99999}.tar"
model:
  - tiny: {width: 192, nodes: 1}
  - small: {width: 384, nodes: 2}
  - base: {width: 768, nodes: 4}
  - large: {width: 1024, nodes: 16}
  - huge: {width: 1280, nodes: 64}
lr: [1e-4, 3e-4, 1e-3, 3e-3, 1e-2]
batch: [64, 128, 256, 512, 1024]
seed: SEEDS
steps: "expr(12_800_000 // ({batch} * {nodes} * 4))"
warmup: "expr(min(2000, int({steps} * 0.1)))"
stage:
  - train:
      termination_str: "step {steps} of {steps}"
  - score:
      start_condition_cmd: "ls {folder}/last.pt | wc -l"
      termination_cmd: "ls {folder}/scores.json | wc -l"
"""

TEMPLATE = """#!/bin/bash
#SBATCH --job-name={name}
#SBATCH --output={output_file}
#SBATCH --nodes={nodes}
srun python {stage}.py --data '{shards}' --lr {lr} --steps {steps} --warmup {warmup}"""


def main() -> None:
    config = CONFIG.replace("SEEDS", str(list(range(30))))
    config += "".join(f"{name}: 0.5\n" for name in SETTINGS)
    template = TEMPLATE + "".join(f" \\\n  --{name} {{{name}}}" for name in SETTINGS)
    rows = []
    with fresh_project() as project:
        (project.folder / "config.yaml").write_text(config)
        (project.folder / "job.sbatch").write_text(template)
        assert len(json.loads(project.sweepq("plan", "config.yaml", "--json"))) == JOBS
        for verb in ("plan", "plan --json"):
            plan = partial(project.sweepq, *verb.split(), "config.yaml")
            seconds = statistics.median(seconds_for(plan) for _ in range(REPEATS))
            rows.append([f"`{verb}`", f"{JOBS:,}", f"{seconds:.2f}"])
    print_table(["verb", "jobs", "seconds"], rows)


if __name__ == "__main__":
    main()
