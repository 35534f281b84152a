"""Estimates pi with four function calls. `python calls.py cluster` runs them on that target."""

import random
import sys

import sweepq

THROWS = 100_000


def count_hits(seed: int) -> int:
    generator = random.Random(seed)
    return sum(generator.random() ** 2 + generator.random() ** 2 < 1 for _ in range(THROWS))


if __name__ == "__main__":
    with sweepq.Executor(target=sys.argv[1] if len(sys.argv) > 1 else "local") as executor:
        hits = list(executor.map(count_hits, range(4)))
    print(f"pi is about {4 * sum(hits) / (THROWS * len(hits)):.2f}")
