"""What an earlier release stored still opens, says the same, and goes on."""

import json

import pytest

from releases import FINISHED, RECORDINGS, restore


@pytest.fixture(autouse=True, params=sorted(RECORDINGS.iterdir()), ids=lambda path: path.stem)
def release(request, project):
    restore(request.param, project)


def without_additions(now, then):
    """A later release may add fields, and must keep all that there were."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def test_it_gives_the_same_answers(project):
    answers = sorted((project.root / "answers").iterdir())
    assert answers

    for answer in answers:
        then = json.loads(answer.read_text())

        assert without_additions(project.json(*answer.name.split()), then) == then


def test_its_logs_and_outputs_are_there(project):
    best = project.json("results", "grid.yaml")[0]

    assert project.sweepq("logs", best["trial"]).stdout == "hello, loss: 0.1\n"
    assert project.lines(f"{best['dir']}/model") == ["weights of 1"]


def test_only_the_trial_that_failed_runs_again(project):
    failed = project.json("results", "grid.yaml")[-1]["trial"]
    before = project.lines("runs")
    project.write("mended", "")

    project.sweepq("retry", "grid.yaml")
    for name in FINISHED:
        project.sweepq("run", name)

    assert project.lines("runs") == [*before, failed]


def test_waiting_trials_run_as_they_were_submitted(project):
    (project.root / "waiting.yaml").unlink()
    project.write("go", "")

    project.sweepq("wait", "waiting.yaml")

    logs = [
        project.sweepq("logs", row["trial"]).stdout
        for row in project.json("results", "waiting.yaml")
    ]
    assert logs == ["hello, loss: 0.7\n", "hello, loss: 0.8\n"]
