"""A small training set, so that the validation loss falls and then rises."""

import argparse
import json
import os

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Classifier(lightning.LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.lr = lr
        self.net = nn.Sequential(nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, 2))

    def training_step(self, batch):
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch), prog_bar=True)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.lr)


def loader(size):
    x = torch.randn(size, 8)
    return DataLoader(TensorDataset(x, (x.sum(1) + 2 * torch.randn(size) > 0).long()), batch_size=8)


parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--logger", choices=["default", "none"])
args = parser.parse_args()

lightning.seed_everything(0)
best = ModelCheckpoint(monitor="val_loss", filename="{epoch}")
trainer = lightning.Trainer(
    max_epochs=10, logger=args.logger == "default", callbacks=[best, TQDMProgressBar()]
)
trainer.fit(Classifier(args.lr), loader(64), loader(64))
with open(f"best-{args.logger}.json", "w") as file:  # noqa: PTH123
    json.dump([best.best_model_score.item(), os.path.basename(best.best_model_path)], file)  # noqa: PTH119
