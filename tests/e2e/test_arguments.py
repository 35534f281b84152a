"""The script gets what the table says."""

import json
import textwrap
from pathlib import Path

import pytest

from faults import write_spec

REPORT = """
import json, os
def report(values):
    with open(os.path.join(os.environ["SWEEPQ_TRIAL_DIR"], "got.json"), "w") as file:
        json.dump(values, file)
"""


def write_script(project, text, name="train.py"):
    project.write("report.py", REPORT)
    project.write(name, "from report import report\n" + textwrap.dedent(text))


def write_argparse(project, *options, before=""):
    lines = [f"parser.add_argument({option})" for option in options]
    start = ["import argparse", textwrap.dedent(before), "parser = argparse.ArgumentParser()"]
    write_script(project, "\n".join([*start, *lines, "report(vars(parser.parse_args()))"]))


def got(row):
    return json.loads((Path(row["dir"]) / "got.json").read_text())


def assert_table_is_true(rows, count):
    assert len(rows) == count
    for row in rows:
        assert {name: got(row)[name] for name in row["params"]} == row["params"]


def refusal(project, *arguments):
    error = project.sweepq("run", *arguments, status=2).stderr
    assert not list(project.workspace.glob("attempts/*"))
    return error


@pytest.fixture
def trainer(project):
    write_argparse(project, "'--lr', type=float, default=9", "'--out'", "'--config'", "'--ckpt'")
    project.write("configs/small.yaml", "")
    project.write("configs/large.yaml", "")


@pytest.mark.usefixtures("trainer")
@pytest.mark.parametrize(
    "command",
    [
        ["python3", "train.py", "{args}", "--out", "runs/lr{lr}"],
        ["python3", "train.py", "{args}", "--ckpt=models/{lr}.pt"],
        ["python3", "train.py", "--out", "runs/lr{lr}"],
        ["python3 train.py | tee log"],
        ["mkdir -p logs && python3 train.py 2>&1 | tee logs/{lr}.txt; echo over"],
    ],
    ids=" ".join,
)
def test_the_program_gets_the_value(project, command):
    assert_table_is_true(project.json("run", "-p", "lr=1,2", "--", *command), 2)


@pytest.mark.usefixtures("trainer")
@pytest.mark.parametrize("args", [[], ["{args}"]])
def test_a_value_that_picks_an_input_needs_no_option(project, args):
    command = ["python3", "train.py", "--config", "configs/{model}.yaml", *args]

    rows = project.json("run", "-p", "model=small,large", "--", *command)

    assert [got(row)["config"] for row in rows] == ["configs/small.yaml", "configs/large.yaml"]


@pytest.mark.usefixtures("trainer")
@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("python3 train.py --out runs/{lr}", "python3 train.py --out runs/{lr} {args}"),
        ("python3 train.py > {lr}.log", "python3 train.py {args} > {lr}.log"),
        ("python3 train.py --ckpt m/{lr}.pt", "python3 train.py --ckpt m/{lr}.pt --lr {lr}"),
    ],
)
def test_a_file_whose_axis_only_names_an_output_is_refused(project, command, line):
    assert line in refusal(project, write_spec(project, command=command, params={"lr": [1, 2]}))

    spec = write_spec(project, command=line, params={"lr": [1, 2]})
    assert_table_is_true(project.json("run", spec), 2)


@pytest.mark.usefixtures("trainer")
def test_a_misspelt_axis_is_not_dropped_for_naming_an_output(project):
    command = "python3 train.py {args} --ckpt runs/{rate}.pt"

    project.sweepq("run", "-p", "rate=1,2", "--", command, status=1)

    assert project.counts() == {"failed": 2}


@pytest.mark.usefixtures("trainer")
def test_two_programs_need_to_be_told_apart(project):
    error = refusal(project, "-p", "lr=1,2", "--", "python3 train.py && python3 test.py")

    assert "python3 train.py {args} && python3 test.py" in error


