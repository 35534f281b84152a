# Prepare data, search with pruning, evaluate the best. From this folder: sweepq run pipeline.yaml
name: pipeline
resources: {gpus: 0}
env: {OMP_NUM_THREADS: 1, OPENBLAS_NUM_THREADS: 1}
steps:
  prepare:
    command: python3 prepare.py {trial_dir}
    inputs: [prepare.py]
  train:
    command: python3 train.py {prepare.dir} {trial_dir} {args}
    inputs: [train.py]
    params:
      lr: {log_uniform: [1e-4, 1e-1]}
      hidden: [16, 64, 256]
      epochs: 100
    search: {method: tpe, trials: 20}
    prune: {method: asha, step: epoch, min_steps: 5}
    maximize: accuracy
  evaluate:
    command: python3 evaluate.py {prepare.dir} {train.best.dir}
    inputs: [evaluate.py]
    metrics: [test_accuracy]
