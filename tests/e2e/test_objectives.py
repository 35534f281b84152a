"""Several objectives, the conditions of `require`, and the points of `start`."""

import csv
import io

import pytest

from dashboard import MODELS, Ui, run_models
from fake_gpus import FakeGpus

SEARCH = """
command: >
  awk 'BEGIN {{ print "error:", (1 - {size}) ^ 2 + ({lr} - 0.3) ^ 2;
  print "latency_ms:", 10 * {size} }}'
params: {size: {uniform: [0, 1]}, lr: {uniform: [0, 1]}}
max_parallel: 1
"""


def models(rows, having=None):
    return [row["params"]["model"] for row in rows if having is None or row[having]]


def test_the_front_comes_first_in_every_form(project):
    done = run_models(project)
    front = ["large", "base", "tiny"]
    assert "the Pareto front has 3 trials, best acc first" in done.stderr
    assert "`require` (mem < 8) rules out 1 trial" in done.stderr
    assert done.stdout.split()[2:8] == ["model", "acc", "ms", "mem", "pareto", "feasible"]
    rows = project.json("results")
    assert models(rows) == [*front, "twin", "slow", "huge", "broken"]
    assert [row["pareto"] for row in rows] == [True] * 3 + [False] * 4
    assert [row.get("feasible") for row in rows] == [True] * 5 + [False, None]
    sheet = csv.DictReader(io.StringIO(project.sweepq("results", "--format", "csv").stdout))
    assert [row["model"] for row in sheet if row["pareto"] == "true"] == front
    assert models(project.json("results", "--group"), "pareto") == front
    assert models(project.json("results", "--sort", "ms"))[:3] == ["tiny", "base", "large"]
    assert models(project.json("results", "--sort", "acc", "--group"))[:2] == ["large", "twin"]


def test_a_filter_picks_by_the_front_and_does_not_move_it(project):
    run_models(project)
    for condition, kept in {
        "pareto": ["large", "base", "tiny"],
        "pareto=true and ms < 4": ["base", "tiny"],
        "feasible=false": ["huge"],
        "not pareto and feasible": ["twin", "slow"],
    }.items():
        assert models(project.json("results", "--where", condition)) == kept
    assert models(project.json("results", "--where", "model=twin,slow"), "pareto") == []


def test_flags_replace_the_files_objectives_and_the_first_named_leads(project):
    run_models(project)
    for flags, front in [
        (["--minimize", "ms", "--maximize", "acc"], ["tiny", "base", "large"]),
        (["--minimize", "mem,mean(ms, 2)"], ["slow", "tiny"]),
        (["--minimize", "mem", "--minimize", "ms", "--search", "grid"], ["slow", "tiny"]),
    ]:
        assert models(project.json("run", "models.yaml", *flags, status=1), "pareto") == front
    rows = project.json("run", "models.yaml", "--maximize", "acc", status=1)
    assert models(rows)[:2] == ["twin", "large"]
    assert not any("pareto" in row for row in rows)


def test_seeds_are_on_the_front_by_their_means_and_must_all_meet_a_condition(project):
    project.write(
        "s.yaml",
        """
        command: >
          case {model} in lucky) echo acc=$((10 + 80 * {seed})) ms=5 mem=1;;
          steady) echo acc=60 ms=5 mem=1;; leaky) echo acc=99 ms=1 mem=$((1 + 8 * {seed}));; esac
        params: {model: [lucky, leaky, steady]}
        seeds: 2
        maximize: acc
        minimize: ms
        search: {require: mem < 8}
        """,
    )
    rows = project.json("run", "s.yaml")
    assert models(rows, "pareto") == ["steady"] * 2
    assert models(rows, "feasible") == ["steady"] * 2 + ["lucky"] * 2
    assert models(project.json("results", "--where", "seed=0")) == ["steady", "lucky", "leaky"]


def test_steps_inherit_both_keys_and_take_the_best_that_is_feasible(project):
    train = MODELS.replace("name: models", "").replace("\n", "\n    ")
    train = train.replace("maximize: acc", "").replace("minimize: ms", "")
    project.write(
        "p.yaml",
        f"maximize: acc\nminimize: ms\nsteps:\n  train:{train}\n"
        "  pick:\n    command: echo {train.best.model} > picked; echo acc=1 ms=1",
    )
    rows = project.json("run", "p.yaml", status=1)
    assert project.lines("picked") == ["large"]
    assert sum(row["pareto"] for row in rows if row["step"] == "train") == 3


def test_nothing_is_best_if_nothing_meets_the_conditions(project):
    project.write("s.yaml", MODELS.replace("mem < 8", "mem < 0"))
    done = project.sweepq("run", "s.yaml", status=1)
    assert "no trial meets `require` (mem < 0), so none is the best" in done.stderr
    assert Ui(project).ask("trials", experiment="models")["best"] is None


