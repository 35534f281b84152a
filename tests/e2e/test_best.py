"""Every view picks the same best trial: what ran to its end comes first."""

import json
import re

import pytest

from dashboard import Ui

# `lucky` loses two of its three seeds, and `flash` is pruned with the highest value of all.
TRAIN = """#!/bin/bash
case $1 in
  flash) echo "epoch: 1 score: 1"; echo "epoch: 1 score: 99"; exec sleep 600;;
  lucky) [ $2 = 0 ] || exit 1; score=50;;
  good) score=$((20 + $2));;
  fair) score=$((10 + $2));;
esac
for epoch in 1 2 3; do echo "epoch: $epoch score: $score"; done
"""

PIPELINE = """
name: sweep
steps:
  train:
    command: ./train {model} {seed}
    params: {model: [fair, good, lucky, flash]}
    seeds: 3
    maximize: score
    max_parallel: 1
    prune: {method: bandit, slack_factor: 3, step: epoch}
  pick:
    command: echo {train.best.model} {train.best.seed} > picked
"""


@pytest.fixture
def sweep(project):
    project.write("train", TRAIN, executable=True)
    project.write("sweep.yaml", PIPELINE)
    return [row for row in project.json("run", "sweep.yaml", status=1) if row["step"] == "train"]


def models(rows):
    return list(dict.fromkeys(row["params"]["model"] for row in rows))


def test_the_table_groups_page_report_and_next_step_agree(project, sweep):
    def results(*flags):
        return project.json("results", "--step", "train", *flags)

    order = ["good", "fair", "lucky", "flash"]
    best = sweep[0]
    assert {"state": "pruned", "score": 99} in [
        {"state": row["state"], "score": row["metrics"].get("score")} for row in sweep
    ]
    assert (models(sweep), best["params"]["seed"]) == (order, 2)
    assert project.lines("picked") == ["good 2"]
    for flags in [
        [],
        ["--group"],
        ["--group", "model", "--sort", "score"],
        ["--sort", "score"],
        ["--where", "state=succeeded,pruned"],
        ["--where", "state=succeeded,pruned", "--group"],
    ]:
        assert models(results(*flags)) == order, flags

    ui = Ui(project)
    query = {"experiment": "sweep", "step": "train"}
    table = ui.ask("trials", **query)
    assert [row["trial"] for row in table["rows"]] == [row["trial"] for row in sweep]
    assert (table["best"]["trial"], table["best"]["value"]) == (best["trial"], 21)
    assert ui.ask("best", **query)["trial"] == best["trial"]
    assert ui.ask("coordinates", **query)["lines"][0]["trial"] == best["trial"]


def test_top_counts_points(project, sweep):
    for flags, expected in [([], ["good", "fair"]), (["--sort", "model"], ["fair", "flash"])]:
        rows = project.json("results", "--step", "train", "--top", 2, *flags)
        assert (models(rows), len(rows)) == (expected, 6)

    html = project.sweepq("report", "--top", 2, "-o", "-").stdout
    saved = json.loads(re.search(r'<script id="saved"[^>]*>(.*?)</script>', html)[1])
    table = next(one["answer"] for one in saved if one["route"] == "trials")
    assert [row["trial"] for row in table["rows"]] == [row["trial"] for row in sweep[:6]]


def test_a_step_for_each_seed_ranks_by_the_mean_over_those_seeds(project):
    project.write(
        "s.yaml",
        """
steps:
  train: {command: "true {a} {seed}", params: {a: [1, 2]}, seeds: 2}
  test:
    for_each: train
    command: "echo score: $(( {train.a} == 2 ? 5 : {train.seed} * 8 ))"
    maximize: score
  pick: {command: "echo {test.best.dir} > picked"}
""",
    )
    rows = [row for row in project.json("run", "s.yaml") if row["step"] == "test"]

    assert [row["metrics"]["score"] for row in rows] == [5, 5, 8, 0]
    assert project.lines("picked") == [rows[0]["dir"]]


def test_python_goes_by_the_same_rule(project):
    project.write("train", TRAIN, executable=True)
    script = """
        import sweepq
        results = sweepq.run(
            command="./train {model} {seed}",
            params={"model": ["fair", "good", "lucky", "flash"]},
            seeds=3, maximize="score", max_parallel=1,
            prune={"method": "bandit", "slack_factor": 3, "step": "epoch"},
        )
        for some in (results, results.where("model=lucky,flash"), results.where("model=flash")):
            print(some.best["model"], some.best["seed"])
    """
    assert project.python(script).stdout.splitlines() == ["good 2", "lucky 0", "flash 0"]


def test_python_ranks_by_the_seeds_that_a_filter_leaves_as_the_table_does(project):
    script = """
        import sweepq
        results = sweepq.run(
            command="echo score: $(({steady} ? 4 : 10 * {seed}))",
            params={"steady": [0, 1]}, seeds=2, maximize="score",
        )
        first = "seed == 0"
        for some in (results, results.where(first), results.rank("steady").where(first)):
            print(some.best["steady"])
    """
    assert project.python(script).stdout.split() == ["0", "1", "0"]
    assert project.json("results", "--where", "seed == 0")[0]["params"]["steady"] == 1
