"""Trains a small neural network on the prepared digits, and saves it."""

import argparse
import pickle
from pathlib import Path

from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("out", type=Path)
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--hidden", type=int, required=True)
parser.add_argument("--epochs", type=int, required=True)
args = parser.parse_args()

training = pickle.loads((args.data / "train").read_bytes())
validation = pickle.loads((args.data / "validation").read_bytes())
model = MLPClassifier([args.hidden], learning_rate_init=args.lr, batch_size=32, random_state=0)
for epoch in range(1, args.epochs + 1):
    model.partial_fit(*training, classes=range(10))
    print(f"epoch: {epoch} accuracy: {model.score(*validation):.4f}")
(args.out / "model").write_bytes(pickle.dumps(model))
