"""Functions to minimise. The first five are those of the reference figures."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

Point = Mapping[str, Any]


@dataclass(frozen=True)
class Function:
    params: dict[str, Any]
    loss: Callable[[Point], float]
    minimum: float = 0
    # The deviation of the noise on what the sampler is told.
    noise: float = 0


def cube(dimensions: int, low: float, high: float) -> dict[str, Any]:
    return {f"x{i}": {"uniform": [low, high]} for i in range(dimensions)}


def branin(point: Point) -> float:
    x, y = point["x0"], point["x1"]
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10)


HARTMANN_WELLS = [
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (1312, 1696, 5569, 124, 8283, 5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (2329, 4135, 8307, 3736, 1004, 9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (2348, 1451, 3522, 2883, 3047, 6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (4047, 8828, 8732, 5743, 1091, 381)),
]


def hartmann(point: Point) -> float:
    loss = 0.0
    for depth, slopes, centre in HARTMANN_WELLS:
        axes = zip(slopes, point.values(), centre, strict=True)
        loss -= depth * math.exp(-sum(slope * (x - at / 1e4) ** 2 for slope, x, at in axes))
    return loss


def rosenbrock(point: Point) -> float:
    return float(sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(point.values())))


def ackley(point: Point) -> float:
    radius = math.sqrt(sum(x**2 for x in point.values()) / len(point))
    ripple = sum(math.cos(2 * math.pi * x) for x in point.values()) / len(point)
    return -20 * math.exp(-0.2 * radius) - math.exp(ripple) + 20 + math.e


# Each optimiser's best log10 of the learning rate, and its handicap.
OPTIMISERS = {"sgd": (-1, 0.3), "adam": (-3, 0), "rmsprop": (-3.5, 0.15)}
ACTIVATIONS = {"relu": 0.1, "gelu": 0, "tanh": 0.4}
TRAINING = {
    "lr": {"log_uniform": [1e-5, 1]},
    "wd": {"log_uniform": [1e-6, 0.1]},
    "layers": {"int": [1, 8]},
    "dropout": {"uniform": [0, 0.6]},
    "opt": list(OPTIMISERS),
    "act": list(ACTIVATIONS),
}


def excess_rate(point: Point) -> float:
    best = OPTIMISERS[point["opt"]][0] - 0.1 * (point["layers"] - 5)
    return float(math.log10(point["lr"]) - best)


def training(point: Point) -> float:
    return float(
        0.5 * excess_rate(point) ** 2
        + 0.1 * (math.log10(point["wd"]) + 4) ** 2
        + 0.05 * (point["layers"] - 5) ** 2
        + 4 * (point["dropout"] - 0.2) ** 2
        + OPTIMISERS[point["opt"]][1]
        + ACTIVATIONS[point["act"]]
    )


def diverging(point: Point) -> float:
    """Too high a rate makes the loss explode, and a higher one still makes it NaN."""
    excess = excess_rate(point) - 0.5
    return math.nan if excess > 1.5 else training(point) * math.exp(15 * max(excess, 0))


def goldstein_price(point: Point) -> float:
    x, y = point["x0"], point["x1"]
    first = 19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    return float((1 + (x + y + 1) ** 2 * first) * (30 + (2 * x - 3 * y) ** 2 * second))


def styblinski_tang(point: Point) -> float:
    return float(sum(x**4 - 16 * x**2 + 5 * x for x in point.values()) / 2)


MODELS = {
    "model": {
        "cases": {
            "linear": {"l2": {"log_uniform": [1e-6, 1]}},
            "trees": {"depth": {"int": [1, 12]}, "share": {"uniform": [0.1, 1], "q": 0.05}},
            "net": {"width": [32, 64, 128, 256, 512], "lr": {"log_uniform": [1e-5, 1]}},
        }
    },
    "shift": {"normal": [0, 1]},
}


def models(point: Point) -> float:
    if point["model"] == "linear":
        loss = 0.4 + 0.02 * (math.log10(point["l2"]) + 3) ** 2
    elif point["model"] == "trees":
        loss = 0.15 + 0.01 * (point["depth"] - 7) ** 2 + (point["share"] - 0.7) ** 2
    else:
        loss = (
            0.05 * (math.log2(point["width"]) - 8) ** 2 + 0.2 * math.log10(point["lr"] * 1e3) ** 2
        )
    return float(loss + 0.1 * (point["shift"] - 1) ** 2)


BRANIN_BOX = {"x0": {"uniform": [-5, 10]}, "x1": {"uniform": [0, 15]}}
FUNCTIONS = {
    "branin": Function(BRANIN_BOX, branin, 0.39788735772973816),
    "hartmann6": Function(cube(6, 0, 1), hartmann, -3.32236801141551),
    "rosenbrock4": Function(cube(4, -2, 2), rosenbrock),
    "ackley10": Function(cube(10, -15, 30), ackley),
    "mixed6": Function(TRAINING, training),
    "noisy_hartmann6": Function(cube(6, 0, 1), hartmann, -3.32236801141551, noise=0.1),
    "noisy_mixed6": Function(TRAINING, training, noise=0.1),
    "diverging6": Function(TRAINING, diverging),
    "goldstein_price": Function(cube(2, -2, 2), goldstein_price, 3),
    "styblinski_tang5": Function(cube(5, -5, 5), styblinski_tang, -39.16616570377142 * 5),
    "conditional": Function(MODELS, models),
}
