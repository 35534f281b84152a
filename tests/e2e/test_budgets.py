"""A budget ends any search, and the trials that it pauses go on when it is raised."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import is_alive, wait_until
from pausable import Pausable, states

PROGRESS = "progress: {metric: epoch, total: 5}\n"


@pytest.fixture
def script(project):
    return Pausable(project)


@pytest.mark.parametrize(
    ("words", "more"),
    [
        ("", PROGRESS),
        ("--first=0", PROGRESS),
        ("--first=0", ""),
        ("--saves=before", PROGRESS),
        ("--saves=on_signal", PROGRESS),
        ("--saves=once_asked", PROGRESS),
    ],
)
def test_a_paused_trial_goes_on_where_it_was_once_the_budget_is_raised(script, words, more):
    script.spec("{budget: {steps: 7}}", words, more + "max_attempts: 1\nmax_failures: 1\n")

    assert states(script.run(hold_at=7)) == {1: "succeeded", 2: "paused"}
    assert states(script.run()) == {1: "succeeded", 2: "paused"}
    assert script.run("--budget", "steps=9", hold_at=9)[2]["state"] == "paused"
    rows = script.run("--set", "search.budget.steps=100")

    assert set(states(rows).values()) == {"succeeded"}
    assert script.epochs() == [1, 2, 3, 4, 5] * 3
    assert (rows[2]["attempts"], rows[2]["metrics"]["loss"]) == (3, 2.2)


def test_why_says_why_it_was_paused_and_resumed_and_its_series_has_no_repeats(project, script):
    script.spec("{budget: {steps: 2}}", more=PROGRESS, x="[1]")
    trial = script.run(hold_at=2)[1]["trial"]

    assert project.json("why", trial)["reason"] == "the search used up its budget of 2 steps"
    assert project.counts() == {"paused": 1}
    assert len(project.json("results", "--where", "state == 'paused'")) == 1
    script.run("--budget", "steps=9")

    assert (
        "paused: the search used up its budget of 2 steps; "
        "resumed: the search has time and budget for it again"
    ) in project.sweepq("why", trial).stdout
    series = project.sweepq("logs", trial, "--series").stdout
    assert [series.count(loss) for loss in ("1.5", "1.3333", "1.25")] == [1, 1, 1]


def test_reports_are_counted_where_they_carry_no_step(script):
    script.spec("{budget: {steps: 7}}", "--unlabelled")

    assert states(script.run(hold_at=7)) == {1: "succeeded", 2: "paused"}
    assert script.run("--budget", "steps=9", hold_at=9)[2]["state"] == "paused"
    assert script.epochs(2) == [1, 2, 3, 4]


def test_a_script_that_cannot_resume_is_pruned_and_stays_so(script):
    script.spec("{budget: {steps: 7}}", more=PROGRESS, resumes=False)

    assert states(script.run(hold_at=7)) == {1: "succeeded", 2: "pruned"}
    rows = script.run("--budget", "steps=100")

    assert states(rows) == {1: "succeeded", 2: "pruned", 3: "succeeded"}


def test_a_script_that_turns_out_to_start_from_nothing_is_charged_and_paused_no_more(script):
    script.spec("{budget: {steps: 3}}", "--forgets", PROGRESS)
    assert states(script.run(hold_at=3)) == {1: "paused"}

    assert states(script.run("--budget", "steps=5", hold_at=5)) == {1: "pruned"}
    assert script.epochs() == [1, 2, 3, 1, 2]


def test_a_trial_at_its_last_step_finishes(project, script):
    script.spec("{budget: {steps: 5}}", "--first=0", PROGRESS)
    script.hold_at(5)
    run = project.start("run", "s.yaml")
    script.wait_for(5)
    wait_until(lambda: project.counts() == {"running": 1}, "the other trials to be dropped")
    script.hold_at(0)

    assert run.wait() == 0
    assert project.counts() == {"succeeded": 1}


@pytest.mark.parametrize("method", ["random", "sobol", "tpe", "bayes"])
def test_any_method_needs_no_other_end(script, method):
    script.spec(f"{{method: {method}, budget: {{steps: 12}}}}", "", PROGRESS, x="{uniform: [0, 1]}")

    rows = script.run(hold_at=12)

    assert sorted(states(rows).values()) == ["paused", "succeeded", "succeeded"]
    assert len(script.epochs()) == 12


def test_gpu_hours_end_a_trial_that_reports_nothing(project, gates):
    project.write("s.yaml", "command: gate a\nsearch: {budget: {gpu_hours: 0.0001}}\n")

    [row] = project.json("run", "s.yaml")

    assert row["state"] == "pruned"
    assert "budget of 0.0001 GPU hours" in project.json("why", row["trial"])["reason"]


def test_what_was_spent_under_a_killed_controller_counts(project, script):
    script.spec("{budget: {steps: 8}}", more=PROGRESS)
    script.hold_at(7)
    project.sweepq("run", "s.yaml", "--detach")
    script.wait_for(7)
    controller = project.controller_pid()
    os.kill(controller, signal.SIGKILL)
    wait_until(lambda: not is_alive(controller), "the controller to die")
    script.hold_at(8)
    script.wait_for(8)

    project.sweepq("wait")

    assert project.counts() == {"succeeded": 1, "paused": 1}
    assert len(script.epochs()) == 8


def test_a_paused_trial_that_is_retried_runs_to_its_end_whatever_the_budget(project, script):
    script.spec("{budget: {steps: 2}}", more=PROGRESS)
    trial = script.run(hold_at=2)[1]["trial"]

    project.sweepq("retry", trial)
    project.sweepq("wait")

    assert project.counts() == {"succeeded": 1}
    assert script.epochs() == [1, 2, 3, 4, 5]


def test_force_starts_the_count_again(script):
    script.spec("{budget: {steps: 2}}", more=PROGRESS)
    script.run(hold_at=2)

    assert states(script.run("--force", hold_at=4)) == {1: "paused"}
    assert script.epochs() == [1, 2, 1, 2]


def test_without_a_budget_a_paused_trial_just_goes_on(script):
    script.spec("{budget: {steps: 2}}", more=PROGRESS, x="[1]")
    script.run(hold_at=2)
    script.spec("grid", more=PROGRESS, x="[1]")

    assert states(script.run()) == {1: "succeeded"}
    assert script.epochs() == [1, 2, 3, 4, 5]


def test_trials_that_fail_before_their_first_step_do_not_go_on_for_ever(project):
    project.write(
        "s.yaml",
        "command: 'false {x}'\nparams: {x: {uniform: [0, 1]}}\nprogress: epoch\n"
        "search: {method: random, budget: {steps: 10}}\n",
    )

    assert "keep failing" in project.sweepq("run", "s.yaml", status=1).stderr


def test_a_trial_that_was_paused_on_one_host_goes_on_on_another(project, lab, script):
    script.spec("{budget: {steps: 2}}", more=PROGRESS + "target: lab\n", x="[1]")
    lab.target("one")
    assert states(script.run(hold_at=2)) == {1: "paused"}
    lab.target("two")

    assert states(script.run("--budget", "steps=9")) == {1: "succeeded"}
    assert script.epochs() == [1, 2, 3, 4, 5]
    assert script.hosts() == ["one"] * 2 + ["two"] * 3


def test_a_trial_is_paused_and_resumed_on_slurm(site, script):
    script.spec("{budget: {steps: 2}}", more=PROGRESS + "target: cluster\n", x="[1]")

    assert states(script.run(hold_at=2)) == {1: "paused"}
    assert states(script.run("--budget", "steps=9")) == {1: "succeeded"}
    assert script.epochs() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("search: {budget: 500}", "write {steps: 500} or {gpu_hours: 24}"),
        ("search: {budget: {epochs: 5}}", "epochs"),
        ("search: {budget: {steps: 0}}", "above 0"),
        ("search: {budget: {steps: 5}}", "`progress: epoch`"),
        ("search: {budget: {gpu_hours: 1}}\nparams: {x: {uniform: [0, 1]}}", "`method: auto`"),
        ("params: {x: {uniform: [0, 1]}}", "--search auto --trials N"),
        ("search: {method: auto, trials: 5}", "maximize or minimize"),
        ("search: auto\nminimize: loss", "a `time_limit` or a `budget`"),
        ("search: {method: auto, trials: 5}\nminimize: loss\nprune: asha", "remove `prune`"),
    ],
)
def test_a_search_that_cannot_work_is_refused(project, keys, words):
    project.write("s.yaml", f"command: echo {{args}}\n{keys}\n")

    assert words in project.sweepq("plan", "s.yaml", status=2).stderr


def test_a_trial_that_is_held_goes_on_by_itself_if_nobody_lets_it(project, script):
    script.spec("{budget: {steps: 100}}", more=PROGRESS, x="[1]")
    script.hold_at(2)
    run = project.start("run", "s.yaml")
    script.wait_for(2)
    [folder] = project.workspace.glob("attempts/*")
    supervisor = json.loads((folder / "claim").read_text().splitlines()[0])["supervisor"]["pid"]
    job = Path(f"/proc/{(project.base / 'pid').read_text()}/stat")

    def ask_for_a_hold():
        # Again and again, since the controller may just be ending a hold of its own.
        (folder / "hold").touch()
        os.kill(supervisor, signal.SIGUSR1)
        return b") T " in job.read_bytes()

    wait_until(ask_for_a_hold, "it to be suspended")
    script.hold_at(0)

    assert run.wait() == 0
    assert script.epochs() == [1, 2, 3, 4, 5]


def test_a_paused_trial_is_stopped_only_by_name(project, script):
    script.spec("{budget: {steps: 2}}", more=PROGRESS + "preemptible: true\n", x="[1]")
    script.hold_at(2)
    assert "no policy" not in project.sweepq("run", "s.yaml").stderr
    [row] = project.json("results")

    project.sweepq("stop", "--all")
    assert project.counts() == {"paused": 1}
    project.sweepq("stop", row["trial"])

    assert project.counts() == {"stopped": 1}
