"""Links, hosts and controllers that fail under a sweep on SSH hosts."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from faults import gate
from gated_sweep import gated
from harness import is_alive, wait_until
from ssh_lab import GATED


def kill_controller(project):
    os.kill(project.controller_pid(), signal.SIGKILL)
    wait_until(lambda: project.controller_pid() is None, "the controller to die")


def restart_sshd(project, box):
    box.stop()
    box.start()


def replace_controller(project, box):
    kill_controller(project)
    project.sweepq("resume", "--detach")


@pytest.mark.parametrize(
    "mishap",
    [
        lambda project, box: box.cut_links(),
        lambda project, box: box.freeze_links(),
        restart_sshd,
        replace_controller,
    ],
    ids=["cut", "frozen", "sshd", "controller"],
)
def test_trials_go_on_and_are_picked_up_again(project, lab, mishap):
    [box] = lab.target("box", cpus=2, lost_after="1s")
    lab.spec(f"echo before\n{GATED}echo after; echo {{n}} > {{trial_dir}}/out", "[1, 2, 3]")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(2)
    logins = box.count_logins()

    mishap(project, box)
    lab.open(1)
    wait_until(lambda: box.count_logins() > logins, "a new connection")
    lab.started(3)
    lab.open()
    project.sweepq("wait")

    assert sorted(lab.started()) == [(value, "box", "1") for value in "123"]
    rows = project.json("results")
    assert [row["state"] for row in rows] == ["succeeded"] * 3
    for row in rows:
        assert project.sweepq("logs", row["trial"]).stdout == "before\nafter\n"
        assert Path(row["dir"], "out").read_text() == f"{row['params']['n']}\n"


def test_a_host_that_comes_back_is_not_given_more_than_it_has(project, lab):
    [box] = lab.target("box", cpus=1)
    lab.spec(GATED, "[1, 2]")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)

    def waits_for(words):
        return words in project.sweepq("status").stdout

    box.stop()
    wait_until(lambda: waits_for("lab/box cannot be reached"), "the loss to be told")
    box.start()
    wait_until(lambda: waits_for("it needs 1 CPU, with 0 free"), "the host to be back, and full")
    assert len(lab.started()) == 1


def test_what_ended_with_no_controller_is_collected(project, lab):
    [box] = lab.target("box")
    lab.spec(GATED + "echo score: 3; touch {trial_dir}/out", more="maximize: score")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)
    kill_controller(project)
    lab.open()
    wait_until(lambda: not box.processes(), "the trial to end")

    project.sweepq("resume")

    [row] = project.json("results")
    assert (row["state"], row["attempts"], row["metrics"]) == ("succeeded", 1, {"score": 3})
    assert Path(row["dir"], "out").exists()


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_trial_whose_attempt_folder_is_deleted_here_runs_once(project, lab, is_killed):
    lab.target("box1", "box2")
    lab.spec("echo score: 3\n" + GATED + "echo done", more="maximize: score")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)
    wait_until(lambda: list(project.workspace.glob("attempts/*/log")), "its first line")
    wait_until(lambda: project.json("results")[0]["state"] == "running", "its start to be stored")
    if is_killed:
        kill_controller(project)

    shutil.rmtree(project.workspace / "attempts")
    project.sweepq("resume", "--detach")
    lab.open()

    [row] = project.json("wait")
    assert (row["state"], row["attempts"], row["metrics"]) == ("succeeded", 1, {"score": 3})
    assert project.sweepq("logs", row["trial"]).stdout == "score: 3\ndone\n"
    assert len(lab.started()) == 1


def test_a_trial_whose_attempt_folder_is_deleted_there_never_runs_twice_at_once(project, lab):
    [box] = lab.target("box")
    lab.spec(gated("$TEST_PROJECT", "$$"))
    project.sweepq("run", "exp.yaml", "--detach")
    [(_, first)] = lab.started(1)
    kill_controller(project)

    [attempts] = box.home.rglob("attempts")
    shutil.rmtree(attempts.rename(box.home / "deleted"))
    project.sweepq("resume", "--detach")

    lab.started(2)
    assert not is_alive(int(first))
    lab.open()
    assert [row["state"] for row in project.json("wait")] == ["succeeded"]


def test_the_trials_of_a_lost_host_move_with_their_last_checkpoint(project, lab):
    first, _ = lab.target("box1", "box2", cpus=1, lost_after="1s", sync_every="0.2s")
    lab.spec(
        'echo "$BOX" >> {trial_dir}/visited\n' + GATED + "echo {resume_args}",
        "[1, 2]",
        "checkpoint: visited\nresume_args: --from {checkpoint}",
    )
    project.sweepq("run", "exp.yaml", "--detach")
    [stranded] = [value for value, host, _ in lab.started(2) if host == "box1"]
    wait_until(lambda: len(list(project.workspace.glob("trials/*/visited"))) == 2, "a sync")

    first.stop()
    lab.open(3 - int(stranded))
    assert lab.started(3)[2] == (stranded, "box2", "2")
    first.start()

    def is_still_running():
        return list(first.home.glob("**/attempts/*"))

    wait_until(lambda: not is_still_running(), "the abandoned attempt to be ended")
    lab.open()
    project.sweepq("wait")
    [row] = [row for row in project.json("results") if row["attempts"] == 2]
    assert Path(row["dir"], "visited").read_text() == "box1\nbox2\n"
    assert "/box2/home/" in project.sweepq("logs", row["trial"]).stdout


def test_the_trial_of_the_only_host_moves_to_another_target_when_that_is_lost(project, lab):
    [box] = lab.target("box", lost_after="1s")
    lab.spec(GATED, "[1, 2]", target="[lab, local]")
    project.write("../home/.config/sweepq/config.yaml", "targets: {local: {cpus: 1}}")
    project.sweepq("run", "exp.yaml", "--detach")
    [stranded, *_] = [start[0] for start in lab.started(2) if "box" in start]

    box.stop()
    lab.open()

    project.sweepq("wait")
    assert (stranded, "2") in lab.started()


def test_a_host_that_has_lost_its_files_resumes_from_the_last_sync(project, lab):
    [box] = lab.target("box", sync_every="0.2s")
    lab.spec(
        "touch {trial_dir}/saved\n" + GATED + "echo {resume_args}",
        more="checkpoint: saved\nresume_args: resumed",
    )
    run = project.start("run", "exp.yaml")
    wait_until(lambda: list(project.workspace.glob("trials/*/saved")), "a sync")

    box.power_off()
    shutil.rmtree(box.home / ".local/share/sweepq/outposts")
    lab.open()
    box.start()

    assert run.wait() == 0
    [row] = project.json("results")
    assert project.sweepq("logs", row["trial"]).stdout == "resumed\n"


@pytest.mark.parametrize("mishap", [restart_sshd, replace_controller])
def test_a_trial_is_not_lost_when_the_folder_is_changed_under_it(project, lab, mishap):
    lab.target("box", cpus=2)
    lab.spec(GATED)
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)
    [box] = lab.target("box", cpus=2, folder="~/other")
    lab.spec(GATED, "[1, 2]")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(2)

    mishap(project, box)
    lab.open()
    project.sweepq("wait")

    assert sorted(lab.started()) == [("1", "box", "1"), ("2", "box", "1")]


def test_a_trial_is_picked_up_on_a_host_that_only_another_run_listed(project, lab):
    lab.target("old", cpus=1, lost_after="1s")
    lab.spec(GATED, "[1, 2]")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)
    _, new = lab.target("old", "new", cpus=1)
    project.sweepq("run", "--target", "lab", "--detach", "--name", "other", "--", "true")
    lab.started(2)
    project.sweepq("stop", "other")

    replace_controller(project, new)
    lab.open()
    project.sweepq("wait", "exp")

    assert sorted(lab.started()) == [("1", "old", "1"), ("2", "new", "1")]


def test_a_trial_is_still_followed_on_a_host_whose_disk_has_filled(project, lab):
    [box] = lab.target("box")
    outposts = box.home / ".local/share/sweepq/outposts"
    outposts.mkdir(parents=True)
    box.stop()
    lab.hidden.append(outposts)  # That gives it a disk of its own.
    box.start()
    lab.spec(f"echo before\n{GATED}echo after; sleep 1000")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)
    inside = ["nsenter", "--mount", f"--target={box.connections()[0]}"]
    subprocess.run([*inside, "mount", "-o", "remount,size=1m", outposts], check=True)
    assert subprocess.run([*inside, "cp", "/dev/zero", outposts], check=False).returncode

    box.cut_links()
    lab.open()

    [row] = project.json("results")
    wait_until(lambda: "after" in project.sweepq("logs", row["trial"]).stdout, "more of the log")


def test_a_reboot_costs_no_retry(project, lab):
    [box] = lab.target("box")
    lab.spec(GATED)
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)

    box.power_off()
    box.start()

    assert lab.started(2)[1] == ("1", "box", "2")
    lab.open()
    project.sweepq("wait")


def test_stop_does_not_wait_for_ever_for_a_host(project, lab):
    [box] = lab.target("box")
    lab.spec("echo precious > {trial_dir}/state\n" + GATED)
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)
    box.stop()

    project.sweepq("stop", "exp")

    assert project.counts() == {"stopped": 1}
    assert box.processes()
    box.start()
    told = project.sweepq("run", "--target", "lab", "--", "true").stderr
    wait_until(lambda: not box.processes(), "the next visit to end it")
    place = told.split("left unfetched is in ")[1].splitlines()[0]
    assert Path(place, "state").read_text() == "precious\n"


def test_stop_does_not_wait_for_the_code_to_be_sent(project, lab):
    [box] = lab.target("box")
    # Only the session for files comes after the agent has made that folder.
    (box.home / ".bashrc").write_text(
        "[ -d ~/.local/share/sweepq/outposts ] && touch ~/sending && sleep 1000\n"
    )
    lab.spec("true")
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until((box.home / "sending").exists, "the code to be on its way")

    project.sweepq("stop", "exp", timeout=60)

    assert project.counts() == {"stopped": 1}


def test_a_host_on_which_everything_fails_is_set_aside(project, lab):
    good, _ = lab.target("good", "broken", cpus=1)
    (good.bin / "train").write_text("#!/bin/sh\n")
    (good.bin / "train").chmod(0o755)
    # A host is judged by the others, so the failures wait until the good one is at work.
    fail = f"{{ {gate('$TEST_PROJECT/started')}; exit 1; }}"
    lab.spec(f"train || {fail}\n{GATED}", "{range: [1, 20]}")
    run = project.start("run", "exp.yaml")
    wait_until(lambda: project.counts().get("failed") == 3, "three failures")

    lab.open()

    assert "lab/broken is set aside" in run.communicate()[1]
    assert project.counts() == {"succeeded": 20}
    assert sum(row["attempts"] for row in project.json("results")) <= 24


def test_a_script_that_fails_everywhere_sets_no_host_aside(project, lab):
    lab.target("box1", "box2", cpus=1)
    lab.spec("exit 3", "{range: [1, 12]}")

    run = project.sweepq("run", "exp.yaml", status=1)

    assert "set aside" not in run.stderr
    assert [row["attempts"] for row in project.json("results")] == [1] * 12


def test_one_host_that_is_down_does_not_hold_up_the_others(project, lab):
    down, _ = lab.target("down", "up")
    down.stop()
    lab.spec("true", "[1, 2, 3]")

    assert "lab/down cannot be reached" in project.sweepq("run", "exp.yaml").stderr


def test_a_host_that_cannot_take_the_code_costs_no_retry(project, lab):
    cramped, _ = lab.target("cramped", "roomy", cpus=1)
    (cramped.home / ".bashrc").write_text("[ -d ~/.local/share/sweepq/bin ] && ulimit -f 100\n")
    project.write("large.bin", os.urandom(200_000))
    lab.spec(GATED, "[1, 2]")
    run = project.start("run", "exp.yaml")

    assert any("lab/cramped cannot start trials" in line for line in run.stderr)
    lab.open()

    assert run.wait() == 0
    assert sorted(lab.started()) == [("1", "roomy", "1"), ("2", "roomy", "1")]
