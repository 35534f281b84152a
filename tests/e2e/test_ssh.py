"""Sweeps on SSH hosts."""

import json
import os
import platform
import random
import subprocess
from pathlib import Path

import pytest

from container_engines import install_docker
from fake_gpus import FakeGpus
from harness import wait_until
from ssh_lab import GATED


def test_a_list_of_hosts_is_all_the_set_up(project, lab):
    hosts = lab.target("box1", "box2", cpus=1)
    project.write("train.sh", 'echo "score: $1"; echo "$BOX" > "$2/where"\n')
    lab.spec(GATED + "sh train.sh {n} {trial_dir}", "[1, 2, 3, 4, 5, 6]", "maximize: score")
    project.sweepq("run", "exp.yaml", "--detach")

    assert {host for _, host, _ in lab.started(2)} == {"box1", "box2"}
    assert [len(host.connections()) for host in hosts] == [1, 1]
    logins = [host.count_logins() for host in hosts]
    lab.open()
    project.sweepq("wait")

    rows = project.json("results")
    assert [row["metrics"]["score"] for row in rows] == [6, 5, 4, 3, 2, 1]
    ran_on = {value: host for value, host, _ in lab.started(6)}
    for row in rows:
        assert Path(row["dir"], "where").read_text().strip() == ran_on[str(row["params"]["n"])]
    assert [host.count_logins() for host in hosts] == logins
    wait_until(lambda: not any(host.processes() for host in hosts), "the agents to leave")
    assert not list(lab.folder.glob("*/home/**/outposts/*/[tae]*/*"))


def test_the_program_is_copied_once(project, lab):
    [box] = lab.target("box")
    project.sweepq("run", "--target", "lab", "--", "true")
    [program] = box.home.glob(".local/share/sweepq/bin/*")
    inode = program.stat().st_ino

    project.sweepq("run", "--target", "lab", "--", "echo", "again")

    assert [file.stat().st_ino for file in program.parent.iterdir()] == [inode]


def test_the_gpus_of_each_host_are_found_and_handed_out(project, lab):
    small, large = lab.target("small", "large", cpus=8)
    FakeGpus(small, 1, name="Tesla T4")
    FakeGpus(large, 2)
    command = 'echo "$CUDA_VISIBLE_DEVICES" > {trial_dir}/gpu\n' + GATED
    lab.spec(command, "[1, 2, 3]", "resources: {gpus: 1, gpu_types: [a100]}")
    project.sweepq("run", "exp.yaml", "--detach")

    assert [host for _, host, _ in lab.started(2)] == ["large", "large"]
    wait_until(lambda: project.counts() == {"running": 2, "waiting": 1}, "one to be left waiting")
    lab.open()
    project.sweepq("wait")
    granted = {Path(row["dir"], "gpu").read_text().strip() for row in project.json("results")}
    assert granted == {"0", "1"}


def test_status_and_why_name_the_host(project, lab):
    FakeGpus(lab.target("box")[0], 1)
    lab.spec(GATED, more="resources: {gpus: 1}")
    project.sweepq("run", "exp.yaml", "--detach")
    lab.started(1)

    [row] = project.json("results")
    wait_until(lambda: "lab/box GPU 0" in project.sweepq("status").stdout, "the start to be heard")
    assert "on lab/box GPU 0" in project.sweepq("why", row["trial"]).stdout


def test_logs_and_metrics_come_back_while_the_trial_runs(project, lab):
    lab.target("box")
    command = """printf 'loss: 0.5 \\377\\n'; echo '{"rate": 7}' >> $SWEEPQ_METRICS\n"""
    lab.spec(command + GATED, more="metrics: [loss, rate]")
    project.sweepq("run", "exp.yaml", "--detach")

    wait_until(lambda: project.json("results")[0]["metrics"] == {"loss": 0.5, "rate": 7}, "metrics")
    [log] = project.workspace.glob("attempts/*/log")
    assert log.read_bytes() == b"loss: 0.5 \xff\n"
    assert project.counts() == {"running": 1}
    assert "printf" in project.sweepq("why", project.json("results")[0]["trial"]).stdout


def test_a_long_log_arrives_whole(project, lab):
    lab.target("box")
    [row] = project.json("run", "--target", "lab", "--", "seq", "600000")

    assert project.sweepq("logs", row["trial"]).stdout.split() == list(map(str, range(1, 600001)))


