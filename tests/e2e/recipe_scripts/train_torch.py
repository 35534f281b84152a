import argparse
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from torch.utils.tensorboard import SummaryWriter

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--epochs", type=int, default=40)
parser.add_argument("--out", type=Path, default=Path())
parser.add_argument("--resume")
args = parser.parse_args()

torch.manual_seed(0)
x = torch.randn(256, 8)
y = (x.sum(1) > 0).long()
loader = DataLoader(TensorDataset(x, y), batch_size=16, num_workers=2)
model = nn.Linear(8, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)

first = 0
if args.resume:
    saved = torch.load(args.resume)
    model.load_state_dict(saved["model"])
    first = saved["epoch"] + 1

writer = SummaryWriter()
for epoch in range(first, args.epochs):
    for inputs, labels in loader:
        loss = nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    writer.add_scalar("Loss/train", loss, epoch)
    writer.add_scalar("Loss/val", nn.functional.cross_entropy(model(x), y), epoch)
    writer.flush()
    torch.save({"model": model.state_dict(), "epoch": epoch}, args.out / "last.pt")
writer.close()
