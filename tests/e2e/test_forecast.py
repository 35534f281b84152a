"""`forecast`, and the probe that it offers."""

import json
import re
import signal

import pytest

from fake_gpus import FakeGpus
from harness import wait_until
from terminal import Terminal
from trainees import set_rates

# It reports a step every 20 ms or so, and would take days.
ENDLESS = """\
echo "$SWEEPQ_TRIAL $CUDA_VISIBLE_DEVICES" >> $TEST_PROJECT/started
touch {trial_dir}/checkpoint
for ((step = 1; ; step++)); do echo "progress: $step"; sleep 0.02; done
"""


def write_sweep(project, trials, more="", command=ENDLESS):
    project.write(
        "exp.yaml",
        f"name: exp\ncommand: {json.dumps(command)}\nomit_args: [n]\nspeed_depends_on: []\n"
        f"params: {{n: {{range: [1, {trials}]}}}}\nprogress: {{metric: progress, total: 36000}}\n"
        f"resources: {{gpus: 1}}\n{more}",
    )


def give_gpus(project, *names):
    gpus = FakeGpus(project, len(names))
    for gpu, name in zip(gpus.gpus, names, strict=True):
        gpu["name"] = name
    gpus.save()


def probe(project):
    return project.json("forecast", "exp.yaml", "--probe-time", "10s")


def test_with_nothing_measured_it_says_so_and_changes_nothing(project):
    give_gpus(project, "T4")
    write_sweep(project, 4)

    told = project.sweepq("forecast", "exp.yaml")

    assert told.stdout == ""
    assert "nothing has been measured yet of exp" in told.stderr
    assert "--probe" in told.stderr
    forecast = project.json("forecast", "exp.yaml")
    assert [forecast[key] for key in ("seconds", "low", "high", "gpu_hours", "cost")] == [None] * 5
    assert not project.workspace.exists()


def test_a_probe_times_each_model_of_gpu_and_leaves_nothing_else(project):
    give_gpus(project, "T4", "T4", "T4", "A100")
    write_sweep(project, 8)
    planned = {row["trial"] for row in project.json("plan", "exp.yaml")}

    forecast = probe(project)

    assert forecast["low"] <= forecast["seconds"] <= forecast["high"]
    assert forecast["seconds"] > 2 * 36000 * 0.02
    assert project.json("gpus", "--speeds").keys() == {"T4", "A100"}
    probes = {line.split()[0] for line in project.lines("../started")}
    assert probes
    assert not probes & planned
    assert project.json("status")["experiments"] == []
    assert not list(project.workspace.glob("trials/*"))
    assert "nothing new to probe" in project.sweepq("forecast", "exp.yaml", "--probe").stderr


def test_on_a_terminal_it_offers_the_probe_and_an_interrupt_cleans_up(project):
    give_gpus(project, "T4")
    write_sweep(project, 2)
    terminal = Terminal(project, ["forecast", "exp.yaml"])
    try:
        terminal.wait_for(r"keep only their speed\? \[y/N\]")
        terminal.press("y\n")
        wait_until(lambda: project.lines("../started"), "a probe to start")
        terminal.press("\x03")
        assert terminal.exit_status() == 128 + signal.SIGINT
    finally:
        terminal.close()

    assert project.json("status")["experiments"] == []


def test_a_probe_that_learns_nothing_says_why(project):
    give_gpus(project, "T4")
    write_sweep(project, 1, command="sleep 600")
    assert "neither ended nor reported progress" in (
        project.sweepq("forecast", "exp.yaml", "--probe-time", "0.2s").stderr
    )

    write_sweep(project, 1, command="echo no such dataset; exit 3")
    assert "failed with exit code 3: no such dataset" in (
        project.sweepq("forecast", "exp.yaml", "--probe").stderr
    )


def test_time_gpu_hours_and_cost_side_by_side(project):
    give_gpus(project, "T4", "A100")
    write_sweep(project, 100_000)
    probe(project)
    set_rates(project, T4=10, A100=30)
    cloud = {"type": "ec2", "instance_type": "g5.xlarge", "image": "ami-0", "price": 2}
    project.write("sweepq.yaml", json.dumps({"targets": {"spot": {**cloud, "max_hosts": 4}}}))
    flags = ["--compare-target", "spot", "--compare-policy", "max_min_fairness_perf"]

    forecast = project.json("forecast", "exp.yaml", *flags)

    hours = 100_000 * 36000 / 40 / 3600
    assert forecast["seconds"] / 3600 == pytest.approx(hours, rel=0.01)
    assert forecast["gpu_hours"] == pytest.approx(2 * hours, rel=0.01)
    assert forecast["cost"] == 0
    rented, fair = forecast["alternatives"]
    assert (rented["target"], fair["policy"]) == ("spot", "max_min_fairness_perf")
    assert rented["cost"] == pytest.approx(2 * rented["gpu_hours"], rel=0.01)
    assert rented["gpu_hours"] == pytest.approx(4 * rented["seconds"] / 3600, rel=0.01)
    assert rented["low"] < 0.6 * rented["seconds"] < 0.6 * rented["high"]
    assert fair["seconds"] / 3600 == pytest.approx(hours, rel=0.05)
    table = project.sweepq("forecast", "exp.yaml", *flags)
    assert re.search(r"^spot +none .* \$\d+\.\d\d", table.stdout, re.MULTILINE)
    assert "no host of 'spot' has been seen" in table.stderr