@pytest.fixture
def tagger(project):
    options = ["'-l', '--lr', type=float, default=0.5", "'--tag'", "'-o', '--logdir'"]
    write_argparse(project, *options, "'--head-lr', type=float", "'--note', action='append'")
    project.write("plot.py", "")
    project.write("eval.py", (project.root / "train.py").read_text().replace("report(", "("))


@pytest.mark.usefixtures("tagger")
@pytest.mark.parametrize(
    "command",
    [
        "python3 train.py {args} --logdir {lr}",
        "python3 train.py -o {lr} {args}",
        "python3 train.py {args} --tag={lr}",
        "python3 train.py {args} && python3 eval.py --lr {lr}",
        "python3 train.py {args} && python3 plot.py {lr}",
        "python3 train.py {args}; echo {lr} >> done.txt",
        "python3 train.py -l {lr} --tag {lr}",
        "python3 train.py --lr {lr} && python3 eval.py --tag {lr}",
    ],
)
def test_a_value_that_goes_elsewhere_too_reaches_its_own_option(project, command):
    assert_table_is_true(project.json("run", "-p", "lr=1,2", "--", command), 2)


@pytest.mark.usefixtures("tagger")
@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("python3 train.py --tag {lr}", "python3 train.py --tag {lr} --lr {lr}"),
        (
            "python3 train.py && python3 plot.py {lr}",
            "python3 train.py --lr {lr} && python3 plot.py {lr}",
        ),
    ],
)
def test_an_option_that_nothing_sets_stops_the_run(project, command, line):
    assert line in refusal(project, "-p", "lr=1,2", "--", command)
    assert_table_is_true(project.json("run", "-p", "lr=1,2", "--", line), 2)


@pytest.mark.usefixtures("tagger")
@pytest.mark.parametrize(
    "command",
    [
        "python3 train.py --head-lr {lr}",
        "python3 train.py --tag {lr:str}",
        "python3 train.py --lr 3 --tag {lr} {args}",
        "RATE={lr} python3 train.py {args}",
        "torchrun --nproc_per_node {lr} train.py {args}",
        "python3 plot.py {lr} && python3 eval.py",
    ],
)
def test_a_value_that_is_plainly_meant_for_something_else_is_left_alone(project, command):
    for trial in project.json("plan", "-p", "lr=1,2", "--", command):
        assert f"--lr {trial['params']['lr']}" not in " ".join(trial["command"])


@pytest.mark.usefixtures("tagger")
@pytest.mark.parametrize(
    ("command", "wrapper", "words"),
    [
        ("python3 train.py {args} --lr 0.3", "", "--lr 0.3"),
        ("python3 train.py {args} -l 1", "", "-l 1"),
        ("python3 elsewhere.py {args:hydra} lr=0.3", "", "lr=0.3"),
        ("sh go.sh {args}", 'python3 train.py "$@" --lr 0.5', "--lr 0.5"),
        ("bash go.sh {args}", 'cd . && exec python3 train.py "$@" --lr=0.5 2>&1', "--lr=0.5"),
    ],
)
def test_later_words_may_not_overrule_a_parameter(project, command, wrapper, words):
    project.write("go.sh", wrapper)

    assert f"take `{words}` out" in refusal(project, "-p", "lr=1,2", "--", command)


@pytest.mark.parametrize(
    "script",
    [
        "import transformers as t\nt.HfArgumentParser(t.TrainingArguments).parse_args()",
        "import fire\nfire.Fire(lambda seed=0, tag='': None)",
        "from absl import app, flags\nflags.DEFINE_integer('seed', 0, '')\napp.run(print)",
    ],
)
def test_a_librarys_option_that_nothing_sets_is_passed(project, script):
    write_script(project, script)

    [trial] = project.json(
        "plan", "-p", "seed=3", "--", "python3", "train.py", "{args}", "--tag={seed}"
    )

    assert trial["command"][2:] == ["--seed", "3", "--tag=3"]


