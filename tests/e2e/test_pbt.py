"""Population-based training: poor trials go on from copies of good ones, with changed values."""

import json

import pytest

from faults import finish, kill, read_until, set_cpus
from harness import wait_until
from populations import EPOCHS, population_spec, trained_with


def check_schedules(rows, first=1):
    """Each model was trained with just the values that its row names."""
    finished = [row for row in rows if row["state"] == "succeeded"]
    assert len(finished) == 3
    assert {row["state"] for row in rows} == {"succeeded", "pruned"}
    assert any("parent" in row for row in finished)
    for row in finished:
        stages = row.get("schedule", [{"first_step": first, "params": row["params"]}])
        expected = [
            [stage for stage in stages if stage["first_step"] <= epoch][-1]["params"]["x"]
            for epoch in range(first, first + EPOCHS)
        ]
        assert trained_with(row) == expected
        assert row["metrics"]["score"] == pytest.approx(sum(expected))


@pytest.mark.parametrize("at_once", [1, 3])
def test_poor_trials_go_on_from_good_ones(project, at_once):
    set_cpus(project, at_once)

    rows = project.json("run", population_spec(project))

    check_schedules(rows)
    assert len(rows) == 5
    by_id = {row["trial"]: row for row in rows}
    for child in (row for row in rows if "parent" in row):
        parent = by_id[child["parent"]]
        assert child["params"]["x"] != parent["params"]["x"]
        assert child["params"]["width"] == parent["params"]["width"]
    assert len(project.lines("../epochs")) == 3 * EPOCHS


@pytest.mark.parametrize(
    ("words", "keys"),
    [
        ("--out {trial_dir} --no-load", {"resume_args": "--load {checkpoint}"}),
        ("--out .", {}),
        ("--out {trial_dir} --first 0", {"preemptible": True}),
    ],
    ids=["resume_args", "working_folder", "from_zero"],
)
def test_each_way_of_resuming_will_do(project, words, keys):
    rows = project.json("run", population_spec(project, words, **keys))

    check_schedules(rows, first=0 if "--first" in words else 1)


def test_the_table_and_why_show_the_lineage(project):
    done = project.sweepq("run", population_spec(project))
    rows = project.json("results")
    child = next(row for row in rows if "parent" in row)
    first = child["schedule"][0]

    assert "parent" in project.sweepq("results").stdout.splitlines()[0]
    assert ("the best was trained with these" in done.stdout + done.stderr) == ("parent" in rows[0])
    line = f"from epoch 1: x={first['params']['x']} ({first['trial'][:8]})"
    assert line in project.sweepq("why", child["trial"]).stdout
    assert project.json("why", child["trial"])["schedule"] == child["schedule"]
    reasons = [project.json("why", row["trial"])["reason"] for row in rows[3:]]
    assert any(f"{child['trial'][:8]} took its place" in reason for reason in reasons)


def test_running_again_adds_nothing_and_force_starts_a_new_population(project):
    spec = population_spec(project)
    rows = project.json("run", spec)

    assert project.json("run", spec) == rows

    forced = project.json("run", spec, "--force")
    check_schedules(forced)
    assert len(forced) == 5
    assert len(project.lines("../epochs")) == 2 * 3 * EPOCHS


def test_the_trials_of_another_search_are_not_taken_for_a_population(project):
    project.write("../go", "")
    plain = project.json("run", population_spec(project, search={"method": "sobol", "trials": 3}))
    (project.base / "go").unlink()

    rows = project.json("run", population_spec(project))

    check_schedules(rows)
    assert {row["trial"] for row in rows}.isdisjoint(row["trial"] for row in plain)


def test_it_survives_killed_controllers(project):
    set_cpus(project, 1)
    client = project.start("run", "--json", population_spec(project))
    for epochs in (2, 6, 9):
        wait_until(lambda n=epochs: len(project.lines("../epochs")) >= n, f"{epochs} epochs")
        if controller := project.controller_pid():
            kill(controller)

    check_schedules(json.loads(finish(client)[0]))


def test_it_works_on_ssh_hosts(project, lab):
    lab.target("box1", "box2", cpus=1)

    check_schedules(project.json("run", population_spec(project, target="lab")))


def test_it_works_on_slurm(project, site):
    check_schedules(project.json("run", population_spec(project, target="cluster")))


def run_until_it_gives_up(project, spec, status):
    """Trials then have to be let past the comparisons."""
    client = project.start("run", spec)
    said = read_until(client.stderr, "pbt has stopped replacing trials").splitlines()[-1]
    project.write("../go", "")
    finish(client, status)
    return said


def test_a_value_that_the_checkpoint_overrules_is_no_result(project):
    spec = population_spec(project, "--out {trial_dir} --restore-x")

    assert "takes 'x' from the checkpoint" in run_until_it_gives_up(project, spec, status=1)

    rows = project.json("results")
    [child] = [row for row in rows if "parent" in row]
    assert (child["state"], child["metrics"]) == ("failed", {})
    assert "set 'x' after it loads" in project.json("why", child["trial"])["reason"]
    assert [row["state"] for row in rows[:2]] == ["succeeded"] * 2


