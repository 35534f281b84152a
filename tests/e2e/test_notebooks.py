"""`sweepq run NOTEBOOK`, through the real papermill."""

import json
from pathlib import Path

import pytest

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
DEFAULTS = "lr: float = 0.5  # Swept.\nlayers, bn = [1], True\nname = 'a'\n"
TRAINING = "from model import loss\nprint('got', [lr, layers, bn, name])\nprint('loss:', loss(lr))"


def write_notebook(project, name="nb.ipynb", tags=("parameters",), metadata=KERNEL, more=("", "")):
    def cell(place, source, tags):
        fixed = {"cell_type": "code", "execution_count": None, "outputs": [], "id": f"c{place}"}
        return fixed | {"metadata": {"tags": tags}, "source": source.splitlines(keepends=True)}

    cells = [cell(0, DEFAULTS + more[0], list(tags)), cell(1, more[1] + TRAINING, [])]
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    project.write(str(Path(name).with_name("model.py")), "def loss(lr): return 2 * lr\n")
    return project.write(name, json.dumps(notebook))


@pytest.mark.usefixtures("frameworks")
@pytest.mark.timeout(600)
def test_a_notebook_is_swept_and_each_trial_keeps_its_executed_copy(project):
    notebook = write_notebook(project, "study/results.ipynb")
    before = notebook.read_text()
    params = ["-p", "lr=0.25,1e-5", "-p", "layers=[8,8]", "-p", "bn=false", "-p", "name=no"]
    flags = ["study/results.ipynb", *params, "--minimize", "loss"]

    rows = project.json("run", *flags, timeout=500)

    assert [row["metrics"]["loss"] for row in rows] == [2e-5, 0.5]
    for row in rows:
        outputs = json.loads(Path(row["dir"], "results.ipynb").read_text())["cells"][-1]["outputs"]
        assert outputs[0]["text"][0] == f"got {[row['params']['lr'], [8, 8], False, 'no']}\n"
    assert notebook.read_text() == before

    notebook.write_text(before.replace("0.5", "0.6"))
    project.write("study/model.py", "def loss(lr): return lr\n")
    error = project.sweepq("run", *flags, status=2).stderr
    assert "study/model.py and study/results.ipynb changed" in error


@pytest.mark.usefixtures("frameworks")
@pytest.mark.timeout(600)
def test_python_runs_a_notebook_that_names_no_kernel(project):
    write_notebook(project, metadata={})
    script = """
        import sweepq
        print(sweepq.run("nb.ipynb", params={"lr": [4]}, minimize="loss").best["loss"])
    """

    assert float(project.python(script, timeout=500).stdout) == 8


def test_a_value_that_the_notebook_would_not_use_is_refused(project):
    def refusal(*flags):
        return project.sweepq("plan", "nb.ipynb", *flags, status=2).stderr

    write_notebook(project)
    assert "did you mean 'layers'?" in refusal("-p", "layer=1,2")
    assert "does not set 'seed'" in refusal("--seeds", "2")
    assert "{args:papermill}" in refusal("--", "papermill")
    write_notebook(project, more=("fused = True", ""))
    assert "fused=off would arrive as text" in refusal("-p", "fused=on,off")
    write_notebook(project, tags=[])
    assert "add that tag to the cell that sets lr" in refusal("-p", "lr=1,2")
    project.write("nb.ipynb", "{}")
    assert "cannot be read as a notebook" in refusal()


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        (("peak = 10 * lr", ""), "move the line that sets 'peak' to a later cell"),
        (("config = {\n    'rate': lr,\n}", ""), "the line that sets 'config'"),
        (("out = f'runs/{lr:.1e}'", ""), "the line that sets 'out'"),
        (("set_rate(lr)", ""), "move what uses it"),
        (("", "# Now lr is set.\nlr = 1e-3\n"), "a later cell sets 'lr' again"),
    ],
)
def test_a_default_that_would_be_used_in_place_of_the_value_is_refused(project, more, advice):
    write_notebook(project, more=more)

    assert advice in project.sweepq("plan", "nb.ipynb", "-p", "lr=1,2", status=2).stderr


@pytest.mark.parametrize(
    "more",
    [
        ("print(lr)\nnote = 'the lr'  # Or lr.\nout = f'lr/{name}'", ""),
        ("def rate():\n\n    return lr\nother = dict(lr=1); same = other.lr", ""),
        ("", "lr = float(lr)\n"),
        ("", "train(lr=lr)\nlr = 0\n"),
    ],
)
def test_other_uses_of_the_name_do_no_harm(project, more):
    write_notebook(project, more=more)

    assert len(project.json("plan", "nb.ipynb", "-p", "lr=1,2")) == 2


def test_a_converted_notebook_has_the_same_trials(project):
    write_notebook(project)
    flags = ["nb.ipynb", "-p", "lr=1,2"]

    project.write("sweep.yaml", project.sweepq("convert", *flags).stdout)

    assert project.json("plan", "sweep.yaml") == project.json("plan", *flags)


def test_a_missing_papermill_says_what_to_install(project):
    write_notebook(project)

    failure = project.sweepq("run", "nb.ipynb", env={"PATH": str(project.bin)}, status=1)

    assert "pip install papermill ipykernel" in failure.stderr
