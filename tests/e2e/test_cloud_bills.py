"""No instance is forgotten, whatever crashes, and none costs more than the budget."""

import os
import signal
import threading
import time

import pytest

from harness import wait_until
from mock_cloud import GATED, Instance, on_ec2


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


@on_ec2
def test_a_new_controller_takes_up_the_instance_and_its_trial(cloud, project):
    cloud.start_gated()
    kill_controller(project)
    (cloud.shared / "open").touch()

    [row] = project.json("resume")

    assert (row["state"], row["attempts"]) == ("succeeded", 1)
    assert len(cloud.rented) == 1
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


def test_an_abandoned_instance_ends_itself_but_not_while_a_trial_runs(cloud, project):
    cloud.start_gated(target="abandoned_after: 90s")
    machine = cloud.rented[-1].machine
    kill_controller(project)

    machine.hurry()
    wait_until(lambda: machine.minutes_hurried >= 4 or not machine.is_on, "time to pass")
    assert machine.is_on
    (cloud.shared / "open").touch()
    wait_until(lambda: machine.ended_itself, "the watchdog")

    project.sweepq("stop", "--all")
    assert cloud.billed == []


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
