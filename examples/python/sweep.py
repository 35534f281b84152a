"""Sweeps a function: fits a line by gradient descent, with each learning rate and momentum."""

import sweepq

POINTS = [(x / 10, 3 * x / 10 + 1) for x in range(-10, 11)]


def train(lr: float, momentum: float, steps: int) -> dict[str, object]:
    weights, speeds = [0.0, 0.0], [0.0, 0.0]
    for step in range(1, steps + 1):
        errors = [(x, weights[0] * x + weights[1] - y) for x, y in POINTS]
        gradient = [sum(x * error for x, error in errors), sum(error for _, error in errors)]
        for i in (0, 1):
            speeds[i] = momentum * speeds[i] + 2 * gradient[i] / len(POINTS)
            weights[i] -= lr * speeds[i]
        sweepq.report(loss=sum(error**2 for _, error in errors) / len(POINTS), step=step)
    return {"weights": weights}


if __name__ == "__main__":
    results = sweepq.run(
        train, params={"lr": [0.01, 0.1], "momentum": [0.0, 0.7], "steps": 50}, minimize="loss"
    )
    print(results)
    slope, intercept = results.best.result()["weights"]
    print(f"best: y = {slope:.2f} x + {intercept:.2f}")
