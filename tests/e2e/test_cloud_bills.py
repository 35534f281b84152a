"""No instance is forgotten, whatever crashes, no result is lost, and the budget holds."""

import json
import os
import re
import signal
import threading
import time

import pytest

from harness import wait_until
from mock_cloud import GATED, Instance, MockEc2, on_ec2, on_gce


def kill_controller(project):
    os.kill(project.controller_pid(), signal.SIGKILL)
    wait_until(lambda: project.controller_pid() is None, "the controller to go")


def crash_during_the_launch(cloud):
    is_dead = threading.Event()
    cloud.after["launch"] = [lambda: is_dead.wait(120)]
    cloud.spec("true")
    cloud.project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: cloud.rented, "the launch")
    kill_controller(cloud.project)
    is_dead.set()


def test_a_launch_whose_answer_is_lost_makes_one_instance(cloud, project):
    cloud.is_listing_stale = True
    cloud.after["launch"] = ["outage", lambda: setattr(cloud, "is_listing_stale", False)]
    cloud.target("max_hosts: 3")
    cloud.spec("true")

    project.sweepq("run", "exp.yaml")

    assert cloud.calls.count("launch") == 2
    assert len(cloud.rented) == 1
    assert cloud.billed == []


@pytest.mark.parametrize(
    ("cloud", "verb"), [("ec2", ["resume"]), ("gce", ["stop", "--all"])], indirect=["cloud"]
)
def test_a_crash_before_the_answer_leaks_nothing(cloud, project, verb):
    cloud.target("max_hosts: 3")
    crash_during_the_launch(cloud)

    findings = project.sweepq("doctor", "sky", status=2).stdout
    assert "has no controller" in findings
    assert "terminate-instances" in findings or "instances delete" in findings
    project.sweepq(*verb)

    assert project.counts() == {"succeeded" if verb == ["resume"] else "stopped": 1}
    assert len(cloud.rented) == 1
    assert cloud.billed == []


@on_gce
def test_an_account_that_names_no_provider_is_taken_up(cloud, project):
    """As 0.2.0 wrote it."""
    cloud.start_gated()
    kill_controller(project)
    [file] = project.workspace.glob("clouds/*/account.json")
    account = json.loads(file.read_text())
    del account["rentals"][0]["place"]["provider"]
    file.write_text(json.dumps(account))

    project.sweepq("stop", "--all")

    assert cloud.billed == []


@on_ec2
def test_what_could_not_be_ended_is_ended_later_with_nothing_pending(cloud, project):
    cloud.before["terminate"] = ["outage"] * 100
    cloud.target()
    cloud.spec("true")
    assert "may still be billed" in project.sweepq("run", "exp.yaml").stderr
    assert cloud.bill()["instances"] == len(cloud.billed) == 1

    cloud.before.clear()
    project.sweepq("stop", "--all")

    assert cloud.bill()["instances"] == len(cloud.billed) == 0


def leave_a_trial_alone(cloud, target="", keeps_disk=True):
    """It writes its result once /mnt/open exists."""
    cloud.target(target)
    cloud.spec(f"{GATED}; echo done > {{trial_dir}}/result")
    cloud.project.sweepq("run", "exp.yaml", "--detach")
    cloud.wait_for_file("started.1")
    machine = cloud.rented[0].machine
    wait_until(lambda: machine.keeps_disk == keeps_disk, "the instance to be set to stop")
    kill_controller(cloud.project)
    return machine


def let_the_trial_end(cloud, machine):
    (cloud.shared / "open").touch()
    wait_until(lambda: any(machine.folder.glob("disk/home/**/attempts/*/exit")), "its end")


