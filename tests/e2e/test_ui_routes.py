"""What the dashboard's routes answer."""

import json
import os
import signal
import statistics

import pytest

from dashboard import Ui, run_diverged, run_grid, run_pipeline, simulate, simulate_study
from fake_gpus import FakeGpus
from gates import trial_with
from harness import wait_until


def ids(table):
    return [row["trial"] for row in table["rows"]]


def test_the_table_ranks_sorts_and_filters_as_results_does(project):
    run_grid(project)
    ui = Ui(project)
    for query in [{}, {"sort": "b:desc"}, {"where": "a > 1 and b != 2", "sort": "score:asc"}]:
        flags = [f"--{name}={value}" for name, value in query.items()]
        expected = [row["trial"] for row in project.json("results", *flags)]
        table = ui.ask("trials", experiment="grid", **query)
        assert (ids(table), table["matching"], table["total"]) == (expected, len(expected), 12)
        page = ui.ask("trials", experiment="grid", offset=2, limit=3, **query)
        assert ids(page) == expected[2:5]
    assert (table["params"], table["constants"]) == (["a", "b"], [{"name": "fixed", "value": "7"}])


def test_a_large_table_arrives_whole(project):
    project.sweepq(
        "run", "--detach", "--name", "big", "-j", 1, "-p", "i=1..12000", "--", "sleep", "{i}000"
    )
    query = {"experiment": "big", "sort": "i:desc", "limit": 1}
    table = Ui(project).until("trials", lambda answer: answer["is_whole"], **query)
    assert (table["total"], table["rows"][0]["params"]) == (12000, ["12000"])


def test_the_analyses_go_by_the_trials_that_succeeded(project):
    best = run_grid(project)[0]["trial"]
    ui = Ui(project)

    history = ui.ask("best", experiment="grid")
    assert history["sample"]["y"] == [14, 15, 16, 24, 25, 26, 34, 35, 36, 45, 46]
    assert (history["trial"], history["best"]["y"][-1]) == (best, 46)
    lowest = ui.ask("best", experiment="grid", goal="minimize", where="a > 1")
    assert lowest["best"] == {"x": [1, 8], "y": [24, 24]}

    coordinates = ui.ask("coordinates", experiment="grid")
    assert [axis["name"] for axis in coordinates["axes"]] == ["a", "b", "score"]
    assert coordinates["lines"][0] == {"trial": best, "value": 46, "at": [1, 1, 1]}
    assert coordinates["lines"][-2]["at"][:2] == [0, 0.5]

    a, b = ui.ask("importance", experiment="grid")["params"]
    assert (a["name"], a["importance"] > 0.8, b["importance"] < 0.2) == ("a", True, True)


def test_seeds_are_averaged_and_axes_suit_their_values(project):
    space = ["-p", "lr=1e-4,1e-3,1e-2", "-p", "kind=sgd,adam", "--seeds", 2]
    project.sweepq(
        "run", "--name", "s", *space, "--maximize", "x", "--", "echo", "x: {seed}", "{args}"
    )
    found = Ui(project).ask("coordinates", experiment="s")
    scales = [(axis["name"], axis["scale"]) for axis in found["axes"]]
    assert scales == [("lr", "log"), ("kind", "category"), ("x", "linear")]
    assert [line["value"] for line in found["lines"]] == [0.5] * 6
    assert {line["at"][0] for line in found["lines"]} == {0, 0.5, 1}


def test_a_metric_that_should_be_high_gets_no_log_axis(project):
    values = "a=0.05,0.06,0.07,0.9"
    project.sweepq("run", "--name", "e", "-p", values, "--maximize", "x", "--", "echo", "x: {a}")
    ui = Ui(project)
    assert ui.ask("coordinates", experiment="e")["axes"][-1]["scale"] == "linear"
    assert ui.ask("coordinates", experiment="e", goal="minimize")["axes"][-1]["scale"] == "log"


