"""The examples of the Python package run as they are shipped, on each kind of target."""

import pytest

from fake_gpus import FakeGpus


def test_the_function_sweep_fits_the_line(project):
    project.copy_example("python")
    printed = project.python(project.root / "sweep.py").stdout.splitlines()
    assert printed[-2:] == ["4 trials", "best: y = 3.00 x + 1.00"]


@pytest.mark.parametrize("target", ["local", "cluster", "packed", "lab"])
def test_the_calls_estimate_pi(request, project, target):
    if target == "lab":
        request.getfixturevalue("lab").target("box")
    elif target != "local":
        request.getfixturevalue("site")
    project.copy_example("python")
    assert project.python(project.root / "calls.py", target).stdout == "pi is about 3.14\n"
    assert project.counts() == {"succeeded": 4}


def test_the_hp_search_example_prints_its_table(project):
    FakeGpus(project, 1)
    project.copy_example("hp_search")
    table = project.python(project.root / "search.py", "--grid_search").stdout.splitlines()
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table]
    assert cells[0] == ["lr", "shape", "augment", "dropout", "loss", "gpu"]
    assert sorted(cells[2:]) == [
        ["0.01", "[256, 256, 3]", "True", "False", "0.01", "0"],
        ["0.01", "[256, 256, 3]", "True", "True", "0.005", "0"],
        ["0.1", "[256, 256, 3]", "True", "False", "0.1", "0"],
        ["0.1", "[256, 256, 3]", "True", "True", "0.05", "0"],
    ]
