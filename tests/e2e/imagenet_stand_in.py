"""Prints and behaves as the programs in examples/imagenet do, and trains nothing.

The trial with the best values freezes once, in its fourth epoch. The worst one never ends.
"""

import argparse
import os
import shutil
import signal
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("action", choices=["train"])
for name in ("train_info", "val_info", "log_dir", "retrain_from"):
    parser.add_argument(f"--{name}", type=Path)
for name in ("num_gpus", "num_epochs", "batch_size"):
    parser.add_argument(f"--{name}", type=int, required=True)
parser.add_argument("--weight_decay", type=float)
args = parser.parse_args()

is_torch = os.environ["FRAMEWORK"] == "pytorch"
index = "checkpoint.txt" if is_torch else "checkpoint"
assert len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")) == args.num_gpus
done = int((args.retrain_from / index).read_text()) if args.retrain_from else 0
if not is_torch:
    shutil.rmtree(args.log_dir, ignore_errors=True)
args.log_dir.mkdir()

rank = (args.weight_decay > 0.0002) * 2 + (args.batch_size > 128)
top1 = [0.7, 0.71, 0.72, 0.1][rank]
last = done + args.num_epochs
for epoch in range(done + 1, last + 1):
    if not is_torch:
        print(f"Epoch {epoch} of {last} started")
    place = (
        f"epoch {epoch - 1}, step 10" if is_torch else f"epoch {epoch} of {last}, step 10 of 500"
    )
    print(f"2020-01-31 09:15:02.123456: {place}, loss = 6.91, Top-1 = 0.99 Top-5 = 0.99")
    if (rank, epoch, done) == (2, 4, 0) or (rank, epoch) == (3, 10):
        signal.pause()
    (args.log_dir / index).write_text(str(epoch))
    with (args.log_dir.parent / "epochs").open("a") as trained:
        print(epoch, file=trained)
    if not is_torch:
        print(f"Epoch {epoch} of {last} ended. a checkpoint saved at {args.log_dir}")
    for step, mean in ((0, 0.98), (97, top1)):
        if is_torch:
            print(
                f"Test: [{step}/98]\tTime 0.210 (0.250)\tLoss 5.0312 (5.1044)"
                f"\tPrec@1 6.250 ({mean * 100:.3f})\tPrec@5 18.750 (19.204)"
            )
        else:
            print(
                f"Validation step {step} of 98, Loss 5.10, Top-1 Accuracy {mean:.2f},"
                " Top-5 Accuracy 0.19 "
            )