def test_one_odd_trial_changes_neither_axis_of_the_curves(project):
    run_diverged(project)
    ui = Ui(project)
    answer = ui.ask("curves", experiment="div")
    assert (answer["x"], answer["usual"]) == ("epoch", {"low": 0.5, "high": 0.94})
    assert answer["curves"][0]["x"] == [10, 20, 30, 40, 45]
    assert ui.ask("curves", experiment="div", where="a < 3")["usual"] is None


def test_work_under_way_comes_first_and_has_its_time(project, gates):
    project.sweepq("run", "--name", "live", "--detach", "--", "gate", "a")
    gates.wait_for("a")
    for name in ("old", "new"):
        project.sweepq("run", "-j", 1, "--name", name, "--", "echo", name)
    ui = Ui(project)
    assert [one["name"] for one in ui.ask("overview")["experiments"]] == ["live", "new", "old"]
    [row] = ui.until("trials", lambda table: table["rows"][0]["seconds"], experiment="live")["rows"]
    assert ui.ask("trial", trial=row["trial"])["attempts"][0]["seconds"] > 0


def test_an_experiments_timeline_lacks_the_cpus_of_others(project):
    FakeGpus(project, 1)
    project.sweepq("run", "--name", "cpu", "--gpus", 0, "--", "echo", "cpu")
    project.sweepq("run", "--name", "gpu", "--gpus", 1, "--", "echo", "gpu")
    tracks = Ui(project).ask("timeline", experiment="gpu")["tracks"]
    assert [track["name"] for track in tracks] == ["GPU 0"]


def test_a_long_curve_is_thinned_with_its_spike_and_has_detail_when_zoomed(project):
    lines = (f"step: {2 * i} loss: {99 if i == 31337 else 1 / i}\n" for i in range(1, 50001))
    project.write("output", "".join(lines))
    [row] = project.json("run", "--minimize", "loss", "--", "cat", "output")
    ui = Ui(project)

    answer = ui.ask("curve", trial=row["trial"], metric="loss", points=200)
    [curve] = answer["curves"]
    assert (answer["x"], curve["points"], len(curve["x"]) <= 200) == ("step", 50000, True)
    assert (62674, 99) in zip(curve["x"], curve["y"], strict=True)

    window = {"from": 1000, "to": 1010}
    [near] = ui.ask("curve", trial=row["trial"], metric="loss", **window)["curves"]
    assert near["x"] == list(range(998, 1014, 2))


def test_a_curve_follows_a_restart_from_a_checkpoint(project):
    project.write(
        "train.sh",
        """
        report() { echo "{\\"epoch\\": $1, \\"loss\\": $2}" >> $SWEEPQ_METRICS; }
        if [ $SWEEPQ_ATTEMPT = 1 ]; then report 1 9; report 2 8; report 3 7; exit 1; fi
        report 3 6; report 4 NaN; report 5 5; report 5 4
        """,
    )
    [row] = project.json("run", "--retries", 1, "--", "bash", "train.sh")
    ui = Ui(project)
    [curve] = ui.ask("curve", trial=row["trial"], metric="loss")["curves"]
    assert (curve["x"], curve["y"]) == ([1, 2, 3, 5, 6], [9, 8, 6, 5, 4])
    assert (curve["restarts"], curve["not_finite"]) == ([3], 1)
    [counted] = ui.ask("curve", trial=row["trial"], metric="loss", x="report")["curves"]
    assert counted["y"] == [9, 8, 7, 6, 5, 4]


def test_a_curve_starts_afresh_after_force(project):
    command = ["run", "--force", "--metric", "x", "--", "cat", "values"]
    project.write("values", "x: 1\n")
    [row] = project.json(*command)
    ui = Ui(project)
    assert ui.ask("curve", trial=row["trial"], metric="x")["curves"][0]["y"] == [1]
    project.write("values", "x: 2\nx: 3\n")
    project.json(*command)
    ui.until("curve", lambda now: now["curves"][0]["y"] == [2, 3], trial=row["trial"], metric="x")