def test_later_words_may_not_overrule_the_seed(project):
    write_argparse(project, "'--seed'")

    assert "`--seed 0`" in refusal(project, "--seeds", 2, "--", "python3 train.py {args} --seed 0")


@pytest.mark.usefixtures("tagger")
def test_earlier_words_and_those_that_agree_or_add_up_do_no_harm(project):
    project.write(
        "go.sh", 'python3 train.py --lr 0.5 "$@" --tag a --note b | grep -v -e --lr=1 || :'
    )

    rows = project.json("run", "-p", "lr=1,2", "-p", "tag=a", "-p", "note=c", "--", "sh", "go.sh")

    assert [(got(row)["lr"], got(row)["note"]) for row in rows] == [(n, ["c", "b"]) for n in (1, 2)]


STR2BOOL = """
def str2bool(text):
    if text.lower() not in ("yes", "true", "no", "false"):
        raise argparse.ArgumentTypeError("expected a boolean")
    return text.lower() in ("yes", "true")
"""


@pytest.mark.parametrize(
    "option",
    [
        "'--use_bn', action='store_true'",
        "'--use-bn', action='store_true'",
        "'--use_bn', action='store_false'",
        "'--no-bn', action='store_false', dest='use_bn'",
        "'--use_bn', action=argparse.BooleanOptionalAction, default=True",
        "'--use_bn', action=argparse.BooleanOptionalAction",
        "'--use_bn', type=str2bool, default=True",
        "'--use_bn', type=str2bool, required=True",
        "'--use_bn', type=str2bool, nargs='?', const=True, default=True",
        "'--use_bn', type=lambda text: text == 'True', default=True",
        "'--use_bn', type=bool, default=True",
        "'--use_bn', type=int, default=1",
    ],
)
def test_argparse_gets_both_booleans(project, option):
    write_argparse(project, option, before=STR2BOOL)

    rows = project.json("run", "-p", "use_bn=true,false", "--", "python3", "train.py")

    assert_table_is_true(rows, 2)


@pytest.mark.parametrize(
    "command",
    ["python3 -m app.main fit {args}", "cd app && python3 main.py fit {args}", "sh go.sh {args}"],
)
def test_the_parser_is_found_in_other_modules_and_subcommands(project, command):
    project.write("go.sh", 'python3 -m app.main fit "$@"')
    project.write(
        "app/options.py",
        "import argparse\n"
        "def add_to(parser):\n"
        "    for name in ['bn', 'ema']:\n"
        "        parser.add_argument(f'--{name}', "
        "action=argparse.BooleanOptionalAction, default=True)",
    )
    main = """
        import argparse
        from app import options
        def main():
            parser = argparse.ArgumentParser()
            commands = parser.add_subparsers(required=True)
            commands.add_parser("test").add_argument("--bn", action="store_true")
            options.add_to(commands.add_parser("fit"))
            report(vars(parser.parse_args()))
        if __name__ == "__main__":
            main()
    """
    write_script(project, main, "app/main.py")
    project.write("rows.csv", "bn\nTRUE\nFALSE\n")
    keys = {"rows": "rows.csv", "params": {"ema": {"expr": "not bn"}}}

    spec = write_spec(project, command=command, env={"PYTHONPATH": str(project.root)}, **keys)

    assert_table_is_true(project.json("run", spec), 2)


WORK = """
import os, pathlib, subprocess, shutil
open("trained", "w").close()
os.makedirs("made")
pathlib.Path("touched").touch()
subprocess.run(["touch", "started"])
shutil.rmtree("data")
while True:
    pass
"""


