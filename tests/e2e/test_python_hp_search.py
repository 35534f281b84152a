"""sweepq.compat.hp_search keeps the original's behaviour, but for its defects."""

import json
import venv

import pytest

from fake_gpus import FakeGpus
from sweepq.compat.hp_search import visualize_results

TRAIN = """\
import json, os, subprocess, sys
seen = {"argv": sys.argv[1:], "gpu": os.environ["CUDA_VISIBLE_DEVICES"], "prefix": sys.prefix}
open("ran", "a").write(json.dumps(seen) + "\\n")
if "--gate" in sys.argv:
    subprocess.run(["gate", sys.argv[2]])
sys.exit("--fail" in sys.argv)
"""


def start_search(project, hparams, flags=None, **options):
    project.write("demo_train.py", TRAIN)
    return project.start_python(f"""
        from types import SimpleNamespace
        from sweepq.compat.hp_search import HPSearch
        args = SimpleNamespace(**{ {"grid_search": True, **options} })
        assert HPSearch({hparams}, {flags or {}}, args).search() is None
    """)


def search(project, *arguments, **options):
    client = start_search(project, *arguments, **options)
    stdout, stderr = client.communicate()
    assert client.returncode == 0, stderr
    return stdout


def seen(project, what):
    return [json.loads(line)[what] for line in project.lines("ran")]


def gpus_using(project, *mib):
    gpus = FakeGpus(project, len(mib))
    for gpu, used in zip(gpus.gpus, mib, strict=True):
        gpu["memory.used"] = used
    gpus.save()


def test_a_grid_has_values_then_flags_with_the_last_fastest_and_ignores_failures(project):
    gpus_using(project, 0)
    search(project, {"lr": [0.1, 1e-05]}, {"fail": "param", "always": "fixed"})
    assert [" ".join(argv) for argv in seen(project, "argv")] == [
        "--lr 0.1 --fail --always",
        "--lr 0.1 --always",
        "--lr 1e-05 --fail --always",
        "--lr 1e-05 --always",
    ]


def test_values_are_printed_and_split_but_never_run(project):
    gpus_using(project, 0)
    search(project, {"x": ["256 256 3", "'a b'", True, None, "", "$(id); {x}", "it's"]})
    assert [argv[1:] for argv in seen(project, "argv")] == [
        *(["256", "256", "3"], ["a b"], ["True"], ["None"], [], ["$(id);", "{x}"], ["it's"])
    ]


def test_random_draws_may_repeat_and_each_search_runs_anew(project):
    gpus_using(project, 0)
    for _ in range(2):
        search(project, {"x": [1]}, {"on": "fixed"}, grid_search=False, num_random=3)
    assert seen(project, "argv") == [["--x", "1", "--on"]] * 6


def test_a_value_that_a_grid_lists_twice_runs_twice(project):
    gpus_using(project, 0)
    search(project, {"x": [1, 1], "y": [2, 3]})
    assert [argv[1::2] for argv in seen(project, "argv")] == [["1", "2"], ["1", "3"]] * 2


def test_a_random_search_needs_a_draw(project):
    client = start_search(project, {"x": [1]}, grid_search=False, num_random=0)
    assert "num_random must be at least 1" in client.communicate()[1]


def test_the_virtual_environment_is_activated(project):
    gpus_using(project, 0)
    venv.create(project.root / ".env")
    search(project, {"x": [1]}, virtual_env_dir=".env")
    assert seen(project, "prefix") == [str(project.root / ".env")]


@pytest.mark.parametrize(
    ("used_mib", "options", "expected"),
    [
        ((150, 149, 9000), {}, {"1"}),
        ((9000, 9001), {"memory_threshold": 9001}, {"0"}),
        ((500, 0, 0, 0), {"leave_num_gpus": 2}, {"1"}),
        ((500, 0), {"leave_num_gpus": 1, "pick_last_free_gpu": True}, {"1"}),
        ((500, 0), {"leave_num_gpus": 1}, set()),
        ((500, 500), {"pick_last_free_gpu": True}, set()),
    ],
)
def test_the_options_choose_the_gpus(project, used_mib, options, expected):
    gpus_using(project, *used_mib)
    printed = search(project, {"x": [1, 2, 3]}, **options)
    assert set(seen(project, "gpu")) == expected
    assert printed == ("" if expected else "No free GPUs.\n")


def test_trials_take_the_next_free_gpu_rather_than_their_turn(project, gates):
    gpus_using(project, 0, 0)
    client = start_search(project, {"x": ["slow", "b", "c", "d"]}, {"gate": "fixed"})
    gates.open("b", "c", "d")
    assert gates.devices("b") == gates.devices("c") == gates.devices("d") != gates.devices("slow")
    gates.open_all()
    assert client.wait() == 0


def test_the_table_survives_missing_files_and_keys(tmp_path, capsys):
    files = {
        "1/hparams.json": '{"lr": 0.1, "net": "a|b"}',
        "1/metrics.json": '{"acc": 0.5}',
        "2/hparams.json": '{"lr": 0.01}',
        "10/hparams.json": '{"lr": 1, "extra": true}',
        "10/metrics.json": '{"acc": 0.',
        "notes.txt": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    visualize_results(tmp_path / "absent")
    visualize_results(str(tmp_path))
    printed = capsys.readouterr()
    assert printed.out.splitlines() == [
        "|   lr | net   | extra   |   acc |",
        "|------|-------|---------|-------|",
        r"|  0.1 | a\|b  |         |   0.5 |",
        "| 0.01 |       |         |       |",
        "|    1 |       | True    |       |",
    ]
    assert "10/metrics.json is left out" in printed.err
