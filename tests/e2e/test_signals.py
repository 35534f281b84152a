"""The signal reaches the program, whatever wraps it, and its helpers only once it has saved."""

import os
import shutil
import signal
import sys

import pytest

import savers
from faults import why, write_spec
from harness import wait_until

PYTHON = sys.executable
TRAIN = f"{PYTHON} train.py"


def stop_when_ready(project, command, ranks=1, **keys):
    """Returns the trial's log."""
    project.sweepq("run", "--detach", write_spec(project, command=command, grace=40, **keys))
    wait_until(lambda: len(list(project.root.glob("ready.*"))) == ranks, "training", timeout=150)
    project.sweepq("stop", "--all")
    wait_until(lambda: project.counts() == {"stopped": 1}, "the trial to stop")
    account = why(project)
    assert account["attempts"][0]["exit_code"] != 137, "it was killed when its grace ran out"
    return project.sweepq("logs", account["trial"]).stdout


@pytest.fixture
def script(project):
    project.write("train.py", savers.WITH_A_HELPER)


@pytest.mark.parametrize(
    "command",
    [
        [PYTHON, "train.py", "fork"],
        [PYTHON, "train.py", "spawn"],
        [PYTHON, "train.py", "forkserver"],
        f"{TRAIN}; echo went on >> events",
        f"{TRAIN} || true; echo went on >> events",
        f"{TRAIN} & wait; echo went on >> events",
        f"sleep 600 & {TRAIN}",
        f"yes | {TRAIN}",
        f"env A=1 timeout 600 sh -c '{TRAIN}; echo went on >> events'",
        f"echo | xargs {TRAIN}",
        ["./train.sh"],
        [PYTHON, "driver.py"],
    ],
    ids=str,
)
def test_the_program_saves_before_its_helper_is_signalled(project, script, command):
    project.write("train.sh", f"#!/bin/bash\nfor i in 1 2; do {TRAIN}; done\n", executable=True)
    project.write(
        "driver.py",
        "import subprocess, sys\nsubprocess.run([sys.executable, 'train.py'])\n"
        "print('went on', file=open('events', 'a'))",
    )

    stop_when_ready(project, command)

    assert project.lines("events") == ["signalled", "saved", "helper signalled"]


@pytest.mark.parametrize("signal", ["INT", "QUIT", "USR1"])
def test_a_shell_does_not_go_on_after_any_signal(project, script, signal):
    stop_when_ready(project, f"{TRAIN}; echo went on >> events", signal=signal)

    assert project.lines("events") == ["signalled", "saved", "helper signalled"]


@pytest.mark.parametrize(
    "command",
    [
        f"{TRAIN} 2>&1 | tee copy",
        f"{TRAIN} | cat | while read -r line; do echo $line >> copy; done",
        f"exec > >(tee copy); {TRAIN}; true",
    ],
)
def test_a_pipe_lives_on_to_log_the_save(project, script, command):
    stop_when_ready(project, command)

    assert project.lines("copy") == ["saved the model"]


@pytest.mark.parametrize(
    "trap", ["'echo tidied >> events' EXIT", "'kill $! || true; echo tidied >> events' TERM"]
)
def test_a_shells_trap_runs_once_the_program_has_saved(project, script, trap):
    stop_when_ready(project, f"trap {trap}; {TRAIN} & wait")

    assert project.lines("events") == ["signalled", "saved", "helper signalled", "tidied"]


def test_a_parent_with_no_handler_waits_for_the_process_that_it_spawned(project, script):
    project.write(
        "spawner.py",
        "import multiprocessing, runpy\nif __name__ == '__main__':\n"
        "    context = multiprocessing.get_context('spawn')\n"
        "    context.Process(target=runpy.run_path, args=('train.py', None, '__main__')).start()\n",
    )

    stop_when_ready(project, [PYTHON, "spawner.py"])

    assert project.lines("events") == ["signalled", "saved", "helper signalled"]


def test_a_wrapper_that_is_not_named_is_passed_through(project, script):
    if not shutil.which("time"):
        pytest.skip("GNU time is not installed")
    stop_when_ready(project, ["time", PYTHON, "train.py"])

    assert project.lines("events") == ["signalled", "saved", "helper signalled"]


WRAPPED = f"bash -c '{TRAIN}; echo went on >> events' | tee copy"


@pytest.mark.parametrize(
    ("nodes", "tasks", "words"),
    [(1, 1, TRAIN), (1, 2, WRAPPED), (2, 2, WRAPPED)],
    ids=["plain", "wrapped", "two nodes"],
)
def test_the_tasks_of_srun_save(project, site, script, nodes, tasks, words):
    options = f"[--nodes={nodes}, --ntasks={tasks}]"
    project.write("sweepq.yaml", f"targets: {{cluster: {{type: slurm, options: {options}}}}}")

    log = stop_when_ready(project, f"cd {project.root}; srun {words}", tasks, target="cluster")

    assert log.count("saved the model") == tasks
    assert project.lines("events").count("signalled") == tasks
    assert "went on" not in project.lines("events")


@pytest.mark.parametrize(
    ("command", "ranks"),
    [
        ("python train.py fork", 1),
        ("python train.py spawn", 1),
        ("python train.py forkserver", 1),
        ("python train.py fork spawn", 2),
        ("torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2 train.py fork", 2),
        ("accelerate launch --cpu train.py fork | tee copy", 1),
    ],
)
def test_pytorch_saves_on_every_rank(project, frameworks, command, ranks):
    project.write("train.py", savers.PYTORCH)

    log = stop_when_ready(project, command, ranks)

    assert len(list(project.root.glob("saved.*.pt"))) == ranks, log
    assert "Traceback" not in log


@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_lightning_saves_with_the_ranks_that_it_starts(project, frameworks, strategy):
    project.write("train.py", savers.LIGHTNING)

    log = stop_when_ready(project, f"python train.py {strategy}", 2)

    assert (project.root / "saved.ckpt").exists(), log
    assert log.count("Received SIGTERM") == 2


def test_lightning_has_not_succeeded_if_it_leaves_at_a_term_from_outside(project, frameworks):
    project.write(
        "train.py",
        """\
import os, time, lightning, torch

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        if not os.path.islink("pid"):
            os.symlink(f"/proc/{os.getpid()}", "pid")
            while not self.trainer.received_sigterm:
                time.sleep(0.01)
        return self.layer(batch).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)

trainer = lightning.Trainer(max_epochs=2, logger=False, enable_checkpointing=False)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(2, 1)))
""",
    )
    project.write("exp.yaml", "command: python train.py\nretries: 1")
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until((project.root / "pid").exists, "the first step", timeout=300)

    os.kill(int((project.root / "pid").readlink().name), signal.SIGTERM)

    [row] = project.json("wait", timeout=300)
    first, second = project.json("why", row["trial"])["attempts"]
    assert (first["exit_code"], second["exit_code"], row["state"]) == (143, 0, "succeeded")