def test_asking_the_parser_does_none_of_the_scripts_work(project):
    project.write("data/kept", "")
    project.write("eager.py", WORK)
    write_argparse(
        project,
        "'--log', type=argparse.FileType('w'), default='train.log'",
        "'--bn', action=argparse.BooleanOptionalAction, default=True",
        before="import eager, not_installed_here" + WORK,
    )
    files = set(project.root.rglob("*"))

    plan = project.json("plan", "-p", "bn=true,false", "--", "python3", "train.py")

    assert [trial["command"][2:] for trial in plan] == [["--bn"], ["--no-bn"]]
    assert set(project.root.rglob("*")) == files


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.py", "import sys\nbn = dict(zip(sys.argv[1::2], sys.argv[2::2]))['--bn']" + WORK),
        ("train.sh", 'touch trained\nbn=true\n[ "$1" != --bn ] || bn=$2\n'),
    ],
)
def test_a_script_with_no_parser_is_not_guessed_at(project, name, text):
    project.write(name, text)
    program = "python3" if name.endswith(".py") else "sh"

    error = refusal(project, "-p", "bn=true,false", "--", program, name)

    for words in ("{bn:flag}", "{bn:switch}", "--bn {bn}"):
        assert f"{program} {name} {{args}} {words}" in error
    assert not (project.root / "trained").exists()


def test_a_script_that_is_not_here_can_be_planned_but_not_run(project):
    flags = ["-p", "bn=true,false", "--", "python3", "/on/the/host/train.py"]

    assert "{bn:flag}" in project.sweepq("plan", *flags).stderr
    assert "{bn:flag}" in refusal(project, *flags)


@pytest.mark.parametrize(
    ("option", "words", "message"),
    [
        ("'--bn', action='store_true', default=True", [], "BooleanOptionalAction"),
        ("'--bn', type=bool", ["--bn", "{bn}"], "does not read `--bn false` as false"),
    ],
)
def test_a_false_that_would_arrive_as_true_is_refused(project, option, words, message):
    write_argparse(project, option)

    assert message in refusal(project, "-p", "bn=true,false", "--", "python3", "train.py", *words)


FROM_A_FILE = """
    import argparse, json
    parser = argparse.ArgumentParser()
    parser.add_argument("--bn", action="store_true")
    parser.set_defaults(**json.load(open("cfg.json")))
    report(vars(parser.parse_args()))
"""
OVER_A_CONFIG = """
    import argparse, json
    parser = argparse.ArgumentParser()
    parser.add_argument("--bn", action="store_true", default=None)
    parser.add_argument("--config")
    given = {key: value for key, value in vars(parser.parse_args()).items() if value is not None}
    report({**%s, **given})
"""


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (FROM_A_FILE, []),
        (OVER_A_CONFIG % "json.load(open(given['config']))", ["--config", "cfg.json"]),
        (OVER_A_CONFIG % "json.load(open(given['config']))", ["{args}", "--config=cfg.json"]),
        (OVER_A_CONFIG % "{'bn': VALUE}", []),
    ],
)
def test_leaving_a_flag_out_is_false_unless_a_config_turns_it_on(project, script, words):
    flags = ["-p", "bn=true,false", "--", "python3", "train.py", *words]

    def set_config(value):
        write_script(project, script.replace("VALUE", str(value)))
        project.write("cfg.json", json.dumps({"bn": value}))

    set_config(True)
    assert "BooleanOptionalAction" in refusal(project, *flags)
    set_config(False)
    assert_table_is_true(project.json("run", *flags), 2)


@pytest.mark.parametrize("command", [["python3", "train.py", "--bn"], ["sh", "go.sh"]])
def test_a_flag_that_the_command_has_already_is_undone_or_refused(project, command):
    project.write("go.sh", 'python3 train.py --bn "$@"')
    flags = ["-p", "bn=true,false", "--", *command]

    write_argparse(project, "'--bn', action='store_true'")
    assert "take `--bn` out" in refusal(project, *flags)
    write_argparse(project, "'--bn', action=argparse.BooleanOptionalAction, default=False")
    assert_table_is_true(project.json("run", *flags), 2)


def test_zero_is_false_for_type_bool_and_zero_for_others(project):
    write_argparse(project, "'--bn', type=bool, default=True", "'--n', type=int", "'--m'")
    flags = ["-p", "bn=0,1", "-p", "n=0,1", "-p", "m=off", "--", "python3", "train.py"]

    assert "does not read `--bn 0` as false" in refusal(project, *flags, "{args}", "--bn", "{bn}")
    assert_table_is_true(project.json("run", *flags), 4)