def test_a_search_starts_where_it_is_told_and_keeps_within_its_conditions(project):
    search = (
        "{method: bayes, trials: 40, target: 0.26, require: latency_ms < 5,"
        " start: [{size: 0.9, lr: 0.3}]}"
    )
    project.write("s.yaml", f"{SEARCH}minimize: error\nsearch: {search}")
    rows = project.json("run", "s.yaml")
    [start] = [row for row in rows if row["params"] == {"size": 0.9, "lr": 0.3}]
    assert (start["metrics"], start["feasible"]) == ({"error": 0.01, "latency_ms": 9}, False)
    assert rows[0]["metrics"]["error"] <= 0.26
    assert rows[0]["metrics"]["latency_ms"] < 5
    assert len(rows) < 40


@pytest.mark.parametrize("method", ["bayes", "auto"])
def test_a_search_fills_in_the_front(project, method):
    search = f"minimize: [error, latency_ms]\nsearch: {{method: {method}, trials: 22}}"
    project.write("s.yaml", SEARCH + search)
    rows = project.json("run", "s.yaml")
    assert sum(row["pareto"] and abs(row["params"]["lr"] - 0.3) < 0.05 for row in rows) >= 8


@pytest.mark.parametrize(
    "keys",
    [
        "minimize: [error, latency]\nsearch: {method: tpe, trials: 9}",
        "minimize: error\nsearch: {method: tpe, trials: 9, require: latency < 5}",
    ],
)
def test_a_search_ends_at_once_if_one_of_its_metrics_is_misspelt(project, keys):
    project.write("s.yaml", SEARCH + keys.replace("latency", "latnecy_ms"))
    done = project.sweepq("run", "s.yaml", status=1)
    assert "no trial has reported 'latnecy_ms'" in done.stderr
    assert "the nearest names are 'latency_ms'" in done.stderr
    assert len(project.json("results")) == 1


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        (
            "minimize: [a, b]\nprune: median\nsearch: {trials: 1}",
            "s.yaml:8: pruning goes by one metric",
        ),
        ("minimize: a\nprune: median\nsearch: {trials: 1, require: b < 1}", "break `require`"),
        ("minimize: [a, b]\nsearch: {trials: 1, target: 1}", "`target` is one value"),
        ("search: {trials: 1, require: a < 1}", "needs to know what is good"),
        ("minimize: a\nsearch: {trials: 1, require: lr < 1}", "'lr' is a parameter"),
        ("minimize: a\nsearch: {trials: 1, require: 1 < 2}", "names no metric"),
        ("minimize: a\nsearch: {trials: 1, require: a < 5ms}", "s.yaml:8: in 'a < 5ms'"),
        ("minimize: a\nsearch: {trials: 1, require: a < 'low'}", "'low' is not a number"),
        ("minimize: a\nsearch: {method: tpe, trials: 1, start: {lr: 2}}", "s.yaml:8: the param"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_runs(project, keys, error):
    project.write("s.yaml", SEARCH + keys)
    assert error in project.sweepq("run", "s.yaml", status=2).stderr
    assert project.json("status")["experiments"] == []


def test_python_has_the_front_and_takes_a_tuple_for_the_objectives(project):
    run_models(project)
    printed = project.python(
        """
        import sweepq

        results = sweepq.run("models.yaml", minimize=["ms"], maximize="acc", quiet=True)
        print([trial["model"] for trial in results.pareto], results.best["model"])
        print(results.rank("mem", descending=True).best["model"], "pareto" in repr(results))

        def train(n):
            return abs(n - 2), n

        results = sweepq.run(train, params={"n": [1, 2, 3]}, minimize=["error", "ms"], quiet=True)
        print([(trial.metrics, trial.pareto) for trial in results[::2]])
        """
    ).stdout.splitlines()
    assert printed == [
        "['tiny', 'base', 'large'] tiny",
        "large True",
        "[({'error': 0.0, 'ms': 2.0}, True), ({'error': 1.0, 'ms': 3.0}, False)]",
    ]


def test_the_cost_counts_every_attempt_by_its_share_of_a_gpu(project):
    FakeGpus(project, 1)
    command = "sleep 0.05; [ {a} != 2 ] && echo score={a}"
    flags = ["-p", "a=1..3", "--maximize", "score", "--retries", 1, "-j", 1]
    project.sweepq("run", "--name", "e", "--gpus", 0.5, *flags, "--", command, status=1)
    hours = sum(row["seconds"] for row in project.json("results")) / 3600
    cost = Ui(project).ask("cost", experiment="e")
    assert (cost["unit"], cost["best"]["y"][0], cost["best"]["y"][-1]) == ("GPU hours", 1, 3)
    assert cost["spent"] == pytest.approx(hours / 2, abs=0.004 / 3600)
    assert cost["best"]["x"][-1] == cost["spent"]
