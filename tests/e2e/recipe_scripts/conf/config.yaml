optimizer:
  lr: 0.01
epochs: 40
resume: null
