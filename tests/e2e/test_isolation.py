"""Trials that write to the same paths each keep, and read back, their own files."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import wait_until

# All four have saved before any loads.
SAVES_AND_LOADS = """\
import argparse, os, subprocess
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--n")
n = parser.parse_args().n
{save}
subprocess.run(["gate", n], check=True)
print("score:", {load})
"""

WAYS_TO_SAVE = {
    "plain": ("best.pt", 'Path("best.pt").write_text(n)', 'Path("best.pt").read_text()'),
    "in a folder": (
        "out/model.txt",
        'os.makedirs("out", exist_ok=True); Path("out/model.txt").write_text(n)',
        'Path("out/model.txt").read_text()',
    ),
    "by renaming": (
        "best.pt",
        'Path(f"best.{n}.tmp").write_text(n); os.replace(f"best.{n}.tmp", "best.pt")',
        'Path("best.pt").read_text()',
    ),
    "beside the script": (
        "best.pt",
        'best = Path(__file__).resolve().parent / "best.pt"; best.write_text(n)',
        "best.read_text()",
    ),
    "after removing": (
        "best.pt",
        'Path("best.pt").unlink(missing_ok=True); Path("best.pt").write_text(n)',
        'Path("best.pt").read_text()',
    ),
    "by other programs": (
        "best.pt",
        "os.system(f\"echo {n} | tr -d '\\n' | tee best.pt\")",
        'subprocess.check_output(["cat", "best.pt"], text=True)',
    ),
}

RESUMES = """\
import sys
from pathlib import Path

last = Path("last.pt")
lr = sys.argv[2]
print("score:", last.read_text() if last.exists() else lr)
if not last.exists():
    last.write_text(lr)
"""


def scores(rows):
    return {row["params"]["n"]: row["metrics"]["score"] for row in rows}


def kept(rows, name):
    return {row["params"]["n"]: Path(row["dir"], name).read_text().strip() for row in rows}


def files_in(row):
    return sorted(str(path.relative_to(row["dir"])) for path in Path(row["dir"]).rglob("*"))


def sweep(project, command, *flags, values="1,2,3"):
    return project.json("run", "-p", f"n={values}", "--maximize", "score", *flags, "--", command)


def four_at_once(project, gates, *arguments):
    client = project.start("run", "--json", "-j", 4, "-p", "n=1..4", "--metric=score", *arguments)
    gates.wait_for_count(4)
    gates.open_all()
    stdout, stderr = client.communicate()
    assert client.returncode == 0, stderr
    return json.loads(stdout)


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_each_reads_back_and_keeps_its_own_file(project, gates, way):
    name, save, load = WAYS_TO_SAVE[way]
    project.write("train.py", SAVES_AND_LOADS.format(save=save, load=load))

    rows = four_at_once(project, gates, "--", "python3", "train.py")

    assert scores(rows) == {1: 1, 2: 2, 3: 3, 4: 4}
    assert kept(rows, name) == {1: "1", 2: "2", 3: "3", 4: "4"}
    assert [row["attempts"] for row in rows] == [1, 1, 1, 1]


def test_a_model_outside_the_project_is_kept_too(project, gates):
    model = project.base / "scratch/model.pt"
    model.parent.mkdir()
    script = f"echo {{n}} > {model}; gate {{n}}; echo score: $(cat {model})"

    rows = four_at_once(project, gates, "--", script)

    assert scores(rows) == {1: 1, 2: 2, 3: 3, 4: 4}
    assert kept(rows, model.relative_to("/")) == {1: "1", 2: "2", 3: "3", 4: "4"}


def test_trials_that_follow_each_other_keep_their_files_and_the_run_says_where(project):
    done = project.sweepq("run", "-j", 1, "-p", "n=1..3", "--", "echo {n} > best.pt")
    subprocess.run("echo by hand > best.pt", shell=True, cwd=project.root, check=True)

    assert kept(project.json("results"), "best.pt") == {1: "1", 2: "2", 3: "3"}
    assert done.stderr.count("several trials write best.pt") == 1


def test_a_file_that_was_changed_by_hand_is_not_taken_for_a_trials(project):
    [first] = sweep(project, "echo {n} > best.pt", values="1")
    project.write("best.pt", "by hand")

    sweep(project, "echo {n} > best.pt", values="2")

    assert files_in(first) == []


def test_a_sweep_that_does_not_collide_writes_where_it_would_alone(project):
    rows = sweep(project, "mkdir -p runs/{n}; pwd > runs/{n}/best.pt; cat runs/{n}/best.pt")

    assert [project.lines(f"runs/{n}/best.pt") for n in (1, 2, 3)] == [[str(project.root)]] * 3
    assert [files_in(row) for row in rows] == [[], [], []]


@pytest.mark.parametrize("isolate", ["", "isolate: true"], ids=["unset", "true"])
def test_data_downloads_and_a_file_that_all_append_to_stay_shared(project, isolate):
    project.write("../corpus/words", "7")
    project.write("labels", "8")
    project.write(
        "train.sh",
        """\
