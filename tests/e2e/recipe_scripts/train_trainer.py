import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)

[args] = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()

set_seed(0)
data = [{"input_ids": ids, "labels": int(ids[0] > 9)} for ids in torch.randint(20, (64, 6))]
config = BertConfig(
    vocab_size=20, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
)
trainer = Trainer(
    BertForSequenceClassification(config), args, train_dataset=data, eval_dataset=data
)
trainer.train(resume_from_checkpoint=args.resume_from_checkpoint)
trainer.save_state()
