"""`sweepq results`: order, filters, groups and formats."""

import csv
import io
import json

import pytest

# Model b has the best single trial, and model a the best mean.
SCORES = {"a": [5, 6, 7], "b": [1, 2, 9]}


@pytest.fixture(autouse=True)
def _finished_sweep(project):
    for model, scores in SCORES.items():
        for seed, score in enumerate(scores):
            project.write(f"{model}{seed}", f"score: {score}\n")
    spec = "name: models\ncommand: cat {model}{seed}\nparams: {model: [b, a]}\nseeds: 3\n"
    project.write("sweep.yaml", spec + "maximize: score")
    project.sweepq("run", "sweep.yaml")


def scores(project, *flags):
    return [row["metrics"]["score"] for row in project.json("results", *flags)]


def read_csv(project, *flags):
    text = project.sweepq("results", "--format", "csv", *flags).stdout
    return list(csv.DictReader(io.StringIO(text)))


def test_seeded_trials_rank_by_their_points_mean(project):
    assert scores(project) == [7, 6, 5, 9, 2, 1]


def test_sort_top_and_where_choose_the_rows(project):
    assert scores(project, "--sort", "score", "--top", 2) == [9, 7]
    assert scores(project, "--sort", "score:asc", "--top", 2) == [1, 2]
    assert scores(project, "--where", "model=b", "--where", "score < 9") == [2, 1]
    assert scores(project, "--where", "model == 'a' and seed != 1") == [7, 5]


def test_short_conditions_are_joined_by_and_and_or(project):
    for condition, expected in {
        "model=b and score < 9": [2, 1],
        "model=a and seed=0 or score > 8": [9, 5],
        "(seed=0 or seed=1) and model == b": [2, 1],
        "state=failed or time < 1h and score=7": [7],
        "score > 6 if model == 'a' and seed > 0 else score == 1": [7, 1],
    }.items():
        assert scores(project, "--where", condition) == expected, condition
    trial = project.json("results")[0]["trial"]
    assert scores(project, "--where", f"trial={trial[:8]}") == [7]


def test_values_that_look_like_conditions_or_states_still_match(project):
    values = ["salt and pepper", "a and b=c", "x"]
    spec = {"command": "true {name} {state}", "params": {"name": values, "state": "ohio"}}
    project.write("odd.yaml", json.dumps(spec))
    project.sweepq("run", "odd.yaml")
    for condition, expected in {
        "name=salt and pepper": values[:1],
        "name=salt and vinegar": [],
        "name=a and b=c": values[1:2],
        "name=salt and pepper or name=x": values[::2],
        "state=ohio": values,
    }.items():
        rows = project.json("results", "--where", condition)
        assert [row["params"]["name"] for row in rows] == expected, condition


def test_group_gives_mean_and_deviation_over_seeds(project):
    best, worst = project.json("results", "--group")

    assert (best["params"], best["count"]) == ({"model": "a"}, 3)
    assert (best["metrics"], best["std"]) == ({"score": 6}, {"score": 1})
    assert worst["std"]["score"] == pytest.approx(19**0.5)
    table = project.sweepq("results", "--group", "models").stdout.splitlines()
    assert table[1].split() == ["3", "a", "6", "±", "1"]
    assert read_csv(project, "--group")[0]["score_std"] == "1"


def test_group_takes_the_parameters_to_group_by(project):
    groups = project.json("results", "--group", "seed")

    assert [(one["params"]["seed"], one["metrics"]["score"]) for one in groups] == [
        (2, 8),
        (1, 4),
        (0, 3),
    ]


def test_a_point_with_a_nan_seed_ranks_last(project):
    project.write("a1", "score: nan\n")

    project.sweepq("run", "sweep.yaml", "--force")

    assert [one["params"]["model"] for one in project.json("results", "--group")] == ["b", "a"]


def test_csv_and_markdown_hold_the_same_rows_as_json(project):
    best = project.json("results")[0]

    rows = read_csv(project)
    markdown = project.sweepq("results", "--format", "markdown").stdout.splitlines()

    assert [row["score"] for row in rows] == ["7", "6", "5", "9", "2", "1"]
    assert (rows[0]["trial"], rows[0]["dir"], rows[0]["model"]) == (best["trial"], best["dir"], "a")
    assert markdown[0] == "| trial | state | model | seed | score | time |"
    assert markdown[2].startswith(f"| {best['trial'][:8]} | succeeded | a | 2 | 7 | ")
    assert len(markdown) == 8


def test_a_name_picks_one_experiment(project):
    project.sweepq("run", "--name", "other", "--", "true")

    assert [row["experiment"] for row in project.json("results", "other")] == ["other"]
    assert len(project.json("results")) == 7


def test_misspelt_names_are_corrected(project):
    for arguments, right in [
        (["modls"], "models"),
        (["--sort", "scor"], "score"),
        (["--where", "modl=a"], "model"),
        (["--where", "model=a and scor > 1"], "score"),
        (["--where", "state=faild"], "failed"),
        (["--format", "cvs"], "csv"),
    ]:
        assert f"did you mean '{right}'?" in project.sweepq("results", *arguments, status=2).stderr
