import argparse
import json
from pathlib import Path

import xgboost as xgb
from sklearn.datasets import make_classification

parser = argparse.ArgumentParser()
parser.add_argument("--eta", type=float, default=0.3)
parser.add_argument("--rounds", type=int, default=40)
parser.add_argument("--out", type=Path, default=Path())
parser.add_argument("--resume")
args = parser.parse_args()

x, y = make_classification(200_000, random_state=0)
train, validation = xgb.DMatrix(x[::2], y[::2]), xgb.DMatrix(x[1::2], y[1::2])
model = xgb.Booster(model_file=args.resume) if args.resume else None
history = {}
xgb.train(
    {"objective": "binary:logistic", "eta": args.eta},
    train,
    args.rounds - (model.num_boosted_rounds() if model else 0),
    evals=[(train, "train"), (validation, "val")],
    evals_result=history,
    xgb_model=model,
    callbacks=[xgb.callback.TrainingCheckPoint(args.out, interval=2)],
)
(args.out / "history.json").write_text(json.dumps(history))
