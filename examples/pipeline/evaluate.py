"""Scores a saved network on the digits that no trial has seen."""

import pickle
import sys
from pathlib import Path

data, trained = map(Path, sys.argv[1:])
model = pickle.loads((trained / "model").read_bytes())
print(f"test_accuracy: {model.score(*pickle.loads((data / 'test').read_bytes())):.4f}")