def test_a_trial_has_the_hosts_variables_and_only_the_forwarded_ones_of_ours(project, lab):
    [box] = lab.target("box", forward_env=["TOKEN"], env={"MODE": "fast"})
    lab.spec('echo "$HOME ${OTHER-unset} $MODE ${#TOKEN}"')
    [row] = project.json("run", "exp.yaml", env={"TOKEN": "hunter2 'x'", "OTHER": "here"})

    assert project.sweepq("logs", row["trial"]).stdout == f"{box.home} unset fast 11\n"
    files = [*box.home.rglob("*"), *project.workspace.rglob("*")]
    assert not [file for file in files if file.is_file() and b"hunter2" in file.read_bytes()]


def test_ignored_files_stay_at_home(project, lab):
    lab.target("box")
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    for name in ("code/train.py", "data/big.bin", "notes.txt", "odd \n name"):
        project.write(name, name)
    project.write(".gitignore", "data/\n")
    project.write("tool", "#!/bin/sh\nfind . -not -type d | sort; mkdir data\n", executable=True)
    lab.spec("./tool", more="snapshot: {ignore: ['*.txt']}")

    [row] = project.json("run", "exp.yaml")

    seen = project.sweepq("logs", row["trial"]).stdout
    assert "code/train.py" in seen
    assert " name" in seen
    assert "data" not in seen
    assert "notes" not in seen


def test_an_edit_is_sent_by_difference(project, lab):
    [box] = lab.target("box")
    noise = random.Random(0).randbytes
    lines = [noise(30).hex() for _ in range(40000)]
    project.write("table.txt", "\n".join(lines))
    for index in range(300):
        project.write(f"lib/{index}.bin", noise(4000))
    lab.spec("head -n 20001 table.txt | tail -n 1")
    project.sweepq("run", "exp.yaml")
    wait_until(lambda: not box.connections(), "the connection to close")
    meter = lab.count_bytes_sent()

    project.write("table.txt", "\n".join([*lines[:20000], "a new line", *lines[20000:]]))
    [row] = project.json("run", "exp.yaml", "--force")

    assert project.sweepq("logs", row["trial"]).stdout == "a new line\n"
    assert 0 < meter() < 60_000


def test_the_trials_folder_comes_back_as_it_was(project, lab):
    lab.target("box")
    lab.spec(
        "cd {trial_dir}; mkdir -p a/empty; echo one > 'a/x y'; chmod 750 'a/x y'\n"
        'touch -d @1000000 old; ln -s "$PWD/a/x y" latest'
    )
    [row] = project.json("run", "exp.yaml")

    folder = Path(row["dir"])
    assert (folder / "latest").read_text() == "one\n"
    assert (folder / "latest").readlink() == Path("a/x y")
    assert (folder / "a/x y").stat().st_mode & 0o777 == 0o750
    assert (folder / "old").stat().st_mtime == 1000000
    assert (folder / "a/empty").is_dir()


def test_what_is_written_beside_the_code_is_kept_and_its_place_told(project, lab):
    lab.target("box")
    lab.spec("echo weights > model.pt")

    summary = project.sweepq("run", "exp.yaml").stderr

    place = summary.split("beside their code is in box:")[1].splitlines()[0]
    project.write("later.py", "")
    project.sweepq("run", "--target", "lab", "--", "true")
    assert Path(place, "model.pt").read_text() == "weights\n"


def test_a_later_step_gets_the_folders_of_those_that_it_needs(project, lab):
    lab.target("box")
    project.write(
        "pipe.yaml",
        """
steps:
  prepare: {command: "echo 20 > {trial_dir}/data"}
  train:
    target: lab
    command: echo $(( $(cat {prepare.dir}/data) + {n} )) > {trial_dir}/model
    params: {n: [1, 2]}
  check:
    target: lab
    for_each: train
    command: "echo score: $(cat {train.dir}/model)"
    maximize: score
""",
    )
    rows = project.json("run", "pipe.yaml")

    assert [row["metrics"]["score"] for row in rows if row["step"] == "check"] == [22, 21]


def test_a_jump_host_and_a_chatty_start_up_file_are_no_obstacle(project, lab):
    gate, box = lab.add("gate"), lab.add("box")
    lab.config.write_text(lab.config.read_text() + "ProxyJump gate\n")
    for name in (".bashrc", ".profile"):
        with (box.home / name).open("a") as file:
            file.write("printf 'welcome, with no end of line'\n")
    lab.target("root@box", folder="~/my 'files' $x")

    project.sweepq("run", "--target", "lab", "--", "true")

    assert gate.count_logins() > 0
    assert (box.home / "my 'files' $x/bin").is_dir()


