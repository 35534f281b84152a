"""Hydra's own sweeps become trials. The real Hydra says what their jobs should be."""

import json
import shlex

import pytest

APP = """\
import json
import hydra
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

for name in ["lion"]:
    ConfigStore.instance().store(group="optimizer", name=name, node={"kind": name})

@hydra.main(version_base=None, config_path="conf", config_name="config")
def my_app(cfg):
    print("job", json.dumps(OmegaConf.to_container(cfg, resolve=True), sort_keys=True))

if __name__ == "__main__":
    my_app()
"""
CONFIG = "defaults: [{optimizer: adam}, _self_]\nlr: 1\nx: 0\nold: 1\n"
real_hydra = pytest.mark.usefixtures("frameworks")


@pytest.fixture(autouse=True)
def app(project):
    project.write("app.py", APP)
    project.write("conf/config.yaml", CONFIG)
    for name in ("adam", "adamw", "sgd"):
        project.write(f"conf/optimizer/{name}.yaml", f"kind: {name}\n")


def jobs_in(output):
    return [line for line in output.splitlines() if line.startswith("job ")]


def hydras_jobs(project, words):
    return jobs_in(project.sweepq("app.py", *words, program="python").stdout)


def planned_jobs(project, *arguments):
    """The planned commands are run in one process, since starting Hydra takes long."""
    commands = [trial["command"][1:] for trial in project.json("plan", *arguments)]
    assert not any("-m" in command or "--multirun" in command for command in commands)
    script = (
        f"import runpy, sys\nfor sys.argv in {commands}: runpy.run_path('app.py', None, '__main__')"
    )
    return jobs_in(project.sweepq("-c", script, program="python").stdout)


def plan_of(project, line, *flags, **options):
    return project.sweepq("plan", *flags, "--", "python3", "app.py", *shlex.split(line), **options)


@real_hydra
def test_a_multirun_is_run_as_trials(project):
    words = ["-m", "optimizer=adam,sgd", "lr=range(1,3)"]

    rows = project.json("run", "--", "python", "app.py", *words)

    assert [row["params"] for row in rows] == [
        {"optimizer": optimizer, "lr": lr} for optimizer in ("adam", "sgd") for lr in (1, 2)
    ]
    logs = "".join(project.sweepq("logs", row["trial"]).stdout for row in rows)
    assert jobs_in(logs) == hydras_jobs(project, words)


@real_hydra
@pytest.mark.parametrize(
    "line",
    [
        "--multirun 'x=choice(1e-3, true, a b)' +new=1 ~old",
        r"""-m "x='a,b','10',\"it's\",'[a]','',c\,d,null,'${old},',${lr},'true',1_000" """,
        """-m 'x=[1,2],[],[[a],1.5],["1",b],["a,b"]' '+y={a:1}' """,
        "-m '+y={a:1,b:[2,3]},{a:2}' '++x=range(2)'",
        "-m 'x=range(0,1,0.25)' 'lr=range(start=5,stop=0,step=-3)'",
        "-m 'x=float(range(1,3))' 'lr=sort(3,10,2,reverse=true)'",
        "-m 'optimizer=glob(*)'",
        "-m 'optimizer=glob([a*,s*],exclude=*w)' '+optimizer@second=tag(a,choice(sgd,adam))'",
        "x=1,2 lr=1,2 x=3 -m",
        "x=1,2 lr=5 --config-name other -m",
        "hydra.mode=MULTIRUN x=1,2",
        "-m +experiment=tune lr=7",
        "--config-name always",
        "-m -cn forced x=None,null,[None] lr=7",
    ],
)
def test_the_trials_are_hydras_own_jobs_in_its_order(project, line):
    sweeper = "hydra:\n  sweeper:\n    params:\n      x: 1,2\n      lr: range(3)\n      +z: [1]\n"
    project.write("conf/other.yaml", CONFIG + "other: true\n")
    project.write("conf/experiment/tune.yaml", "# @package _global_\n" + sweeper)
    project.write("conf/always.yaml", CONFIG + sweeper + "  mode: MULTIRUN\n")
    project.write("conf/forced.yaml", CONFIG + "hydra: {sweeper: {params: {++lr: 5}}}")
    words = shlex.split(line)

    expected = hydras_jobs(project, words)

    assert len(expected) > 1
    assert planned_jobs(project, "--", "python", "app.py", *words) == expected


def test_a_shell_line_and_a_file_take_sweeps_and_keep_the_rest(project):
    line = "cd . && env G=0,1 python3 app.py -m 'x=range(2)' out=$OUT \"lr=1, 2\" | tee log"
    project.write("sweep.yaml", json.dumps({"command": line, "params": {"+n": 3}}))

    trials = project.json("plan", "sweep.yaml", "--only", "lr=2")

    assert [trial["command"][-1] for trial in trials] == [
        f"cd . && env G=0,1 python3 app.py out=$OUT +n=3 x={x} lr=2 | tee log" for x in (0, 1)
    ]


def test_more_values_add_to_the_same_trials(project):
    def ids(line):
        return [trial["trial"] for trial in json.loads(plan_of(project, line, "--json").stdout)]

    assert ids("-m x=1,2 lr=3") == ids("-m 'x=range(1,4)' lr=3")[:2]


