# The same script over more values, with the poor ones stopped early: sweepq run pruned.yaml
name: digits-pruned
command: python3 train.py {args}
params:
  lr: {log_uniform: [1e-4, 3e-1]}
  hidden: [16, 64, 256]
  epochs: 150
search: {method: sobol, trials: 32}
prune: {method: asha, step: epoch, min_steps: 5}
resources: {gpus: 0}
maximize: accuracy
