"""`{checkpoint}` needs no pattern, so one line of the spec lets a script resume."""

import json
import re
import shutil
from pathlib import Path

import pytest

from faults import write_spec
from harness import wait_until


def run(project, **keys):
    return project.json("run", write_spec(project, **keys))


def interrupt_and_go_on(project, trials, **keys):
    """The trials get their signal in their third epoch, as at a time limit or a preemption."""
    shutil.copytree(Path(__file__).with_name("user_scripts"), project.root, dirs_exist_ok=True)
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
    project.write("train.sh", 'test -e "$1" && exit 0; echo 1 > last.ckpt; sleep 600\n')

    [row] = run(project, command="sh train.sh", resume_args="{checkpoint}", resources={"time": 2})

    assert row["attempts"] == 2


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
