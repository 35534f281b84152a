"""Metrics, from a script that knows nothing of sweepq or from one that writes them."""

from harness import wait_until


def metrics_of(project, output, *flags):
    project.write("output", output)
    [row] = project.json("run", *flags, "--", "cat", "output")
    return row["metrics"]


def test_the_usual_ways_of_printing_are_understood(project):
    output = (
        "a: 0.93\n"
        "step 3 b=1.2e-3, more\n"
        "{'c': 0.5, 'epoch': 1}\n"
        '{"d": -2}\n'
        "| e | 200 |\n"
        "\x1b[32mf\x1b[0m: \x1b[1m7\x1b[0m\n"
        " 10%|#  | g=3\r100%|###| g=4"
    )

    found = metrics_of(project, output, "--metric", "a,b,c,d,e,f,g")

    assert found == {"a": 0.93, "b": 0.0012, "c": 0.5, "d": -2, "e": 200, "f": 7, "g": 4}


def test_only_the_whole_name_counts(project):
    output = "loss: 1\nval_loss: 2\ntrain/loss: 3\nloss_scale: 4\n"

    assert metrics_of(project, output, "--metric", "loss,train/loss") == {
        "loss": 1,
        "train/loss": 3,
    }


def test_a_pattern_finds_what_has_no_name(project):
    found = metrics_of(project, "got 87 of 100 right\n", "--metric", r"right=got (\d+) of")

    assert found == {"right": 87}


def test_the_last_value_is_the_result_and_the_series_is_kept(project):
    [row] = project.json("run", "--minimize", "loss", "--", "printf 'loss: %s\\n' 3 1 2 >&2")

    assert row["metrics"] == {"loss": 2}
    assert [one["value"] for one in project.json("logs", "--series", row["trial"])] == [3, 1, 2]


def test_a_script_may_append_json_lines_or_leave_a_file(project):
    project.write(
        "train.sh",
        """\
echo '{"loss": 2, "step": 1}' >> "$SWEEPQ_METRICS"
echo '{"loss": 1, "step": 2}' >> "$SWEEPQ_METRICS"
echo '{"accuracy": 0.9}' > "$SWEEPQ_TRIAL_DIR/metrics.json"
""",
    )

    [row] = project.json("run", "--", "bash", "train.sh")

    assert row["metrics"] == {"loss": 1, "step": 2, "accuracy": 0.9}


def test_a_running_trial_shows_its_latest_value(project, gates):
    project.sweepq("run", "--detach", "--metric", "loss", "--", "echo loss=0.25; gate a")

    wait_until(lambda: project.json("results")[0]["metrics"] == {"loss": 0.25}, "the metric")

    assert project.counts() == {"running": 1}


def test_nan_ranks_worst_in_either_direction(project):
    def ranking(flag):
        rows = project.json("run", flag, "score", "-p", "x=2,nan,1,3", "--", "echo score: {x}")
        return [row["params"]["x"] for row in rows]

    assert ranking("--maximize") == [3, 2, 1, "nan"]
    assert ranking("--minimize") == [1, 2, 3, "nan"]


def test_a_missing_objective_is_a_warning(project):
    run = project.sweepq("run", "--maximize", "accuracy", "--", "echo acc: 1")

    assert "warning: the metric 'accuracy' is missing from 1 trial" in run.stderr


def test_a_metric_added_later_is_read_from_the_old_logs(project):
    command = "echo loss=1 accuracy=0.5 | tee -a ran"
    project.sweepq("run", "--metric", "loss", "--", command)

    [row] = project.json("run", "--metric", "loss", "--maximize", "accuracy", "--", command)

    assert row["metrics"] == {"loss": 1, "accuracy": 0.5}
    assert len(project.lines("ran")) == 1
