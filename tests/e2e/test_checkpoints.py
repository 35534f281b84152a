"""A save in progress is left to finish, and a broken checkpoint gives way to the one before it."""

import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest

from faults import causes, finish, kill, parent_of, why, write_spec
from harness import wait_until

# Saves two files for each epoch, and has no handler. It resumes from its newest folder.
TRAIN = """\
import json, os, sys, time
from pathlib import Path

out, mishap = Path(sys.argv[1]), sys.argv[2]
first = 1
if "--resume" in sys.argv:
    newest = max(out.glob("checkpoint-*"))
    assert (newest / "model.bin").read_text() == "weights" * 2
    first = json.loads((newest / "state.json").read_text())["epoch"] + 1
print("from", first, file=open("starts", "a"))

def reach(point):
    if mishap == f"{point}-{epoch}" and not Path("mishap").exists():
        Path("mishap").write_text(str(os.getpid()))
        while not Path("go").exists():
            time.sleep(0.01)

for epoch in range(first, 4):
    print("epoch:", epoch, "loss:", 9 if mishap == f"between-{epoch}" else 1)
    folder = out / f"checkpoint-{epoch}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "model.bin", "w") as model:
        print("weights", end="", file=model, flush=True)
        reach("within")
        print("weights", end="", file=model)
    reach("between")
    (folder / "state.json").write_text(json.dumps({"epoch": epoch}))
    time.sleep(600 if Path("go").exists() else 0.05)
"""


def start_until_mishap(project, mishap, out="{trial_dir}", **keys):
    project.write("train.py", TRAIN)
    command = [sys.executable, "train.py", out, mishap]
    client = project.start("run", write_spec(project, command=command, **keys))
    wait_until(lambda: project.lines("mishap"), "the save to be under way")
    return client


def folder_of(project, out="{trial_dir}"):
    return Path(project.json("results")[0]["dir"]) if out == "{trial_dir}" else project.root / out


def open_the_gate_after_the_request(project):
    wait_until(lambda: list(project.workspace.glob("attempts/*/stop")), "the request")
    time.sleep(1)  # Time in which the script must not be ended.
    project.write("go", "")


def kill_the_script(project):
    kill(int(project.lines("mishap")[0]))


@pytest.mark.parametrize("out", ["{trial_dir}", "runs/a"])
@pytest.mark.parametrize("mishap", ["within-1", "within-2", "between-2"])
def test_a_stop_lets_the_save_finish(project, mishap, out):
    start_until_mishap(project, mishap, out, grace=100)

    stop = project.start("stop", "--all")
    open_the_gate_after_the_request(project)
    finish(stop)

    assert (folder_of(project, out) / f"checkpoint-{mishap[-1]}/state.json").exists()
    assert why(project)["attempts"][0]["exit_code"] == 143


def test_a_prune_lets_the_save_after_the_evaluation_finish(project):
    project.write("train.py", TRAIN)
    spec = write_spec(
        project,
        command=[sys.executable, "train.py", "{trial_dir}", "{mishap}"],
        params={"mishap": ["none", "between-2"]},
        minimize="loss",
        prune={"method": "asha", "step": "epoch", "min_steps": 2},
        max_parallel=1,
    )
    client = project.start("run", spec)

    open_the_gate_after_the_request(project)

    finish(client)
    [pruned] = [row for row in project.json("results") if row["state"] == "pruned"]
    assert (Path(pruned["dir"]) / "checkpoint-2/state.json").exists()


def stop_eight_that_keep_saving(project, script):
    """Gives their folders. Each script makes `ready` there once it has saved."""
    project.write("train.py", "import os, shutil, sys, time\nos.chdir(sys.argv[1])\n" + script)
    command = [sys.executable, "train.py", "{trial_dir}", "{copy}"]
    spec = write_spec(project, command=command, params={"copy": list(range(8))}, grace=100)
    project.sweepq("run", spec, "-j", 8, "--detach")
    wait_until(lambda: len(list(project.workspace.glob("trials/*/ready"))) == 8, "the saves")
    project.sweepq("stop", "--all")
    return [marker.parent for marker in project.workspace.glob("trials/*/ready")]


