"""The examples run as they are shipped."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fake_gpus import FakeGpus
from harness import REPOSITORY


@pytest.fixture
def sklearn(project):
    probe = ["python3", "-c", "import importlib.util as u; exit(not u.find_spec('sklearn'))"]
    if subprocess.run(probe, env=project.env, check=False).returncode != 0:
        pytest.skip("python3 lacks scikit-learn, which `./dev test` installs")


@pytest.mark.usefixtures("sklearn")
def test_digits_trains_networks_that_read_digits(project):
    project.copy_example("digits")
    assert len(project.json("plan", "pruned.yaml")) == 32
    assert len(project.json("plan", "sweep.yaml")) == 12

    shorter = ["-p", "epochs=10", "--only", "hidden=16", "--only", "lr=0.0001,0.01"]
    best, worst = project.json("run", "sweep.yaml", *shorter)

    assert (best["params"]["lr"], worst["params"]["lr"]) == (0.01, 0.0001)
    assert best["metrics"]["accuracy"] > 0.9 > worst["metrics"]["accuracy"]
    assert best["metrics"]["loss"] < worst["metrics"]["loss"]


@pytest.mark.usefixtures("sklearn")
def test_the_pipeline_evaluates_the_best_of_a_pruned_search(project):
    project.copy_example("pipeline")

    results = project.json("run", "pipeline.yaml", "--trials", "4", "-p", "epochs=30")

    assert [row["step"] for row in results] == ["prepare", *["train"] * 4, "evaluate"]
    assert results[-1]["metrics"]["test_accuracy"] > 0.9


@pytest.mark.parametrize("framework", ["tensorflow", "pytorch"])
def test_the_imagenet_programs_are_swept_pruned_and_resumed(project, framework):
    FakeGpus(project, 2)
    spec = (REPOSITORY / f"examples/imagenet/{framework}.yaml").read_text()
    project.write("s.yaml", spec.replace("stall: 30m", "stall: 8s"))
    shutil.copy(Path(__file__).with_name("imagenet_stand_in.py"), project.root / "run.py")
    (project.bin / "python").symlink_to(sys.executable)

    best, *_, worst = project.json("run", "s.yaml", env={"FRAMEWORK": framework})

    assert (best["attempts"], best["metrics"]["top1"]) in [(2, 0.72), (2, 72)]
    assert Path(best["dir"], "epochs").read_text().split() == [str(n) for n in range(1, 56)]
    assert (worst["state"], worst["params"]["batch_size"]) == ("pruned", 256)
