"""A jaynes script with one import changed: `python launch.py [local|box|cluster]`."""

import sys

from sweepq.compat import jaynes  # Was: import jaynes


def fit(lr: float, steps: int = 10) -> None:
    """Finds the slope of a line by gradient descent."""
    points = [(x, 3.0 * x) for x in (-1.0, 0.5, 1.0)]
    slope = 0.0
    for _ in range(steps):
        slope -= lr * sum(2 * (slope * x - y) * x for x, y in points) / len(points)
    print(f"lr {lr}: slope {slope:.2f} after {steps} steps")


if __name__ == "__main__":
    jaynes.config(sys.argv[1] if len(sys.argv) > 1 else "local", steps=100)
    for lr in (0.001, 0.1):
        jaynes.run(fit, lr)
    jaynes.listen()