[ -e data/set ] || { mkdir -p data; echo 9 > data/set; echo once >> downloads.log; }
echo $1 > best.pt
echo "$1 $(cat ../corpus/words labels data/set)" >> all.csv
""",
    )
    project.write("s.yaml", f"command: sh train.sh {{n}}\nparams: {{n: [1, 2, 3]}}\n{isolate}")

    rows = project.json("run", "s.yaml", "-j", 1)

    assert project.lines("downloads.log") == ["once"]
    assert project.lines("all.csv") == ["1 789", "2 789", "3 789"]
    assert [files_in(row) for row in rows] == [["best.pt"]] * 3
    assert kept(rows, "best.pt") == {1: "1", 2: "2", 3: "3"}


def test_a_download_that_all_make_at_once_is_kept_once(project, gates):
    script = "mkdir -p data; echo 9 > data/set; gate {n}; echo score: $(cat data/set)"

    rows = four_at_once(project, gates, "--", script)

    assert set(scores(rows).values()) == {9}
    assert project.lines("data/set") == ["9"]
    assert [files_in(row) for row in rows] == [[]] * 4


def test_a_table_that_each_reads_and_writes_anew_stays_shared(project):
    project.write("results.json", "")
    add = 'all=$(cat results.json); echo "$all{n}" > results.json'

    rows = sweep(project, f"{add}; {add}", "-j", 1)

    assert project.lines("results.json") == ["112233"]
    assert [files_in(row) for row in rows] == [[], [], []]


def test_a_script_that_resumes_by_itself_does_not_go_on_from_another_trial(project):
    project.write("train.py", RESUMES)

    rows = sweep(project, "python3 train.py {args}", "-j", 1)

    assert scores(rows) == {1: 1, 2: 2, 3: 3}
    assert kept(rows, "last.pt") == {1: "1", 2: "2", 3: "3"}
    assert {row["params"]["n"]: row["attempts"] for row in rows} == {1: 1, 2: 2, 3: 1}
    attempt = project.json("why", rows[1]["trial"])["attempts"][0]
    assert attempt["cause"] == "collision"
    assert "about to read last.pt" in project.sweepq("why", rows[1]["trial"]).stdout


def test_nor_does_it_by_an_absolute_path(project):
    project.write("train.py", RESUMES.replace('"last.pt"', repr(str(project.root / "last.pt"))))

    rows = sweep(project, "python3 train.py {args}", "-j", 1)

    assert scores(rows) == {1: 1, 2: 2, 3: 3}
    assert kept(rows, "last.pt") == {1: "1", 2: "2", 3: "3"}


@pytest.mark.parametrize("name", ["ppo.zip", "model.json", "../models/xgb.json"])
def test_nor_from_a_model_in_an_everyday_format(project, name):
    project.write("../models/readme", "")
    project.write("train.py", RESUMES.replace("last.pt", name))

    assert scores(sweep(project, "python3 train.py {args}", "-j", 1)) == {1: 1, 2: 2, 3: 3}


def test_nor_from_another_experiments_checkpoint(project):
    script = "w=$(cat last.pt 2>/dev/null || echo {n}); echo $w > last.pt; echo score: $w"
    sweep(project, script, values="1")

    rows = sweep(project, f"{script} # edited", "-j", 1, values="2,3")

    assert scores(rows) == {2: 2, 3: 3}
    assert project.lines("last.pt") == ["1"]


def test_each_starts_from_the_users_own_model_which_stays_as_it_was(project):
    project.write("model.pt", "9")

    rows = sweep(project, "w=$(cat model.pt); echo $w{n} > model.pt; echo score: $(cat model.pt)")

    assert scores(rows) == {1: 91, 2: 92, 3: 93}
    assert kept(rows, "model.pt") == {1: "91", 2: "92", 3: "93"}
    assert project.lines("model.pt") == ["9"]


@pytest.mark.parametrize(
    ("sign", "result"),
    [("out/model.pt", "out/metrics.json"), ("results.json",) * 2, ("clf.joblib",) * 2],
)
def test_a_script_that_skips_finished_work_does_its_own(project, sign, result):
    train = f"mkdir -p out; echo {{n}} > {sign}; echo {{n}} > {result}"

    rows = sweep(
        project, f"if [ ! -e {sign} ]; then {train}; fi; echo score: $(cat {result})", "-j", 1
    )

    assert scores(rows) == {1: 1, 2: 2, 3: 3}
    assert kept(rows, sign) == {1: "1", 2: "2", 3: "3"}


@pytest.mark.parametrize("folder", ["runs", "data/cache", "../elsewhere"])
def test_trials_that_race_to_make_a_folder_all_succeed_and_share_it(project, gates, folder):
    project.write(
        "train.py",
        f"""\