def test_a_connection_that_the_user_keeps_open_is_used(project, lab):
    [box] = lab.target("box")
    lab.config.write_text(f"ControlPath /tmp/%C-{os.getpid()}\n{lab.config.read_text()}")
    ssh = [*project.launcher, str(lab.bin / "ssh")]
    subprocess.run([*ssh, "-MNf", "box"], check=True)
    (lab.folder / "id").unlink()  # As with a second factor, we could not log in again.

    try:
        project.sweepq("run", "--target", "lab", "--", "true")
    finally:
        subprocess.run([*ssh, "-qO", "exit", "box"], check=True)
    assert box.count_logins() == 1


def pretend_another_architecture(lab, box):
    uname = box.bin / "uname"
    uname.write_text("#!/bin/sh\necho Linux riscv64\n")
    uname.chmod(0o755)
    (box.home / ".bashrc").write_text(f"PATH={box.bin}:$PATH\n")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            pretend_another_architecture,
            f"it is Linux riscv64, and this sweepq runs only on Linux {platform.machine()}",
        ),
        (lambda lab, box: lab.known_hosts.write_text(""), "run `ssh box` once, to check its key"),
        (lambda lab, box: (lab.folder / "id").unlink(), "`ssh box` must work with no prompt"),
        (lambda lab, box: box.stop(), "Connection refused"),
    ],
)
def test_a_host_that_cannot_be_used_is_explained_before_anything_runs(project, lab, spoil, words):
    [box] = lab.target("box")
    spoil(lab, box)

    assert words in project.sweepq("run", "--target", "lab", "--", "true", status=2).stderr
    assert words in project.sweepq("doctor", "lab", status=2).stdout
    assert not project.workspace.exists()


def test_a_trial_that_fits_no_host_is_refused(project, lab):
    FakeGpus(lab.target("box")[0], 1)

    refusal = project.sweepq("run", "--target", "lab", "--gpus", "2", "--", "true", status=2)

    assert "needs 2 GPUs and can never start: lab/box offers 1 x NVIDIA A100" in refusal.stderr


def test_finished_work_needs_no_host(project, lab):
    [box] = lab.target("box")
    first = project.json("run", "--target", "lab", "--", "true")
    box.stop()

    assert project.json("run", "--target", "lab", "--", "true") == first


def test_files_that_a_trial_deletes_after_a_sync_are_deleted_here(project, lab):
    lab.target("box", sync_every="0.2s")
    lab.spec("touch {trial_dir}/checkpoint\n" + GATED + "rm {trial_dir}/checkpoint")
    run = project.start("run", "exp.yaml")
    [copy] = wait_until(lambda: list(project.workspace.glob("trials/*/checkpoint")), "a sync")
    lab.open()

    assert run.wait() == 0
    assert not copy.exists()


def test_doctor_tries_the_container_engine_of_each_host(project, lab):
    lab.target("good", "bad", container={"engine": "docker"})
    install_docker(project, '[ $BOX = good ] || { echo "permission denied" >&2; exit 1; }')

    report = project.sweepq("doctor", "lab", status=2).stdout

    assert "good: docker can run containers" in report
    assert "bad: docker does not work: permission denied" in report


def test_doctor_describes_each_host(project, lab):
    FakeGpus(lab.target("box1", "box2")[1], 2)

    texts = [finding["text"] for finding in project.json("doctor", "lab")]

    assert [text for text in texts if text.startswith("box1: ") and text.endswith("0 GPUs")]
    assert [text for text in texts if text.startswith("box2: ") and text.endswith("2 GPUs")]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"type": "ssh"}, "'hosts'"),
        ({"type": "ssh", "hosts": []}, "'hosts' is empty"),
        ({"type": "ssh", "hosts": ["a", "a"]}, "listed twice"),
        ({"type": "ssh", "hosts": ["-v"]}, "options go in `ssh_options`"),
        ({"type": "ssh", "hosts": ["a"], "lost_afer": "1m"}, "did you mean 'lost_after'?"),
        ({"type": "slurm", "folder": "x"}, "name its login node in `via`"),
    ],
)
def test_bad_settings_are_refused(project, target, words):
    project.write("sweepq.yaml", json.dumps({"targets": {"lab": target}}))

    refusal = project.sweepq("plan", "--target", "lab", "--", "true", status=2).stderr

    assert "sweepq.yaml:1" in refusal
    assert words in refusal