@pytest.mark.parametrize("cloud", ["ec2"], indirect=True)
def test_a_probe_rents_nothing_while_there_is_a_free_place(project, cloud):
    cloud.target()
    project.write("exp.yaml", "command: 'true'\ntarget: [sky, local]")

    assert project.json("forecast", "exp.yaml", "--probe", "--compare-target", "sky")["seconds"]

    assert cloud.calls == []
    told = project.sweepq("forecast", "--target", "sky", "--", "false").stderr
    assert "--probe would run a few trials on a rented host" in told


def test_a_probe_finds_the_gpus_of_ssh_hosts(project, lab):
    [box] = lab.target("box")
    give_gpus(box, "T4", "T4", "A100")

    forecast = project.json(
        *("forecast", "--probe", "--target", "lab", "--gpus", 1, "-p", "lr=0.1,0.2,0.3"),
        *("--", "true"),
    )

    assert forecast["gpu_hours"] > 0
    assert project.json("gpus", "--speeds").keys() == {"T4", "A100"}


def test_a_running_sweep_is_forecast_by_name_and_in_the_status(project):
    give_gpus(project, "T4")
    write_sweep(project, 3)
    project.sweepq("run", "exp.yaml", "--detach")

    def forecast_in_status():
        return project.json("status")["experiments"][0].get("forecast")

    assert wait_until(forecast_in_status, "the controller's forecast")["seconds"] > 3 * 700
    told = project.sweepq("forecast", "exp")
    assert "exp: 3 trials to go" in told.stderr
    assert told.stdout.split()[:2] == ["target", "policy"]
    assert "exp: 3 trials to go" in project.sweepq("forecast", "exp.yaml").stderr

    project.sweepq("stop", "exp")
    assert project.json("forecast", "exp")["seconds"] == 0


def test_the_progress_display_has_the_time_left_before_any_trial_has_ended(project):
    give_gpus(project, "T4")
    write_sweep(project, 1000)
    terminal = Terminal(project, ["run", "exp.yaml"])
    try:
        # Each trial takes at least 12 minutes, so only the whole sweep takes days.
        assert "0/1000" in terminal.wait_for(r"about \d+d.* left")
        project.sweepq("stop", "exp")
        terminal.exit_status()
    finally:
        terminal.close()


def test_it_says_what_it_cannot_know(project, site):
    site.spec("true", "[1, 2]", "speed_depends_on: []")
    project.sweepq("run", "exp.yaml")
    site.spec("true", "[1, 2, 3]", "speed_depends_on: []\nmaximize: a\nprune: {method: median}")

    told = project.sweepq("forecast", "exp.yaml", "--compare-target", "packed")

    assert "exp: 1 trial to go" in told.stderr
    assert "Slurm's queue cannot be foreseen" in told.stderr
    assert "no trial is taken to be pruned" in told.stderr
    assert "nothing has run on 'packed' yet" in told.stderr
    assert re.search(r"^packed +none +unknown", told.stdout, re.MULTILINE)


def test_bad_flags_are_refused(project):
    project.sweepq("run", "--name", "done", "--", "true")

    def refusal(*arguments):
        return project.sweepq("forecast", *arguments, status=2).stderr

    assert "did you mean 'min_jct'?" in refusal("done", "--compare-policy", "min_jtc")
    assert "unknown target 'lab'" in refusal("--compare-target", "lab", "--", "false")
    assert "--gpus: it describes a run" in refusal("done", "--gpus", "1")
    assert "'soon' is not a duration" in refusal("done", "--probe-time", "soon")
    assert "there is no file 'don'" in refusal("don")


@pytest.mark.parametrize("named", [[], ["--metric", "progress"]], ids=["unnamed", "named"])
def test_a_script_may_report_its_own_total(project, named):
    report = """echo '{"total": 36000, "progress":' $step '}' >> $SWEEPQ_METRICS"""
    loop = f"for ((step = 1; ; step++)); do {report}; sleep 0.02; done"

    forecast = project.json("forecast", "--probe-time", "10s", *named, "--", "bash", "-c", loop)

    assert 36000 * 0.02 < forecast["seconds"] < 36000


def test_an_experiment_that_is_not_measured_leaves_the_others_forecast(project, gates):
    give_gpus(project, "T4")
    write_sweep(project, 2)
    probe(project)
    set_rates(project, T4=10)
    project.sweepq("run", "--name", "new", "--detach", "--", "gate", "a")
    write_sweep(project, 2, "start_when: {file: never}")
    project.sweepq("run", "exp.yaml", "--detach")

    told = project.sweepq("forecast")

    assert "at least 2h" in told.stdout
    assert "nothing has been measured yet of new" in told.stderr


def test_kinds_that_were_never_timed_are_a_caveat(project):
    project.sweepq("run", "-p", "model=small", "--", "true")

    def caveats(models):
        return project.json("forecast", "--force", "-p", f"model={models}", "--", "true")["caveats"]

    assert caveats("small") == []
    assert "have not been timed" in caveats("small,huge")[0]