import os, subprocess, sys
n = sys.argv[1]
if not os.path.exists("{folder}"):
    subprocess.run(["gate", n], check=True)
    os.makedirs("{folder}")
open(f"{folder}/{{n}}", "w")
""",
    )

    rows = four_at_once(project, gates, "--", "python3", "train.py", "{n}")

    assert sorted(row["attempts"] for row in rows) == [1, 2, 2, 2]
    assert sorted(file.name for file in (project.root / folder).iterdir()) == list("1234")


def test_trials_that_race_for_a_free_name_each_get_one(project, gates):
    script = "i=0; while [ -e exp$i ]; do i=$((i+1)); done; gate {n}; mkdir exp$i; touch exp$i/{n}"

    rows = four_at_once(project, gates, "--", script)

    assert [len(list((project.root / f"exp{i}").iterdir())) for i in range(4)] == [1] * 4
    assert {row["state"] for row in rows} == {"succeeded"}


def test_a_script_that_needs_its_folder_to_be_new_gets_its_own(project):
    rows = sweep(project, "mkdir out; echo {n} > out/note", "-j", 1)

    assert kept(rows, "out/note") == {1: "1", 2: "2", 3: "3"}
    assert "failed to make out, which trial" in project.sweepq("why", rows[1]["trial"]).stdout


@pytest.mark.parametrize("line", ["mkdir mine", "mkdir {n}; mkdir {n}", "mkdir -p out; false"])
def test_a_failure_that_is_not_another_trials_doing_is_not_excused(project, line):
    (project.root / "mine").mkdir()

    rows = project.json("run", "-j", 1, "-p", "n=1,2", "--", f": {{n}}; {line}", status=1)

    assert [(row["state"], row["attempts"]) for row in rows] == [("failed", 1)] * 2


def test_features_that_the_first_trial_works_out_serve_all(project):
    script = "[ -e features.pkl ] || echo 7 | tee features.pkl >> made; cat features.pkl; : {n}"

    rows = sweep(project, script, "-j", 1)

    assert project.lines("made") == ["7"]
    assert [row["attempts"] for row in rows] == [1, 1, 1]


def test_models_that_avoid_each_others_names_are_in_their_trials_folders(project):
    script = "name=best; while [ -e $name.ckpt ]; do name=$name-v; done; echo {n} > $name.ckpt"

    rows = sweep(project, script, "-j", 1)

    found = {row["params"]["n"]: list(Path(row["dir"]).glob("*.ckpt")) for row in rows}
    assert {n: file.read_text() for n, [file] in found.items()} == {n: f"{n}\n" for n in (1, 2, 3)}


@pytest.mark.parametrize(
    ("name", "before"),
    [("data/model.pkl", "mkdir -p data"), ("out/model.pt", "rm -rf out; mkdir out")],
)
def test_the_last_trial_to_write_has_its_model_too(project, name, before):
    rows = sweep(project, f"{before}; echo {{n}} > {name}", "-j", 1)

    assert kept(rows, name) == {1: "1", 2: "2", 3: "3"}


@pytest.mark.parametrize("verb", ["mv", "cp -r"])
def test_each_moves_or_copies_its_own_output_folder(project, gates, verb):
    save = "mkdir -p out; echo {n} > out/model.pt; gate {n}"

    rows = four_at_once(
        project, gates, "--", f"{save}; {verb} out keep{{n}}; echo score: $(cat keep{{n}}/model.pt)"
    )

    assert scores(rows) == {1: 1, 2: 2, 3: 3, 4: 4}


def test_a_step_for_each_trial_reads_its_own_parents_model(project):
    project.write(
        "p.yaml",
        """\