def test_a_checkpoint_that_no_longer_loads_ends_the_replacing(project):
    search = {"method": "pbt", "trials": 3, "interval": 1, "perturb": ["width"]}
    spec = population_spec(project, "--out {trial_dir} --interval 1", search=search)

    assert "`search.perturb`" in run_until_it_gives_up(project, spec, status=1)


def test_a_checkpoint_that_is_named_after_a_value_ends_the_replacing(project):
    search = {"method": "pbt", "trials": 3, "interval": 1}
    spec = population_spec(project, "--out {trial_dir}/x{x} --interval 1", search=search)

    assert "start from nothing" in run_until_it_gives_up(project, spec, status=0)

    rows = [row for row in project.json("results") if "parent" in row and row["attempts"]]
    assert {len(row["schedule"]) for row in rows if row["metrics"]} == {1}


def test_it_says_so_if_trials_end_before_they_are_compared(project):
    spec = population_spec(project, command="echo score: {x}", params={"x": {"uniform": [0, 1]}})

    done = project.sweepq("run", spec)

    assert "pbt replaced no trial" in done.stdout + done.stderr


FRAMEWORKS = """\
import os
import keras, lightning, lightning.pytorch.cli, torch, transformers
from torch.optim import lr_scheduler as schedulers

def same(one, other):
    torch.testing.assert_close(one, other, rtol=1e-5, atol=0)

def build(lr, decay, gamma, make_scheduler):
    groups = [{"params": [torch.ones(1)], "lr": lr * share} for share in (1, 0.5)]
    optimizer = torch.optim.AdamW(groups, weight_decay=decay, betas=(gamma, 0.99))
    return optimizer, make_scheduler(optimizer, lr, gamma)

def advance(optimizer, scheduler, steps):
    for _ in range(steps):
        optimizer.step()
        scheduler and scheduler.step()
    return [[one["lr"], one["weight_decay"], *one["betas"]] for one in optimizer.param_groups]

for make in [
    lambda o, lr, gamma: None,
    lambda o, lr, gamma: schedulers.CosineAnnealingLR(o, 10),
    lambda o, lr, gamma: schedulers.StepLR(o, 4, gamma),
    lambda o, lr, gamma: schedulers.OneCycleLR(o, lr, total_steps=10, cycle_momentum=False),
    lambda o, lr, gamma: transformers.get_linear_schedule_with_warmup(o, 2, 10),
]:
    parent, child, fresh = build(0.1, 0, 0.9, make), *(build(0.3, 0.2, 0.8, make) for _ in "12")
    advance(*parent, 3)
    for saved, loading in zip(parent, child):
        if saved:
            torch.save(saved.state_dict(), "state.pt")
            loading.load_state_dict(torch.load("state.pt"))
    same(advance(*child, 0), advance(*fresh, 3))
    same(advance(*child, 3), advance(*fresh, 3))

class Net(lightning.LightningModule):
    def __init__(self, lr: float = 1.0):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(1, 1)
    def training_step(self, batch):
        return self.layer(batch).sum()
    def train_dataloader(self):
        return torch.utils.data.DataLoader(torch.ones(1, 1))
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.hparams.lr)

def fit(*words):
    words = ["fit", "--trainer.logger=false", "--trainer.accelerator=cpu", *words]
    return lightning.pytorch.cli.LightningCLI(Net, args=words, save_config_callback=None).trainer

fit("--model.lr=0.1", "--trainer.max_epochs=1").save_checkpoint("last.ckpt")
trainer = fit("--model.lr=0.3", "--trainer.max_epochs=2", "--ckpt_path=last.ckpt")
same(trainer.optimizers[0].param_groups[0]["lr"], 0.3)

def compiled(lr):
    model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(lr), "mse")
    model.optimizer.build(model.trainable_variables)
    return model

compiled(0.1).save("last.keras")
compiled(0.1).save_weights("last.weights.h5")
model = compiled(0.3)
model.load_weights("last.weights.h5")
for resumed in model, keras.saving.load_model("last.keras"):
    same(float(resumed.optimizer.learning_rate), 0.3)
assert os.environ["OWN_SITECUSTOMIZE"]
"""


def test_frameworks_keep_the_changed_values_over_a_checkpoints(project, frameworks):
    project.json("run", population_spec(project, command="echo score: {x} {width}"))
    project.write("own/sitecustomize.py", "import os; os.environ['OWN_SITECUSTOMIZE'] = '1'")
    env = {
        "PYTHONPATH": f"{project.workspace}/stand-ins/sitecustomize:{project.root}/own",
        "SWEEPQ_CHANGES": "[[0.1, 0.3], [0, 0.2], [0.9, 0.8]]",
    }

    project.sweepq(project.write("check.py", FRAMEWORKS), program="python", env=env, timeout=280)
