"""Which trials a space holds, and the commands that they get."""

import math
import statistics

import pytest


def plan(project, spec):
    project.write("sweep.yaml", spec)
    return project.json("plan", "sweep.yaml")


def points(project, spec):
    return [trial["params"] for trial in plan(project, "command: [t, '{args}']\n" + spec)]


def draws(project, distribution, trials=400):
    """The second parameter keeps the space infinite, so that values may repeat."""
    spec = f"params: {{x: {distribution}, y: {{uniform: [0, 1]}}}}\n"
    search = f"search: {{method: random, trials: {trials}, seed: 1}}"
    return [point["x"] for point in points(project, spec + search)]


def test_the_last_axis_varies_fastest_and_a_range_has_both_ends(project):
    found = points(project, "params: {a: [x, y], c: 7, b: {range: [1, 5], step: 2}}")

    assert found == [{"a": a, "c": 7, "b": b} for a in "xy" for b in (1, 3, 5)]


def test_cases_expressions_exclusions_rows_and_seeds_combine(project):
    project.write("rows.csv", "data\nmnist\ncifar\n")
    project.write(
        "sweep.yaml",
        """\
command: echo {args} >> ran
params:
  lr: [0.1, 0.01]
  size:
    cases:
      small: {layers: 2, batch: [64, 128]}
      large: {layers: 8, batch: 32}
  steps: {expr: "1000 // batch * layers"}
rows: rows.csv
exclude: ["lr > 0.05 and size == 'large'"]
seeds: 2
""",
    )

    project.sweepq("run", "sweep.yaml")

    ran = [line.split() for line in project.lines("ran")]
    expected = [
        {
            f"--data {data}",
            f"--lr {lr}",
            f"--layers {layers}",
            f"--batch {batch}",
            f"--steps {1000 // batch * layers}",
            f"--seed {seed}",
        }
        for data in ("mnist", "cifar")
        for lr in (0.1, 0.01)
        for layers, batch in ((2, 64), (2, 128), (8, 32))
        for seed in (0, 1)
        if (lr, layers) != (0.1, 8)
    ]
    found = [set(map(" ".join, zip(words[::2], words[1::2], strict=True))) for words in ran]
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected))


@pytest.mark.parametrize(
    ("placeholder", "on", "off"),
    [
        ("{args}", ["--dropout"], []),
        ("{args:equals}", ["--dropout=true"], ["--dropout=false"]),
        ("{args:hydra}", ["dropout=true"], ["dropout=false"]),
    ],
)
def test_a_swept_boolean_switches_a_bare_flag_or_is_written_out(project, placeholder, on, off):
    trials = plan(project, f"command: [t, '{placeholder}']\nparams: {{dropout: [true, false]}}")

    assert [trial["command"][1:] for trial in trials] == [on, off]


def test_values_keep_their_spelling(project):
    project.write("sweep.yaml", "command: echo {x} >> ran\nparams: {x: [1e-3, 007, 1.10, no]}")

    rows = project.json("run", "sweep.yaml", "-j", 1)

    assert project.lines("ran") == ["1e-3", "007", "1.10", "no"]
    assert [row["params"]["x"] for row in rows] == [0.001, "007", 1.1, "no"]


def test_formats_apply_and_other_braces_pass_through(project):
    command = "echo {lr:.1e} {{lr}} {1..2} ${PYTHONUNBUFFERED} | awk '{print $0}' > out"

    project.sweepq("run", "-p", "lr=0.001", "--", command)

    assert project.lines("out") == ["1.0e-03 {lr} 1 2 1"]


def test_args_leaves_out_what_is_named_or_omitted_and_spreads_a_list(project):
    spec = """\
command: [t, "{a}", "{args}"]
params: {a: 1, b: 2, sizes: {value: [3, 4]}}
omit_args: [b]
"""
    [trial] = plan(project, spec)

    assert trial["command"] == ["t", "1", "--sizes", "3", "4"]


def test_flags_give_ranges_rows_and_a_choice_of_trials(project):
    project.write("rows.csv", "file,note\na,first\nb,second\n")
    flags = ["--rows", "rows.csv", "-p", "fold=1..3", "--only", "fold=2,3"]

    trials = project.json("plan", *flags, "--", "t", "{file}", "{fold}")

    assert [trial["command"][1:] for trial in trials] == [[f, n] for f in "ab" for n in "23"]
    assert trials[0]["params"]["note"] == "first"


@pytest.mark.parametrize(
    ("distribution", "scale", "mean", "deviation"),
    [
        ("{uniform: [2, 4]}", float, 3, 0.577),
        ("{log_uniform: [1e-5, 1e-1]}", math.log10, -3, 1.155),
        ("{normal: [10, 2]}", float, 10, 2),
        ("{log_normal: [1, 0.5]}", math.log, 1, 0.5),
        ("{choice: [0, 1], weights: [1, 4]}", float, 0.8, 0.4),
    ],
)
def test_a_distribution_has_its_mean_and_spread(project, distribution, scale, mean, deviation):
    values = [scale(value) for value in draws(project, distribution)]

    assert statistics.mean(values) == pytest.approx(mean, abs=deviation / 5)
    assert statistics.stdev(values) == pytest.approx(deviation, rel=0.15)


def test_integers_and_spaced_values_reach_both_bounds(project):
    assert set(draws(project, "{int: [1, 4]}")) == {1, 2, 3, 4}
    assert set(draws(project, "{uniform: [0, 0.3], q: 0.1}")) == {0, 0.1, 0.2, 0.3}


def test_random_search_follows_its_seed_and_more_trials_extend_it(project):
    def sample(trials, seed):
        search = f"search: {{method: random, trials: {trials}, seed: {seed}}}"
        return points(project, "params: {x: {uniform: [0, 1]}}\n" + search)

    assert sample(8, seed=1)[:5] == sample(5, seed=1)
    assert sample(5, seed=2) != sample(5, seed=1)


def test_random_search_repeats_no_point_of_a_finite_space(project):
    space = "params: {a: [x, y], b: {int: [1, 3]}}\nsearch: {method: random, trials: 50}"

    found = [(point["a"], point["b"]) for point in points(project, space)]

    assert sorted(found) == [(a, b) for a in "xy" for b in (1, 2, 3)]


def test_with_seeds_the_trials_flag_counts_points(project):
    flags = ["-p", "lr=log_uniform:1e-5:1e-1", "--search", "random", "--trials", 3, "--seeds", 2]

    trials = project.json("plan", *flags, "--", "t")

    assert [trial["params"]["seed"] for trial in trials] == [0, 1] * 3
    assert len({trial["params"]["lr"] for trial in trials}) == 3
