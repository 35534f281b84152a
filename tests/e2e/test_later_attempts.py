"""What a later attempt keeps of an earlier one, and trials that get nowhere within their time."""

import pytest

from dashboard import Ui
from faults import RUN_OUT_OF_TIME, causes, why, write_spec
from harness import wait_until

FIRST_CRASHES = "if [ {attempt} = 1 ]; then %s; exit 1; fi; "


def run(project, first, later="true", **keys):
    keys = {"retries": 1, "maximize": "acc", "command": FIRST_CRASHES % first + later, **keys}
    [row] = project.json("run", write_spec(project, **keys))
    return row


def series(project, row, *flags):
    reports = project.json("logs", "--series", row["trial"], *flags)
    return [one["value"] for one in reports if one["metric"] == "acc"]


@pytest.mark.parametrize(
    "report",
    [
        "echo acc: 0.99",
        """echo '{"acc": 0.99}' >> $SWEEPQ_METRICS""",
        """echo '{"acc": 0.99}' > {trial_dir}/metrics.json""",
    ],
)
def test_a_crashed_attempts_value_is_not_the_result(project, report):
    row = run(project, report)

    assert (row["state"], row["metrics"], series(project, row)) == ("succeeded", {}, [])


def test_nor_is_it_on_an_ssh_host(project, lab):
    lab.target("box")
    first = """echo '{"acc": 0.99, "loss": 1}' > {trial_dir}/metrics.json"""

    assert run(project, first, "echo acc: 0.5", target="lab")["metrics"] == {"acc": 0.5}


def test_nor_while_the_next_runs(project, gates):
    command = FIRST_CRASHES % "echo acc: 0.99" + "gate second"
    project.sweepq(
        "run", "--detach", write_spec(project, command=command, retries=1, metrics="acc")
    )
    gates.wait_for("second")

    assert project.json("results")[0]["metrics"] == {}


def test_nor_in_a_series_a_curve_or_a_metric_added_later(project):
    attempts = ("echo acc: 0.99 loss: 1", "echo acc: 0.1; echo acc: 0.2")
    row = run(project, *attempts)

    assert series(project, row) == [0.1, 0.2]
    assert series(project, row, "--attempt", 1) == [0.99]
    assert Ui(project).ask("curve", trial=row["trial"], metric="acc")["curves"][0]["y"] == [
        0.1,
        0.2,
    ]
    assert run(project, *attempts, metrics=["loss"])["metrics"] == {"acc": 0.2}


@pytest.mark.parametrize(("saved", "metrics"), [("a.pt", {"acc": 0.9}), ("a.txt", {})])
def test_it_counts_if_there_was_a_checkpoint_to_resume_from(project, saved, metrics):
    keys = {"checkpoint": "*.pt", "resume_args": "--from {checkpoint}"}

    assert run(project, f"echo acc: 0.9; touch {{trial_dir}}/{saved}", **keys)["metrics"] == metrics


@pytest.mark.parametrize(("epoch", "values"), [(3, [0.8, 0.9]), (1, [])])
def test_it_counts_if_the_script_goes_on_by_itself(project, epoch, values):
    row = run(project, "echo Epoch 1/3 acc: 0.8; echo Epoch 2/3 acc: 0.9", f"echo Epoch {epoch}/3")

    assert series(project, row) == values
    assert list(row["metrics"].values()) == values[-1:]


def test_a_pruner_does_not_hold_others_to_a_crashed_attempts_value(project):
    command = """
    if [ {a}{attempt} = 11 ]; then echo acc: 99; exit 1; fi
    for epoch in 1 2 3; do echo acc: 1; [ {a} = 1 ] || sleep 0.3; done
    """
    keys = {"checkpoint": "*.pt", "prune": {"method": "bandit", "slack_factor": 0.5}}
    spec = write_spec(project, command=command, maximize="acc", retries=1, **keys)
    project.sweepq("run", spec, "-p", "a=1")
    wait_until(lambda: not project.processes(), "the controller to leave")

    rows = project.json("run", spec, "-p", "a=1,2")

    assert [row["state"] for row in rows] == ["succeeded"] * 2


LIMITED = {"resources": {"time": "1h"}, "max_attempts": 8}

# It gets through two of its seven epochs in each attempt, and saves after each.
EPOCHS = f"""
for epoch in $(seq $((start + 1)) $((start + 2))); do
  %s; echo $epoch > $state
  [ $epoch = 7 ] && exit
done
{RUN_OUT_OF_TIME}
"""
TELL = 'echo "$(date +%T.%N) epoch $epoch loss $RANDOM"'


@pytest.mark.parametrize(
    "command",
    [
        RUN_OUT_OF_TIME,
        f"echo $(date +%T.%N) pid $$ loading data; {RUN_OUT_OF_TIME}",
        "state={trial_dir}/never-read; echo $RANDOM > $state.2; start=0" + EPOCHS % TELL,
    ],
    ids=["silent", "same_output", "same_epochs"],
)
def test_a_trial_that_starts_from_nothing_each_time_is_ended(project, command):
    project.sweepq("run", write_spec(project, command=command, **LIMITED), status=1)

    account = why(project)
    assert causes(account) == ["time_limit"] * 3
    assert "makes no progress" in account["reason"]
    assert "raise resources.time" in account["reason"]


def resuming(state, tell):
    return f"state={state}; start=$(cat $state 2>/dev/null || echo 0)" + EPOCHS % tell


@pytest.mark.parametrize(
    "command",
    [
        resuming("{trial_dir}/state", "true"),
        resuming("elsewhere", TELL),
        resuming("elsewhere", "echo shard $epoch is done"),
        resuming("elsewhere", "echo resumed after $start; echo step $((epoch - start))"),
    ],
    ids=["silent_in_its_folder", "epochs", "other_words", "counting_anew"],
)
def test_a_script_that_resumes_by_itself_goes_on(project, command):
    project.sweepq("run", write_spec(project, command=command, **LIMITED))

    assert causes(why(project)) == ["time_limit"] * 3 + ["exit"]


def test_both_hold_on_slurm(site, project):
    command = resuming("{trial_dir}/state", TELL).replace("cat $state", "cat $state{suffix}")
    keys = {"params": {"suffix": ["", ".lost"]}, **LIMITED}

    rows = project.json(
        "run", write_spec(project, command=command, target="cluster", **keys), status=1
    )

    assert [(row["state"], row["attempts"]) for row in rows] == [("succeeded", 4), ("failed", 3)]


def test_both_hold_on_an_ssh_host(project, lab):
    lab.target("box")
    command = resuming("{trial_dir}/state", "true").replace("cat $state", "cat $state{suffix}")
    spec = write_spec(
        project, command=command, target="lab", params={"suffix": ["", ".lost"]}, **LIMITED
    )

    rows = project.json("run", spec, status=1)

    assert [(row["state"], row["attempts"]) for row in rows] == [("succeeded", 4), ("failed", 3)]