def assert_it_outlives(machine, minutes):
    """The clock jumps twice, since a supervisor may still be there at the first jump."""
    for _ in range(2):
        machine.hurry(minutes // 2)
        later = machine.minutes_hurried + 3
        wait_until(lambda at=later: machine.minutes_hurried >= at or not machine.is_on, "time")
    assert machine.is_on


def assert_the_result_comes_home(cloud):
    [row] = cloud.project.json("resume")
    assert (row["state"], row["attempts"]) == ("succeeded", 1)
    assert (cloud.project.root / row["dir"] / "result").read_text() == "done\n"
    assert len(cloud.rented) == 1
    assert cloud.billed == []


def test_an_abandoned_instance_stops_after_its_trial_and_hands_over_the_result(cloud, project):
    machine = leave_a_trial_alone(cloud)
    assert_it_outlives(machine, minutes=120)
    let_the_trial_end(cloud, machine)

    wait_until(lambda: machine.hurry(1) or machine.ended_itself, "the watchdog")

    assert "still billed for its disk; `sweepq resume`" in project.sweepq("status").stdout
    assert "`sweepq resume` fetches" in project.sweepq("doctor", "sky", status=2).stdout
    cloud.before["start"] = ["capacity"]
    assert_the_result_comes_home(cloud)


def test_a_controller_that_has_slept_fetches_the_result_by_itself(cloud, project):
    cloud.start_gated()
    machine = cloud.rented[0].machine
    wait_until(lambda: machine.keeps_disk, "the instance to be set to stop")
    controller = project.controller_pid()
    os.kill(controller, signal.SIGSTOP)
    try:
        let_the_trial_end(cloud, machine)
        machine.hurry(24 * 60)
        wait_until(lambda: machine.ended_itself, "the watchdog")
    finally:
        os.kill(controller, signal.SIGCONT)

    wait_until(lambda: not cloud.billed, "the instance to end")

    [row] = project.json("results", "exp")
    assert (row["state"], row["attempts"]) == ("succeeded", 1)
    assert len(cloud.rented) == 1


def make_older(project, machine, seconds):
    """Moves the times that the account and the stopped instance's watchdog have into the past."""
    [file] = project.workspace.glob("clouds/*/account.json")
    account = json.loads(file.read_text())
    for key in ("asked", "ends_at"):
        account["rentals"][0][key] -= seconds
    file.write_text(json.dumps(account))
    watchdog = machine.folder / "disk/var/lib/sweepq/watchdog"
    text, count = re.subn(
        r"(?<=\nends_at=)\d+", lambda end: str(int(end[0]) - seconds), watchdog.read_text()
    )
    assert count == 1
    watchdog.write_text(text)


def test_a_result_outlasts_max_age(cloud, project):
    machine = leave_a_trial_alone(cloud, "max_age: 1h, abandoned_after: 9h")
    let_the_trial_end(cloud, machine)

    machine.hurry(60)
    wait_until(lambda: machine.ended_itself, "the watchdog")
    make_older(project, machine, seconds=3600)

    assert_the_result_comes_home(cloud)


def test_stop_ends_an_instance_that_has_stopped(cloud, project):
    leave_a_trial_alone(cloud).pull_the_plug()
    cloud.before["start"] = ["capacity"] * 100

    project.sweepq("stop", "--all")

    assert cloud.billed == []


@on_ec2
@pytest.mark.parametrize("target", ["spot: true", ""])
def test_an_instance_that_cannot_stop_stays_up_with_its_result(cloud, target):
    cloud.before["switch"] = ["forbidden"] * 100
    machine = leave_a_trial_alone(cloud, target, keeps_disk=False)
    let_the_trial_end(cloud, machine)

    assert_it_outlives(machine, minutes=23 * 60)

    assert_the_result_comes_home(cloud)


@on_ec2
def test_an_instance_that_cannot_stop_still_ends_at_max_age(cloud):
    machine = leave_a_trial_alone(cloud, "spot: true", keeps_disk=False)
    let_the_trial_end(cloud, machine)

    machine.hurry(24 * 60)

    wait_until(lambda: not cloud.billed, "the watchdog")


def test_an_abandoned_instance_with_nothing_to_fetch_leaves_no_disk(cloud, project):
    cloud.start_gated((1, 2), "max_hosts: 2")
    wait_until(lambda: all(one.machine.keeps_disk for one in cloud.rented), "both to be set")
    (cloud.shared / "open.1").touch()
    [idle] = wait_until(
        lambda: [one for one in cloud.rented if not one.machine.has_attempts], "a fetch"
    )
    wait_until(lambda: not idle.stops_at_shutdown, "the instance to be set back")
    kill_controller(project)

    if isinstance(cloud, MockEc2):
        wait_until(lambda: idle.machine.hurry(1) or cloud.is_gone(idle), "the watchdog")
    else:  # GCE deletes it at its time limit, but only if it still runs.
        assert_it_outlives(idle.machine, minutes=24 * 60)


def test_an_account_of_an_earlier_release_is_taken_up(cloud, project):
    machine = leave_a_trial_alone(cloud)
    [file] = project.workspace.glob("clouds/*/account.json")
    account = json.loads(file.read_text())
    for key in ("gpus", "keeps_disk", "may_switch"):
        del account["rentals"][0][key]
    file.write_text(json.dumps(account))
    let_the_trial_end(cloud, machine)

    assert_the_result_comes_home(cloud)


@on_ec2
def test_an_instance_ends_itself_at_its_max_age_whatever_goes_on(cloud, project):
    cloud.target("max_age: 5s, boot: [sleep 1000]")
    crash_during_the_launch(cloud)

    wait_until(lambda: cloud.rented[0].machine.ended_itself, "the watchdog")

    assert time.time() >= int(cloud.rented[0].tags["sweepq-ends"])


@on_ec2
def test_the_budget_is_kept_across_runs_and_can_be_raised(cloud, project):
    cloud.target("price: 6, budget: 1.05")
    cloud.spec("true")
    project.sweepq("run", "exp.yaml")
    assert "of its budget of $1.05" in project.sweepq("status").stdout

    cloud.spec("true", "[1, 2]")
    assert "raise `budget`" in project.sweepq("run", "exp.yaml", status=1).stderr
    assert len(cloud.rented) == 1

    cloud.target("price: 6, budget: 20")
    project.sweepq("run", "exp.yaml")
    assert cloud.bill()["spent"] >= 0.2  # Each is billed for a minute at least.
    assert cloud.bill()["budget"] == 20


@on_ec2
def test_a_spent_budget_ends_an_instance_that_runs_a_trial(cloud, project):
    cloud.start_gated(target="price: 6, budget: 20")

    cloud.target("price: 6, budget: 0.05")
    cloud.spec(GATED, "[1, 2]")
    run = project.sweepq("run", "exp.yaml", status=1)

    assert "budget of $0.05" in run.stderr
    assert len(cloud.rented) == 1
    assert cloud.billed == []


@on_ec2
def test_an_instance_is_told_when_the_budget_ends_and_keeps_to_that_alone(cloud, project):
    cloud.target("price: 6, budget: 60, max_hosts: 2")
    watch = "while :; do cp /var/lib/sweepq/deadline /mnt/deadline.{n}; sleep 0.2; done"
    cloud.spec(
        f"(until [ -e /mnt/now ]; do sleep 0.1; done; echo 1 >/var/lib/sweepq/deadline) & {watch}"
    )

    def hours_left():
        file = cloud.shared / "deadline.1"
        text = file.read_text() if file.exists() else ""
        return text and round((int(text) - time.time()) / 3600)

    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: hours_left() == 10, "the first deadline", timeout=120)
    project.write("exp.yaml", (project.root / "exp.yaml").read_text().replace("[1]", "[1, 2]"))
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: hours_left() == 5, "the deadline to be shared", timeout=120)

    kill_controller(project)
    (cloud.shared / "now").touch()
    wait_until(lambda: cloud.rented[0].machine.ended_itself, "the watchdog")


def test_doctor_lists_strays_and_ends_none(cloud, project):
    def tagged(name, ends):
        return {"sweepq-name": name, "sweepq-workspace": "elsewhere", "sweepq-ends": str(ends)}

    soon = int(time.time()) + 3600
    cloud.target()
    cloud.instances.append(Instance("theirs", tagged("theirs", soon)))
    assert "theirs" in project.sweepq("doctor", "sky").stdout

    cloud.instances.append(Instance("stopped", tagged("stopped", soon), is_stopped=True))
    cloud.instances.append(Instance("overdue", tagged("overdue", 1)))
    findings = project.json("doctor", "sky", status=2)

    stopped, overdue = (finding["text"] for finding in findings if not finding["ok"])
    assert "its disk is still billed" in stopped
    assert "past its max_age" in overdue
    assert "--instance-ids overdue" in overdue or "instances delete overdue" in overdue
    assert not {"launch", "terminate"} & set(cloud.calls)
