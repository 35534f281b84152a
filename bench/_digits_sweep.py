"""Sweeps of _digits.py through the real executable. They need the Python that has PyTorch."""

import json
import shutil
import statistics
import sys
from collections.abc import Sequence
from typing import Any

from _shared import BENCH, fresh_project

SCRIPT = BENCH / "_digits.py"
WIDTHS = [16, 256]
# As the spec writes them.
RANGES: dict[str, dict[str, list[float]]] = {
    "lr": {"log_uniform": [1e-4, 0.3]},
    "weight_decay": {"log_uniform": [1e-6, 1e-2]},
    "dropout": {"uniform": [0, 0.5]},
}


def sweep(params: dict[str, Any], search: dict[str, Any], workers: int) -> list[dict[str, Any]]:
    """The rows of `results --json`, best first."""
    spec = {
        "command": [sys.executable, SCRIPT.name, "{args}", "--folder", "{trial_dir}"],
        "params": RANGES | params,
        "minimize": "val_loss",
        "metrics": ["test_loss"],
        "progress": {"metric": "epoch", "total": params["epochs"]},
        "preemptible": True,
        "max_parallel": workers,
        "search": search,
    }
    with fresh_project() as project:
        shutil.copy(SCRIPT, project.folder)
        (project.folder / "sweep.yaml").write_text(json.dumps(spec))
        rows: list[dict[str, Any]] = json.loads(project.sweepq("run", "sweep.yaml", "--json"))
    return rows


def mean_and_error(values: Sequence[float]) -> str:
    error = statistics.stdev(values) / len(values) ** 0.5 if len(values) > 1 else float("nan")
    return f"{statistics.mean(values):.4f} ± {error:.4f}"
