"""sweepq.Lease, by itself and across ranks."""

import sys

import pytest

from harness import REPOSITORY

# Three epochs, in which rank R has 20 + R batches. Each logs what it did in a folder of its own.
TRAIN = """\
import os, sys, time
from pathlib import Path
import sweepq

rank = int(os.environ.get("RANK", 0))
here = Path(os.environ["TEST_PROJECT"])
done = []
lease = sweepq.Lease(
    range(20 + rank),
    save=lambda folder: (folder / f"rank{rank}").write_text(" ".join(done)),
    load=lambda folder: done.extend((folder / f"rank{rank}").read_text().split()),
    every=float(os.environ.get("EVERY", "inf")),
)
for epoch in lease.epochs(3) if sys.argv[1] == "epochs" else range(3):
    for batch in lease:
        done.append(f"{epoch}.{batch}")
        with (here / f"log{rank}").open("a") as log:
            log.write(f"{done[-1]} {os.environ.get('SWEEPQ_ATTEMPT')}\\n")
        if done[-1] in os.environ.get("PREEMPT_AT", "").split() and rank == int(sys.argv[2]):
            Path(os.environ["SWEEPQ_METRICS"]).with_name("preempt").touch()
            time.sleep(float(os.environ.get("LINGER", 0.05)))
        if done[-1] == os.environ.get("CRASH_AT") and os.environ["SWEEPQ_ATTEMPT"] == "1":
            os._exit(1)
(here / f"done{rank}").write_text(" ".join(done))
"""


def all_steps(rank):
    return [f"{epoch}.{batch}" for epoch in range(3) for batch in range(20 + rank)]


def run(project, command, env, more=""):
    project.write("train.py", TRAIN)
    project.write("exp.yaml", f"command: |\n  {command}\nprogress: progress\n{more}")
    env = {"PYTHONPATH": str(REPOSITORY / "python"), "PYTHON": sys.executable, **env}
    [row] = project.json("run", "exp.yaml", env=env)
    return row


def log_of(project, rank):
    return [line.split() for line in project.lines(f"../log{rank}")]


@pytest.mark.parametrize("loop", ["epochs", "range"])
def test_no_step_is_lost_or_repeated(project, loop):
    row = run(project, f"$PYTHON train.py {loop} 0", {"PREEMPT_AT": "0.3 0.19 2.0"})
    assert [step for step, _ in log_of(project, 0)] == all_steps(0)
    assert project.lines("../done0")[0].split() == all_steps(0)
    assert (row["attempts"], row["metrics"]["progress"]) == (4, 60)


def test_ranks_with_no_common_disk_stop_on_the_same_step(project):
    # Only rank 2 hears of the preemption, and each has folders of its own.
    own = "SWEEPQ_TRIAL_DIR=$PWD/r$r SWEEPQ_METRICS=$PWD/r$r/a{attempt}/metrics"
    one = f"mkdir -p r$r/a{{attempt}}; RANK=$r {own} $PYTHON train.py epochs 2"
    others = f"for r in 1 2; do {one} & done"
    group = {"WORLD_SIZE": "3", "MASTER_ADDR": "127.0.0.1", "PREEMPT_AT": "0.7 1.20"}
    row = run(project, f"{others}; RANK=0 $PYTHON train.py epochs 2; wait", group)

    assert row["attempts"] == 3
    for rank in range(3):
        log = log_of(project, rank)
        assert [step for step, _ in log] == all_steps(rank)
        assert [step for step, attempt in log if attempt == "1"][-1] == "0.7"
        assert project.lines(f"../done{rank}")[0].split() == all_steps(rank)


def test_a_trial_that_ends_while_it_is_being_preempted_is_done(project):
    row = run(project, "$PYTHON train.py epochs 0", {"PREEMPT_AT": "2.19", "LINGER": "2.5"})
    assert (row["state"], row["attempts"]) == ("succeeded", 1)


def test_a_crash_goes_back_to_the_last_periodic_save(project):
    row = run(project, "$PYTHON train.py epochs 0", {"EVERY": "0", "CRASH_AT": "1.5"}, "retries: 1")
    assert next(step for step, attempt in log_of(project, 0) if attempt == "2") == "1.5"
    assert project.lines("../done0")[0].split() == all_steps(0)
    assert len(list((project.workspace / "trials" / row["trial"] / "lease").glob("step-*"))) == 1


def test_outside_a_trial_it_is_just_the_loader(project):
    project.python(project.write("train.py", TRAIN), "epochs", "0")
    assert project.lines("../done0")[0].split() == all_steps(0)


def test_sigterm_saves_but_still_kills_a_forked_helper(project):
    project.write(
        "train.py",
        """\
import multiprocessing, os, time, sweepq
lease = sweepq.Lease(range(4), save=lambda folder: None, load=lambda folder: None)
for batch in lease:
    ready = multiprocessing.Event()
    target = lambda: (ready.set(), time.sleep(1000))
    helper = multiprocessing.get_context("fork").Process(target=target)
    helper.start(), ready.wait(), helper.terminate(), helper.join()
    open("log", "a").write(f"{batch} {os.environ['SWEEPQ_ATTEMPT']}\\n")
    if batch == 1:
        os.kill(os.getpid(), 15)
""",
    )
    env = {"PYTHONPATH": str(REPOSITORY / "python")}
    project.sweepq("run", "--", sys.executable, "train.py", env=env)
    assert project.lines("log") == ["0 1", "1 1", "2 2", "3 2"]


def run_script(project, source, keys="", status=0):
    project.write("train.py", f"import os, sweepq\nnothing = lambda folder: None\n{source}")
    project.write("exp.yaml", f"command: {sys.executable} train.py\n{keys}")
    env = {"PYTHONPATH": str(REPOSITORY / "python")}
    [row] = project.json("run", "exp.yaml", env=env, status=status)
    return row


def test_a_second_lease_is_refused_before_it_can_roll_the_model_back(project):
    source = "for _ in range(2): list(sweepq.Lease(range(3), save=nothing, load=nothing))"

    row = run_script(project, source, status=1)

    assert "a trial can have only one Lease" in project.sweepq("logs", row["trial"]).stdout


def test_it_saves_on_the_steps_own_signal_and_reports_its_total(project):
    source = """\
import signal
lease = sweepq.Lease(range(3), save=nothing, load=nothing)
for epoch in lease.epochs(2):
    for batch in lease:
        open("log", "a").write(f"{epoch}.{batch} {os.environ['SWEEPQ_ATTEMPT']}\\n")
        if (epoch, batch) == (1, 1):
            os.kill(os.getpid(), signal.SIGUSR1)
"""

    row = run_script(project, source, "signal: USR1")

    assert project.lines("log") == ["0.0 1", "0.1 1", "0.2 1", "1.0 1", "1.1 1", "1.2 2"]
    assert row["metrics"] == {"progress": 6, "total": 6}
