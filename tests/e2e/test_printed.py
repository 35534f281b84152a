"""Metrics in the output of scripts that know nothing of sweepq."""

import json
import re

import pytest

from harness import REPOSITORY

CORPUS = REPOSITORY.parent / "shared/data/logs/cases.json"


def read(project, output, metric):
    """The value or None, and what the user is told."""
    log = f"log-{len(list(project.root.glob('log-*')))}"
    (project.root / log).write_bytes(output.encode())
    run = project.sweepq("run", "--json", "--name", log, "--maximize", metric, "--", "cat", log)
    [row] = json.loads(run.stdout)
    return row["metrics"].get(metric), run.stderr


def examples_under(title):
    """The rows of that section's table in the manual: a line, a name and a remark."""
    section = (
        (REPOSITORY / "docs/printed.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    )
    rows = re.findall(r"^\| `(.+)` \| `(.+)` \| (.+) \|$", section, re.MULTILINE)
    assert len(rows) > 5
    return rows


def test_the_manuals_examples_are_read_as_it_says(project):
    for line, name, value in examples_under("What is read"):
        assert read(project, line + "\n", name)[0] == pytest.approx(float(value)), line
    for line, name, _ in examples_under("What is not read"):
        assert read(project, line + "\n", name)[0] is None, line


def test_a_log_with_settings_a_bar_and_a_table(project):
    project.write(
        "output",
        "Namespace(epoch=50, lr=0.1)\n"
        "Epoch 2/3 | Train Loss 0.31 Acc 0.95 | Val Loss tensor(0.42) Acc 174/200\n"
        "\rEpoch: 100%|#####| 3/3 [00:09<00:00,  3.0s/it]\n"
        "| auc  | f1   |\n|------|------|\n| 0.91 | 0.78 |\n",
    )

    [row] = project.json("run", "--metric", "epoch,lr,val_loss,acc,f1", "--", "cat", "output")

    assert row["metrics"] == {"epoch": 2, "val_loss": 0.42, "acc": 0.87, "f1": 0.78}


def test_a_name_that_fits_two_series_gets_the_names_to_choose_from(project):
    output = "Dev set: loss 0.4, accuracy 0.8\nTest set: loss 0.5, accuracy 0.7\n"

    value, message = read(project, output, "accuracy")

    assert value is None
    for name, expected in [("Dev set: accuracy", 0.8), ("Test set: accuracy", 0.7)]:
        assert name in message
        assert read(project, output, name)[0] == expected


@pytest.mark.skipif(not CORPUS.exists(), reason="the logs of common programs are not here")
def test_the_logs_of_common_programs(project):
    cases = json.loads(CORPUS.read_text())
    misread, missed = [], []

    for case in cases:
        value, message = read(project, case["text"], case["metric"])
        if value is not None and value != pytest.approx(case["expected"]):
            misread.append(case["name"])
        elif value is None and case["expected"] is not None:
            missed.append(case["name"])
            assert case["metric"] in message

    assert misread == []
    assert len(missed) <= 0.05 * len(cases), missed
    assert all(case.get("may_ask") for case in cases if case["name"] in missed), missed
