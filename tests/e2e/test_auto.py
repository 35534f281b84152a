"""`method: auto` in the real program. No test depends on which points it picks."""

import os
import signal

import pytest

from harness import is_alive, wait_until
from pausable import Pausable, states

ANY = "{uniform: [0, 1]}"


@pytest.fixture
def script(project):
    return Pausable(project)


def progress(total):
    return f"progress: {{metric: epoch, total: {total}}}\n"


@pytest.mark.parametrize("resumes", [True, False])
def test_poor_trials_are_cut_off_and_the_good_one_is_trained_in_full(project, script, resumes):
    script.spec(
        "{method: auto, trials: 4}", "--only_first_is_good", progress(50), resumes, 50, x=ANY
    )

    best, *others = script.run().values()

    assert best["state"] == "succeeded"
    assert sorted(set(script.epochs(best["params"]["x"]))) == list(range(1, 51))
    assert len(others) == 3
    assert {row["state"] for row in others} <= ({"paused", "pruned"} if resumes else {"pruned"})
    assert all(project.json("why", row["trial"])["reason"] for row in others)
    spent = script.epochs()
    script.run()
    assert script.epochs() == spent


def test_it_takes_up_a_paused_trial_when_the_budget_is_raised(project, script):
    script.spec("{method: auto, trials: 1, budget: {steps: 1}}", "", progress(5), x=ANY)
    [row] = script.run(hold_at=1).values()
    assert row["state"] == "paused"

    [row] = script.run("--budget", "steps=100").values()

    assert row["state"] == "succeeded"
    assert script.epochs()[:2] == [1, 2]
    assert "resumed: " in project.sweepq("why", row["trial"]).stdout


def test_a_time_limit_pauses_too(script):
    script.spec("{method: auto, trials: 1, time_limit: 0.5s}", "", progress(5), x=ANY)

    assert set(states(script.run(hold_at=1)).values()) <= {"paused"}
    assert list(states(script.run("--set", "search.time_limit=1h")).values()) == ["succeeded"]


def test_all_seeds_of_the_winner_are_trained(project, script):
    script.spec(
        "{method: auto, trials: 2}",
        "--only_first_is_good --seed={seed}",
        progress(30) + "seeds: 2\n",
        length=30,
        x=ANY,
    )

    rows = project.json("run", "s.yaml")

    assert [row["state"] for row in rows[:2]] == ["succeeded"] * 2
    assert {row["state"] for row in rows[2:]} <= {"paused", "pruned"}


def test_it_goes_on_after_its_controller_was_killed(project, script):
    script.spec("{method: auto, trials: 3}", "--only_first_is_good", progress(30), length=30, x=ANY)
    script.hold_at(1)
    project.sweepq("run", "s.yaml", "--detach")
    script.wait_for(1)
    controller = project.controller_pid()
    os.kill(controller, signal.SIGKILL)
    wait_until(lambda: not is_alive(controller), "the controller to die")
    script.hold_at(0)

    project.sweepq("wait")

    counts = project.counts()
    assert (counts["succeeded"], sum(counts.values())) == (1, 3)


def test_a_script_with_no_curve_is_never_stopped_and_a_later_step_gets_the_best(project):
    project.write(
        "s.yaml",
        "steps:\n"
        f"  tune: {{command: 'echo loss {{x}}', params: {{x: {ANY}}}, minimize: loss,\n"
        "          search: {method: auto, trials: 6}, preemptible: true}\n"
        "  use: {command: 'echo {tune.best.x} > chosen'}\n",
    )

    rows = project.json("run", "s.yaml")

    assert [row["state"] for row in rows] == ["succeeded"] * 7
    assert float(project.lines("chosen")[0]) == rows[0]["params"]["x"]


def test_plan_shows_examples_and_runs_nothing(project, script):
    script.spec("{method: auto, budget: {steps: 100}}", "", progress(5), x=ANY)

    assert "--x=" in project.sweepq("plan", "s.yaml").stdout
    assert script.epochs() == []
