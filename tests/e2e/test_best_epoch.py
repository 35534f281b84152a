"""`max(NAME)`, `min(NAME)` and `mean(NAME, K)`, and names that mean no series or several."""

import csv
import io

import pytest

from dashboard import Ui
from faults import write_spec
from harness import wait_until

# The first has the best peak, and the worst end.
CURVES = {"overfits": [0.5, 0.9, 0.4], "steady": [0.5, 0.6, 0.7], "slow": [0.2, 0.4, 0.6]}
SWEEP = ["-p", "curve=" + ",".join(CURVES), "--", "cat {curve}"]


@pytest.fixture(autouse=True)
def curves(project):
    for name, values in CURVES.items():
        lines = (f"epoch: {at}, acc: {one}, loss: {1 / one}\n" for at, one in enumerate(values, 1))
        project.write(name, "".join(lines))


def order(rows):
    return [row["params"]["curve"] for row in rows]


def test_trials_rank_by_their_peak_which_comes_with_its_epoch(project):
    rows = project.json(
        "run", "--maximize", "max(acc)", "--metric", "mean(acc,2),min(loss)", *SWEEP
    )

    assert order(rows) == ["overfits", "steady", "slow"]
    assert rows[0]["metrics"] == pytest.approx(
        {"acc": 0.4, "max(acc)": 0.9, "mean(acc, 2)": 0.65, "loss": 2.5, "min(loss)": 1 / 0.9}
    )
    assert rows[0]["reached_at"] == {"max(acc)": {"epoch": 2}, "min(loss)": {"epoch": 2}}
    assert project.sweepq("results").stdout.splitlines()[1].split()[3:6] == ["0.9", "epoch", "2"]
    table = csv.DictReader(io.StringIO(project.sweepq("results", "--format", "csv").stdout))
    assert [row["max(acc)_step"] for row in table] == ["2", "3", "3"]


def test_the_table_shows_the_best_only_where_it_would_rank_differently(project):
    alike = project.sweepq("run", "--maximize", "acc", "-p", "curve=steady,slow", "--", SWEEP[-1])
    unlike = project.sweepq("run", "--maximize", "acc", *SWEEP)

    assert "max(acc)" not in alike.stdout + alike.stderr
    header, *_, last = unlike.stdout.splitlines()
    assert header.split()[2:6] == ["curve", "acc", "max(acc)", "at"]
    assert last.split()[2:7] == ["overfits", "0.4", "0.9", "epoch", "2"]
    assert "--maximize 'max(acc)'" in unlike.stderr


def test_changing_the_objective_runs_nothing_again(project):
    project.sweepq("run", "--maximize", "acc", *SWEEP)

    rows = project.json("run", "--maximize", "max(acc)", *SWEEP)

    assert (order(rows)[0], {row["attempts"] for row in rows}) == ("overfits", {1})


def test_filters_and_orders_take_an_aggregate_that_the_step_does_not_name(project):
    project.sweepq("run", "--name", "sweep", "--maximize", "acc", *SWEEP)

    assert order(project.json("results", "--sort", "max(acc)")) == ["overfits", "steady", "slow"]
    assert order(project.json("results", "--where", "max(acc) - acc > 0.1")) == ["overfits"]
    assert order(project.json("results", "--where", "mean(loss,2) > 2")) == ["slow"]
    assert "max(nope)" in project.sweepq("results", "--sort", "max(nope)", status=2).stderr
    ui = Ui(project)
    [row] = ui.ask("trials", experiment="sweep", where="min(loss) < 1.2")["rows"]
    assert row["reached_at"] == {"max(acc)": "epoch 2", "min(loss)": "epoch 2"}
    curve = ui.ask("curve", trial=row["trial"], metric="max(acc)")["curves"][0]
    assert curve["y"] == CURVES["overfits"]


def test_a_pipeline_and_a_search_go_by_the_peak(project):
    fit = {"command": "cat {curve}", "params": {"curve": list(CURVES)}, "maximize": "max(acc)"}
    steps = {
        "fit": {**fit, "search": {"target": 0.9}, "max_parallel": 1},
        "test": {"command": "echo {fit.best.curve} > chosen"},
    }

    run = project.sweepq("run", write_spec(project, steps=steps))

    assert project.lines("chosen") == ["overfits"]
    assert "reached its target" in run.stderr


def test_python_has_the_peak_and_its_step(project):
    script = """
    import sweepq

    def train(peak):
        for epoch, acc in enumerate([0.1, peak, 1 - peak]):
            sweepq.report(epoch=epoch, acc=acc)

    best = sweepq.run(train, params={"peak": [0.6, 0.9]}, maximize="max(acc)").best
    assert (best["max(acc)"], best.reached_at) == (0.9, {"max(acc)": {"epoch": 1}})
    """
    project.python(script)


def test_a_resumed_trial_keeps_its_peak_but_not_what_it_does_again(project, gates):
    project.write("1", "epoch 1 acc: 0.1\nepoch 2 acc: 0.8\nepoch 3 acc: 0.3\nepoch 4 acc: 0.99\n")
    project.write("2", "epoch 4 acc: 0.5\n")
    command = "cat {attempt}; [ {attempt} = 2 ]; gate end"
    keys = {"maximize": "max(acc)", "metrics": ["mean(acc, 2)"], "retries": 1}
    project.sweepq("run", "--detach", write_spec(project, command=command, **keys))
    wait_until(lambda: project.json("results")[0]["metrics"].get("acc") == 0.5, "the second")
    gates.open_all()

    [row] = project.json("wait")

    assert row["metrics"] == {"acc": 0.5, "max(acc)": 0.8, "mean(acc, 2)": 0.4}
    assert row["reached_at"] == {"max(acc)": {"epoch": 2}}


