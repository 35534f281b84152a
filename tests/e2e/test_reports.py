"""What counts as one report of a metric, for the series and for a pruner."""

import json
import shutil
from pathlib import Path

import pytest

from faults import write_spec
from harness import wait_until

SCRIPTS = Path(__file__).with_name("user_scripts")


def series(project, row, metric):
    reports = project.json("logs", "--series", row["trial"])
    return [one["value"] for one in reports if one["metric"] == metric]


def lightning_bar(values, redraws):
    """It shows each epoch's value all through the next."""
    text, shown = "", ""
    for epoch, value in enumerate(values):
        bar = f"\rEpoch {epoch}: %d%%|###| %d/{redraws} [00:01<00:01, 4.1it/s%s]"
        text += "".join(bar % (100 * n // redraws, n, shown) for n in range(redraws))
        shown = f", val_acc={value}"
        text += bar % (100, redraws, shown)
    return text + "\n"


def each_rank(values, ranks):
    return "".join(f"epoch {at} val_acc: {one}\n" * ranks for at, one in enumerate(values))


@pytest.mark.parametrize("output_of", [lightning_bar, each_rank])
def test_a_slow_starter_outlasts_the_delay_however_often_it_repeats(project, gates, output_of):
    project.write("usual", output_of([0.5, 0.6, 0.7, 0.7, 0.7, 0.7], 1))
    project.write("best", output_of([0.1, 0.2, 0.8, 0.9, 0.95], 20))
    project.write("poor", output_of([0.1, 0.2, 0.2, 0.2, 0.2], 20))
    keys = {"maximize": "val_acc", "prune": {"method": "bandit", "slack_amount": 0.1, "delay": 3}}
    spec = write_spec(project, command="cat {curve}; gate {curve}", **keys)
    gates.open("usual")
    project.sweepq("run", spec, "-p", "curve=usual")
    project.sweepq("run", "--detach", spec, "-p", "curve=usual,best,poor", "-j", 3)

    wait_until(lambda: project.counts().get("pruned"), "the poor trial to be pruned")
    wait_until(lambda: all(row["metrics"] for row in project.json("results")), "all to be read")
    gates.open("best")

    best, _, poor = project.json("wait")
    assert (best["params"], best["state"]) == ({"curve": "best"}, "succeeded")
    assert series(project, best, "val_acc") == [0.1, 0.2, 0.8, 0.9, 0.95]
    reason = project.json("why", poor["trial"])["reason"]
    assert "at report 3" in reason
    assert "at epoch 2" in reason


PRUNE_ACC = {"maximize": "acc", "prune": {"method": "bandit", "slack_amount": 0.1}}


def test_a_final_test_is_the_result_and_the_epochs_still_prune(project, gates):
    project.write("good", "acc: 0.5\nacc: 0.6\nacc: 0.7\nacc: 0.8\ntest acc: 0.75\n")
    project.write("poor", "acc: 0.1\nacc: 0.2\n")
    spec = write_spec(project, command="cat {curve}; gate {curve}", **PRUNE_ACC)
    gates.open("good")

    run = project.sweepq("run", "--json", spec, "-p", "curve=good,poor", "-j", 1)

    good, poor = json.loads(run.stdout)
    assert (good["metrics"]["acc"], poor["state"]) == (0.75, "pruned")
    assert series(project, good, "acc") == [0.5, 0.6, 0.7, 0.8, 0.75]
    assert "fits both 'test acc' (1 report) and 'acc' (4 reports)" in run.stderr
    assert "pruned by 'acc'" in run.stderr


def test_asking_for_the_test_too_leaves_the_plain_name_to_the_epochs(project):
    project.write("output", "acc: 0.5\nacc: 0.8\ntest acc: 0.75\n")
    spec = write_spec(project, command="cat output", metrics=["test acc"], **PRUNE_ACC)

    run = project.sweepq("run", "--json", spec)

    assert json.loads(run.stdout)[0]["metrics"] == {"acc": 0.8, "test acc": 0.75}
    assert "fits both" not in run.stderr


def test_the_training_prunes_if_only_a_final_test_follows(project, gates):
    project.write("good", "train acc: 0.5\ntrain acc: 0.6\ntrain acc: 0.8\ntest acc: 0.75\n")
    project.write("poor", "train acc: 0.1\ntrain acc: 0.2\n")
    spec = write_spec(project, command="cat {curve}; gate {curve}", **PRUNE_ACC)
    gates.open("good")

    run = project.sweepq("run", "--json", spec, "-p", "curve=good,poor", "-j", 1)

    good, poor = json.loads(run.stdout)
    assert (good["metrics"]["acc"], poor["state"]) == (0.75, "pruned")
    assert "that of 'test acc', and trials are pruned by 'train acc'" in run.stderr


def test_no_metric_is_taken_from_one_of_several_series_in_silence(project):
    project.write("output", "loss: 2 best loss: 1 train acc: 0.9 val acc: 0.7\nBest val acc: 0.8\n")

    loose = project.sweepq("run", "--name", "loose", "--metric", "acc,loss", "--", "cat output")
    [row] = project.json("run", "--metric", "val acc,best val acc", "--", "cat output")

    assert "the name 'acc' fits 'val acc' (1 report), 'Best val acc'" in loose.stderr
    assert "or 'train acc' for another" in loose.stderr
    assert "the name 'loss'" not in loose.stderr
    assert (row["metrics"]["val acc"], row["metrics"]["best val acc"]) == (0.7, 0.8)


@pytest.mark.usefixtures("frameworks")
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("logger", "precision"), [("none", 1e-3), ("default", 1e-7)])
def test_lightning_has_a_report_for_each_epoch_and_its_own_best(project, logger, precision):
    shutil.copy(SCRIPTS / "lightning_overfits.py", project.root)
    command = ["python", "lightning_overfits.py", "--lr", "0.02", "--logger", logger]

    [row] = project.json("run", "--minimize", "min(val_loss)", "--", *command, timeout=800)

    [saved] = project.root.rglob(f"best-{logger}.json")
    score, checkpoint = json.loads(saved.read_text())
    assert row["metrics"]["min(val_loss)"] == pytest.approx(score, abs=precision)
    assert row["metrics"]["val_loss"] > score + 0.01
    assert f"epoch={row['reached_at']['min(val_loss)']['epoch']:g}.ckpt" == checkpoint
    assert len(series(project, row, "val_loss")) == 10


@pytest.mark.usefixtures("frameworks")
@pytest.mark.timeout(900)
def test_a_trainer_that_loads_its_best_model_is_ranked_by_that(project):
    shutil.copy(SCRIPTS / "hugging_face.py", project.root)
    command = (
        "python hugging_face.py --output_dir out --learning_rate 0.3 --num_train_epochs 6 "
        "--eval_strategy epoch --save_strategy epoch --load_best_model_at_end"
    )

    [row] = project.json("run", "--minimize", "min(eval_loss)", "--", *command.split(), timeout=800)

    [saved] = project.root.rglob("checkpoint-48/trainer_state.json")
    state = json.loads(saved.read_text())
    assert row["metrics"]["min(eval_loss)"] == pytest.approx(state["best_metric"], abs=1e-7)
    assert row["reached_at"]["min(eval_loss)"] == {"epoch": state["best_global_step"] / 8}
    # The script evaluates the model that it has loaded, and only prints that.
    assert row["metrics"]["eval_loss"] == pytest.approx(state["best_metric"], abs=1e-4)
