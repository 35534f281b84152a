"""Searches that learn, and searches that end early."""

import os
import signal

import pytest

from harness import wait_until

SPEC = """
command: |
  echo {x} >> ran
  awk -v x={x} 'BEGIN { print "loss:", (x - 3) ^ 2 }'
params: {x: {uniform: [-10, 10]}}
minimize: loss
search: {method: METHOD, trials: 12}
max_parallel: 1
"""


def write_spec(project, method="tpe", **changes):
    text = SPEC.replace("METHOD", method)
    for old, new in changes.values():
        assert old in text
        text = text.replace(old, new)
    project.write("s.yaml", text)


@pytest.mark.parametrize("method", ["tpe", "bayes"])
def test_a_search_closes_in_on_the_minimum(project, method):
    write_spec(project, method)

    results = project.json("run", "s.yaml", "--trials", "40")

    assert len({row["trial"] for row in results}) == len(project.lines("ran")) == 40
    late = [abs(float(x) - 3) for x in project.lines("ran")[-15:]]
    assert sorted(late)[7] < 2.5  # Blind draws are 5 away at the median.
    assert results[0]["metrics"]["loss"] < 0.1


# Scores fall as training goes on, so a pruned trial's last score is above any finished one's.
FADING = """#!/bin/sh
echo $1 >> ran
if [ $1 -lt 250 ] || [ $1 -gt 750 ]; then
  echo "epoch: 1 score: 70"
  exec sleep 1000
fi
echo "epoch: 1 score: 90"
echo "epoch: 2 score: 50"
echo "epoch: 3 score: $((10 - ($1 - 500) * ($1 - 500) / 10000))"
"""


@pytest.mark.parametrize("step", ["epoch", "null"])
@pytest.mark.parametrize("method", ["tpe", "bayes"])
def test_a_pruned_trials_score_is_not_taken_for_a_final_one(project, method, step):
    project.write("train", FADING, executable=True)
    project.write(
        "s.yaml",
        "command: [./train, '{x}']\nparams: {x: {int: [100, 900]}}\nmaximize: score\n"
        f"search: {{method: {method}, trials: 20}}\nmax_parallel: 1\n"
        f"prune: {{method: bandit, slack_amount: 5, step: {step}}}",
    )

    results = project.json("run", "s.yaml")

    states = {str(row["params"]["x"]): row["state"] for row in results}
    in_order = [states[x] for x in project.lines("ran")]
    assert in_order[:10].count("pruned") >= 3
    assert in_order[10:].count("succeeded") >= 7


@pytest.mark.parametrize("method", ["sobol", "tpe", "bayes"])
def test_one_at_a_time_repeats_exactly_across_crashes_and_raised_trials(project, method):
    write_spec(project, method)
    project.sweepq("run", "s.yaml", "--trials", "24", "--workspace", project.base / "other")
    expected = project.lines("ran")
    (project.root / "ran").unlink()

    project.sweepq("run", "s.yaml")
    project.sweepq("run", "s.yaml")
    assert project.lines("ran") == expected[:12]
    project.sweepq("run", "s.yaml", "--trials", "24", "--detach")
    for count in (14, 17, 20):
        wait_until(lambda count=count: len(project.lines("ran")) >= count, "progress")
        if pid := project.controller_pid():
            os.kill(pid, signal.SIGKILL)
        project.sweepq("resume", "--detach")
    project.sweepq("wait")

    assert project.lines("ran") == expected


def test_an_edited_space_keeps_the_trials_that_lie_in_it(project):
    write_spec(project)
    project.sweepq("run", "s.yaml")
    kept = {x for x in project.lines("ran") if float(x) >= 0}
    write_spec(project, bounds=("[-10, 10]", "[0, 10]"))

    results = project.json("run", "s.yaml")

    assert 0 < len(kept) < 12
    assert len(project.lines("ran")) == 24 - len(kept)
    assert len(results) == 12
    assert {float(x) for x in kept} < {row["params"]["x"] for row in results}
    write_spec(project)
    assert len(project.json("run", "s.yaml")) == len(project.lines("ran")) == 24 - len(kept)


