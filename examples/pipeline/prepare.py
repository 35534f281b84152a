"""Splits the handwritten digits into a training, a validation and a test set."""

import pickle
import sys
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.utils import shuffle

folder = Path(sys.argv[1])
images, labels = shuffle(*load_digits(return_X_y=True), random_state=0)
parts = {"train": slice(0, 1100), "validation": slice(1100, 1450), "test": slice(1450, None)}
for name, part in parts.items():
    (folder / name).write_bytes(pickle.dumps((images[part] / 16, labels[part])))
