"""Poor trials of unmodified scripts are stopped early."""

import os
import signal

import pytest

from harness import wait_until

# The good trials end by themselves. A poor one reports, and would then stay in epoch 5 for ever.
SCRIPT = """#!/bin/bash
trap 'echo "saved $1" >> ran; exit 0' TERM
for epoch in 1 2 3 4; do echo "accuracy: $1 at epoch: $epoch"; done
case $1 in 0.[6-9]*) echo "accuracy: $1 at epoch: 5"; exit 0;; esac
while :; do sleep 0.05; done
"""


def write_spec(project, prune, values="[0.9, 0.8, 0.7, 0.85, 0.1]", more=""):
    project.write("train", SCRIPT, executable=True)
    project.write(
        "s.yaml",
        f"command: [./train, '{{a}}']\nparams: {{a: {values}}}\nmaximize: accuracy\n"
        f"max_parallel: 1\nprune: {prune}\n{more}",
    )


def row_of(results, a):
    [row] = [row for row in results if row["params"]["a"] == a]
    return row


@pytest.mark.parametrize(
    "prune",
    [
        "{method: bandit, slack_factor: 0.5}",
        "{method: bandit, slack_amount: 0.3, step: epoch, interval: 2}",
        "{method: median, delay: 3}",
        "{method: truncation, percentage: 20}",
        "{method: asha, step: epoch}",
    ],
)
def test_a_poor_trial_is_asked_to_end_and_why_gives_the_numbers(project, prune):
    write_spec(project, prune)

    poor = row_of(project.json("run", "s.yaml"), 0.1)

    assert (poor["state"], poor["metrics"]["accuracy"]) == ("pruned", 0.1)
    assert "saved 0.1" in project.lines("ran")
    assert "0.1" in project.json("why", poor["trial"])["reason"]
    assert row_of(project.json("run", "s.yaml"), 0.1)["attempts"] == 1


def test_asha_keeps_only_the_better_of_two_and_says_so(project):
    write_spec(project, "{method: asha, step: epoch}", "[0.6, 0.5]")

    poor = row_of(project.json("run", "s.yaml"), 0.5)

    assert project.json("why", poor["trial"])["reason"] == (
        "at epoch 1 its accuracy was 0.5; only the best 1 of 2 trials goes on, and that had 0.6"
    )


def test_earlier_trials_count_after_the_controller_has_gone(project):
    write_spec(project, "{method: bandit, slack_factor: 0.5}", "[0.9]")
    project.sweepq("run", "s.yaml")
    wait_until(lambda: not project.processes(), "the controller to leave")

    assert row_of(project.json("run", "s.yaml", "-p", "a=0.9,0.2"), 0.2)["state"] == "pruned"


def test_a_trial_that_a_new_controller_adopts_is_pruned(project, gates):
    write_spec(project, "{method: bandit, slack_factor: 0.5}", "[0.9, 0.2]", "setup: gate {a}")
    gates.open("0.9")
    project.sweepq("run", "s.yaml", "--detach")
    gates.wait_for("0.2")
    os.kill(project.controller_pid(), signal.SIGKILL)
    gates.open("0.2")

    assert row_of(project.json("resume"), 0.2)["state"] == "pruned"


def test_a_diverged_trial_is_pruned_and_does_not_shield_the_others(project):
    write_spec(project, "median", "[0.9, 0.8, 0.85, nan, 0.2]")

    results = project.json("run", "s.yaml")

    assert [row_of(results, a)["state"] for a in ("nan", 0.2)] == ["pruned"] * 2
    assert results[-1]["params"]["a"] == "nan"


def test_all_seeds_of_a_poor_point_go_with_it(project):
    more = "seeds: 3\nomit_args: [seed]"
    write_spec(project, "{method: bandit, slack_factor: 0.5}", "[0.9, 0.1]", more)

    results = project.json("run", "s.yaml")

    assert [row["state"] for row in results] == ["succeeded"] * 3 + ["pruned"] * 3
    assert sum(row["attempts"] for row in results) <= 5


def test_a_pruned_trial_runs_again_once_pruning_is_taken_out(project):
    write_spec(project, "{method: bandit, slack_factor: 0.5}", "[0.9, 0.1]")
    project.sweepq("run", "s.yaml")
    write_spec(project, "null", "[0.9, 0.1]")
    project.write("train", "#!/bin/sh\necho accuracy: 0.15", executable=True)

    poor = row_of(project.json("run", "s.yaml", "--on-change=keep"), 0.1)

    assert (poor["state"], poor["attempts"]) == ("succeeded", 2)


def test_a_value_that_is_printed_and_written_counts_once(project, gates):
    project.write(
        "s.yaml",
        """
command: |
  report() { echo '{"y": {a}}' >> $SWEEPQ_METRICS; echo y: {a}; }
  report; report; gate {a}; report; report; gate end{a}; report
params: {a: [9, 1]}
maximize: y
max_parallel: 1
prune: {method: bandit, slack_factor: 0.1, interval: 4}
""",
    )
    gates.open("9", "end9")
    project.sweepq("run", "s.yaml", "--detach")
    wait_until(lambda: row_of(project.json("results"), 1)["metrics"], "the first reports")
    assert project.counts() == {"succeeded": 1, "running": 1}

    gates.open("1")

    assert row_of(project.json("wait"), 1)["state"] == "pruned"


