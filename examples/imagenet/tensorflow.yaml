# Sweeps, prunes and resumes run.py of github.com/arashno/tensorflow_multigpu_imagenet as it is.
# Put this file beside run.py, and set the two paths and the number of validation steps.
name: imagenet-tensorflow
# The program wipes its --log_dir, so each attempt gets a new one.
command: >-
  python run.py train --train_info train.txt --val_info val.txt --num_gpus {gpus}
  --num_epochs {remaining} --log_dir {trial_dir}/run{attempt} {args}
params:
  weight_decay: [0.0001, 0.0005]
  batch_size: [128, 256]
resources: {gpus: 2}
metrics:
  # Only the last validation line is the epoch's result.
  top1: 'Validation step 97 of 98, .* Top-1 Accuracy (\S+),'
  epochs_done: 'Epoch (\d+) of \d+ ended'
maximize: top1
prune: {method: median, step: epochs_done, delay: 3}
# On resuming it trains --num_epochs more.
progress: {metric: epochs_done, total: 55}
checkpoint: run*/checkpoint
resume_args: --retrain_from "$(dirname {checkpoint})"
stall: 30m