def test_a_trial_has_its_reason_attempts_and_logs_as_a_terminal_showed_them(project):
    script = r"seq 1000; printf '\033[31mtry %s\033[0m\n10%%\r100%%\n' $SWEEPQ_ATTEMPT; exit 3"
    [row] = project.json("run", "--retries", 1, "--", "bash", "-c", script, status=1)
    ui = Ui(project)
    trial = ui.ask("trial", trial=row["trial"][:6])
    assert trial["reason"] == project.json("why", row["trial"])["reason"]
    assert [attempt["ending"] for attempt in trial["attempts"]] == ["exit code 3"] * 2

    assert ui.ask("log", trial=row["trial"], attempt=1)["text"].endswith("\ntry 1\n100%\n")
    tail = ui.ask("log", trial=row["trial"], bytes=31)
    assert (tail["text"], tail["is_whole"]) == ("1000\ntry 2\n100%\n", False)


def test_the_timeline_has_every_gpu_with_its_gaps_restarts_and_moves(project, gates):
    gpus = FakeGpus(project, 3)
    project.write("sweepq.yaml", "targets: {local: {gpus: [0, 1]}}")
    command = "gate try$SWEEPQ_ATTEMPT; [ $SWEEPQ_ATTEMPT = 3 ]"
    gates.open("try1")
    project.sweepq(
        "run", "--name", "t", "--gpus", 1, "--retries", 1, "--detach", "--", "bash", "-c", command
    )
    gates.wait_for("try2")
    ui = Ui(project)
    live = ui.until("timeline", lambda answer: len(answer["tracks"][0]["bars"]) == 2)
    assert [bar["ending"] for bar in live["tracks"][0]["bars"]] == ["failed", "running"]

    gates.open_all()
    project.sweepq("wait", status=1)
    project.write("sweepq.yaml", "targets: {local: {gpus: [1]}}")
    project.sweepq("retry")
    tracks = ui.until("timeline", lambda answer: answer["tracks"][1]["bars"])["tracks"]

    assert [(one["name"], one["model"]) for one in tracks] == [
        (f"GPU {gpu['index']}", gpu["name"]) for gpu in gpus.gpus
    ]
    marks = [[(bar["restarts"], bar["moves"]) for bar in one["bars"]] for one in tracks]
    assert marks == [[(0, 0), (1, 0)], [(0, 1)], []]
    assert tracks[1]["gaps"][0]["end"] == tracks[1]["bars"][0]["start"]
    assert (0 < tracks[0]["busy"] < 1, tracks[2]["busy"]) == (True, 0)


def test_a_pipelines_steps_lie_after_those_that_they_need(project):
    run_pipeline(project)
    ui = Ui(project)
    graph = ui.ask("steps", experiment="chain")
    assert [(step["name"], step["needs"], step["column"]) for step in graph["steps"]] == [
        ("prepare", [], 0),
        ("train", ["prepare"], 1),
        ("evaluate", ["prepare", "train"], 2),
    ]
    assert graph["main"] == "train"
    trained = ui.ask("trial", trial=trial_with(project, n=1))
    assert (trained["step"], trained["objective"]) == (
        "train",
        {"metric": "loss", "maximize": False},
    )
    assert ui.ask("trials", experiment="chain")["total"] == 2
    assert ui.ask("trials", experiment="chain", step="prepare")["total"] == 1


def test_it_sees_trials_end_after_their_controller_was_killed(project, gates):
    project.sweepq("run", "--name", "e", "--detach", "--", "gate", "a")
    gates.wait_for("a")
    ui = Ui(project)
    os.kill(project.controller_pid(), signal.SIGKILL)
    ui.until("overview", lambda answer: not answer["has_controller"])
    gates.open_all()
    ui.until("trials", lambda table: table["rows"][0]["state"] == "succeeded", experiment="e")


