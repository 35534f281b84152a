"""Users' own sbatch scripts, and autoexperiment configs, running on a real Slurm."""

import os
import signal

import pytest

import shared_disk
from harness import is_alive, wait_until

pytestmark = pytest.mark.on_both_disks

WAIT_FOR_GATE = "until [ -e open ]; do sleep 0.05; done"

CONFIG = """\
template: job.sbatch
sbatch_script: scripts/{name}.sbatch
output_file: logs/{name}.out
cmd: sbatch {sbatch_script}
check_interval_secs: 2
name: run_{n}
"""
HEADER = """\
#!/bin/bash
#SBATCH --job-name={name}
#SBATCH --output={output_file}
#SBATCH --open-mode=append
echo {n} >> started
"""


def template(project, body, directives="", more=""):
    project.write("job.sbatch", f"#!/bin/bash\n{directives}\n{body}\n")
    project.write(
        "exp.yaml",
        f"name: exp\ntarget: cluster\ntemplate: job.sbatch\nparams: {{n: [0, 3]}}\n{more}",
    )


def autoexperiment(project, body, more, values="[1]"):
    project.write("job.sbatch", HEADER + body + "\n")
    project.write("config.yaml", f"{CONFIG}n: {values}\n{more}\n")


@pytest.mark.parametrize("directives", ["", "#SBATCH -J 'my run'\n#SBATCH -o \"logs/%x %j.out\""])
def test_a_template_runs_and_its_log_is_read_wherever_it_goes(site, project, directives):
    template(project, "echo score: {n}; exit {n}", directives, "metrics: [score]")

    rows = project.json("run", "exp.yaml", status=1)

    assert [(r["state"], r["exit_code"], r["metrics"]) for r in rows] == [
        ("succeeded", 0, {"score": 0}),
        ("failed", 3, {"score": 3}),
    ]
    assert len(list(project.root.glob("logs/my run *.out"))) == (2 if directives else 0)


def assert_it_does_not_stall(site, header):
    """The job prints for twice its `stall`, and fails if sweepq has tried to cancel it by then."""
    project = site.project
    site.intercept("scancel", "exit")
    chatter = "while ((SECONDS < 8)); do echo score: 7{n}; sleep 0.1; done"
    body = f"{chatter}; ! grep ^scancel {project.base}/calls"
    template(project, body, header, "metrics: [score]\nstall: 4s")

    [row] = project.json("run", "exp.yaml", "--only", "n=0")

    assert (row["attempts"], row["metrics"]) == (1, {"score": 70})


@pytest.mark.parametrize(
    "directive",
    ["-o logs/%A_%a.out", "-o logs/%6j.out", "-o logs/%N.%j.out", "-a 0-1 -o logs/%A_%a.out"],
)
def test_a_job_that_prints_has_not_stalled_however_its_log_is_named(site, project, directive):
    assert_it_does_not_stall(site, f"#SBATCH {directive}")


@pytest.mark.on_own_disk
def test_a_job_has_not_stalled_while_a_cache_hides_what_it_prints(site):
    if reason := shared_disk.why_unavailable():
        pytest.skip(reason)
    with shared_disk.SharedDisk(seconds=600) as disk:
        # It writes past the cache, as another host does.
        header = f"#SBATCH -o {disk.path}/%j.out\nexec >> {disk.store}/$SLURM_JOB_ID.out"
        assert_it_does_not_stall(site, header)


@pytest.mark.on_own_disk
def test_a_job_has_not_stalled_while_its_node_sets_it_up(site, project):
    # Slurm calls such a job running, and has yet to make its log.
    site.intercept("squeue", 'real "$@" | sed s/PENDING/RUNNING/; exit')
    template(project, "echo {n}", "#SBATCH --hold", "stall: 0.1s")
    project.sweepq("run", "exp.yaml", "--only", "n=0", "--detach")

    wait_until(lambda: len(site.calls("squeue")) >= 5 or site.calls("scancel"), "some seconds")

    assert (project.counts(), site.calls("scancel")) == ({"running": 1}, [])


