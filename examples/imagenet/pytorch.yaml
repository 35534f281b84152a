# Sweeps, prunes and resumes run.py of github.com/arashno/pytorch_multigpu_csv as it is.
# Put this file beside run.py, and set the two paths and the number of validation steps.
name: imagenet-pytorch
# The program wants an empty --log_dir, so each attempt gets a new one.
command: >-
  python run.py train --train_info train.csv --val_info val.csv --num_gpus {gpus}
  --num_epochs {remaining} --log_dir {trial_dir}/run{attempt} {args}
params:
  weight_decay: [0.0001, 0.0005]
  batch_size: [128, 256]
resources: {gpus: 2}
metrics:
  # Only the last validation line is the epoch's result, and the mean is in parentheses.
  top1: 'Test: \[97/98\].*Prec@1 \S+ \((\S+)\)'
  # Epochs count from 0, so the number of the one under way is how many are done.
  epoch: ': epoch (\d+), step'
maximize: top1
prune: {method: median, delay: 3}
# On resuming it trains --num_epochs more.
progress: {metric: epoch, total: 55}
checkpoint: run*/checkpoint.txt
resume_args: --retrain_from "$(dirname {checkpoint})"
stall: 30m