def test_clicks_flag_that_is_on_by_default_is_refused_for_the_right_reason(project):
    script = LIBRARIES["click"].replace("is_flag=True", "is_flag=True, default=True")
    write_script(project, script)
    command = ["--", "python3", "train.py"]

    assert "`--tied/--no-tied`" in refusal(project, "-p", "tied=true,false", *command)
    assert project.json("plan", "-p", "tied=true", *command)[0]["command"] == command[1:]


def test_hydra_gets_overrides_with_no_hint(project):
    write_script(project, "import hydra\n@hydra.main()\ndef main(config): pass\nmain()")

    [plain] = project.json("plan", "-p", "lr=0.1", "--", "python3", "train.py")
    [boolean] = project.json("plan", "-p", "bn=false", "--", "python3 train.py {args}")

    assert plain["command"][2:] == ["lr=0.1"]
    assert boolean["command"][-1] == "python3 train.py bn=false"


def test_python_and_adaptive_searches_ask_too(project):
    write_argparse(project, "'--bn', action=argparse.BooleanOptionalAction, default=True")
    project.write("train.py", (project.root / "train.py").read_text() + "\nprint('loss=1')")

    project.python(
        """
        import sweepq
        search = {"method": "tpe", "trials": 2}
        params = {"bn": [True, False]}
        sweepq.run(command="python3 train.py", params=params, search=search, minimize="loss")
        """
    )

    assert_table_is_true(project.json("results"), 2)


LIBRARIES = {
    "transformers": """
        from dataclasses import dataclass
        from transformers import HfArgumentParser
        @dataclass
        class ModelArguments:
            use_bn: bool = True
            tied: bool | None = None
        [model] = HfArgumentParser(ModelArguments).parse_args_into_dataclasses()
        report(vars(model))
    """,
    "click": """
        import click
        @click.command()
        @click.option("--use-bn/--no-use-bn", default=True)
        @click.option("--tied", is_flag=True)
        def main(**options):
            report(options)
        main()
    """,
    "absl": """
        from absl import app, flags
        flags.DEFINE_bool("use_bn", True, "")
        flags.DEFINE_bool("tied", False, "")
        app.run(lambda _: report({"use_bn": flags.FLAGS.use_bn, "tied": flags.FLAGS.tied}))
    """,
    "fire": """
        import fire
        fire.Fire(lambda use_bn=True, tied=False: report({"use_bn": use_bn, "tied": tied}))
    """,
}


@pytest.mark.usefixtures("frameworks")
@pytest.mark.parametrize("library", LIBRARIES)
def test_real_libraries_get_both_booleans(project, library):
    write_script(project, LIBRARIES[library])
    project.write("rows.csv", "use_bn,tied\ntrue,false\nfalse,true\n")

    assert_table_is_true(project.json("run", "--rows", "rows.csv", "--", "python", "train.py"), 2)


@pytest.mark.usefixtures("frameworks")
def test_lightning_gets_both_booleans(project):
    script = """
        import lightning
        from lightning.pytorch.cli import LightningCLI
        class Model(lightning.LightningModule):
            def __init__(self, use_bn: bool = True):
                super().__init__()
                report({"model.use_bn": use_bn})
        LightningCLI(Model, run=False)
    """
    write_script(project, script)

    rows = project.json("run", "-p", "model.use_bn=true,false", "--", "python", "train.py")

    assert_table_is_true(rows, 2)


LIGHTNING_CLI = """
    import lightning
    from lightning.pytorch.cli import LightningCLI
    class Model(lightning.LightningModule):
        def __init__(self, sizes: list[int], rates: list[float], tags: list[str], lr: float):
            super().__init__()
            report({f"model.{name}": value for name, value in locals().items() if name in NAMES})
    NAMES = "sizes", "rates", "tags", "lr"
    LightningCLI(Model, run=False)
"""