@pytest.mark.parametrize(("keys", "peak"), [({"resume_args": "--resume"}, 0.8), ({}, 0.5)])
def test_a_running_attempt_shows_the_peak_of_one_that_it_resumes(project, gates, keys, peak):
    project.write("train", "echo acc: $1; [ $SWEEPQ_ATTEMPT = 2 ] && gate end")
    command = "sh train 0.$((11 - 3 * {attempt}))"
    spec = write_spec(project, command=command, maximize="max(acc)", retries=1, **keys)
    project.sweepq("run", "--detach", spec)

    wait_until(lambda: project.json("results")[0]["metrics"].get("acc") == 0.5, "the second")

    assert project.json("results")[0]["metrics"]["max(acc)"] == peak


@pytest.mark.parametrize(
    ("name", "advice"), [("mean(acc)", "mean(NAME, K)"), ("max(a, b)", "max(NAME)")]
)
def test_a_malformed_aggregate_is_refused(project, name, advice):
    assert advice in project.sweepq("run", "--maximize", name, *SWEEP, status=2).stderr


def test_a_misnamed_objective_is_told_while_other_trials_run(project, gates):
    command = "echo val_acc: 0.{n} lr: 0.1; [ {n} = 1 ] || gate {n}"
    run = project.start("run", "-j", 1, "-p", "n=1..3", "--maximize", "val_accuracy", "--", command)

    warning = next(line for line in run.stderr if "warning" in line)

    assert "the nearest names are 'val_acc' (0.1)." in warning
    gates.open_all()
    assert run.wait() == 0


def test_a_search_ends_at_its_first_blind_trial_and_goes_on_with_the_right_name(project):
    search = ["-j", 1, "--search", "tpe", "--trials", 4, "-p", "x=uniform:0:1"]
    command = ["--", "echo val_acc: {x} | tee -a ran"]

    run = project.sweepq("run", *search, "--maximize", "accuracy", *command, status=1)

    assert len(project.lines("ran")) == 1
    assert "'val_acc'" in run.stderr
    assert "no trial has reported 'accuracy'" in run.stderr
    project.sweepq("run", *search, "--maximize", "accuracy", *command, status=1)
    assert len(project.lines("ran")) == 2  # The first point may have been the only one at fault.
    assert len(project.json("run", *search, "--maximize", "val_acc", *command)) == 4
    assert len(project.lines("ran")) == 4


@pytest.mark.parametrize("method", ["random", "sobol"])
def test_a_listed_search_stops_at_its_first_blind_trial(project, method):
    search = ["-j", 1, "--search", method, "--trials", 4, "-p", "x=uniform:0:1"]
    command = ["--", "echo val_acc: {x} | tee -a ran"]

    run = project.sweepq("run", *search, "--maximize", "accuracy", *command, status=1)

    assert len(project.lines("ran")) == 1
    assert "stopped because no trial has reported 'accuracy'" in run.stderr
    assert len(project.json("run", *search, "--maximize", "val_acc", *command)) == 4
    assert len(project.lines("ran")) == 4


def test_a_listed_search_goes_on_if_a_running_trial_has_the_objective(project, gates):
    search = ["-j", 2, "--search", "random", "--trials", 4, "-p", "x=uniform:0:1"]
    command = "if mkdir first; then gate silent; else gate others; echo acc: {x}; fi"
    project.sweepq("run", "--detach", *search, "--maximize", "acc", "--", command)
    wait_until(lambda: project.counts().get("running") == 2, "two trials")
    gates.open("silent")
    wait_until(lambda: project.counts().get("succeeded"), "the silent trial")
    assert project.counts() == {"succeeded": 1, "running": 1, "waiting": 2}

    gates.open("others")

    assert [row["state"] for row in project.json("wait")] == ["succeeded"] * 4


def test_a_name_that_fits_several_series_gets_their_names_and_no_value(project):
    project.write("output", "Top-1 acc: 0.7\nTop-5 acc: 0.9\n")

    run = project.sweepq("run", "--metric", "acc", "--", "cat output")

    assert "use one of 'Top-1 acc' (0.7), 'Top-5 acc' (0.9)" in run.stderr
    assert project.json("results")[0]["metrics"] == {}
    [row] = project.json("run", "--metric", "Top-1 acc", "--", "cat output")
    assert row["metrics"] == {"Top-1 acc": 0.7}


def test_metrics_lists_what_can_be_read(project):
    command = """cat slow; echo 7 are right; echo '{"f1": 0.5}' >> $SWEEPQ_METRICS"""
    [row] = project.json("run", "--metric", r"right=(\d+) are", "--", command)

    found = {one["name"]: one for one in project.json("metrics", row["trial"])}

    assert found["acc"] == {
        "name": "acc",
        "source": "output",
        "reports": 3,
        "last": 0.6,
        "at": {"epoch": 3},
        "example": "epoch: 1, acc: 0.2, loss: 5.0",
    }
    assert (found["f1"]["source"], found["right"]["source"]) == ("SWEEPQ_METRICS", "pattern")
    assert "epoch: 1, acc: 0.2" in project.sweepq("metrics", row["trial"]).stdout