def test_a_stop_never_lands_in_a_file_that_has_only_just_been_opened(project):
    script = """\
while True:
    with open("last.pt", "w") as checkpoint:
        time.sleep(0.002)
        checkpoint.write("weights")
    os.makedirs("ready", exist_ok=True)
    time.sleep(0.002)
"""

    folders = stop_eight_that_keep_saving(project, script)

    assert [(folder / "last.pt").read_text() for folder in folders] == ["weights"] * 8


def test_a_stop_never_lands_between_the_files_of_a_new_checkpoint(project):
    script = """\
for step in range(10**6):
    os.mkdir(f"checkpoint-{step}")
    open(f"checkpoint-{step}/model.bin", "w").close()
    time.sleep(0.005)
    open(f"checkpoint-{step}/state.json", "w").close()
    if step > 1:
        shutil.rmtree(f"checkpoint-{step - 2}")
        os.makedirs("ready", exist_ok=True)
    time.sleep(0.005)
"""

    folders = stop_eight_that_keep_saving(project, script)

    newest = [max(one.glob("checkpoint-*"), key=lambda it: int(it.name[11:])) for one in folders]
    assert [(checkpoint / "state.json").exists() for checkpoint in newest] == [True] * 8


def test_an_open_log_is_not_taken_for_a_save(project):
    command = (
        "exec 3> metrics.csv 4> notes.txt; while :; do echo 1 >&3; echo 1 >&4; sleep 0.01; done"
    )

    project.sweepq("run", write_spec(project, command=command, timeout=1, grace=100), status=1)

    assert why(project)["attempts"][0]["exit_code"] == 143


def test_a_program_with_a_handler_keeps_half_of_its_grace(project):
    project.write(
        "train.py",
        "import signal, sys, time\nsignal.signal(signal.SIGTERM, lambda *_: sys.exit(5))\n"
        "with open('model.pt', 'w'):\n    time.sleep(600)\n",
    )
    spec = write_spec(project, command=[sys.executable, "train.py"], grace=12)
    project.sweepq("run", spec, "--detach")
    wait_until((project.root / "model.pt").exists, "the save to be under way")
    start = time.monotonic()

    project.sweepq("stop", "--all")

    assert time.monotonic() - start >= 6
    assert [attempt["exit_code"] for attempt in why(project)["attempts"]] == [5]


def test_a_save_that_outlasts_the_grace_is_set_aside_at_once(project):
    client = start_until_mishap(project, "within-2", resume_args=["--resume"], grace=0.5)
    os.kill(parent_of(int(project.lines("mishap")[0])), signal.SIGUSR2)  # The time limit.
    finish(client)

    assert causes(why(project)) == ["time_limit", "exit"]
    assert project.lines("starts") == ["from 1", "from 2"]
    assert (folder_of(project) / ".checkpoint-2.broken-1/model.bin").read_text() == "weights"


@pytest.mark.parametrize(
    ("out", "keys"),
    [("{trial_dir}", {"checkpoint": "checkpoint-*"}), ("{trial_dir}", {}), ("runs/a", {})],
)
@pytest.mark.parametrize("epoch", [1, 3])
def test_a_broken_checkpoint_costs_no_retry(project, out, keys, epoch):
    client = start_until_mishap(
        project, f"between-{epoch}", out, resume_args=["--resume"], retries=1, **keys
    )

    kill_the_script(project)

    finish(client)
    assert project.lines("starts") == ["from 1", f"from {epoch}"]
    assert [attempt["exit_code"] for attempt in why(project)["attempts"]] == [137, 1, 0]
    assert (folder_of(project, out) / f".checkpoint-{epoch}.broken-2/model.bin").exists()


