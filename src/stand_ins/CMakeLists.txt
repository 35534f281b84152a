sweepq_layer(stand_ins USES base)
sweepq_embed(stand_ins modules FOLDER modules
  FILES _sweepq_stand_in.py azureml/__init__.py azureml/_launch.py azureml/core/__init__.py
        sitecustomize.py
        wandb/__init__.py wandb/_callbacks.py wandb/_config.py wandb/_run.py wandb/_summary.py)
