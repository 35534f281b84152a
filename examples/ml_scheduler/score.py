"""Stands in for a model's evaluation: prints the share of its scores above a threshold."""

import argparse
import sys
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--model", type=Path)
parser.add_argument("--threshold", type=float)
parser.add_argument("--cuda")
options = parser.parse_args()

print(f"scoring on cuda:{options.cuda}", file=sys.stderr)
scores = [float(word) for word in (options.model / "scores.txt").read_text().split()]
print(sum(score > options.threshold for score in scores) / len(scores))
