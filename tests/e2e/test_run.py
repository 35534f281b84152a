"""`sweepq run`, from one line to a ranked table."""

import json
import signal
import sys
from pathlib import Path

from harness import wait_until

TRAIN = """\
while [ $# -gt 0 ]; do declare "${1#--}=$2"; shift 2; done
echo "$lr $momentum" >> ran
awk "BEGIN { print \\"accuracy:\\", $momentum - $lr }"
"""


def test_one_line_runs_the_grid_and_prints_the_best_first(project):
    project.write("train.sh", TRAIN)
    grid = ["-p", "lr=0.1,0.01,0.001", "-p", "momentum=0.5,0.9"]

    run = project.sweepq("run", *grid, "--maximize", "accuracy", "--", "bash", "train.sh")

    header, *rows = [line.split() for line in run.stdout.splitlines()]
    assert header == ["trial", "state", "lr", "momentum", "accuracy", "time"]
    assert [row[4] for row in rows] == ["0.899", "0.89", "0.8", "0.499", "0.49", "0.4"]
    assert rows[0][1:4] == ["succeeded", "0.001", "0.9"]
    assert len(project.lines("ran")) == 6
    assert "6 succeeded" in run.stderr


def test_json_describes_each_trial(project):
    command = "echo loss={x} | tee {trial_dir}/out"
    [row] = project.json("run", "--name", "one", "-p", "x=0.5", "--minimize", "loss", "--", command)

    assert (Path(row.pop("dir")) / "out").read_text() == "loss=0.5\n"
    assert 0 <= row.pop("seconds") < 120
    assert len(row.pop("trial")) == 16
    assert row == {
        "experiment": "one",
        "step": "main",
        "state": "succeeded",
        "params": {"x": 0.5},
        "metrics": {"loss": 0.5},
        "attempts": 1,
        "exit_code": 0,
    }


def test_one_failure_gives_status_1_and_the_others_still_run(project):
    rows = project.json("run", "-j", 1, "-p", "code=3,0", "--", "exit {code}", status=1)

    assert [(row["state"], row["exit_code"]) for row in rows] == [("failed", 3), ("succeeded", 0)]


def test_a_failure_shows_with_the_end_of_its_log_while_others_run(project, gates):
    with (project.root / "stderr").open("w") as stderr:
        run = project.start("run", "-j", 2, "-p", "n=a,b", "--", "gate {n} 7", stderr=stderr)
    gates.wait_for("a", "b")

    gates.open("a")

    wait_until(lambda: "    | a has started" in project.lines("stderr"), "the failure to show")
    assert project.lines("stderr")[1].endswith("failed: exit code 7  n=a")
    assert run.poll() is None


def test_a_string_command_runs_under_bash(project):
    project.sweepq("run", "--", "words=(a b); [[ -n $BASH_VERSION ]] && echo ${words[1]} > out")

    assert project.lines("out") == ["b"]


def test_a_trial_is_told_about_itself(project):
    project.write(
        "dump.py",
        "import json, os, sys\n"
        "found = {**os.environ, 'argv': sys.argv[1:], 'files': os.listdir(sys.argv[2])}\n"
        "json.dump(found, open('dump.json', 'w'))\n",
    )
    built_in = ["{trial}", "{trial_dir}", "{attempt}", "{port}", "{gpus}", "{nodes}", "{node_rank}"]

    [row] = project.json("run", "-p", "a=1", "--", sys.executable, "dump.py", *built_in, "{a}")

    seen = json.loads((project.root / "dump.json").read_text())
    assert seen["argv"] == [row["trial"], row["dir"], "1", seen["MASTER_PORT"], "0", "1", "0", "1"]
    assert (seen["SWEEPQ_TRIAL"], seen["SWEEPQ_TRIAL_DIR"]) == (row["trial"], row["dir"])
    assert (seen["SWEEPQ_ATTEMPT"], seen["PYTHONUNBUFFERED"]) == ("1", "1")
    assert json.loads(seen["SWEEPQ_PARAMS"]) == {"a": 1}
    assert seen["files"] == []


def test_trials_that_run_together_get_different_ports(project, gates):
    project.sweepq("run", "--detach", "-j", 3, "-p", "n=1..3", "--", "gate {port}; true {n}")

    gates.wait_for_count(3)

    assert len(set(gates.started())) == 3


def test_paths_start_at_the_file_and_the_workspace_is_found_from_below(project):
    project.write("sweepq.yaml", "pools: {license: 1}\n")
    project.write("a/sweep.yaml", "command: pwd > where\n")
    below = project.write("b/c/.keep", "").parent

    [row] = project.json("run", "../../a/sweep.yaml", cwd=below)

    assert project.lines("a/where") == [str(project.root / "a")]
    assert row["experiment"] == "a/sweep.yaml"
    assert Path(row["dir"]).is_relative_to(project.workspace)


def test_the_flag_and_the_variable_move_the_workspace(project):
    elsewhere = project.base / "state"

    [row] = project.json("run", "--workspace", elsewhere, "--", "true")

    assert Path(row["dir"]).is_relative_to(elsewhere)
    assert not project.workspace.exists()
    assert project.json("results", env={"SWEEPQ_WORKSPACE": str(elsewhere)}) == [row]


def test_the_controller_leaves_when_the_work_is_done(project, gates):
    project.sweepq("run", "--detach", "--", "gate a")
    assert project.controller_pid() in project.processes()

    gates.open_all()

    wait_until(lambda: not project.processes(), "every process to leave")
    assert project.counts() == {"succeeded": 1}


def test_sigint_without_a_terminal_stops_only_this_runs_trials(project, gates):
    project.sweepq("run", "--detach", "--name", "other", "-j", 1, "--", "gate other")
    command = "trap 'echo saved > {n}; exit' TERM; gate {n} & wait"
    run = project.start("run", "--name", "mine", "-j", 1, "-p", "n=a,b", "--", command)
    gates.wait_for("other", "a")

    run.send_signal(signal.SIGINT)

    assert run.wait(60) == 130
    assert project.lines("a") == ["saved"]
    assert project.counts("mine") == {"stopped": 2}
    assert project.counts("other") == {"running": 1}
