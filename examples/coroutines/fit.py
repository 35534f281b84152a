"""Fits the slope of y = 3x by gradient descent, and prints the error that is left."""

import sys

lr, steps = float(sys.argv[1]), int(sys.argv[2])
slope = 0.0
for _ in range(steps):
    slope -= lr * 2 * (slope - 3)
print(abs(slope - 3))