def test_intervals_are_drawn_from(project):
    line = "-m 'x=interval(-5,5)' 'lr=tag(log,interval(1e-6,1))' 'old=int(interval(1,3))'"

    assert "--trials N" in plan_of(project, line, status=2).stderr
    trials = json.loads(plan_of(project, line, "--json", "--trials", "60").stdout)

    points = [trial["params"] for trial in trials]
    assert all(-5 <= point["x"] <= 5 and 1e-6 <= point["lr"] <= 1 for point in points)
    assert 15 < sum(point["lr"] < 1e-3 for point in points) < 45
    assert {point["old"] for point in points} == {1, 2, 3}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x=1,2", "add -m after the script"),
        ("-m x=1,,2", "one of the values is empty"),
        ("-m 'x=range(3,1)'", "there are no values"),
        ("-m 'x=range(0,1,0)'", "use a larger step"),
        ("-m 'x=range(a)'", "'a' is not a number"),
        ("-m 'x=range(1,2,3,4)'", "it takes start, stop, step"),
        ("-m 'x=str(1,2)'", "does not take str()"),
        ("-m 'x=int(1.5),2'", "a function as one of several"),
        ("-m 'x=glob(*)'", "cannot find all the configs of the group 'x'"),
        ("-m 'optimizer=glob(z*)'", "there are no values"),
        ("-m '~x=0,1'", "a deletion cannot be swept"),
        ("-m x={trial},2", "not known until it runs"),
        ("-m x=1,2 hydra/launcher=joblib", "--target"),
        ("-m x=1,2 hydra.sweep.dir=out", "has no effect"),
        ("-m hydra.job.name=a,b", "cannot be swept"),
        ("-m x=1,2 'lr=${hydra:job.num}'", "'lr' uses ${hydra:job.num}"),
        ("-m x=1,2 -cn numbered", "numbered.yaml:1: 'gpu' uses ${hydra:job.num}"),
        ("-m old=1,2", "is a parameter too"),
        ("-m x=1,2 -cn optuna", "--search tpe --trials 20"),
    ],
)
def test_what_cannot_be_honoured_is_refused(project, line, message):
    project.write("conf/optuna.yaml", "defaults:\n  - override hydra/sweeper: optuna\n")
    project.write("conf/numbered.yaml", "gpu: ${hydra:job.num}\n")

    assert message in plan_of(project, line, "-p", "old=3", status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "python3 app.py -m x=$A,2",
        "python3 app.py -m x=1,2; python3 app.py -m lr=1,2",
        "bash -c 'python3 app.py -m x=1,2'",
    ],
)
def test_a_sweep_that_only_a_shell_could_work_out_is_refused(project, line):
    assert "the command: " in project.sweepq("plan", "--", line, status=2).stderr


def test_another_programs_dash_m_is_left_alone(project):
    project.write("app.py", "import argparse\nargparse.ArgumentParser().parse_args()")

    [trial] = json.loads(plan_of(project, "-m x=1,2", "--json").stdout)

    assert trial["command"][2:] == ["-m", "x=1,2"]


def test_a_script_that_is_not_here_needs_the_long_flag(project):
    (project.root / "app.py").unlink()

    assert "write --multirun in place of -m" in plan_of(project, "-m x=1,2").stderr
    assert len(json.loads(plan_of(project, "--multirun x=1,2", "--json").stdout)) == 2


def test_an_app_that_is_run_as_a_module_is_found(project):
    trials = project.json("plan", "--", "python3", "-m", "app", "-m", "optimizer=glob(s*)")

    assert [trial["command"] for trial in trials] == [["python3", "-m", "app", "optimizer=sgd"]]


def words_planned(project, line, *flags):
    [trial] = json.loads(plan_of(project, line, "--json", *flags).stdout)
    return trial["command"][2:]


@pytest.mark.parametrize("name", ["lr", "optimizer", "optimizer.kind", "seed", "net.depth"])
def test_a_key_that_nothing_sets_is_passed_or_asked_for(project, name):
    project.write("conf/config.yaml", CONFIG.replace("_self_", "{run: a}, {size@net: a}, _self_"))
    project.write("conf/run/a.yaml", "# @package _global_\nseed: 0\n")
    project.write("conf/size/a.yaml", "depth: 1\n")

    for word in (f"x={{{name}}}", f"x=a-{{{name}}}"):
        error = plan_of(project, word, "-p", f"{name}=1,2", status=2).stderr
        assert f"app.py {word} {name}={{{name}}}`" in error
    assert words_planned(project, f"x={{{name}}} {{args}}", "-p", f"{name}=1") == [
        "x=1",
        f"{name}=1",
    ]


@pytest.mark.parametrize("word", ["optimizer.lr={lr}", "++lr={lr}", "x={lr:str}", "x={rate}"])
def test_a_value_that_is_meant_for_another_key_is_left_alone(project, word):
    name = "rate" if "rate" in word else "lr"

    assert len(words_planned(project, word + " {args}", "-p", f"{name}=1")) == 1


def test_a_forced_override_may_not_overrule_a_parameter(project):
    assert "take `++lr=3` out" in plan_of(project, "{args} ++lr=3", "-p", "lr=1,2", status=2).stderr


def test_none_is_null_and_no_is_not_taken_for_false(project):
    project.write("conf/optimizer/adam.yaml", "fused: true\n")

    assert words_planned(project, "", "-p", "x=None", "-p", "lr=no") == ["x=null", "lr=no"]
    error = plan_of(project, "", "-p", "optimizer.fused=yes,no", status=2).stderr
    assert "optimizer.fused=no would arrive as text" in error
