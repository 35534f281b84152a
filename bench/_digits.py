"""Trains a small PyTorch network on shifted and noisy digits. It resumes as most scripts do, by
loading the optimizer's state over the settings that it was given."""

import argparse
import importlib.util
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

Data = tuple[Tensor, Tensor]


def load_digits() -> tuple[Data, Data, Data]:
    """For training, validation and test. Importing scikit-learn would take longer than a trial."""
    spec = importlib.util.find_spec("sklearn")
    assert spec
    file = Path(str(spec.origin)).parent / "datasets/data/digits.csv.gz"
    table = np.random.default_rng(0).permutation(np.loadtxt(file, delimiter=",", dtype="float32"))
    images = torch.from_numpy(table[:, :-1]).reshape(-1, 8, 8) / 16
    labels = torch.from_numpy(table[:, -1]).long()
    return (
        (images[:1000], labels[:1000]),
        (images[1000:1400], labels[1000:1400]),
        (images[1400:], labels[1400:]),
    )


def distort(data: Data, copies: int) -> Data:
    """Shifts each copy by up to a pixel, and adds noise."""
    images, labels = data[0].repeat(copies, 1, 1), data[1].repeat(copies)
    shifts = nn.functional.pad(images, (1, 1, 1, 1)).unfold(1, 8, 1).unfold(2, 8, 1)
    rows, columns = torch.randint(3, (2, len(images)))
    shifted = shifts[torch.arange(len(images)), rows, columns].flatten(1)
    return shifted + 0.25 * torch.randn_like(shifted) - 0.3, labels


def train(
    lr: float, weight_decay: float, dropout: float, width: int, epochs: int, folder: Path | None
) -> Iterator[tuple[int, float, float]]:
    """Gives each epoch with its losses in validation and test. It saves if it has a folder."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    training, validation, test = load_digits()
    validation, test = distort(validation, 10), distort(test, 10)
    model = nn.Sequential(
        *(nn.Linear(64, width), nn.ReLU(), nn.Dropout(dropout)),
        *(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10)),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=lr, momentum=0.9, weight_decay=weight_decay)
    done = 0
    if folder and (folder / "last.pt").exists():
        checkpoint = torch.load(folder / "last.pt")
        model.load_state_dict(checkpoint["model"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        done = checkpoint["epoch"]

    for epoch in range(done + 1, epochs + 1):
        torch.manual_seed(epoch)
        images, labels = distort(training, 10)
        model.train()
        for batch in torch.randperm(len(images)).split(32):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            losses = [
                nn.functional.cross_entropy(model(x), y).item() for x, y in (validation, test)
            ]
        if folder:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save(state | {"epoch": epoch}, folder / "last.pt")
        yield epoch, losses[0], losses[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--weight_decay", type=float, required=True)
    parser.add_argument("--dropout", type=float, required=True)
    parser.add_argument("--width", type=int, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--folder", type=Path, help="where to save, and to resume from")
    for epoch, validation, test in train(**vars(parser.parse_args())):
        print(f"epoch: {epoch} val_loss: {validation:.5f} test_loss: {test:.5f}", flush=True)


if __name__ == "__main__":
    main()
