"""A sweep for `method: pbt` whose course does not depend on how fast anything runs."""

import pickle
import sys
from pathlib import Path

from faults import write_spec

EPOCHS = 6

# Its model is the list of each epoch's `x`, and its score is their sum. At each comparison that it
# has not reported before, it waits to be paused, unless the file `go` is there.
TRAIN = f"""\
import argparse, os, pickle, time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--x", type=float)
parser.add_argument("--width", type=int)
parser.add_argument("--out", type=Path)
parser.add_argument("--load", type=Path)
parser.add_argument("--no-load", action="store_true")
parser.add_argument("--restore-x", action="store_true")
parser.add_argument("--first", type=int, default=1)
parser.add_argument("--interval", type=int, default=2)
args = parser.parse_args()
base, file = Path(os.environ["TEST_PROJECT"]), args.out / "last.ckpt"
# A trial that starts from nothing is not paused before it is where it, or its parent, was.
mark = Path(os.environ["SWEEPQ_TRIAL_DIR"], "furthest")
furthest = int(mark.read_text()) if mark.exists() else 0

state = dict(x=args.x, width=args.width, model=[])
if args.load or (file.exists() and not args.no_load):
    state = pickle.loads((args.load or file).read_bytes())
    assert state["width"] == args.width, "size mismatch"
    state["x"] = state["x"] if args.restore_x else args.x
for done in range(len(state["model"]) + 1, {EPOCHS} + 1):
    state["model"].append(state["x"])
    args.out.mkdir(exist_ok=True)
    file.write_bytes(pickle.dumps(state))
    mark.write_text(str(max(done, furthest)))
    with open(base / "epochs", "a") as epochs:
        print(done, file=epochs)
    print("epoch:", done + args.first - 1, "score:", sum(state["model"]))
    while furthest < done < {EPOCHS} and done % args.interval == 0 and not (base / "go").exists():
        time.sleep(0.01)
"""


def population_spec(project, words="--out {trial_dir}", **keys):
    project.write("train.py", TRAIN)
    defaults = {
        "command": f"{Path(sys.executable).resolve()} train.py {{args}} {words}",
        "params": {"x": {"uniform": [0, 1]}, "width": [8, 16, 32]},
        "maximize": "score",
        "progress": {"metric": "epoch", "total": EPOCHS},
        "search": {"method": "pbt", "trials": 3, "interval": 2},
    }
    return write_spec(project, **defaults | keys)


def trained_with(row):
    """The `x` of each epoch that went into the trial's model."""
    return pickle.loads(Path(row["dir"], "last.ckpt").read_bytes())["model"]
