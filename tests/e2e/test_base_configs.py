"""`config: FILE` and `{config}`. Each copy is read back by the library that a script would use."""

import datetime
import json
import math
import tomllib
from pathlib import Path

import pytest
import yaml

from faults import gate, write_spec
from harness import wait_until

LOAD = {"yaml": yaml.safe_load, "json": json.loads, "toml": tomllib.loads}
BASE = {
    "name": "é 😀",
    "tag": "1.10",
    "auto": "auto",
    "optim": {"lr": 0.1, "decay": 0.5, "betas": [0.9, 0.99], "steps": 10, "fused": True},
    "layers": [{"size": 1}, {"size": 2}],
    "last": "x",
}
FILES = {
    "yaml": yaml.safe_dump(BASE, allow_unicode=True),
    "json": json.dumps(BASE, indent="\t"),
    "toml": """\
name = "é 😀"  # A comment.
tag = '1.10'
auto = '''
auto'''
last = "x"
[[layers]]
size = 1
[[layers]]
size = 2
[optim]
lr = 0.1
decay = 0.5
betas = [
  0.9,
  0.99,
]
steps = 10
fused = true""",
}


def flags_for(name, *params):
    flags = [word for param in params for word in ("-p", param)]
    return ["--set", f"config={name}", *flags, "--", "cat", "{config}"]


def copy_of(project, name, text, *params):
    """What the one trial has read."""
    project.write(name, text)
    [row] = project.json("run", *flags_for(name, *params))
    return project.sweepq("logs", row["trial"]).stdout


def refusal(project, *arguments):
    return project.sweepq("plan", *arguments, status=2).stderr


def assert_same(actual, expected):
    """1, 1.0 and True differ here."""
    assert json.dumps(actual, sort_keys=True) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize("syntax", FILES)
def test_values_are_written_in_with_their_types(project, syntax):
    params = {
        "name": 'no: "q" \\n #ü',
        "tag": "2",
        "auto": "32",
        "optim.lr": "1e-5",
        "optim.decay": "0",
        "optim.betas": "[1, 1e-8]",
        "optim.steps": "1e3",
        "optim.fused": "off",
        "layers.1.size": "-7",
    }
    words = [f"{name}={value}" for name, value in params.items()]

    copy = copy_of(project, f"base.{syntax}", FILES[syntax], *words)

    optim = {"lr": 1e-5, "decay": 0.0, "betas": [1.0, 1e-8], "steps": 1000, "fused": False}
    changed = {"name": params["name"], "tag": "2", "auto": 32, "optim": optim}
    assert_same(LOAD[syntax](copy), BASE | changed | {"layers": [{"size": 1}, {"size": -7}]})


@pytest.mark.parametrize("syntax", FILES)
@pytest.mark.parametrize("text", ["no", "007", "1.10", "12:30", "2020-01-01", "[CLS]", "~", "inf"])
def test_text_stays_text(project, syntax, text):
    copy = copy_of(project, f"base.{syntax}", FILES[syntax], f"last={text}")

    assert_same(LOAD[syntax](copy), BASE | {"last": text})


def test_all_else_in_the_file_stays_as_it_is_written(project):
    before = (
        "# Top.\nz: 1e-3\non: 010\nlr: {}  # Mine.\nwhen: 2020-01-01\npair: !!python/tuple {}\n"
    )

    copy = copy_of(project, "c.yml", before.format("0.1", "[1, 2]"), "lr=3e-4", "pair=[3,4]")

    assert copy == before.format("0.0003", "[3, 4]")


@pytest.mark.parametrize(
    ("base", "param", "value"),
    [
        ("x:\nz: 1", "x=5", 5),
        ("x:  # None yet.\n- 1\n- 2\nz: 1", "x=[3]", [3]),
        ("x: |\n  long\n  text\n\nz: 1", "x=short", "short"),
        ("x: >-\n  long\n# A comment.\nz: 1", "x=null", None),
        ("x:\n  a:\n    b:\nz: 1", 'x={"c": 1e-3}', {"c": 0.001}),
        ("x:\n-\n- a: 1\n  b: 2\nz: 1", "x.1=null", [None, None]),
        ("x:\n-\n- 2\nz: 1", "x.0=1", [1, 2]),
        ("{x: , z: 1}", "x=None", None),
        ("x: !!float 1\nz: 1", "x=inf", math.inf),
        ("x: 1\nz: 1\nx: 2\n", "x=3", 3),
        ("\ufeff---\r\nx: 1\r\nz: 1\r\n", "x=3", 3),
        ("x: {a.b: 1}\nz: 1", "x.a.b=3", {"a.b": 3}),
        ("x: 1_000\nz: 1", "x=20_000", 20000),
        ("x: ???\nz: 1", "x=[1,2]", [1, 2]),
        ("x: ${z}\nz: 1", "x=0.10", 0.1),
    ],
)
def test_each_way_of_writing_a_yaml_value_can_be_replaced(project, base, param, value):
    assert_same(yaml.safe_load(copy_of(project, "c.yaml", base, param)), {"x": value, "z": 1})


