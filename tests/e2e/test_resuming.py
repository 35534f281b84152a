"""sweepq finds a trial's checkpoint, so one line of the spec or the script lets it resume."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from faults import RUN_OUT_OF_TIME, write_spec
from harness import wait_until

SCRIPTS = Path(__file__).with_name("user_scripts")
HUGGING_FACE_LINE = 'trainer.train(resume_from_checkpoint=os.getenv("SWEEPQ_CHECKPOINT"))'
LIGHTNING_LINE = 'trainer.fit(model, ckpt_path=os.getenv("SWEEPQ_CHECKPOINT"))'


def run(project, **keys):
    return project.json("run", write_spec(project, **keys))


def interrupt_and_go_on(project, trials, **keys):
    """The trials get their signal in their third epoch, as at a time limit or a preemption."""
    shutil.copytree(SCRIPTS, project.root, dirs_exist_ok=True)
    project.sweepq("run", "--detach", "-j", trials, write_spec(project, **keys), timeout=300)

    def count_waiting():
        logs = project.workspace.glob("attempts/*/log")
        return sum(b"The data is late" in log.read_bytes() for log in logs)

    wait_until(lambda: count_waiting() == trials, "the third epoch", timeout=400)
    project.sweepq("stop", "--all")
    wait_until(lambda: project.counts() == {"stopped": trials}, "the trials to stop")
    rows = project.json("retry", "--stopped", timeout=400)
    assert [row["state"] for row in rows] == ["succeeded"] * trials
    return rows


def logs_of(project, row):
    return [
        log.read_text() for log in sorted(project.workspace.glob(f"attempts/{row['trial']}.*/log"))
    ]


def test_the_newest_checkpoint_is_passed_once_there_is_one(project):
    project.write(
        "train.sh",
        """\
echo "from [$*]"
case $SWEEPQ_ATTEMPT in
  1) echo 1 > scaler.pkl ;;
  2) for n in 9 10; do mkdir -p out/checkpoint-$n; echo 1 > out/checkpoint-$n/model.bin; done
     echo 1 > out/best.pt ;;
  3) exit 0 ;;
esac
exit 1
""",
    )

    [row] = run(project, command="sh train.sh", resume_args="--from {checkpoint}", retries=2)

    starts = [log.splitlines()[0] for log in logs_of(project, row)]
    assert starts == ["from []", "from []", f"from [--from {row['dir']}/out/checkpoint-10]"]


def test_a_time_limit_leads_to_the_checkpoint_too(project):
    project.write("train.sh", 'test -e "$1" && exit 0; echo 1 > last.ckpt; exit 1\n')
    command = f"sh train.sh {{resume_args}} || {{ {RUN_OUT_OF_TIME}; }}"

    [row] = run(project, command=command, resume_args="{checkpoint}")

    assert row["attempts"] == 2


SAVER = """\
import os, sys
from pathlib import Path
file = Path(os.environ["FILE"])
checkpoint = os.getenv("SWEEPQ_CHECKPOINT")
print("from", checkpoint)
done = 2 if checkpoint and os.getenv("RESUMES") else 0
for epoch in range(done + 1, done + 3):
    print(f"Epoch {epoch} loss: {1 / epoch}")
file.parent.mkdir(parents=True, exist_ok=True)
file.write_text("weights")
sys.exit(os.environ["SWEEPQ_ATTEMPT"] == "1")
"""


@pytest.mark.parametrize("is_absolute", [False, True])
@pytest.mark.parametrize(
    ("file", "checkpoint"),
    [("out/checkpoint-2/optimizer.pt", "out/checkpoint-2"), ("a/b/c/d/e/net.ckpt",) * 2],
)
def test_a_script_is_told_of_its_checkpoint_wherever_it_saved_it(
    project, tmp_path_factory, is_absolute, file, checkpoint
):
    folder = tmp_path_factory.mktemp("scratch") if is_absolute else project.root
    project.write("train.py", SAVER)
    project.write("checkpoint-9/optimizer.pt", "an input")
    env = {"FILE": str(folder / file), "RESUMES": "1"}

    [row] = run(project, command="python3 train.py", env=env, retries=1, metrics=["max(loss)"])

    starts = [log.splitlines()[0] for log in logs_of(project, row)]
    assert starts == ["from None", f"from {folder / checkpoint}"]
    assert row["metrics"]["max(loss)"] == 1
    assert "restarted" not in project.sweepq("why", row["trial"]).stdout


@pytest.mark.parametrize("file", ["out/checkpoint-2/optimizer.pt", "checkpoints/last.ckpt"])
def test_trials_that_save_to_one_path_are_each_told_of_their_own(project, file):
    project.write(
        "train.py",
        f"""\
import os, sys
from pathlib import Path
file = Path({file!r})
if checkpoint := os.getenv("SWEEPQ_CHECKPOINT"):
    saved = Path(checkpoint, file.name) if os.path.isdir(checkpoint) else Path(checkpoint)
    print("got:", saved.read_text())
else:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(sys.argv[1])
    sys.exit(1)
