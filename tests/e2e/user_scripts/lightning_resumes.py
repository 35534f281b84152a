"""A LightningCLI, whose `fit` takes --ckpt_path."""

import lightning
import torch
from lightning.pytorch.cli import LightningCLI
from waiting_data import WaitingData


class Regression(lightning.LightningModule):
    def __init__(self, lr: float = 0.1):
        super().__init__()
        self.lr = lr
        self.layer = torch.nn.Linear(4, 1)

    def training_step(self, batch):
        return (self.layer(batch) - batch.sum(1, keepdim=True)).square().mean()

    def train_dataloader(self):
        return torch.utils.data.DataLoader(WaitingData(torch.randn(16, 4)), batch_size=8)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.lr)

    def on_train_epoch_end(self):
        print(f"\nEpoch {self.current_epoch} has ended")


LightningCLI(Regression, seed_everything_default=0)
