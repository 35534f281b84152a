# Which learning rate and width suit train.py? From this folder: sweepq run sweep.yaml
name: digits
command: python3 train.py {args}
params:
  lr: [0.1, 0.01, 0.001, 0.0001]
  hidden: [16, 64, 256]
  epochs: 150
resources: {gpus: 0}
metrics: [accuracy, loss]
maximize: accuracy
