"""What sweepq learns of its trials' speed and memory, with no policy."""

import json

import pytest

from gates import Gates
from harness import wait_until
from trainees import Trainees, give_gpus


def test_speeds_are_measured_by_type_and_exported_for_the_simulator(project):
    give_gpus(project, "fast", "slow")
    trainees = Trainees(project)
    trainees.start("exp", ["a", "b"], "speed_depends_on: []", program="plain")
    wait_until(lambda: len(project.json("gpus", "--speeds")) == 2, "both types to be timed")
    trainees.finish()

    table = project.json("gpus", "--speeds")
    rates = {gpu: rows["('exp', 1)"]["null"] for gpu, rows in table.items()}
    assert 0 < rates["slow"] < 7
    assert rates["slow"] < rates["fast"] < 70
    shown = project.sweepq("gpus", "--speeds").stdout
    assert shown.count("progress/s") == 2
    assert "~" not in shown

    project.write("speeds.json", json.dumps(table))
    project.write("jobs.csv", "job_type,total_steps\nexp,1000\n")
    flags = ["--throughputs", "speeds.json", "--trace", "jobs.csv", "--cluster", "slow=1"]
    assert abs(project.json("simulate", *flags)["makespan"] - 1000 / rates["slow"]) < 0.01


def test_without_progress_finished_trials_are_timed_and_fractions_make_no_kind(project):
    assert "no speeds have been measured" in project.sweepq("gpus", "--speeds").stderr
    command = ["bash", "-c", "sleep {pause}; : {lr}"]
    project.sweepq("run", "--name", "nap", "-p", "pause=0,1", "-p", "lr=0.1,1e-3", "--", *command)
    project.sweepq("run", "--name", "other", "--", "true")

    records = json.loads((project.workspace / "speeds.json").read_text())
    naps = {
        record["kind"]["params"]["pause"]: record["on"]["target local"]["alone"]["mean"]
        for record in records
        if record["experiment"] == "nap" and record["kind"]["params"].keys() == {"pause"}
    }
    assert len(records) == 3
    assert naps.keys() == {"0", "1"}
    assert naps["1"] < 1
    assert "a trial" in project.sweepq("gpus", "--speeds").stdout


def test_a_damaged_table_is_measured_again(project):
    project.write(".sweepq/speeds.json", "[{")
    project.sweepq("run", "--name", "exp", "--", "true")
    assert "exp" in project.sweepq("gpus", "--speeds").stdout


def test_gpu_memory_auto_packs_by_the_measured_peak(project):
    gpus = give_gpus(project, "fast")
    project.write("sweepq.yaml", "targets: {local: {cpus: 16}}")
    trainees = Trainees(project)
    trainees.start("exp", list("abcde"), "speed_depends_on: []", "plain", "{gpu_memory: auto}")
    trainees.wait_for("a")
    gpus.gpus[0]["memory.used"] = 12000
    gpus.save()
    wait_until(lambda: "11.7GiB" in project.sweepq("gpus", "--speeds").stdout, "its peak")
    assert project.counts() == {"running": 1, "waiting": 4}

    gpus.gpus[0]["memory.used"] = 0
    gpus.save()
    trainees.open("a")
    for name in "bcd":
        trainees.wait_for(name)
    assert [round(holder["share"], 2) for holder in project.json("gpus")[0]["holders"]] == [
        0.32
    ] * 3
    assert not trainees.log("e")
    trainees.finish()


def test_auto_takes_whole_gpus_while_nothing_is_known(project):
    give_gpus(project, "fast")
    gates = Gates(project)
    project.write(
        "exp.yaml", "command: gate {n}\nparams: {n: [a, b]}\nresources: {gpu_memory: auto}"
    )
    project.sweepq("run", "exp.yaml", "--detach")
    gates.wait_for("a")
    assert [holder["share"] for holder in project.json("gpus")[0]["holders"]] == [1]
    gates.open_all()
    project.sweepq("wait")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("progress: {metric: step, total: 10}", "count 'step' past the `total`"),
        ("progress: stepp\npreemptible: true", "unless they report the metric of `progress`"),
    ],
)
def test_reports_that_belie_the_spec_are_pointed_out_once(project, keys, words):
    project.write("exp.yaml", f"command: 'echo step: 150 {{n}}'\nparams: {{n: [a, b]}}\n{keys}")

    assert project.sweepq("run", "exp.yaml").stderr.count(words) == 1