def test_the_folder_of_a_templates_errors_is_made(site, project):
    template(project, "echo oops {n} >&2", "#SBATCH --error=errors/%j.err")

    project.sweepq("run", "exp.yaml", "--only", "n=0")

    assert [log.read_text() for log in project.root.glob("errors/*.err")] == ["oops 0\n"]


def test_a_template_is_submitted_until_done_and_no_further(site, project):
    template(
        project,
        "echo {n} >> ran; [ {attempt} = 2 ] && echo FINISHED; true",
        more="done_when: {log: FINISHED}",
    )

    project.sweepq("run", "exp.yaml")

    assert sorted(project.lines("ran")) == ["0", "0", "3", "3"]


@pytest.mark.slurm(MaxArraySize="4", MinJobAge="2")
def test_a_forgotten_script_job_is_looked_up_by_id_in_accounting(site, project):
    # Real accounting needs slurmdbd and a database. This one has every job fail with status 7.
    site.intercept(
        "sacct", 'for id in $(tr , " " <<< "${*##*--jobs=}"); do echo "$id|FAILED|7:0"; done; exit'
    )
    template(project, f"echo {{n}} >> started; {WAIT_FOR_GATE}")
    project.sweepq("run", "exp.yaml", "--detach")
    site.started(2)
    pid = project.controller_pid()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid), "the controller to die")
    site.open()
    wait_until(lambda: not site.cluster.jobs(states="all"), "Slurm to forget", timeout=120)

    rows = project.json("resume", status=1)

    assert [(row["exit_code"], row["attempts"]) for row in rows] == [(7, 1), (7, 1)]
    assert "--jobs=" in site.calls("sacct")[0]


def test_autoexperiment_jobs_restart_until_their_termination_string_appears(site, project):
    autoexperiment(
        project,
        "[ $(grep -c {n} started) = 2 ] && echo ALL DONE; exit 1",
        "termination_str: ALL D.NE",
        "[1, 2]",
    )

    project.sweepq("run", "config.yaml")

    assert sorted(project.lines("started")) == ["1", "1", "2", "2"]
    assert (project.root / "scripts/run_1.sbatch").exists()


def test_a_job_that_autoexperiment_had_finished_is_not_submitted(site, project):
    autoexperiment(project, "touch done.{n}", 'termination_cmd: "ls done.{n} | wc -l"', "[1, 2]")
    project.write("done.1", "")

    project.sweepq("run", "config.yaml")

    assert project.lines("started") == ["2"]


def test_a_job_that_autoexperiment_had_submitted_is_adopted(site, project):
    autoexperiment(project, f"{WAIT_FOR_GATE}; echo DONE", "termination_str: DONE")
    project.sweepq("build", "config.yaml")
    site.cluster.run("sbatch", "scripts/run_1.sbatch", cwd=project.root)

    run = project.start("run", "config.yaml")
    wait_until(lambda: project.counts() == {"running": 1}, "the adoption")
    site.open()

    assert run.wait(60) == 0
    assert site.calls("sbatch") == []


def test_a_start_condition_holds_a_job_back_until_it_prints_one(site, project):
    autoexperiment(
        project,
        "echo DONE",
        'termination_str: DONE\nstart_condition_cmd: "echo >> asked; cat ready"',
    )
    project.write("ready", "2")
    run = project.start("run", "config.yaml")
    wait_until(lambda: len(project.lines("asked")) >= 2, "two tests of the condition")
    assert site.calls("sbatch") == []

    project.write("ready", "1")

    assert run.wait(60) == 0


def test_max_start_attempts_gives_up_on_a_job(site, project):
    autoexperiment(project, "echo DONE", 'termination_str: DONE\nstart_condition_cmd: "echo 0"')

    [row] = project.json("run", "config.yaml", "--max-start-attempts", "2", status=1)

    assert (row["state"], site.calls("sbatch")) == ("skipped", [])


