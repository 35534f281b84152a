"""What pruning saves and loses on the digits example, against the same points run to their end."""

import argparse
import json
import re
import shutil
from dataclasses import dataclass

from _shared import BENCH, fresh_project, print_table

EXAMPLE = BENCH.parent / "examples/digits"
RULES = {
    "asha": "{method: asha, step: epoch, min_steps: 5}",
    "median": "{method: median, step: epoch, delay: 5}",
}


@dataclass
class Sweep:
    epochs: int
    accuracy: float


def sweep(rule: str, seed: int) -> Sweep:
    spec = (EXAMPLE / "pruned.yaml").read_text().replace("trials: ", f"seed: {seed}, trials: ")
    with fresh_project() as project:
        shutil.copy(EXAMPLE / "train.py", project.folder)
        spec = re.sub(r"(?m)^prune: .*", f"prune: {rule}\nmetrics: [epoch]", spec)
        (project.folder / "s.yaml").write_text(spec)
        results = json.loads(project.sweepq("run", "s.yaml", "-j", "2", "--json"))
    return Sweep(
        epochs=sum(int(row["metrics"].get("epoch", 0)) for row in results),
        accuracy=max(row["metrics"]["accuracy"] for row in results if row["state"] == "succeeded"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the search")
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
    options = parser.parse_args()

    rows = []
    for seed in options.seeds:
        full = sweep("null", seed)
        for name in options.rules:
            pruned = sweep(RULES[name], seed)
            saved = f"{1 - pruned.epochs / full.epochs:.0%}"
            lost = f"{100 * (full.accuracy - pruned.accuracy):.2f}"
            rows.append([str(seed), name, saved, f"{full.accuracy:.4f}", lost])
    print_table(["seed", "rule", "epochs saved", "best unpruned", "points lost"], rows)


if __name__ == "__main__":
    main()
