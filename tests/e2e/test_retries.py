"""Each way that an attempt can end, what it costs, and what `why` says of it."""

import json
import os
import signal

import pytest

from fake_gpus import FakeGpus
from faults import (
    causes,
    finish,
    gate,
    parent_of,
    read_until,
    set_cpus,
    setbacks,
    wait_for_pids,
    why,
    write_spec,
)

OUT_OF_MEMORY = "echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1"


def test_a_failure_is_final_by_default(project):
    [row] = project.json("run", write_spec(project, command="echo oops; exit 3"), status=1)

    assert (row["state"], row["attempts"], row["exit_code"]) == ("failed", 1, 3)
    account = project.sweepq("why", row["trial"]).stdout
    assert "failed: exit code 3" in account
    assert "| oops" in account


def test_retries_wait_longer_each_time(project):
    project.sweepq("run", write_spec(project, command="[ {attempt} = 3 ]", retries=5))

    account = why(project)
    first, second, third = attempts = account["attempts"]
    assert [attempt["exit_code"] for attempt in attempts] == [1, 1, 0]
    assert second["started"] - first["started"] >= 1
    assert third["started"] - second["started"] >= 2
    assert second["note"] == "it goes again as retry 2 of 5"
    assert setbacks(account) == {"failures": 2}


def test_retries_run_out_and_are_renewed_by_retry(project):
    spec = write_spec(project, command="[ {attempt} = 4 ]", retries=1)
    project.sweepq("run", spec, status=1)
    assert why(project)["reason"] == "exit code 1; no retry is left of 1"

    [row] = project.json("retry", "sweep")

    assert (row["state"], row["attempts"]) == ("succeeded", 4)


def test_a_trial_that_backs_off_gives_its_place_to_the_next(project):
    set_cpus(project, 1)
    command = "echo {n}.{attempt} >> order; [ {n}.{attempt} != 1.1 ]"

    project.sweepq("run", write_spec(project, command=command, params={"n": [1, 2]}, retries=1))

    assert project.lines("order") == ["1.1", "2.1", "1.2"]


def test_a_timeout_costs_a_retry(project):
    spec = write_spec(project, command="sleep 600", timeout=0.2, retries=1)

    project.sweepq("run", spec, status=1)

    account = why(project)
    assert setbacks(account) == {"timeouts": 2}
    assert account["reason"].startswith("timed out")


def test_a_clean_exit_after_the_timeout_is_still_a_timeout(project):
    command = "trap 'exit 0' TERM; sleep 600 & wait"

    project.sweepq("run", write_spec(project, command=command, timeout=1), status=1)

    assert causes(why(project)) == ["timeout"]


def test_a_stalled_trial_is_launched_again_at_no_cost(project):
    command = "[ {attempt} = 2 ] || sleep 600"

    project.sweepq("run", write_spec(project, command=command, stall=4))

    account = why(project)
    assert causes(account) == ["stall", "exit"]
    assert setbacks(account) == {"stalls": 1}
    assert "stalled: no output for 4" in project.sweepq("why", account["trial"]).stdout


@pytest.mark.parametrize("report", ["echo working", "echo '{\"step\": 1}' >> $SWEEPQ_METRICS"])
def test_output_or_a_metric_keeps_a_stall_away(project, report):
    command = f"while [ $SECONDS -lt 9 ]; do {report}; sleep 0.05; done"

    project.sweepq("run", write_spec(project, command=command, stall=4, max_attempts=1))

    assert causes(why(project)) == ["exit"]


def test_a_trial_that_always_stalls_stops_at_max_attempts(project):
    spec = write_spec(project, command="sleep 600", stall=0.1, max_attempts=3)

    project.sweepq("run", spec, status=1)

    account = why(project)
    assert (account["state"], setbacks(account)) == ("failed", {"stalls": 3})
    assert "not done after 3 attempts, which is max_attempts" in account["reason"]


