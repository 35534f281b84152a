import lightning
import torch
from lightning.pytorch.cli import LightningCLI
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Classifier(lightning.LightningModule):
    def __init__(self, lr: float = 0.01):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Linear(8, 2)

    def training_step(self, batch):
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch), prog_bar=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.hparams.lr)


class Points(lightning.LightningDataModule):
    def train_dataloader(self):
        x = torch.randn(256, 8)
        return DataLoader(TensorDataset(x, (x.sum(1) > 0).long()), batch_size=16)

    def val_dataloader(self):
        return self.train_dataloader()


LightningCLI(Classifier, Points, seed_everything_default=0, trainer_defaults={"max_epochs": 40})
