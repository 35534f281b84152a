"""The verbs besides `run` and `results`."""

import re
import socket
from pathlib import Path

import pytest

from gates import trial_with
from harness import wait_until


def submit(project, trials, name="sweep", command="gate {n}"):
    project.sweepq("run", "--detach", "--name", name, "-j", 1, "-p", f"n={trials}", "--", command)


def test_help_is_a_flag_and_a_verb(project):
    overview = project.sweepq("--help").stdout
    of_run = project.sweepq("run", "--help").stdout

    assert "Verbs:" in overview
    assert "--dataset" in of_run.partition("For Azure ML steps:")[2]
    assert project.sweepq("help").stdout == overview
    assert project.sweepq("help", "run").stdout == of_run
    assert re.fullmatch(r"sweepq \d+\.\d+\.\d+\n", project.sweepq("--version").stdout)


def test_reading_verbs_leave_an_empty_folder_empty(project):
    assert project.json("status") == {"controller": None, "experiments": []}
    assert project.json("results") == []
    assert len(project.json("plan", "-p", "x=1,2", "--", "touch", "ran")) == 2

    assert not list(project.root.iterdir())


def test_plan_shows_exact_commands_and_what_is_done(project):
    [row] = project.json("run", "-p", "x=1", "--", "echo", "a b")

    plan = project.sweepq("plan", "-p", "x=1,2", "--", "echo", "a b")

    done, missing = plan.stdout.splitlines()
    assert done == f"{row['trial'][:8]}  done    echo 'a b' --x 1"
    assert missing[10:] == "to run  echo 'a b' --x 2"
    assert project.counts() == {"succeeded": 1}


@pytest.mark.parametrize("flag", ["--detach", "--takeover"])
def test_plan_says_that_a_flag_of_run_has_no_effect(project, flag):
    plain = project.sweepq("plan", "--", "true")
    flagged = project.sweepq("plan", flag, "--", "true")

    assert flagged.stdout == plain.stdout
    assert f"{flag} has no effect on `plan`" in flagged.stderr
    assert flag not in project.sweepq("plan", "--help").stdout


def test_status_shows_counts_and_what_runs(project, gates):
    submit(project, "a,b,c")
    gates.open("a")
    gates.wait_for("b")

    expected = {"succeeded": 1, "running": 1, "waiting": 1}
    wait_until(lambda: project.counts("sweep") == expected, "the counts")

    assert project.json("status")["controller"]["host"] == socket.gethostname()
    text = project.sweepq("status").stdout
    assert "1/3   1 succeeded, 1 running, 1 waiting" in text
    assert re.search(trial_with(project, n="b")[:8] + r" +sweep +CPU .* n=b", text)


def test_wait_blocks_on_one_experiment_and_gives_its_status(project, gates):
    submit(project, "a", name="failing", command="gate {n} 1")
    submit(project, "b", name="endless")
    waiting = project.start("wait", "failing")
    gates.wait_for("a", "b")
    assert waiting.poll() is None

    gates.open("a")

    assert "failed" in waiting.communicate(timeout=60)[0]
    assert waiting.returncode == 1


def test_logs_follows_a_trial_to_its_end(project, gates):
    submit(project, "a", command="gate {n}; echo last >&2")
    prefix = trial_with(project, n="a")[:4]
    follower = project.start("logs", "-f", prefix)
    assert follower.stdout.readline() == "a has started\n"

    gates.open("a")

    assert follower.stdout.read() == "last\n"
    assert follower.wait(60) == 0
    assert project.sweepq("logs", prefix).stdout == "a has started\nlast\n"


def test_an_ambiguous_prefix_is_refused(project):
    firsts = [row["trial"][0] for row in project.json("run", "-p", "n=1..17", "--", "true")]

    refused = project.sweepq("logs", max(firsts, key=firsts.count), status=2)

    assert "more" in refused.stderr


def test_why_explains_a_failure(project):
    [row] = project.json("run", "-p", "x=1", "--", "echo bad {x}; exit 3", status=1)

    why = project.sweepq("why", row["trial"][:6]).stdout

    assert why.startswith(f"trial {row['trial']} failed: exit code 3\n")
    assert "echo bad 1; exit 3" in why
    assert why.endswith("    | bad 1\n")


def test_stopping_one_trial_lets_the_next_start(project, gates):
    submit(project, "a,b")
    gates.wait_for("a")
    trial = trial_with(project, n="a")

    assert project.json("stop", trial[:8]) == {"stopped": 1}

    gates.wait_for("b")
    assert project.json("why", trial)["state"] == "stopped"


def test_a_stopped_experiment_runs_again_when_asked(project, gates):
    submit(project, "a,b")
    submit(project, "other", name="other")
    gates.wait_for("a", "other")

    project.sweepq("stop", "sweep")
    assert project.counts() == {"stopped": 2, "running": 1}
    gates.open_all()

    assert project.json("retry", "sweep") == []
    assert [row["state"] for row in project.json("retry", "sweep", "--stopped")] == [
        "succeeded"
    ] * 2


def test_resume_follows_what_is_pending(project, gates):
    submit(project, "a")
    resumed = project.start("resume")
    assert resumed.stderr.readline() == "going on with sweep\n"

    gates.open("a")

    assert resumed.wait(60) == 0
    assert "nothing is pending" in project.sweepq("resume").stderr


def test_clean_deletes_one_experiment_and_keeps_shared_trials(project):
    command = "touch {trial_dir}/{x}"
    only, shared = project.json("run", "--name", "old", "-p", "x=1,2", "--", command)
    project.sweepq("run", "--name", "new", "-p", "x=2", "--", command)

    assert project.json("clean", "old") == {"deleted": 1}

    assert not Path(only["dir"]).exists()
    assert (Path(shared["dir"]) / "2").exists()
    assert [row["experiment"] for row in project.json("results")] == ["new"]


def test_clean_refuses_what_is_still_running(project, gates):
    submit(project, "a")
    gates.wait_for("a")

    assert "`sweepq stop` first" in project.sweepq("clean", "--all", status=2).stderr

    project.sweepq("stop", "--all")
    project.sweepq("clean", "--all")
    assert project.json("status")["experiments"] == []


@pytest.mark.parametrize("verb", ["stop", "clean"])
def test_stop_and_clean_must_be_told_what(project, verb):
    assert "or give --all" in project.sweepq(verb, status=2).stderr