@pytest.mark.parametrize("exit_code", [0, 1])
def test_a_preempted_trial_gets_its_signal_and_goes_on_from_its_checkpoint(project, exit_code):
    project.write(
        "train",
        f"""#!/bin/bash
        echo "$*" >> arguments
        [ $# -gt 0 ] && exit
        trap 'touch $SWEEPQ_TRIAL_DIR/saved.pt; exit {exit_code}' USR1
        echo $$ >> pids
        {gate()}""",
        executable=True,
    )
    keys = {"signal": "USR1", "checkpoint": "*.pt", "resume_args": "--from {checkpoint}"}
    client = project.start("run", "--json", write_spec(project, command=["./train"], **keys))
    [job] = wait_for_pids(project, 1)

    os.kill(parent_of(job), signal.SIGTERM)

    [row] = json.loads(finish(client)[0])
    assert project.lines("arguments") == ["", f"--from {row['dir']}/saved.pt"]
    assert setbacks(why(project)) == {"preemptions": 1}


def test_the_end_of_an_allocation_costs_no_retry(project):
    command = "[ {attempt} = 2 ] || sleep 600"

    project.sweepq("run", write_spec(project, command=command, resources={"time": 4}))

    assert causes(why(project)) == ["time_limit", "exit"]


def test_resume_args_are_added_from_the_second_attempt_on(project):
    command = "echo start {resume_args} end >> arguments; [ {attempt} = 2 ]"

    project.sweepq("run", write_spec(project, command=command, resume_args="--resume", retries=1))

    assert project.lines("arguments") == ["start end", "start --resume end"]


def test_resume_args_wait_for_a_checkpoint_and_name_the_newest(project):
    project.write(
        "train",
        """#!/bin/bash
        echo "${1##*/}" >> arguments
        cd "$SWEEPQ_TRIAL_DIR"
        [ $SWEEPQ_ATTEMPT = 2 ] && touch -d '1 hour ago' 9.pt && touch 10.pt
        [ $SWEEPQ_ATTEMPT = 3 ] && touch finished
        exit 0""",
        executable=True,
    )
    keys = {"checkpoint": "*.pt", "resume_args": "{checkpoint}"}
    done = {"file": "{trial_dir}/finished"}

    project.sweepq("run", write_spec(project, command=["./train"], done_when=done, **keys))

    assert project.lines("arguments") == ["", "", "10.pt"]


def test_max_failures_ends_a_sweep_that_one_bug_fails(project):
    set_cpus(project, 1)
    params = {"n": {"range": [1, 500]}}
    spec = write_spec(project, command="echo {n} >> ran; exit 1", params=params, max_failures=2)

    run = project.sweepq("run", spec, status=1)

    assert project.lines("ran") == ["1", "2"]
    assert project.counts() == {"failed": 2, "stopped": 498}
    assert "2 trials failed, and max_failures was reached" in run.stderr
    last = project.json("results")[-1]
    assert "max_failures" in project.json("why", last["trial"])["reason"]


def test_a_failure_is_shown_with_its_log_while_the_sweep_goes_on(project):
    command = f"if [ {{n}} = 1 ]; then echo KeyError: $((6 * 7)); exit 1; fi; {gate()}"
    client = project.start("run", write_spec(project, command=command, params={"n": [1, 2]}))

    shown = read_until(client.stderr, "KeyError: 42")

    assert "failed: exit code 1" in shown
    project.write("go", "")
    finish(client, status=1)


def test_out_of_memory_on_a_shared_gpu_is_tried_again_with_the_gpu_to_itself(project):
    FakeGpus(project, 1)
    set_cpus(project, 2)
    command = f"""
        echo start {{n}} >> events
        case {{n}}.{{attempt}} in
          1.1) {gate("neighbour")}; {OUT_OF_MEMORY};;
          2.1) touch neighbour; {gate()}; echo end 2 >> events;;
        esac"""
    spec = write_spec(project, command=command, params={"n": [1, 2]}, resources={"gpus": 0.5})
    client = project.start("run", "--json", spec)
    read_until(client.stderr, "with the GPU to itself")

    project.write("go", "")

    rows = json.loads(finish(client)[0])
    assert {row["params"]["n"]: row["attempts"] for row in rows} == {1: 2, 2: 1}
    assert project.lines("events")[2:] == ["end 2", "start 1"]


@pytest.mark.parametrize(("gpus", "attempts"), [(1, 1), (0.5, 2)])
def test_out_of_memory_with_the_whole_gpu_is_a_failure(project, gpus, attempts):
    FakeGpus(project, 1)
    spec = write_spec(project, command=OUT_OF_MEMORY, resources={"gpus": gpus})

    [row] = project.json("run", spec, status=1)

    assert row["attempts"] == attempts
    assert "out of GPU memory" in why(project)["reason"]