def test_another_failure_after_a_resume_uses_the_retries_and_keeps_the_checkpoint(project):
    project.write(
        "train.py",
        "import json, pickle, sys\n"
        "if sys.argv[2:]:\n    print('resuming from', sys.argv[2])\n    json.loads('bad data')\n"
        "with open(sys.argv[1] + '/last.pkl', 'wb') as file:\n    pickle.dump(1, file)\n"
        "sys.exit(3)\n",
    )
    keys = {"checkpoint": "*.pkl", "resume_args": ["{checkpoint}"], "retries": 1}
    spec = write_spec(project, command=[sys.executable, "train.py", "{trial_dir}"], **keys)

    project.sweepq("run", spec, status=1)

    assert [attempt["exit_code"] for attempt in why(project)["attempts"]] == [3, 1]
    assert (folder_of(project) / "last.pkl").exists()


def test_a_broken_input_is_left_alone(project):
    project.write("base/model.pt", b"PK\3\4 and no more")
    command = "echo Error: cannot read base/model.pt; exit 1"

    project.sweepq("run", write_spec(project, command=command, retries=1), status=1)

    assert len(why(project)["attempts"]) == 2
    assert (project.root / "base/model.pt").exists()


# Its optimizer is slow to save at step 4, as a large one always is.
TRAINER = """\
import os, sys, time
from pathlib import Path
import torch
from transformers import Trainer, TrainingArguments

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def forward(self, x, labels):
        time.sleep(600 if Path("go").exists() else 0)
        return {"loss": (self.layer(x) - labels).square().mean()}

class Optimizer(torch.optim.SGD):
    def state_dict(self):
        if trainer.state.global_step == 4 and not Path("mishap").exists():
            Path("mishap").write_text(str(os.getpid()))
            while not Path("go").exists():
                time.sleep(0.01)
        return super().state_dict()

data = [{"x": torch.ones(1), "labels": torch.ones(1)}] * 8
model = Model()
arguments = TrainingArguments(
    sys.argv[1], max_steps=6, save_steps=2, eval_steps=2, eval_strategy="steps", report_to="none")
trainer = Trainer(model, arguments, train_dataset=data, eval_dataset=data,
                  optimizers=(Optimizer(model.parameters(), 0.1), None))
trainer.train(resume_from_checkpoint="--resume" in sys.argv)
"""


def start_trainer(project, **keys):
    project.write("train.py", TRAINER)
    spec = write_spec(project, command=["python", "train.py", "{trial_dir}"], **keys)
    client = project.start("run", spec)
    wait_until(lambda: project.lines("mishap"), "the second save", timeout=150)
    return client


def test_the_real_trainer_finishes_its_save(project, frameworks):
    start_trainer(project, grace=100)

    stop = project.start("stop", "--all")
    open_the_gate_after_the_request(project)
    finish(stop)

    assert (folder_of(project) / "checkpoint-4/trainer_state.json").stat().st_size > 0


def test_the_real_trainer_falls_back_to_its_older_checkpoint(project, frameworks):
    client = start_trainer(project, resume_args=["--resume"], retries=1)

    kill_the_script(project)

    finish(client)
    account = why(project)
    assert [attempt["exit_code"] for attempt in account["attempts"]] == [137, 1, 0]
    [last_log] = project.workspace.glob("attempts/*.3/log")
    assert re.findall(r"eval_loss.*'epoch': '?(\d)", last_log.read_text()) == ["4", "6"]
    assert (folder_of(project) / ".checkpoint-4.broken-2/model.safetensors").exists()


def test_keras_starts_over_when_its_backup_is_broken(project, frameworks):
    project.write(
        "train.py",
        """\
import os, sys
import keras, numpy as np

backup = sys.argv[1] + "/backup"

def crash_in_a_save(epoch, logs):
    print(epoch, file=open("epochs", "a"), flush=True)
    if epoch == 1 and not os.path.exists("mishap"):
        open("mishap", "w").close()
        os.truncate(backup + "/latest.weights.h5", 96)
        os._exit(1)

model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
crash = keras.callbacks.LambdaCallback(on_epoch_end=crash_in_a_save)
model.fit(np.ones((2, 1)), np.ones(2), epochs=3,
          callbacks=[keras.callbacks.BackupAndRestore(backup), crash])
""",
    )
    spec = write_spec(project, command=["python", "train.py", "{trial_dir}"], retries=1)

    project.sweepq("run", spec, timeout=300)

    assert project.lines("epochs") == ["0", "1", "0", "1", "2"]