def test_a_resumed_attempt_is_told_how_far_it_has_come(project):
    project.write(
        "s.yaml",
        """
command: "echo {progress} {remaining} >> ran; echo epoch: $(({progress} + 4)); [ {attempt} = 3 ]"
params: {epochs: 10}
progress: {metric: epoch, total: "{epochs}"}
retries: 2
""",
    )
    project.sweepq("run", "s.yaml")
    assert project.lines("ran") == ["0 10", "4 6", "8 2"]


def test_a_step_metric_that_is_never_reported_is_named(project):
    write_spec(project, "{method: median, step: iteration}", "[0.9]")
    assert "'iteration'" in project.sweepq("run", "s.yaml").stderr


def test_what_needs_a_pruned_trial_runs_again_when_that_has_finished(project):
    write_spec(project, "{method: bandit, slack_factor: 0.5}", "[0.9, 0.1]")
    train = (project.root / "s.yaml").read_text().replace("\n", "\n    ")
    steps = f"steps:\n  all: {{needs: fit, command: echo all >> ran}}\n  fit:\n    {train}"
    project.write("s.yaml", steps)
    project.sweepq("run", "s.yaml")
    project.write("s.yaml", steps.replace("prune:", "# prune:"))
    project.write("train", "#!/bin/sh", executable=True)

    project.sweepq("run", "s.yaml", "--on-change=keep")

    assert project.lines("ran").count("all") == 2


def test_a_trial_that_hangs_at_the_step_where_others_end_is_pruned_in_the_end(project):
    write_spec(project, "{method: bandit, slack_factor: 0.5}", "[0.9, 0.1]")
    project.write("train", "#!/bin/sh\necho accuracy: $1\n[ $1 = 0.9 ] || sleep 600", True)

    poor = row_of(project.json("run", "s.yaml"), 0.1)

    assert (poor["state"], poor["seconds"] >= 10) == ("pruned", True)


def test_a_pruned_trial_that_is_retried_runs_to_its_end(project):
    write_spec(project, "{method: bandit, slack_factor: 0.5}", "[0.9, 0.1]")
    poor = row_of(project.json("run", "s.yaml"), 0.1)
    slow = "for epoch in 1 2 3 4 5; do echo accuracy: 0.1; sleep 0.2; done"
    project.write("train", f"#!/bin/sh\n{slow}", executable=True)

    [row] = project.json("retry", poor["trial"])

    assert (poor["state"], row["state"], row["attempts"]) == ("pruned", "succeeded", 2)


# The second trial falls behind in one epoch. Both take a while to save after their last.
FALLING = """#!/bin/bash
for epoch in $(seq $3 $(($3 + $2 - 1))); do
  [ $1 = $epoch ] && value=0.1
  echo "epoch: $epoch accuracy: ${value-0.9}"
  sleep 0.2
done
sleep 1
echo $1 >> saved
"""
TRUNCATION = "prune: {method: truncation, percentage: 50, step: epoch}\n"


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ("{a} 3 1", "max_parallel: 1"),
        ("{a} 4 0", "max_parallel: 1"),
        ("{a} 3 1; sleep 1", "max_parallel: 2"),
        ("{a} $(({a} == 3 ? 3 : 5)) 1", "max_parallel: 1\nprogress: {metric: epoch, total: 3}"),
        ("{a} $(({a} == 3 ? {epochs} : 5)) 1", "max_parallel: 1"),
    ],
    ids=["as_others", "from_zero", "none_has_ended", "stated", "by_a_parameter"],
)
def test_no_trial_is_pruned_at_its_last_step(project, command, more):
    project.write("train", FALLING, executable=True)
    params = "{a: [9, 3], epochs: 3}" if "epochs" in command else "{a: [9, 3]}"
    # The poor one starts later, so that it has the other to be compared with.
    line = f"[ {{a}} = 9 ] || sleep 0.5; ./train {command}"
    project.write(
        "s.yaml", f'command: "{line}"\nparams: {params}\nmaximize: accuracy\n{TRUNCATION}{more}'
    )

    poor = row_of(project.json("run", "s.yaml", "-j", more.split()[1]), 3)

    assert (poor["state"], poor["metrics"]["accuracy"]) == ("succeeded", 0.1)
    assert "3" in project.lines("saved")


def test_a_trial_that_goes_past_the_end_of_the_others_is_pruned(project):
    project.write("train", FALLING, executable=True)
    command = "./train {a} $(({a} == 3 ? 100 : 3)) 1"
    spec = f'command: "{command}"\nparams: {{a: [9, 3]}}\nmaximize: accuracy\nmax_parallel: 1\n'
    project.write("s.yaml", spec + TRUNCATION)

    poor = row_of(project.json("run", "s.yaml"), 3)

    assert (poor["state"], 3 < poor["metrics"]["epoch"] < 50) == ("pruned", True)