def test_stop_and_retry_act_on_a_trial_or_an_experiment(project, gates):
    project.sweepq("run", "--name", "e", "-j", 2, "-p", "n=a,b", "--detach", "--", "gate", "{n}")
    gates.wait_for("a", "b")
    ui = Ui(project)
    assert ui.ask("stop", method="POST", name=trial_with(project, n="a")) == {"stopped": 1}
    gates.open("b")
    project.sweepq("wait", status=1)
    assert project.counts() == {"stopped": 1, "succeeded": 1}

    gates.open("a")
    assert ui.ask("retry", method="POST", name="e") == {"retried": 0}
    assert ui.ask("retry", method="POST", name="e", stopped=1) == {"retried": 1}
    wait_until(lambda: project.counts() == {"succeeded": 2}, "the retried trial to succeed")


def test_policies_are_compared_over_seeds_at_each_load(project):
    runs = simulate_study(project)
    ui = Ui(project, "out")
    answer = ui.ask("policies")

    assert [one["title"] for one in answer["scenarios"]] == ["jobs_per_hour 2", "jobs_per_hour 8"]
    for load, scenario in zip([2, 8], answer["scenarios"], strict=True):
        means = [policy["average_jct"]["mean"] for policy in scenario["policies"]]
        assert (len(means), sorted(means)) == (2, means)
        for policy in scenario["policies"]:
            own = [r for r in runs if (r["policy"], r["jobs_per_hour"]) == (policy["policy"], load)]
            times = [run["average_jct"] for run in own]
            spread = {"mean": statistics.mean(times), "low": min(times), "high": max(times)}
            assert policy["average_jct"] == pytest.approx(spread)
            for listed, run in zip(policy["runs"], own, strict=True):
                timeline = ui.ask("timeline", run=listed["run"])
                busy = statistics.mean(track["busy"] for track in timeline["tracks"])
                assert (timeline["end"], busy) == pytest.approx(
                    (run["makespan"], run["utilization"]), rel=1e-3
                )
    assert [curve["x"] for curve in answer["by_load"]["curves"]] == [[2, 8], [2, 8]]
    assert [curve["y"][-1] for curve in ui.ask("jct", scenario=1)["curves"]] == [1, 1]


def test_the_outputs_of_single_runs_are_matched_by_their_names(project):
    for policy in ["fifo_perf", "min_jct"]:
        run = simulate(project, "--policy", policy, "--timeline", f"out/{policy}.timeline.csv")
        project.write(f"out/{policy}.json", json.dumps(run))
    [scenario] = Ui(project, "out").ask("policies")["scenarios"]
    assert [policy["runs"][0]["has_timeline"] for policy in scenario["policies"]] == [True, True]

    alone = Ui(project, "out/min_jct.timeline.csv")
    assert alone.ask("policies")["scenarios"][0]["policies"][0]["policy"] == "min_jct"
    assert alone.ask("timeline")["end"] == pytest.approx(run["makespan"])


def test_a_simulated_gpu_that_was_never_used_has_its_type(project):
    run = simulate(project, "--jobs-per-hour", 0.001, "--timeline", "out/a.timeline.csv")
    project.write("out/a.json", json.dumps(run))
    tracks = Ui(project, "out").ask("timeline")["tracks"]
    assert not all(track["bars"] for track in tracks)
    assert [track["host"] for track in tracks] == ["a100", "t4", "t4"]


def test_what_is_no_simulation_is_refused(project):
    project.write("notes.csv", "a,b\n1,2\n")
    assert "notes.csv: it holds no output" in project.sweepq("ui", "notes.csv", status=2).stderr
    assert "No such file" in project.sweepq("ui", "missing", status=2).stderr
    project.write("cut.csv", "job,start,end,steps,gpu_type,gpus,servers,partner\n1,2\n")
    assert "cut.csv:2:" in Ui(project, "cut.csv").ask("timeline", status=400)["error"]