ANCHORS = """\
rate: &rate 0.1
common: &common
  batch: 8
  odd: [1e-3, "no", no, 'a, b', 12:30, ~]
  path: ${root}/x
train: &train
  <<: *common
  peak: *rate
tune: {<<: [*train, *common]}
test: *common
"""


@pytest.mark.parametrize(
    ("params", "edits"),
    [
        (["rate=0.5"], {"0.1": "0.5"}),
        (["common.batch=2"], {"batch: 8": "batch: 2"}),
        (["train.batch=2"], {"  peak": "  batch: 2\n  peak"}),
        (["rate=0.5", "train.peak=0.7"], {"0.1": "0.5", "*rate": "0.7"}),
        (["common.batch=2", "tune.batch=3"], {"batch: 8": "batch: 2", "{<<": "{batch: 3, <<"}),
        (['common={"a": 1}'], {"&common": "&common {a: 1}\nold:"}),
    ],
)
def test_aliases_follow_as_they_would_an_edit_to_the_file(project, params, edits):
    edited = ANCHORS
    for old, new in edits.items():
        edited = edited.replace(old, new)
    expected = yaml.safe_load(edited)
    expected.pop("old", None)

    assert_same(yaml.safe_load(copy_of(project, "c.yaml", ANCHORS, *params)), expected)


def test_an_anchor_that_pyyaml_made_up_ties_nothing_together(project):
    base = "mean: &id001 [0.5]\nstd: *id001\n"

    copy = copy_of(project, "c.yaml", base, "mean=[0.1]")

    assert yaml.safe_load(copy) == {"mean": [0.1], "std": [0.5]}


def test_a_file_that_it_includes_from_beside_itself_is_still_found(project):
    for name in ("conf/common.yaml", "conf/a/data.yaml", "conf/a/other.yaml", "conf/a/x.json"):
        project.write(name, "")
    base = """\
_BASE_: [../common.yaml, data.yaml]
data: !include data.yaml
inherit_from: conf/common.yaml
labels: x.json
"""

    copy = copy_of(project, "conf/a/c.yaml", base, "_BASE_.1=other.yaml")

    folder = project.root / "conf/a"
    assert copy.splitlines() == [
        f'_BASE_: ["{folder}/../common.yaml", "{folder}/other.yaml"]',
        f'data: !include "{folder}/data.yaml"',
        *base.splitlines()[2:],
    ]


@pytest.mark.parametrize(
    ("syntax", "base"), [("yaml", "a: 2020-01-01"), ("toml", "a = 2020-01-01")]
)
def test_a_date_stays_a_date(project, syntax, base):
    copy = copy_of(project, f"c.{syntax}", base, "a=2021-02-03")

    assert LOAD[syntax](copy) == {"a": datetime.date(2021, 2, 3)}


def test_a_share_does_not_become_a_count(project):
    project.write("c.yaml", "limit: 1\n")

    rows = project.json("run", *flags_for("c.yaml", "limit=0.5,1.0,2"))

    copies = [Path(row["dir"], "config/c.yaml").read_text() for row in rows]
    assert copies == ["limit: 0.5\n", "limit: 1.0\n", "limit: 2\n"]


def test_json_may_be_spaced_in_any_way(project):
    base = '{"a"\n:\t{"b"\n  :1 } ,"c":2}'

    assert copy_of(project, "c.json", base, "a.b=5").strip() == base.replace("1", "5")


def test_quotes_in_the_sweeps_file_make_text_and_seeds_and_labels_are_written(project):
    project.write("c.yaml", "a: null\nb: null\nseed: 0\nmodel: mlp\nsize: 3\n")
    params = "{a: '10', b: 11, model: {cases: {vit: {}}}, size: {cases: {big: {}}}}"
    project.write(
        "s.yaml", f"config: c.yaml\ncommand: cat {{config}}\nseeds: [7]\nparams: {params}"
    )

    [row] = project.json("run", "s.yaml")

    copy = yaml.safe_load(Path(row["dir"], "config/c.yaml").read_text())
    assert_same(copy, {"a": "10", "b": 11, "seed": 7, "model": "vit", "size": 3})


