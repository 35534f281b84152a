"""The README's one line, four at once, on scripts that were not written for sweepq."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import FRAMEWORKS

pytestmark = [pytest.mark.usefixtures("frameworks"), pytest.mark.timeout(900)]


def sweep(project, *arguments):
    shutil.copytree(Path(__file__).with_name("user_scripts"), project.root, dirs_exist_ok=True)
    rows = project.json("run", "-j", 4, *arguments, timeout=800)
    assert {row["state"] for row in rows} == {"succeeded"}
    return rows


def ask_of_each(project, rows, code):
    """The value that `code` gives `answer` for each trial's `folder`."""
    script = f"""\
import json, sys, torch
from pathlib import Path
torch.manual_seed(0)
for folder in map(Path, sys.argv[1:]):
    {"; ".join(code.strip().splitlines())}
    print(json.dumps(answer))
"""
    words = [FRAMEWORKS / "bin/python", "-c", script, *(row["dir"] for row in rows)]
    printed = subprocess.check_output(words, env=project.env, text=True)
    return [json.loads(line) for line in printed.splitlines()]


def assert_ranked_and_distinct(rows, metric):
    values = [row["metrics"][metric] for row in rows]
    assert values == sorted(set(values))
    assert len(values) == 4


def test_argparse_and_a_model_that_is_loaded_back(project):
    flags = ["-p", "lr=0.1,0.01", "-p", "use_bn=true,false", "--minimize", "test_loss"]

    rows = sweep(project, *flags, "--", "python", "plain_torch.py")

    assert_ranked_and_distinct(rows, "test_loss")
    saved = ask_of_each(project, rows, 'answer = torch.load(folder / "best.pt")["args"]')
    assert saved == [row["params"] for row in rows]


@pytest.mark.parametrize("is_absolute", [False, True], ids=["in_the_project", "elsewhere"])
def test_hugging_face_with_one_output_folder(project, is_absolute):
    out = project.base / "scratch/bert" if is_absolute else Path("out")
    kept = str(out).lstrip("/")
    flags = ["-p", "learning_rate=0.01,0.003", "-p", "use_dropout=true,false"]
    script = f"hugging_face.py --output_dir {out} --save_strategy epoch --save_total_limit 1"

    rows = sweep(project, *flags, "--minimize", "eval_loss", "--", "python", *script.split())

    assert_ranked_and_distinct(rows, "eval_loss")
    evaluate = f"""
from transformers import BertForSequenceClassification as Model
torch.manual_seed(0); ids = torch.randint(20, (64, 6))
loss_of = lambda model: model(ids, labels=(ids[:, 0] > 9).long()).loss.item()
names = "{kept}", "{kept}/checkpoint-24"
answer = [loss_of(Model.from_pretrained(folder / name)) for name in names]
"""
    for row, losses in zip(rows, ask_of_each(project, rows, evaluate), strict=True):
        assert losses == pytest.approx([row["metrics"]["eval_loss"]] * 2, abs=1e-5)


def test_lightning_with_its_default_folder(project):
    flags = ["-p", "model.lr=0.1,0.01", "-p", "model.use_bn=true,false", "--minimize", "test_loss"]

    rows = sweep(project, *flags, "--", "python", "lightning_cli.py")

    assert_ranked_and_distinct(rows, "test_loss")
    read = """
[file] = folder.glob("lightning_logs/version_*/checkpoints/*.ckpt")
saved = torch.load(file, weights_only=False)["hyper_parameters"]
answer = {f"model.{name}": saved[name] for name in ("lr", "use_bn")}
"""
    assert ask_of_each(project, rows, read) == [row["params"] for row in rows]


def test_hydra_trials_that_start_in_the_same_second(project):
    command = ["python", "hydra_app.py"]

    rows = sweep(project, "-p", "n=1..8", "--minimize", "score", "--", *command)

    assert [row["metrics"]["score"] for row in rows] == list(range(1, 9))
    for row in rows:
        [model] = Path(row["dir"]).glob("outputs/*/*/model.pt")
        assert model.read_text() == str(row["params"]["n"])
        assert model.with_name("hydra_app.log").read_text().count("score") == 1
        assert (model.parent / ".hydra/overrides.yaml").read_text() == f"- n={model.read_text()}\n"
