import argparse
import json
from pathlib import Path

import torch
from torch import distributed, nn

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--epochs", type=int, default=40)
parser.add_argument("--snapshot", type=Path, default=Path("snapshot.pt"))
args = parser.parse_args()

distributed.init_process_group("gloo")
rank = distributed.get_rank()
torch.manual_seed(0)
x = torch.randn(512, 8)
y = (x.sum(1) > 0).long()
model = nn.parallel.DistributedDataParallel(nn.Linear(8, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)

losses = []
if args.snapshot.exists():
    saved = torch.load(args.snapshot)
    model.module.load_state_dict(saved["model"])
    losses = saved["losses"]

for epoch in range(len(losses), args.epochs):
    for inputs, labels in zip(x[rank::2].split(8), y[rank::2].split(8), strict=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
    losses.append(nn.functional.cross_entropy(model.module(x), y).item())
    print(f"[GPU{rank}] Epoch {epoch} | val_loss: {losses[-1]:.6f}")
    if rank == 0:
        torch.save({"model": model.module.state_dict(), "losses": losses}, args.snapshot)

if rank == 0:
    args.snapshot.with_name("losses.json").write_text(json.dumps(losses))
distributed.destroy_process_group()
