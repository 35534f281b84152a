"""`--cpus`, `--memory`, `--time`, `--prune` and `--set`."""

import json

import pytest
import yaml

from faults import write_spec

CLUSTER = "targets: {cluster: {type: slurm, partition: short}}"
WANDB = "program: train.py\nmethod: grid\nparameters: {lr: {values: [1]}}\nmetric: {name: loss}\n"
SHOW_JOB = 'echo "$SLURM_JOB_PARTITION $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE"'


def converted(project, *flags, more=""):
    """`convert` shows the keys as the flags have left them."""
    project.write("wandb.yaml", WANDB + more)
    return yaml.safe_load(project.sweepq("convert", "wandb.yaml", *flags).stdout)


def test_the_flags_set_their_keys(project):
    flags = ["--cpus", "2", "--memory", "1GB", "--time", "2h", "--prune", "median"]
    settings = ["prune.delay=3", "resources.gpus=0", "grace=5s", "params.a.b=1,2", "env.E="]
    settings += ["setup=[echo a, echo b]", "workdir={trial_dir}/{lr}", "env.MAP={a: b}"]

    spec = converted(project, *flags, *(f"--set={setting}" for setting in settings))

    assert spec["resources"] == {"cpus": 2, "memory": "1GB", "time": "2h", "gpus": 0}
    assert spec["prune"] == {"method": "median", "delay": 3}
    assert (spec["grace"], spec["setup"]) == ("5s", ["echo a", "echo b"])
    assert (spec["params"]["a.b"], spec["workdir"]) == ([1, 2], "{trial_dir}/{lr}")
    assert (spec["env"]["E"], spec["env"]["MAP"]) == ("", "{a: b}")


def test_prune_keeps_the_files_settings_only_for_the_same_method(project):
    def rule(*flags):
        return converted(project, *flags, more="early_terminate: {type: hyperband, min_iter: 3}")[
            "prune"
        ]

    assert rule("--prune", rule()["method"]) == rule()
    assert rule("--prune", "median") == {"method": "median"}
    assert rule("--prune", "{method: asha, eta: 2}") == {"method": "asha", "eta": 2}
    assert rule("--set", "prune=") is None


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cpus", "many"], "--cpus: "),
        (["--memory", "8"], "--memory: 'memory' must be a size with a unit"),
        (["--time", "soon"], "--time: "),
        (["--prune", "medain"], "did you mean 'median'?"),
        (["--set", "grace"], "not of the form key=value"),
        (["--set", "grase=1s"], "--set grase: unknown key 'grase'; did you mean 'grace'?"),
        (["--set", "command.x=1"], "'command' has no keys inside it"),
        (["--set", "target.partition=gpu"], "choose another target with --target"),
        (["--target", "cluster", "--set", "target.partion=gpu"], "did you mean 'partition'?"),
        (["--target", "cluster", "--set", "target.type=ssh"], "cannot be set for one run"),
        (["--set", "targets.cluster.partition=gpu"], "does not use a target called 'cluster'"),
    ],
)
def test_a_bad_value_is_refused_under_the_flags_name(project, flags, message):
    project.write("sweepq.yaml", CLUSTER)

    error = project.sweepq("plan", "--maximize", "a", *flags, "--", "true", status=2).stderr

    assert message in error


def test_in_a_pipeline_a_key_is_for_all_steps_or_for_one(project):
    steps = {name: {"command": "echo $A $B $C $OMP_NUM_THREADS"} for name in ("one", "two")}
    spec = write_spec(project, steps=steps, env={"A": "file"})
    settings = ["env.A=all", "steps.two.env.B=own", "target.env.C=local", "name=renamed"]

    rows = project.json("run", spec, "--cpus", "1", *(f"--set={one}" for one in settings))

    logs = {row["step"]: project.sweepq("logs", row["trial"]).stdout for row in rows}
    assert logs == {"one": "all local 1\n", "two": "all own local 1\n"}
    assert {row["experiment"] for row in rows} == {"renamed"}
    error = project.sweepq("plan", spec, "--set", "steps.twoo.retries=1", status=2).stderr
    assert "did you mean 'two'?" in error


@pytest.mark.slurm(PartitionName="gpu Nodes=ALL State=UP")
@pytest.mark.usefixtures("site")
def test_one_run_names_a_partition_from_the_command_line_or_from_python(project):
    config = (project.root / "sweepq.yaml").read_text()
    flags = ["--target", "cluster", "--cpus", "1", "--memory", "50MiB", "--time", "10m"]
    spec = write_spec(project, steps={"only": {"command": SHOW_JOB}})
    script = f"""
        import sweepq
        keys = dict(target="cluster", cpus=1, memory="60MiB", set={{"target.partition": "gpu"}})
        keys["force"] = True
        print(sweepq.run({json.dumps(spec)}, **keys)[0].log(), end="")
        print(sweepq.run(command={json.dumps(SHOW_JOB)}, **keys)[0].log(), end="")
    """

    [named] = project.json("run", *flags, "--set", "target.partition=gpu", "--", SHOW_JOB)
    assert project.sweepq("logs", named["trial"]).stdout == "gpu 1 50\n"
    [usual] = project.json("run", *flags, "--force", "--", SHOW_JOB)
    assert not project.sweepq("logs", usual["trial"]).stdout.startswith("gpu")
    assert project.python(script).stdout == "gpu 1 60\n" * 2
    assert (project.root / "sweepq.yaml").read_text() == config


def test_an_executor_takes_keys_too(project):
    script = """
        import os, sweepq
        settings = {"env.MODE": "a b", "setup": ["export A=1", "export B=2"]}
        names = ["MODE", "A", "B", "OMP_NUM_THREADS"]
        with sweepq.Executor(set=settings, cpus=1, memory="500MB", time="5m") as executor:
            print(executor.submit(lambda: [os.getenv(name) for name in names]).result())
        try:
            sweepq.Executor(set={"grase": "1s"})
        except sweepq.Error as error:
            print(error)
    """

    values, error = project.python(script).stdout.splitlines()

    assert values == "['a b', '1', '2', '1']"
    assert "did you mean 'grace'?" in error