def test_a_job_whose_log_stops_growing_is_cancelled_and_submitted_again(site, project):
    # The second job is left to end, however slow it is to start.
    site.intercept("scancel", "[ $(grep -c ^sbatch $base/calls) = 1 ] || exit 0")
    # Slurm signals one process after another, so a shell might outlive its `sleep` and go on.
    autoexperiment(
        project,
        "echo working; [ $(wc -l < started) = 2 ] || exec sleep 1000; echo DONE",
        "termination_str: DONE",
    )

    project.sweepq("run", "config.yaml")

    assert [attempt["cause"] for attempt in site.why()["attempts"]] == ["stall", "exit"]


def test_max_jobs_caps_the_jobs_in_the_queue(site, project):
    autoexperiment(project, f"{WAIT_FOR_GATE}; echo DONE", "termination_str: DONE", "[1, 2, 3]")
    run = project.start("run", "config.yaml", "--max-jobs", "2")

    site.started(2)
    wait_until(lambda: project.counts() == {"running": 2, "waiting": 1}, "the third to wait")
    assert len(site.cluster.jobs()) == 2
    site.open()

    assert run.wait(60) == 0


def test_a_quick_job_whose_sbatch_gave_no_answer_is_not_submitted_again(site, project):
    site.intercept("sbatch", 'real --wait "$@" > /dev/null; exit 1')
    autoexperiment(project, "echo DONE", "termination_str: DONE")

    project.sweepq("run", "config.yaml")

    assert (len(site.calls("sbatch")), project.lines("started")) == (1, ["1"])


def submit_with(project, command):
    config = (project.root / "config.yaml").read_text()
    project.write("config.yaml", config.replace("sbatch {sbatch_script}", f"'{command}'"))


def test_a_cmd_that_answers_in_its_own_words_has_its_job_found(site, project):
    autoexperiment(project, "true", "")
    submit_with(project, "echo 1; sbatch {sbatch_script} > /dev/null; echo queued")

    project.sweepq("run", "config.yaml")

    assert project.lines("started") == ["1"]


def test_a_cmd_that_fails_in_silence_is_not_repeated_for_ever(site, project):
    autoexperiment(project, "true", "")
    submit_with(project, "exit 1")
    project.sweepq("run", "config.yaml", "--detach")

    wait_until(lambda: site.why()["attempts"], "an attempt")

    assert "queued no job" in project.sweepq("why", site.why()["trial"]).stdout


def test_a_finished_job_runs_again_once_its_log_is_deleted(site, project):
    autoexperiment(project, "echo loss: {n}; echo DONE", "termination_str: DONE", "[1, 2]")
    project.sweepq("run", "config.yaml", "--metric", "loss")

    (project.root / "logs/run_2.out").unlink()
    run = project.sweepq("run", "config.yaml", "--metric", "loss")

    assert sorted(project.lines("started")) == ["1", "2", "2"]
    assert [row["metrics"]["loss"] for row in project.json("results")] == [1, 2]
    assert "name=run_2" in run.stderr
    assert "sbatch_script" not in run.stdout + run.stderr


def test_a_script_that_ends_between_two_looks_at_the_queue_has_not_stalled(site, project):
    template(project, f"echo {{n}}; {WAIT_FOR_GATE}", more="stall: 3s")
    site.intercept("scancel", 'while [ "$(squeue -h)" ]; do sleep 0.05; done')  # It comes too late.
    run = project.start("run", "exp.yaml", "--only", "n=0")
    wait_until(lambda: project.counts() == {"running": 1}, "the start")

    site.intercept("squeue", "until grep -q ^scancel $base/calls; do sleep 0.05; done")
    site.open()

    assert run.wait(60) == 0
    assert [attempt["cause"] for attempt in site.why()["attempts"]] == ["exit"]