@pytest.mark.parametrize("how", ["version", "force"])
def test_a_new_version_or_force_forgets_the_old_search(project, how):
    write_spec(project)
    project.sweepq("run", "s.yaml")
    if how == "version":
        write_spec(project, version=("minimize", "version: 2\nminimize"))

    results = project.json("run", "s.yaml", *(["--force"] if how == "force" else []))

    assert len(results) == 12
    assert project.lines("ran")[12:] == project.lines("ran")[:12]


def test_a_point_is_chosen_only_when_there_is_room_for_it(project, gates):
    project.write("sweepq.yaml", "targets: {local: {cpus: 2}}")
    flags = ["-p", "x=uniform:0:1", "--search", "bayes", "--trials", "6", "--minimize", "loss"]
    project.sweepq("run", *flags, "--detach", "--", "gate {x}; echo loss: {x}")
    gates.wait_for_count(2)
    wait_until(lambda: project.counts() == {"running": 2, "waiting": 4}, "two to be running")
    assert len(project.json("results")) == 2

    gates.open(gates.started()[0])
    gates.wait_for_count(3)
    gates.open_all()

    assert len({row["params"]["x"] for row in project.json("wait")}) == 6


def test_trials_counts_points_and_a_small_space_ends_the_search(project):
    write_spec(
        project,
        values=("{uniform: [-10, 10]}", "[1, 2, 3]"),
        seeds=("max_parallel: 1", "seeds: 2\nomit_args: [seed]"),
    )
    assert len(project.json("run", "s.yaml", "--trials", "2")) == 4
    assert len(project.json("run", "s.yaml")) == 6
    assert len(project.lines("ran")) == 6


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_target_ends_the_search_for_good(project, method):
    write_spec(project, method, target=("trials: 12", "trials: 500, target: 0.5"))

    done = project.sweepq("run", "s.yaml")
    ran = project.lines("ran")
    results = project.json("run", "s.yaml")

    assert "reached its target" in done.stderr
    assert len(results) == len(ran) < 200
    assert (float(ran[-1]) - 3) ** 2 <= 0.5
    assert results[0]["metrics"]["loss"] <= 0.5
    assert project.lines("ran") == ran


@pytest.mark.parametrize("search", ["method: random, trials: 50", "method: tpe"])
def test_the_time_limit_cancels_what_runs_and_drops_what_waits(project, gates, search):
    spec = "{command: 'gate {x}', params: {x: {uniform: [0, 1]}}, minimize: y, max_parallel: 1, "
    project.write("s.yaml", spec + "search: {" + search + ", time_limit: 4s}}")

    [result] = project.json("run", "s.yaml")

    assert result["state"] == "pruned"
    assert "time_limit" in project.json("why", result["trial"])["reason"]
    assert [row["trial"] for row in project.json("run", "s.yaml")] == [result["trial"]]
    assert len(gates.started()) == 1


@pytest.mark.parametrize("ending", ["trials: 12", "trials: 12, target: 0"])
def test_max_failures_ends_a_search(project, ending):
    write_spec(
        project,
        ending=("trials: 12", ending),
        fails=("  awk", "  exit 1; awk"),
        cap=("minimize", "max_failures: 3\nminimize"),
    )

    results = project.json("run", "s.yaml", status=1)

    assert [row["state"] for row in results] == ["failed"] * 3


def test_a_stopped_search_invents_no_trials(project, gates):
    flags = ["-p", "x=uniform:0:1", "--search", "tpe", "--trials", "5", "--minimize", "loss"]
    project.sweepq("run", *flags, "-j", "1", "--detach", "--", "gate {x}; echo loss: {x}")
    gates.wait_for_count(1)

    project.sweepq("stop", "--all")

    assert project.counts() == {"stopped": 1}
    gates.open_all()
    assert len(project.json("retry", "--stopped")) == 5


def test_plan_shows_a_search_by_examples(project):
    write_spec(project)
    assert [row["provisional"] for row in project.json("plan", "s.yaml")] == [True] * 12
    project.sweepq("run", "s.yaml")
    assert [row["done"] for row in project.json("plan", "s.yaml")] == [True] * 12


def test_a_search_needs_an_objective(project):
    write_spec(project, aim=("minimize: loss", ""))
    assert "maximize or minimize" in project.sweepq("run", "s.yaml", status=2).stderr
