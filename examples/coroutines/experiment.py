"""Runs fit.py for each row of experiments.csv, two at a time: `python experiment.py`."""

import sys

import sweepq

slots = sweepq.pools.CounterPool(2)


@sweepq.exp_func
async def fit(exp: sweepq.Exp, lr: float, steps: int = 10) -> None:
    await exp.get(slots.allocate, 1)
    stdout = await exp.run([sys.executable, "fit.py", lr, steps])
    await exp.report(error=float(stdout))


fit.run_csv("experiments.csv", ["error"])
