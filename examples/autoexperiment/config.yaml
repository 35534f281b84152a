# An autoexperiment config: four models, each with a job that trains it and one that scores it.
# From this folder: `sweepq plan config.yaml`, then `build` or `run`.
name: "{run}_{stage}"
run: "{size}_lr{lr}"
folder: "runs/{run}"
sbatch_script: "{folder}/{stage}.sbatch"
output_file: "{folder}/{stage}.out"
cmd: "sbatch {sbatch_script}"
template: job.sbatch
check_interval_secs: 10

size:
  - small: {width: 64}
  - large: {width: 256}
lr: [1e-3, 5e-4]
steps: "expr(1024 // {width})"

stage:
  - train:
      work: "echo trained for {steps} steps at {lr:.0e} | tee {folder}/model.txt"
      termination_str: "trained for {steps} steps"
  - score:
      work: "wc -w < {folder}/model.txt > {folder}/score.txt"
      start_condition_cmd: "test -s {folder}/model.txt && echo 1"
      termination_cmd: "test -s {folder}/score.txt && echo 1"
