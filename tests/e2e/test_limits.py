"""Input past a stated limit is refused, within a cap on memory and on processor time."""

import json
import os

import pytest

CAPS = ["prlimit", f"--data={512 << 20}", "--cpu=20"]

HUGE_GRID = {axis: {"range": [1, 1000]} for axis in "abcd"}
ALIAS_BOMB = "".join(f"  a{n}: &a{n} [{f'*a{n - 1}, ' * 9}*a{n - 1}]\n" for n in range(1, 12))

# Each has its `params`, and words of its refusal.
TOO_MUCH = {
    "nesting": ("[" * 100_000 + "]" * 100_000, "32"),
    "aliases": ("\n  a0: &a0 [x]\n" + ALIAS_BOMB, "alias"),
    "expression": (json.dumps({"a": {"expr": "1+" * 10_000 + "1"}}), "4096"),
    "brackets": (json.dumps({"a": {"expr": "(" * 1000 + "1" + ")" * 1000}}), "32"),
    "computed_text": (json.dumps({"a": {"expr": "'x' * 10 ** 12"}}), "sweep.yaml:2"),
    "range": (json.dumps({"a": {"range": [1, 10**15]}}), "random"),
    "grid": (json.dumps(HUGE_GRID), "random"),
}


@pytest.fixture(autouse=True)
def capped(project):
    project.launcher = CAPS


def refusal_of(project, *arguments):
    refusal = project.sweepq("run", *arguments, status=2).stderr
    assert len(refusal) < 1000
    assert "bad_alloc" not in refusal
    assert not project.workspace.exists()
    return refusal


@pytest.mark.parametrize("what", TOO_MUCH)
def test_a_spec_past_a_limit_is_refused(project, what):
    params, words = TOO_MUCH[what]
    project.write("sweep.yaml", f"command: echo {{args}}\nparams: {params}\n")

    assert words in refusal_of(project, "sweep.yaml")


@pytest.mark.parametrize(
    ("arguments", "limit"), [(["huge"], "8"), (["--rows", "huge", "--", "echo"], "64")]
)
def test_a_huge_file_is_refused(project, arguments, limit):
    os.truncate(project.write("huge", "a,b\n"), 10 << 30)

    assert limit in refusal_of(project, *arguments)


def test_a_grid_of_a_trillion_points_can_be_sampled(project):
    search = {"method": "random", "trials": 5, "seed": 1}
    spec = {"command": "echo {args}", "params": HUGE_GRID, "search": search}
    project.write("sweep.yaml", json.dumps(spec))

    points = [trial["params"] for trial in project.json("plan", "sweep.yaml")]

    assert len({tuple(point.values()) for point in points}) == 5
    assert all(1 <= point[axis] <= 1000 for point in points for axis in "abcd")
