"""The examples run as they are shipped."""

import shutil
import subprocess

import pytest

from harness import REPOSITORY


def test_digits_trains_networks_that_read_digits(project):
    probe = ["python3", "-c", "import importlib.util as u; exit(not u.find_spec('sklearn'))"]
    if subprocess.run(probe, env=project.env, check=False).returncode != 0:
        pytest.skip("python3 lacks scikit-learn, which `./dev test` installs")
    ignored = shutil.ignore_patterns(".sweepq")
    shutil.copytree(
        REPOSITORY / "examples/digits", project.root, ignore=ignored, dirs_exist_ok=True
    )
    assert len(project.json("plan", "sweep.yaml")) == 12

    shorter = ["-p", "epochs=10", "--only", "hidden=16", "--only", "lr=0.0001,0.01"]
    best, worst = project.json("run", "sweep.yaml", *shorter)

    assert (best["params"]["lr"], worst["params"]["lr"]) == (0.01, 0.0001)
    assert best["metrics"]["accuracy"] > 0.9 > worst["metrics"]["accuracy"]
    assert best["metrics"]["loss"] < worst["metrics"]["loss"]
