"""When a real parser refuses a trial's arguments, sweepq says what to change in the sweep."""

import shlex

import pytest

MAIN = "def main(epochs: int = 1): pass\n"
SCRIPTS = {
    "argparse": """\
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--learning-rate", type=float)
parser.add_argument("-e", "--epochs", type=int)
parser.add_argument("--dims")
parser.add_argument("--data", required=True)
parser.parse_args()
""",
    "hydra": """\
import hydra
@hydra.main(version_base=None, config_path="conf", config_name="config")
def main(cfg): pass
main()
""",
    "transformers": """\
from transformers import HfArgumentParser, TrainingArguments
HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
""",
    "lightning": """\
from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.demos.boring_classes import BoringDataModule, DemoModel
LightningCLI(DemoModel, BoringDataModule)
""",
    "click": """\
import click
@click.command()
@click.option("--epochs", type=int, required=True)
def main(epochs): pass
main()
""",
    "typer": MAIN + "import typer; typer.run(main)",
    "tyro": MAIN + "import tyro; tyro.cli(main)",
    "fire": MAIN + "import fire; fire.Fire(main)",
    "absl": "from absl import app, flags; flags.DEFINE_integer('epochs', 1, ''); app.run(print)",
}


def failure_of(project, library, line, params):
    project.write("train.py", SCRIPTS[library])
    project.write("conf/config.yaml", "defaults: [{db: mysql}, _self_]\nlr: 1\n")
    project.write("conf/db/mysql.yaml", "port: 1\n")
    command = ["--", "python3", "train.py", *shlex.split(line)]
    return project.sweepq("run", "--set", f"params={params}", *command, status=1, timeout=500)


@pytest.mark.parametrize(
    ("line", "params", "advice"),
    [
        ("--data d", "{learning_rate: 1}", "rename the parameter to 'learning-rate'"),
        ("--data d", "{zzz: 1}", "no option --zzz, so rename the parameter after one"),
        ("--data d", "{epochs: 2.5}", "draw them as int:LOW:HIGH"),
        ("--data d", "{dims: [[1, 2]]}", "write --dims={dims:json}"),
        ("--data d {args:hydra}", "{epochs: 1}", "write {args} in place of {args:hydra}"),
        ("", "{epochs: 1}", "add --data VALUE to the command, or give -p data=VALUES"),
    ],
)
def test_argparse(project, line, params, advice):
    assert advice in failure_of(project, "argparse", line, params).stderr
    assert advice in project.sweepq("why", project.json("results")[0]["trial"]).stdout


@pytest.mark.usefixtures("frameworks")
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("library", "line", "params", "advice"),
    [
        ("hydra", "", "{rate: 1}", "or to '+rate' to add it"),
        ("hydra", "", "{+lr: 1}", "rename the parameter '+lr' to 'lr'"),
        ("hydra", "", "{+db: mysql}", "rename the parameter '+db' to 'db'"),
        ("hydra", "", "{db: oracle}", "group 'db' has no config 'oracle'"),
        ("hydra", "--lr {lr}", "{lr: 1}", "write {args:hydra}"),
        ("transformers", "", "{lr: 1}", "rename the parameter to 'learning_rate'"),
        ("transformers", "", "{epochs: 1}", "rename the parameter to 'num_train_epochs'"),
        ("lightning", "", "{model.out_dim: 1}", "`fit` before the parameters"),
        ("lightning", "fit", "{max_epochs: 1}", "rename the parameter to 'trainer.max_epochs'"),
        ("lightning", "fit", "{model.outdim: 1}", "rename the parameter to 'model.out_dim'"),
        ("lightning", "fit", "{model.out_dim: 1.5}", "give whole numbers"),
        *[(one, "", "{epoch: 1}", "to 'epochs'") for one in ("click", "typer", "tyro", "absl")],
        *[(one, "", "{epochs: 1.5}", "whole numbers") for one in ("click", "tyro", "absl")],
        ("click", "", "{}", "add --epochs VALUE"),
        ("fire", "", "{epoch: 1}", "no option --epoch"),
    ],
)
def test_frameworks(project, library, line, params, advice):
    assert advice in failure_of(project, library, line, params).stderr


def test_a_mistake_that_is_not_a_parameters_gets_no_advice(project):
    failure = failure_of(project, "argparse", "--data d --typo", "{epochs: 1}")

    assert "unrecognized arguments: --typo" in failure.stderr
    assert "to fix it" not in project.sweepq("why", project.json("results")[0]["trial"]).stdout