steps:
  fit: {command: "echo {n} > best.pt", params: {n: [3, 1, 2]}, max_parallel: 1}
  test: {command: "echo score: $(cat best.pt)", for_each: fit, metrics: [score]}
""",
    )

    assert [row["metrics"]["score"] for row in project.json("run", "p.yaml")[3:]] == [3, 1, 2]


def test_a_forced_run_that_fails_leaves_the_old_model(project):
    script = "if [ -e boom ]; then echo new > net{n}.pt; exit 1; fi; echo old > net{n}.pt"
    sweep(project, script, values="1")
    project.write("boom", "")

    rows = project.json("run", "--force", "-p", "n=1", "--maximize=score", "--", script, status=1)

    assert kept(rows, "net1.pt") == {1: "old"}


@pytest.mark.parametrize("isolate", ["", "isolate: true"], ids=["unset", "true"])
def test_a_retry_goes_on_from_its_own_checkpoints_and_prunes_only_those(project, isolate):
    project.write(
        "train.sh",
        """\
mkdir -p out
last=$(ls out | tail -1)
seen=$([ -z "$last" ] || cat out/$last/weights)
mkdir out/checkpoint-$((${#seen} + 1))
echo $seen$1 > out/checkpoint-$((${#seen} + 1))/weights
[ -z "$last" ] || rm -r out/$last
echo score: $seen$1
[ ${#seen} = 2 ]
""",
    )
    project.write(
        "s.yaml",
        f"command: sh train.sh {{n}}\nparams: {{n: [1, 2]}}\n"
        f"metrics: [score]\nretries: 2\n{isolate}",
    )

    rows = project.json("run", "s.yaml", "-j", 1)

    assert scores(rows) == {1: 111, 2: 222}
    assert kept(rows, "out/checkpoint-3/weights") == {1: "111", 2: "222"}
    assert [list(Path(row["dir"]).glob("out/checkpoint-[12]/*")) for row in rows] == [[], []]


def test_a_later_step_reads_what_the_step_before_it_last_wrote(project):
    pipeline = """\
steps:
  fit: {{command: "echo {{n}} > model.pt", params: {{n: {n}}}}}
  test: {{command: "echo score: $(cat model.pt)", needs: [fit], metrics: [score]}}
"""
    for n in (1, 2):
        project.write("p.yaml", pipeline.format(n=n))

        assert project.json("run", "p.yaml")[-1]["metrics"] == {"score": n}


def test_isolate_true_leaves_the_project_as_it_was(project):
    project.write("out/model.pt", "by hand")
    project.write("out/settings", "5")
    project.write(
        "s.yaml",
        """\
command: "echo {n}$(cat out/settings) > out/model.pt; mkdir plots; echo > plots/{n}.png"
params: {n: [1, 2]}
done_when: {file: "plots/{n}.png"}
isolate: true
""",
    )

    rows = project.json("run", "s.yaml")

    assert kept(rows, "out/model.pt") == {1: "15", 2: "25"}
    assert files_in(rows[0]) == ["out", "out/model.pt", "plots", "plots/1.png"]
    assert project.lines("out/model.pt") == ["by hand"]
    assert not (project.root / "plots").exists()


def test_isolate_false_lets_trials_share_everything(project):
    project.write("train.py", RESUMES)
    project.write(
        "s.yaml",
        "command: python3 train.py {args}\nparams: {n: [1, 2]}\nmetrics: [score]\nisolate: false",
    )

    rows = project.json("run", "s.yaml", "-j", 1)

    assert scores(rows) == {1: 1, 2: 1}
    assert [files_in(row) for row in rows] == [[], []]


def test_it_holds_in_a_folder_whose_name_ld_preload_cannot_spell(project):
    folder = project.write("my runs: 2027/readme", "").parent

    rows = project.json("run", "-j", 1, "-p", "n=1,2", "--", "echo {n} > best.pt", cwd=folder)

    assert kept(rows, "best.pt") == {1: "1", 2: "2"}
    assert project.sweepq("logs", rows[0]["trial"], cwd=folder).stdout == ""


def test_the_users_own_preloaded_library_comes_first(project):
    [row] = project.json("run", "--", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})

    assert project.sweepq("logs", row["trial"]).stdout.startswith("libm.so.6:")


COLLIDES = """\
command: 'echo score: $(cat last.pt 2>/dev/null || echo {n}); echo {n} | tee last.pt > report.txt'
params: {n: [1, 2, 3]}
metrics: [score]
max_parallel: 1
"""


def assert_each_has_its_own(rows):
    assert scores(rows) == {1: 1, 2: 2, 3: 3}
    assert kept(rows, "last.pt") == kept(rows, "report.txt") == {1: "1", 2: "2", 3: "3"}


def test_on_an_ssh_host_each_trials_files_come_back(project, lab):
    lab.target("box")
    project.write("s.yaml", COLLIDES)

    assert_each_has_its_own(project.json("run", "s.yaml", "--target", "lab"))


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize("target", ["cluster", "packed"])
def test_it_holds_on_slurm(project, target):
    project.write("s.yaml", COLLIDES)

    assert_each_has_its_own(project.json("run", "s.yaml", "--target", target))


def test_a_log_that_has_moved_with_a_siblings_run_folder_is_not_written_to(project, gates):
    like_hydra = (
        "mkdir -p run; exec 3>> run/app.log; gate {n}{attempt};"
        "mkdir -p run/.hydra; echo > run/.hydra/config.yaml; echo {n} >&3"
    )
    project.sweepq("run", "--detach", "-j", 3, "-p", "n=a,b,c", "--", like_hydra)
    for name in ("a1", "b1", "c1"):
        gates.wait_for(name)
    gates.open("a1")
    wait_until(lambda: project.counts().get("succeeded"), "the first to end")
    gates.open("b1")
    gates.wait_for("b2")  # Its collision has sent the first one's files home.

    gates.open_all()

    logs = [Path(row["dir"], "run/app.log").read_text() for row in project.json("wait")]
    assert logs == ["a\n", "b\n", "c\n"]