""",
    )
    keys = {"params": {"n": [1, 2, 3]}, "metrics": ["got"], "max_parallel": 1}
    project.sweepq("run", write_spec(project, command="python3 train.py {n}", **keys), status=1)

    rows = project.json("retry")

    assert {row["params"]["n"]: row["metrics"]["got"] for row in rows} == {1: 1, 2: 2, 3: 3}


def test_a_checkpoint_that_was_changed_since_is_not_the_trials_own(project):
    project.write("train.py", SAVER)
    project.sweepq("run", "--set", "env.FILE=last.ckpt", "--", "python3", "train.py", status=1)
    os.utime(project.write("last.ckpt", "of a run by hand"), (1, 1))

    [row] = project.json("retry")

    assert logs_of(project, row)[1].startswith("from None")


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("checkpoint-2/optimizer.pt", HUGGING_FACE_LINE),
        ("epoch=1.ckpt", LIGHTNING_LINE),
        ("last.pt", "load $SWEEPQ_CHECKPOINT"),
    ],
)
def test_a_trial_that_starts_from_nothing_is_shown_the_line(project, tmp_path_factory, file, line):
    project.write("train.py", SAVER)
    env = {"FILE": str(tmp_path_factory.mktemp("scratch") / file)}
    spec = write_spec(project, command="python3 train.py", env=env, retries=1)

    assert line in project.sweepq("run", spec).stderr
    assert line in project.sweepq("why", project.json("results")[0]["trial"]).stdout


def test_a_resume_flag_that_the_script_would_ignore_is_refused(project):
    script = (SCRIPTS / "hugging_face_resumes.py").read_text()
    flag = "--resume_from_checkpoint {checkpoint}"
    spec = write_spec(project, command="python3 train.py", resume_args=flag)

    project.write("train.py", re.sub(r"trainer\.train\(.*", "trainer.train()", script))
    assert "would do nothing" in project.sweepq("plan", spec, status=2).stderr
    project.write("train.py", script)
    assert len(project.json("plan", spec)) == 1


@pytest.mark.timeout(900)
def test_a_trainer_with_no_flags_and_an_absolute_folder_needs_one_line(
    project, frameworks, tmp_path_factory
):
    folder = str(tmp_path_factory.mktemp("scratch"))
    settings = "num_train_epochs=4, save_strategy='epoch', logging_strategy='epoch'"
    script = (SCRIPTS / "hugging_face_resumes.py").read_text()
    script = re.sub(r"\[args\] = .*", f"args = TrainingArguments({folder!r}, {settings})", script)
    project.write(
        "train.py", "import os\n" + re.sub(r"trainer\.train\(.*", HUGGING_FACE_LINE, script)
    )

    [row] = interrupt_and_go_on(project, 1, command="python train.py")

    epochs = [re.findall(r"'loss'.*'epoch': '?(\d)", log) for log in logs_of(project, row)]
    assert epochs == [["1", "2"], ["3", "4"]]
    assert "restarted" not in project.sweepq("why", row["trial"]).stdout


@pytest.mark.timeout(900)
def test_lightning_with_no_flags_needs_one_line(project, frameworks):
    script = (SCRIPTS / "lightning_resumes.py").read_text()
    ending = "model, trainer = Regression(), lightning.Trainer(max_epochs=4)\n" + LIGHTNING_LINE
    project.write("train.py", "import os\n" + re.sub(r"LightningCLI\(.*", ending, script))

    [row] = interrupt_and_go_on(project, 1, command="python train.py")

    epochs = [re.findall(r"Epoch (\d) has ended", log) for log in logs_of(project, row)]
    assert epochs == [["0", "1"], ["2", "3"]]
    assert "restarted" not in project.sweepq("why", row["trial"]).stdout


@pytest.mark.timeout(900)
def test_hugging_face_goes_on_from_each_trials_own_checkpoint(project, frameworks):
    rows = interrupt_and_go_on(
        project,
        2,
        command="python hugging_face_resumes.py --output_dir out --save_strategy epoch "
        "--logging_strategy epoch --num_train_epochs 4 {args}",
        params={"learning_rate": [0.1, 0.01]},
        resume_args="--resume_from_checkpoint {checkpoint}",
    )

    for row in rows:
        epochs = [re.findall(r"'loss'.*'epoch': '?(\d)", log) for log in logs_of(project, row)]
        assert epochs == [["1", "2"], ["3", "4"]]
        state = json.loads(Path(row["dir"], "out/checkpoint-8/trainer_state.json").read_text())
        rates = [entry["learning_rate"] for entry in state["log_history"]]
        assert rates == pytest.approx(
            [row["params"]["learning_rate"] * n / 8 for n in (7, 5, 3, 1)]
        )


@pytest.mark.timeout(900)
def test_lightning_goes_on_from_its_default_folder(project, frameworks):
    [row] = interrupt_and_go_on(
        project,
        1,
        command="python lightning_resumes.py fit --trainer.max_epochs 4",
        resume_args="--ckpt_path {checkpoint}",
    )

    epochs = [re.findall(r"Epoch (\d) has ended", log) for log in logs_of(project, row)]
    assert epochs == [["0", "1"], ["2", "3"]]


def test_a_trial_does_not_inherit_its_submitters_checkpoint(project):
    project.env["SWEEPQ_CHECKPOINT"] = "/the/outer/last.ckpt"

    project.sweepq("run", "--", "echo $SWEEPQ_CHECKPOINT. > seen")

    assert project.lines("seen") == ["."]
