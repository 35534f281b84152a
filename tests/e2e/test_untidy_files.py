"""Files as people and their spreadsheets save them give the clean file's trials."""

import pytest

SPEC = "name: sweep\ncommand: echo {model} {lr} >> ran\nrows: rows.csv\nmax_parallel: 1\n"
CLEAN = "model,lr\ncafé,0.1\nnet,0.25\n"

UNTIDY = {
    "bom_and_crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16_with_tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows_1252": CLEAN.encode("cp1252"),
    "semicolons_and_decimal_commas": "model;lr\ncafé;0,1\nnet;0,25\n",
    "padded_and_cased_headers": " Model , LR \ncafé,0.1\nnet,0.25\n",
    "title_and_blank_rows": "Runs for May,\n\nmodel,lr\ncafé,0.1\n,\n\nnet,0.25\n",
    "trailing_empty_columns": CLEAN.replace("\n", ",,\n"),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_csv_gives_the_same_trials_as_the_clean_one(project, form):
    project.write("sweep.yaml", SPEC)
    project.write("rows.csv", UNTIDY[form])
    untidy = project.json("run", "sweep.yaml")

    project.write("rows.csv", CLEAN)

    assert project.json("run", "sweep.yaml") == untidy
    assert project.lines("ran") == ["café 0.1", "net 0.25"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_saved_on_windows_runs(project, encoding):
    spec = "command: |\n  echo {v} > ran\n  echo end >> ran\nparams:\n  v: [café]\n"
    project.write("sweep.yaml", spec.replace("\n", "\r\n").encode(encoding))

    project.sweepq("run", "sweep.yaml")

    assert (project.root / "ran").read_bytes() == "café\nend\n".encode()


def test_a_quoted_newline_stays_in_its_cell(project):
    project.write("sweep.yaml", SPEC)
    project.write("rows.csv", 'model,lr\n"two\nlines",0.1\n')

    [trial] = project.json("plan", "sweep.yaml")

    assert trial["params"] == {"model": "two\nlines", "lr": 0.1}


def test_an_empty_cell_falls_back_to_the_constant(project):
    project.write("sweep.yaml", SPEC + "params: {lr: 0.5}\n")
    project.write("rows.csv", "model,lr\na,\nb,0.1\n")

    project.sweepq("run", "sweep.yaml")

    assert project.lines("ran") == ["a 0.5", "b 0.1"]


def test_a_repeated_row_is_reported_and_runs_once(project):
    project.write("sweep.yaml", SPEC)
    project.write("rows.csv", CLEAN + "café,0.1\n")

    run = project.sweepq("run", "sweep.yaml")

    assert "rows.csv:4" in run.stderr
    assert project.lines("ran") == ["café 0.1", "net 0.25"]


def test_a_number_that_could_be_read_two_ways_is_refused(project):
    project.write("sweep.yaml", SPEC)
    project.write("rows.csv", "model;lr\na;1,000\n")

    refusal = project.sweepq("run", "sweep.yaml", status=2).stderr

    assert "rows.csv:2" in refusal
    assert "1,000" in refusal
    assert project.lines("ran") == []
