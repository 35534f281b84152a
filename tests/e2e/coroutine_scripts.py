"""Writes the scripts that the tests of coroutine experiments run."""

import csv
import textwrap

_IMPORTS = """\
import asyncio, os, subprocess, sys
from pathlib import Path
import sweepq
from sweepq import pools
from sweepq.compat import ml_scheduler
"""


def script(body, run="row.run_csv('rows.csv', ['done'])"):
    """`body` defines `row`."""
    return f"{_IMPORTS}{textwrap.dedent(body)}\n{run}\n"


def name_rows(project, *names):
    project.write("rows.csv", "\n".join(["name", *names, ""]))


def read_results(project, name="results.csv"):
    with (project.root / name).open(newline="") as file:
        return list(csv.DictReader(file))


def column(project, name):
    return [row.get(name) for row in read_results(project)]


def finish(client):
    """Returns its stderr."""
    _, stderr = client.communicate(timeout=120)
    assert client.returncode == 0, stderr
    return stderr
