"""Paid hosts beside free ones. Each instance is a real sshd, rented from a model of EC2."""

import json

import pytest

from harness import wait_until

pytestmark = pytest.mark.parametrize("cloud", ["ec2"], indirect=True)

# Its progress is the tenths of a second that it has run, so it takes an hour on any machine.
AN_HOUR = """\
start=$(date +%s%1N)
while sleep 0.2; do echo "progress: $(( $(date +%s%1N) - start ))"; done
"""


def start(cloud, deadline="", sky="max_hosts: 4, price: 1"):
    project = cloud.project
    cloud.target(sky)
    project.write("sweepq.yaml", "\n".join([*project.lines("sweepq.yaml"), "  local: {cpus: 1}"]))
    project.write(
        "exp.yaml",
        f"name: exp\ntarget: [local, sky]\ncommand: {json.dumps(AN_HOUR)}\nomit_args: [n]\n"
        "params: {n: {range: [1, 12]}}\nspeed_depends_on: []\n"
        "progress: {metric: progress, total: 36000}\n" + (deadline and f"deadline: {deadline}"),
    )
    return project.start("run", "exp.yaml")


def wait_for_forecast(project):
    def forecast():
        return [
            one["forecast"] for one in project.json("status")["experiments"] if "forecast" in one
        ]

    return wait_until(forecast, "a forecast")[0]


@pytest.mark.parametrize("deadline", ["", "2d"])
def test_nothing_is_rented_that_no_deadline_needs(cloud, project, deadline):
    start(cloud, deadline)

    forecast = wait_for_forecast(project)

    assert forecast["seconds"] == pytest.approx(12 * 3600, rel=0.25)
    assert forecast["cost"] == 0
    assert project.counts() == {"running": 1, "waiting": 11}
    assert "launch" not in cloud.calls


def test_only_the_hosts_that_the_deadline_needs_are_rented(cloud, project):
    start(cloud, "8h30m")  # Twelve hours' work on two places, with time to spare.

    wait_until(lambda: project.counts().get("running") == 2, "a trial on a rented host", 120)

    forecast = project.json("forecast")
    assert (forecast["meets_deadline"], forecast["rented"]) == (True, {"sky": 1})
    assert forecast["cost"] == pytest.approx(6, rel=0.25)
    assert len(cloud.rented) == 1


def test_a_deadline_out_of_reach_rents_what_is_allowed_and_warns(cloud, project):
    run = start(cloud, "1h", "max_hosts: 2, price: 1")

    wait_until(lambda: project.counts().get("running") == 3, "trials on both hosts", 120)

    assert project.json("forecast")["meets_deadline"] is False
    project.sweepq("stop", "exp")
    assert "'exp' looks set to miss its deadline" in run.communicate()[1]
    assert len(cloud.rented) == 2


def test_with_no_budget_left_the_trials_stay_on_the_free_target(cloud, project):
    start(cloud, "1h", "max_hosts: 4, price: 1000, budget: 0.01")

    assert wait_for_forecast(project)["seconds"] == pytest.approx(12 * 3600, rel=0.25)
    assert project.counts() == {"running": 1, "waiting": 11}
    assert "launch" not in cloud.calls
