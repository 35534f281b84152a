"""sweepq deletes only what it created, and leaves its inputs as they were."""

import pytest

from faults import start_gated, write_spec
from harness import is_alive


def users_files(project):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in project.root.rglob("*")
        if path.is_file() and project.workspace not in path.parents
    }


@pytest.mark.parametrize("verb", [["clean", "--all"], ["run", "--force", "sweep.yaml"]])
@pytest.mark.parametrize(
    "command",
    ['ln -s "$PWD/data" {trial_dir}/data', 'rmdir {trial_dir} && ln -s "$PWD/data" {trial_dir}'],
    ids=["inside_the_folder", "in_place_of_the_folder"],
)
def test_deleting_outputs_does_not_follow_a_link(project, command, verb):
    project.write("data/precious", "months of labelling")
    project.write("rows.csv", b"\xef\xbb\xbfn;note\r\n1;untidy\r\n")
    write_spec(project, command=command + " # {n}", rows="rows.csv")
    before = users_files(project)
    project.sweepq("run", "sweep.yaml")

    project.sweepq(*verb)

    assert users_files(project) == before


def test_clean_deletes_outputs_and_logs_but_not_what_a_trial_wrote_elsewhere(project):
    project.sweepq("run", write_spec(project, command="touch model {trial_dir}/model"))
    note = project.write(".sweepq/notes.txt", "mine")

    project.sweepq("clean", "--all")

    assert (project.root / "model").exists()
    assert note.read_text() == "mine"
    for folder in ("trials", "attempts", "trash"):
        assert list((project.workspace / folder).iterdir()) == []


def test_a_folder_of_the_users_given_as_the_workspace_keeps_its_files(project):
    for name in ("trash/draft", "trials/2024", "environments/dev"):
        project.write(f"shared/{name}", "mine")
    before = users_files(project)

    project.sweepq("run", "--workspace", "shared", "--", "true")
    project.sweepq("clean", "--workspace", "shared", "--all")

    assert before.items() <= users_files(project).items()


def test_clean_refuses_while_a_trial_runs(project):
    [job] = start_gated(project)

    assert "nothing was deleted" in project.sweepq("clean", "--all", status=2).stderr
    assert is_alive(job)
    assert project.counts() == {"running": 1}