@pytest.mark.usefixtures("frameworks")
def test_lightning_gets_lists_over_its_config_file(project):
    write_script(project, LIGHTNING_CLI)
    project.write("base.yaml", "model: {lr: 9, sizes: [9]}")
    params = {
        "model.sizes": [[64, 32], []],
        "model.rates": [[-1e-5]],
        "model.tags": [["a,b", "c"]],
        "model.lr": 1e-5,
    }
    spec = write_spec(project, command="python train.py --config base.yaml {args}", params=params)

    assert_table_is_true(project.json("run", spec, timeout=500), 2)


def test_lightnings_config_file_must_not_come_after_the_parameters(project):
    write_script(project, LIGHTNING_CLI)
    flags = ["-p", "model.lr=1,2", "--", "python3", "train.py"]

    assert "put {args} after it" in refusal(project, *flags, "{args}", "--config", "base.yaml")
    late = refusal(project, *flags[:2], "-p", "config=a.yaml,b.yaml", *flags[2:])
    assert "make `config` the first parameter" in late
    assert "--model file" in refusal(project, *flags, "{args}", "--model", "model.yaml")
    assert "overrules" in refusal(project, *flags, "{args}", "--model.init_args.lr=3")


@pytest.mark.parametrize(
    ("params", "line", "words"),
    [
        (["model.lr=1"], "--trainer.logger.name {model.lr} {args}", "1 --model.lr 1"),
        (["model.lr=1"], "--model.init_args.lr {model.lr} {args}", "--model.init_args.lr 1"),
        (["seed=1"], "--seed_everything {seed} {args}", "fit --seed_everything 1"),
        (["model.lr=1", "model=a.yaml"], "", "fit --model a.yaml --model.lr 1"),
        (["model.path=None"], "", "fit --model.path null"),
    ],
)
def test_lightning_gets_each_value_once_and_after_its_section(project, params, line, words):
    write_script(project, LIGHTNING_CLI)
    flags = [f"--param={param}" for param in params]

    [trial] = project.json("plan", *flags, "--", "python3", "train.py", "fit", *line.split())

    assert " ".join(trial["command"]).endswith(words)


@pytest.mark.parametrize("word", ["{model.lr}", "a-{model.lr}"])
def test_an_option_of_lightnings_that_nothing_sets_stops_the_run(project, word):
    write_script(project, LIGHTNING_CLI)
    command = ["python3", "train.py", "fit", "--trainer.logger.name", word]

    assert "--model.lr {model.lr}`" in refusal(project, "-p", "model.lr=1,2", "--", *command)


@pytest.mark.usefixtures("frameworks")
def test_tyro_stops_with_a_line_that_works(project):
    script = """
        import tyro
        def main(use_bn: bool = True):
            report({"use_bn": use_bn})
        tyro.cli(main)
    """
    write_script(project, script)
    flags = ["-p", "use_bn=true,false", "--", "python", "train.py"]

    assert "python train.py {args} {use_bn:switch}" in refusal(project, *flags)
    assert_table_is_true(project.json("run", *flags, "{args}", "{use_bn:switch}"), 2)


@pytest.mark.parametrize("words", ["{args}", "--bias {bias} --shifts {shifts} --tag={tag}"])
def test_argparse_gets_values_that_begin_with_a_dash(project, words):
    write_argparse(project, "'--bias', type=float", "'--shifts', type=float, nargs='+'", "'--tag'")
    params = "{bias: [-1e-3, -2.5E+2, -1], shifts: {value: [-1e-5, 2, -3e2]}, tag: -x}"
    project.write("sweep.yaml", f"command: python3 train.py {words}\nparams: {params}")

    assert_table_is_true(project.json("run", "sweep.yaml"), 3)


