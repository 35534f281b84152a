"""docs/recipes.md sweeps, prunes and resumes scripts that were not written for sweepq."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import FRAMEWORKS, REPOSITORY, wait_until
from manual import Page

pytestmark = [pytest.mark.usefixtures("frameworks"), pytest.mark.timeout(900)]

EPOCHS = 40


def scalars_in(folders, tag):
    """As TensorBoard itself reads them."""
    script = """\
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
runs = [EventAccumulator(folder).Reload() for folder in sys.argv[2:]]
runs = [run.Scalars(sys.argv[1]) for run in runs if sys.argv[1] in run.Tags()["scalars"]]
print(json.dumps([[event.value for event in run] for run in runs]))
"""
    words = [FRAMEWORKS / "bin/python", "-c", script, tag, *sorted(folders)]
    return json.loads(subprocess.check_output(words, text=True))


# Each of these gives the objective's values as the framework recorded them, for the trial that
# ran to its end. Where it can, it shows that the second attempt did not start from nothing.


def from_tensorboard(project, _folder):
    *_, resumed, _pruned = scalars_in(project.root.glob("runs/*"), "Loss/val")
    assert len(resumed) < EPOCHS
    return resumed


def from_trainer_state(_project, folder):
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    return [entry["eval_loss"] for entry in history if "eval_loss" in entry]


def from_lightning_logs(_project, folder):
    stopped, resumed = scalars_in(folder.glob("lightning_logs/*"), "val_loss")
    assert len(resumed) < EPOCHS
    return stopped[: EPOCHS - len(resumed)] + resumed


def from_hydras_log(_project, folder):
    log = (folder / "train_hydra.log").read_text()
    assert log.count("Epoch 1/") == 1
    return [float(loss) for loss in re.findall(r"val loss (\S+)", log)]


def from_keras_history(_project, folder):
    with (folder / "history.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["epoch"] for row in rows].count("0") == 1
    return [float(row["val_loss"]) for row in rows]


def from_evals_result(_project, folder):
    resumed = json.loads((folder / "history.json").read_text())["val"]["logloss"]
    assert len(resumed) < EPOCHS
    return resumed


def from_saved_losses(_project, folder):
    return json.loads((folder / "losses.json").read_text())


# By their headings: what shows that a trial has saved, and the framework's own record.
RECIPES = {
    "PyTorch with TensorBoard": ("last.pt", from_tensorboard),
    "Hugging Face Trainer": ("checkpoint-*/trainer_state.json", from_trainer_state),
    "Lightning": ("lightning_logs/*/checkpoints/*.ckpt", from_lightning_logs),
    "Hydra": ("last.pkl", from_hydras_log),
    "Keras": ("backup/training_metadata.json", from_keras_history),
    "XGBoost": ("model_*.ubj", from_evals_result),
    "torchrun": ("snapshot.pt", from_saved_losses),
}


def recipes_on_the_page():
    text = Page(REPOSITORY / "docs/recipes.md").text
    return dict(re.findall(r"^## (.*)\n(?s:.*?)```yaml\n((?s:.*?))```", text, re.MULTILINE))


def follow(project, heading, *flags, disk=None):
    """Stops the good trial once it has saved to `disk`, and then runs the sweep to its end."""
    shutil.copytree(Path(__file__).with_name("recipe_scripts"), project.root, dirs_exist_ok=True)
    recipe = recipes_on_the_page()[heading]
    project.write("sweep.yaml", recipe)
    saved, read_record = RECIPES[heading]
    run = ["sweep.yaml", "-j", 1, *flags]

    project.sweepq("run", *run, "--detach", timeout=300)
    wait_until(lambda: any((disk or project.root).rglob(f"trials/*/{saved}")), saved, timeout=300)
    project.sweepq("stop", "--all")
    good, poor = project.json("run", *run, timeout=600)

    assert (good["state"], good["attempts"], poor["state"]) == ("succeeded", 2, "pruned")
    objective = yaml.safe_load(recipe)["minimize"]
    record = read_record(project, Path(good["dir"]))
    expected = min(record) if objective.startswith("min(") else record[-1]
    assert good["metrics"][objective] == pytest.approx(expected, abs=1e-5)
    assert poor["metrics"][objective] > expected


def test_each_recipe_is_tested():
    assert recipes_on_the_page().keys() == RECIPES.keys()


@pytest.mark.parametrize("heading", RECIPES)
def test_a_recipe_sweeps_prunes_and_resumes(project, heading):
    follow(project, heading)


def test_over_ssh(project, lab):
    variables = {"PATH": f"{FRAMEWORKS}/bin:/usr/bin:/bin", "KERAS_BACKEND": "torch"}
    [box] = lab.target("box", env=variables)

    follow(project, "Keras", "--target", "lab", disk=box.home)


@pytest.mark.usefixtures("site")
def test_on_slurm(project):
    follow(project, "Hugging Face Trainer", "--target", "cluster")
