"""Fits the slope of a line by gradient descent."""


def fit(lr: float, steps: int = 10) -> float:
    points = [(x, 3.0 * x) for x in (-1.0, 0.5, 1.0)]
    slope = 0.0
    for _ in range(steps):
        slope -= lr * sum(2 * (slope * x - y) * x for x, y in points) / len(points)
    print(f"lr {lr}: slope {slope:.2f} after {steps} steps")
    return slope