def test_a_list_that_argparse_cannot_take_is_refused(project):
    write_argparse(project, "'--tags', nargs='+'")
    params = {"tags": {"value": ["a", "-b"]}}

    error = refusal(project, write_spec(project, command="python3 train.py {args}", params=params))

    assert "--tags={tags:json}" in error


def test_a_script_that_counts_its_arguments_keeps_two_words(project):
    project.write("train.sh", 'echo "$2" > seen')

    project.sweepq("run", "-p", "bias=-1e-3", "--", "sh", "train.sh")

    assert project.lines("seen") == ["-1e-3"]


@pytest.mark.usefixtures("frameworks")
def test_hydra_gets_text_as_text_and_lists_as_lists(project):
    script = """
        import hydra
        from omegaconf import OmegaConf
        @hydra.main(version_base=None)
        def main(config):
            report(OmegaConf.to_container(config))
        main()
    """
    write_script(project, script)
    texts = [
        "a,b",
        "x=y",
        "#1",
        "[a]",
        "f(x)",
        "{k:v}",
        "it's",
        '"q"',
        " a ",
        "",
        "é",
        "\\'",
        "a\\",
    ]
    values = [*texts, ["a", "b,c", "", ["d]", 1]], 0.5, True, "plain/path.txt"]
    params = {f"+v{place}": {"value": value} for place, value in enumerate(values)}
    spec = write_spec(project, command="python train.py {args:hydra}", params=params)

    [row] = project.json("run", spec, "-p", "+dims=[64,64]")

    assert list(got(row).values()) == [*values, [64, 64]]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1..5", "lr: {range: [1, 5]}"),
        ("log_uniform:1e-5:1e-1", "lr: {log_uniform: [1e-5, 1e-1]}"),
        ("loguniform(1e-5, 1e-1)", "lr: {log_uniform: [1e-5, 1e-1]}"),
        ("choice:a,b", "lr: [a, b]"),
        ("[0.1 0.01]", "lr: [0.1, 0.01]"),
        ("(0.1, 0.01)", "lr: [0.1, 0.01]"),
        ("0.1, 0.01", "lr: [0.1, 0.01]"),
        ("[adam sgd]", "lr: [adam, sgd]"),
        ("adam, sgd", "lr: [adam, sgd]"),
        ("np.logspace(-3,-1,3)", "lr: [0.001, 0.01, 0.1]"),
        ("list(range(3))", "lr: [FIRST, SECOND, ...]"),
        ("10,000", "lr: 10000"),
        ("[1,000, 10,000]", "[1000, 10000]"),
        ("[1,500, 2,500]", "[1500, 2500]"),
        ("[(1, 2), (3, 4)]", "lr: [[1, 2], [3, 4]]"),
    ],
)
def test_a_mistyped_axis_is_refused_unless_it_is_in_quotes(project, written, meant):
    project.write("sweep.yaml", f"command: echo {{lr}}\nparams:\n  lr: {written}\n")
    error = refusal(project, "sweep.yaml")
    assert "sweep.yaml:3" in error
    assert meant in error

    project.write("sweep.yaml", f"command: echo {{lr}}\nparams:\n  lr: '{written}'\n")
    assert [trial["params"] for trial in project.json("plan", "sweep.yaml")] == [{"lr": written}]


def test_ordinary_values_are_not_taken_for_mistakes(project):
    values = "a: [64,128,256], b: [../data, v1..2, 12:30, 'x', gs://b/1], c: resnet (small)"
    project.write("sweep.yaml", f"command: echo {{args}}\nparams: {{{values}}}\n")

    assert len(project.json("plan", "sweep.yaml")) == 15


def test_prose_is_not_taken_for_a_mistake(project):
    params = """
      a: [a photo of a cat]
      b: Think, then answer
      c: q_proj,v_proj
      d: torch.nn.ReLU()
      e: [red car, blue car]
      prompt: cat, watercolor
    """
    project.write("sweep.yaml", f"command: echo {{args}}\nparams:{params}")

    assert len(project.json("plan", "sweep.yaml")) == 2
