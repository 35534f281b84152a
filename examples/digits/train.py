"""Trains a small neural network to read handwritten digits."""

import argparse
import os

# The matrices are so small that more threads only get in each other's way.
# The BLAS library reads these when it is first imported.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.01, help="learning rate")
    parser.add_argument("--hidden", type=int, default=32, help="units in the hidden layer")
    parser.add_argument("--epochs", type=int, default=30, help="passes over the training images")
    parser.add_argument("--seed", type=int, default=0, help="for the weights and the batches")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()

    images, labels = load_digits(return_X_y=True)
    images /= 16  # Pixels go from 0 to 16.
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, labels, test_size=0.25, stratify=labels, random_state=0
    )

    model = MLPClassifier(
        hidden_layer_sizes=[args.hidden],
        learning_rate_init=args.lr,
        batch_size=32,
        random_state=args.seed,
    )
    for epoch in range(1, args.epochs + 1):
        model.partial_fit(train_images, train_labels, classes=range(10))
        loss = log_loss(test_labels, model.predict_proba(test_images))
        accuracy = model.score(test_images, test_labels)
        print(f"epoch: {epoch} loss: {loss:.4f} accuracy: {accuracy:.4f}")


if __name__ == "__main__":
    main()
