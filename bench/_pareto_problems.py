"""Standard problems with several objectives, all of which are minimised."""

import dataclasses
import math
from collections.abc import Callable, Sequence

Numbers = Sequence[float]


@dataclasses.dataclass(frozen=True)
class Problem:
    bounds: Sequence[tuple[float, float]]
    losses: Callable[[Numbers], Numbers]
    #: The corner up to which the hypervolume is measured. No search is told of it.
    reference: Numbers
    #: A point is feasible if none of these is above 0.
    excesses: Callable[[Numbers], Numbers] = lambda _: ()
    #: It played no part in choosing the constants of our search.
    is_held_back: bool = False


def zdt(shape: Callable[[float, float], float]) -> Callable[[Numbers], Numbers]:
    def losses(x: Numbers) -> Numbers:
        distance = 1 + 9 * sum(x[1:]) / (len(x) - 1)
        return x[0], distance * shape(x[0], x[0] / distance)

    return losses


def dtlz2(x: Numbers) -> Numbers:
    radius = 1 + sum((one - 0.5) ** 2 for one in x[2:])
    up, around = x[0] * math.pi / 2, x[1] * math.pi / 2
    level = radius * math.cos(up)
    return level * math.cos(around), level * math.sin(around), radius * math.sin(up)


def dtlz7(x: Numbers) -> Numbers:
    height = 2 + 9 * sum(x[2:]) / (len(x) - 2)
    return x[0], x[1], 3 * height - sum(one * (1 + math.sin(3 * math.pi * one)) for one in x[:2])


def branin_currin(x: Numbers) -> Numbers:
    u, v = 15 * x[0] - 5, 15 * x[1]
    valley = v - 5.1 * u**2 / (4 * math.pi**2) + 5 * u / math.pi - 6
    branin = valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(u) + 10
    above = 2300 * x[0] ** 3 + 1900 * x[0] ** 2 + 2092 * x[0] + 60
    below = 100 * x[0] ** 3 + 500 * x[0] ** 2 + 4 * x[0] + 20
    return branin, (1 - math.exp(-0.5 / max(x[1], 1e-12))) * above / below


def outside_disk(x: Numbers) -> Numbers:
    return ((15 * x[0] - 7.5) ** 2 + (15 * x[1] - 7.5) ** 2 - 50,)


def kursawe(x: Numbers) -> Numbers:
    return (
        sum(-10 * math.exp(-0.2 * math.hypot(x[i], x[i + 1])) for i in range(2)),
        sum(abs(one) ** 0.8 + 5 * math.sin(one**3) for one in x),
    )


def osyczka(x: Numbers) -> Numbers:
    squares = [(one - centre) ** 2 for one, centre in zip(x[:5], (2, 2, 1, 4, 1), strict=True)]
    return -24 * squares[0] - sum(squares), sum(one**2 for one in x)


def osyczka_excesses(x: Numbers) -> Numbers:
    return (
        2 - x[0] - x[1],
        x[0] + x[1] - 6,
        x[1] - x[0] - 2,
        x[0] - 3 * x[1] - 2,
        (x[2] - 3) ** 2 + x[3] - 4,
        4 - (x[4] - 3) ** 2 - x[5],
    )


UNIT = [(0.0, 1.0)]
PROBLEMS = {
    "zdt1": Problem(UNIT * 6, zdt(lambda _, ratio: 1 - math.sqrt(ratio)), (1.1, 1.1)),
    "zdt2": Problem(UNIT * 6, zdt(lambda _, ratio: 1 - ratio**2), (1.1, 1.1)),
    "dtlz2": Problem(UNIT * 6, dtlz2, (1.1, 1.1, 1.1)),
    "branin_currin": Problem(UNIT * 2, branin_currin, (18, 6)),
    "branin_currin_disk": Problem(UNIT * 2, branin_currin, (80, 12), outside_disk),
    "zdt3": Problem(
        UNIT * 6,
        zdt(lambda first, ratio: 1 - math.sqrt(ratio) - ratio * math.sin(10 * math.pi * first)),
        (1.1, 1.1),
    ),
    "dtlz7": Problem(UNIT * 6, dtlz7, (1.1, 1.1, 6.6)),
    "kursawe": Problem([(-5.0, 5.0)] * 3, kursawe, (-14, 1), is_held_back=True),
    "osyczka": Problem(
        [(0, 10), (0, 10), (1, 5), (0, 6), (1, 5), (0, 10)],
        osyczka,
        (-75, 75),
        osyczka_excesses,
        is_held_back=True,
    ),
}
