"""Stands in for a training script, and leaves the two files that the table is made from."""

import argparse
import json
import os
import tempfile
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float)
parser.add_argument("--shape", type=int, nargs=3)
parser.add_argument("--augment", action="store_true")
parser.add_argument("--dropout", action="store_true")
args = parser.parse_args()

Path("logs").mkdir(exist_ok=True)
folder = Path(tempfile.mkdtemp(dir="logs"))
metrics = {"loss": args.lr / (2 if args.dropout else 1), "gpu": os.environ["CUDA_VISIBLE_DEVICES"]}
(folder / "hparams.json").write_text(json.dumps(vars(args)))
(folder / "metrics.json").write_text(json.dumps(metrics))
