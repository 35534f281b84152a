"""As transformers' examples do, it passes --resume_from_checkpoint on to the Trainer."""

import torch
from transformers import HfArgumentParser, Trainer, TrainingArguments, set_seed
from waiting_data import WaitingData


class Regression(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def forward(self, x, labels):
        return {"loss": (self.layer(x) - labels).square().mean()}


[args] = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
set_seed(0)
rows = [{"x": x, "labels": x.sum()[None]} for x in torch.randn(16, 4)]
trainer = Trainer(Regression(), args, train_dataset=WaitingData(rows), eval_dataset=rows)
trainer.train(resume_from_checkpoint=args.resume_from_checkpoint)
trainer.save_model()
print(trainer.evaluate())