def test_args_passes_only_what_the_config_has_no_key_for(project):
    project.write("base.yaml", FILES["yaml"])
    params = {"optim.lr": 1, "workers": 2, "half": 4, "optim.steps": {"expr": "2 * half"}}
    spec = write_spec(
        project, config="base.yaml", command=["t", "{config}", "{args}"], params=params
    )

    [trial] = project.json("plan", spec)

    assert trial["command"][2:] == ["--workers", "2", "--half", "4"]
    assert "did you mean 'optim.decay'?" in refusal(project, spec, "-p", "optim.decai=1")


@pytest.mark.parametrize("syntax", FILES)
@pytest.mark.parametrize(
    ("param", "advice"),
    [
        ("optim.lrr=1,2", "did you mean 'optim.lr'?"),
        ("lr=1", "did you mean 'optim.lr'?"),
        ("optim=adam", "'optim.betas'"),
        ("unheard_of=1", "add it to that file"),
    ],
)
def test_a_key_that_the_file_lacks_is_refused(project, syntax, param, advice):
    project.write(f"base.{syntax}", FILES[syntax])

    assert advice in refusal(project, *flags_for(f"base.{syntax}", param))


@pytest.mark.parametrize(
    ("name", "text", "params", "message"),
    [
        ("c.yaml", "a: 1\n b: 2", [], "c.yaml:2: bad YAML"),
        ("c.json", '{"a": 1,\n}', [], "bad JSON: parse error at line 2"),
        ("c.toml", "a = 1\nb =", [], "c.toml:2: bad TOML"),
        ("c.toml", "[}]", [], "c.toml:1: bad TOML"),
        ("c.ini", "a = 1", [], "a YAML, JSON or TOML file"),
        ("c.yaml", "a: 1\n---\nb: 1", [], "a second YAML document"),
        ("c.toml", "a = 1", ["a=null"], "TOML has no null"),
        ("c.yaml", "a: [1]", ["a=[2]", "a.0=3"], "set the same part"),
        ("c.yaml", "config: 1", ["config=2"], "would hide {config}"),
        ("{a}.yaml", "a: 1", ["a=2"], "takes no placeholder"),
    ],
)
def test_what_cannot_be_written_is_refused(project, name, text, params, message):
    project.write(name, text)

    assert message in refusal(project, *flags_for(name, *params))


def test_the_key_and_the_placeholder_need_each_other(project):
    project.write("c.yaml", "a: 1")

    assert "`t --config {config}`" in refusal(project, "--set", "config=c.yaml", "--", "t")
    assert "--set config=base.yaml" in refusal(project, "--", "t", "{config}")
    assert "did you mean 'c.yaml'" in refusal(project, *flags_for("d.yaml"))


def test_an_edit_to_the_base_is_noticed_and_does_not_reach_a_sweep_under_way(project):
    project.write("c.yaml", "n: 0\r\nscore: 1\r\n")
    command = f"touch started; {gate()}; cat {{config}}"
    keys = {"config": "c.yaml", "params": {"n": [1, 2]}, "metrics": ["score"], "max_parallel": 1}
    spec = write_spec(project, command=command, **keys)
    project.sweepq("run", spec, "--detach")
    wait_until((project.root / "started").exists, "the first trial")
    project.write("c.yaml", "n: 0\nscore: 2\n")
    project.write("go", "")

    assert [row["metrics"]["score"] for row in project.json("wait")] == [1, 1]
    assert "c.yaml changed since 2 finished" in project.sweepq("run", spec, status=2).stderr
    rows = project.json("run", spec, "--on-change", "rerun")
    assert [row["metrics"]["score"] for row in rows] == [2, 2]
    assert project.json("run", spec) == rows


def test_python_gives_a_config_with_or_without_a_file(project):
    project.write("c.yaml", "lr: 1e-1\nhead: {a: 1}\nckpt: x\n")
    write_spec(project, command="cat {config}")
    script = """
        import sweepq
        params = {"lr": [1e-5], "head": [{"b": 2}], "ckpt": [None]}
        for spec in (["cat", "{config}"], "sweep.yaml"):
            print(sweepq.run(spec, config="c.yaml", params=params)[0].log(), end="")
    """

    assert project.python(script).stdout == 'lr: 1.0e-05\nhead: {"b": 2}\nckpt: null\n' * 2
