"""A script for ml_scheduler, with its import changed. It needs one GPU: `python evaluate.py`."""

import sys

from sweepq.compat import ml_scheduler

gpus = ml_scheduler.pools.CUDAPool([0], 90)
scratch = ml_scheduler.pools.DiskPool(".")


@ml_scheduler.exp_func
async def evaluate(exp: ml_scheduler.Exp, model: str, threshold: float) -> None:
    copy = f"scratch-{model}"
    await exp.get(scratch.copy_folder, f"checkpoints/{model}", copy, cleanup_target=True)
    (gpu,) = await exp.get(gpus.allocate, 1)
    flags = ["--model", copy, "--threshold", str(threshold), "--cuda", str(gpu)]
    stdout = await exp.run(args=[sys.executable, "score.py", *flags])
    await exp.report({"Accuracy", stdout})


evaluate.run_csv("experiments.csv", ["Accuracy"])
