"""Trials in real containers."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import container_engines
import docker_engine
from container_engines import Apptainer, Docker, Podman, clients, docker_calls, install_docker
from fake_gpus import FakeGpus, uuid_of
from fake_gsutil import install_gsutil
from faults import finish, parent_of
from harness import is_alive, wait_until

every_engine = pytest.mark.parametrize("engine", ["podman", "docker", "apptainer"], indirect=True)

WAIT = "touch {root}/started; until [ -e {root}/open ]; do sleep 0.05 || :; done"


@pytest.fixture(scope="session")
def rootfs(tmp_path_factory):
    if reason := container_engines.why_unavailable():
        pytest.skip(reason)
    return container_engines.make_rootfs(tmp_path_factory.mktemp("rootfs"))


@pytest.fixture(scope="session")
def docker(rootfs):
    if reason := docker_engine.why_unavailable():
        pytest.skip(reason)
    with docker_engine.DockerEngine() as running:
        container_engines.import_image(running.client, rootfs)
        yield running


@pytest.fixture
def engine(request, project, rootfs):
    name = getattr(request, "param", "podman")
    if name == "docker":
        engine = Docker(project, request.getfixturevalue("docker"))
    else:
        engine = {"podman": Podman, "apptainer": Apptainer}[name](project, rootfs)
    yield engine
    project.close()
    engine.close()


def write_spec(project, engine, command, container=None, **keys):
    if isinstance(command, str):
        command = command.replace("{root}", str(project.root))
    container = {"image": str(engine.image), "engine": engine.name, **(container or {})}
    spec = {"name": "exp", "command": command, "container": container, **keys}
    project.write("exp.yaml", json.dumps(spec))


def only_log(project):
    [row] = project.json("results")
    return project.sweepq("logs", row["trial"]).stdout


def start_and_wait(project):
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until((project.root / "started").exists, "the trial to start")


def supervisor_pid(project):
    [claim] = project.workspace.glob("attempts/*.1/claim")
    return json.loads(claim.read_text().splitlines()[0])["supervisor"]["pid"]


@every_engine
def test_a_trial_runs_in_the_image_among_its_own_folders(project, engine):
    data = project.base / 'da,ta: "x"'
    data.mkdir()
    (data / "value").write_text("7\n")
    project.write("lib/value", "8\n")
    project.write("sub/input", "9\n")
    write_spec(
        project,
        engine,
        "cat /etc/in-the-image /data/value /lib{n}/value input near/value\n"
        "pwd; id -u; echo $SET_UP\n"
        "touch /data/new 2>/dev/null || echo read-only\n"
        "touch ~/cache {trial_dir}/model; echo '{\"loss\": 0.5}' >> $SWEEPQ_METRICS; exit 3",
        {"mounts": ["lib:/lib{n}:ro"]},
        mounts=[
            {"host": str(data), "to": "/data", "read_only": True},
            {"code": "lib", "to": "near"},
        ],
        params={"n": 2},
        workdir="sub",
        setup="SET_UP=$(cat /etc/in-the-image)",
    )

    [row] = project.json("run", "exp.yaml", status=1)

    expected = ["tiny", "7", "8", "9", "8", str(project.root / "sub"), "0", "tiny", "read-only"]
    assert only_log(project).splitlines()[-9:] == expected
    assert (row["exit_code"], row["metrics"]) == (3, {"loss": 0.5})
    assert (Path(row["dir"]) / "model").exists()
    assert [path.name for path in (project.root / "sub").iterdir()] == ["input"]
    assert engine.containers() == []


@every_engine
def test_a_logger_is_read_under_the_name_that_the_container_has_for_it(project, engine):
    (project.base / "logs").mkdir()
    write_spec(
        project,
        engine,
        "printf 'epoch,acc\\n1,0.5\\n' > log.csv; printf 'epoch,f1\\n1,0.25\\n' > /logs/log.csv",
        mounts=[{"host": str(project.base / "logs"), "to": "/logs"}],
    )

    [row] = project.json("run", "exp.yaml")

    assert row["metrics"] == {"epoch": 1, "acc": 0.5, "f1": 0.25}


@every_engine
def test_variables_arrive_exactly_and_only_when_meant_to(project, engine):
    secret = "s3cret, a=$(touch pwned) 'q' \"d\" \\n `x` \x10\x11\n\u00e9 "
    write_spec(
        project,
        engine,
        'printf %s "$KEY" > key; printf %s "$OWN" > own; env > env; ' + WAIT,
        {"forward_env": ["KEY"], "setup": "export KEY=$KEY-from-setup"},
        env={"OWN": "a,b=c $HOME", "TMPDIR": "/only/inside"},
    )
    project.env.update(KEY=secret, UNASKED="leak")
    start_and_wait(project)
    listed = subprocess.check_output(["ps", "-eww", "-o", "args"])
    project.write("open", "")
    project.sweepq("wait")

    assert b"SWEEPQ_TOKEN=" in listed
    assert b"s3cret" not in listed
    assert (project.root / "key").read_text() == secret + "-from-setup"
    assert (project.root / "own").read_text() == "a,b=c $HOME"
    inside = project.lines("env")
    assert {"CUDA_VISIBLE_DEVICES=", f"HOME={project.workspace}/container-home"} <= set(inside)
    assert not [line for line in inside if "leak" in line or str(project.bin) in line]


@every_engine
@pytest.mark.parametrize("ipc", ["host", "private"])
def test_the_network_is_the_hosts_and_ipc_is_as_asked(project, engine, ipc):
    write_spec(
        project, engine, "for n in net ipc; do readlink /proc/self/ns/$n; done", {"ipc": ipc}
    )
    project.sweepq("run", "exp.yaml")
    network, inside = only_log(project).splitlines()[-2:]
    outside = subprocess.check_output([*project.launcher, "readlink", "/proc/self/ns/net"])
    assert network == outside.decode().strip()
    assert (inside == str(Path("/proc/self/ns/ipc").readlink())) == (ipc == "host")


@pytest.mark.parametrize(
    ("engine", "shell"),
    [("podman", "busybox"), ("podman", "bash"), ("podman", "dash"), ("apptainer", "busybox")],
    indirect=["engine"],
)
def test_stop_signals_every_process_and_waits_for_the_last(project, engine, rootfs, shell):
    project.write(
        "train.sh",
        "trap 'sleep 0.5; echo saved >> saved; exit' USR1\n"
        "touch started; while :; do sleep 0.05; done\n",
    )
    # The outer shell dies of the signal at once.
    mounts = [] if shell == "busybox" else [{"host": f"{rootfs}/bin/{shell}", "to": "/bin/sh"}]
    write_spec(project, engine, "sh train.sh; true", signal="USR1", grace="10m", mounts=mounts)
    start_and_wait(project)

    project.sweepq("stop", "exp")

    wait_until(lambda: project.counts() == {"stopped": 1}, "the trial to stop")
    assert project.lines("saved") == ["saved"]
    assert engine.containers() == []


@every_engine
def test_a_program_in_a_container_saves_before_its_helper_is_signalled(project, engine):
    # The image has no Python. Under another name, bash is a program like any other.
    project.write(
        "train",
        "trap 'sleep 0.5; kill -0 $helper && echo saved; exit' TERM\n"
        "sleep 600 & helper=$!; touch started; while :; do sleep 0.05; done\n",
    )
    write_spec(project, engine, "(exec -a trainer bash train) | tee copy; touch went_on")
    start_and_wait(project)

    project.sweepq("stop", "exp")

    assert project.lines("copy") == ["saved"]
    assert not (project.root / "went_on").exists()
    assert engine.containers() == []


def test_a_container_has_the_submitters_umask_and_a_thread_limit(project, engine):
    write_spec(project, engine, "echo $(umask) $OMP_NUM_THREADS > seen", resources={"cpus": 1})
    project.sweepq("run", "exp.yaml", umask=0o027)
    assert project.lines("seen") == ["0027 1"]


@every_engine
def test_a_command_that_ignores_its_signal_is_killed_with_its_container(project, engine):
    write_spec(project, engine, "trap '' TERM; " + WAIT, grace="0.2s")
    start_and_wait(project)
    [first] = container_engines.first_processes(project)

    project.sweepq("stop", "exp")

    wait_until(lambda: project.counts() == {"stopped": 1}, "the trial to stop")
    assert not is_alive(first)
    assert engine.containers() == []


def test_a_container_that_podman_cannot_remove_at_first_is_removed(project, engine):
    write_spec(project, engine, "trap '' TERM; " + WAIT, grace="0.2s")
    start_and_wait(project)
    [first] = container_engines.first_processes(project)
    monitor = parent_of(first)

    # `podman rm` fails for a container that has ended, until its monitor has noticed.
    os.kill(monitor, signal.SIGSTOP)
    try:
        stop = project.start("stop", "exp")
        wait_until(lambda: engine.calls().count("rm") > 1 or stop.poll() is not None, "a removal")
        assert engine.calls().count("rm") > 1
    finally:
        os.kill(monitor, signal.SIGCONT)

    finish(stop)
    assert engine.containers() == []


def test_a_timeout_ends_a_program_that_has_no_handler(project, engine):
    write_spec(project, engine, ["sleep", "1000"], timeout="3s", grace="20s")
    [row] = project.json("run", "exp.yaml", status=1)
    assert "timed out" in project.sweepq("why", row["trial"]).stdout
    assert engine.containers() == []


def test_a_new_controller_adopts_the_container(project, engine):
    write_spec(project, engine, "echo run >> runs; " + WAIT)
    start_and_wait(project)
    before = engine.containers()
    os.kill(project.controller_pid(), signal.SIGKILL)

    waiting = project.start("wait")
    wait_until(project.controller_pid, "a new controller")
    assert engine.containers() == before != []
    project.write("open", "")

    assert waiting.wait(timeout=120) == 0
    assert project.lines("runs") == ["run"]


@every_engine
def test_a_killed_client_leaves_no_container(project, engine):
    write_spec(project, engine, "trap '' TERM; " + WAIT, grace="0.2s")
    start_and_wait(project)
    [first] = container_engines.first_processes(project)
    [claim] = project.workspace.glob("attempts/*.1/claim")

    os.kill(int(claim.read_text().splitlines()[1].split()[0]), signal.SIGKILL)

    project.sweepq("wait", status=1)
    assert not is_alive(first)
    assert engine.containers() == []


@every_engine
def test_a_container_ends_by_itself_when_all_of_sweepq_is_killed(project, engine):
    write_spec(project, engine, WAIT)
    start_and_wait(project)
    supervisor = supervisor_pid(project)
    os.kill(project.controller_pid(), signal.SIGKILL)
    os.kill(supervisor, signal.SIGKILL)
    wait_until(lambda: engine.containers() == [], "the container to go")


@pytest.mark.parametrize("engine", ["docker"], indirect=True)
def test_a_gpu_stays_claimed_until_the_container_has_gone(project, engine):
    FakeGpus(project, 1)
    command = "[ {attempt} = 1 ] || exit 0; trap '' TERM; " + WAIT
    write_spec(project, engine, command, resources={"gpus": 1}, grace="0.2s")
    start_and_wait(project)
    [first] = container_engines.first_processes(project)
    for pid in [project.controller_pid(), supervisor_pid(project), *clients(project)]:
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda pid=pid: not is_alive(pid), "it to die")

    project.sweepq("gpus")  # This clears the claims that no longer stand.
    assert is_alive(first)
    assert len(list(project.base.glob("claims/*"))) == 1

    project.sweepq("wait")
    assert not is_alive(first)
    assert engine.containers() == []
    project.sweepq("gpus")
    assert list(project.base.glob("claims/*")) == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("docker", [f'--gpus="device={uuid_of(1)},{uuid_of(2)}"']),
        ("podman", [f"--device=nvidia.com/gpu={uuid_of(n)}" for n in (1, 2)]),
        ("apptainer", ["--nv"]),
    ],
)
def test_an_engine_is_given_only_the_granted_gpus(project, name, expected):
    FakeGpus(project, 3)
    install_docker(project, f"sed '/^sweepq_export/q' > {project.base}/input")
    if name != "docker":
        shutil.copy(project.bin / "docker", project.bin / name)
    project.write(
        "sweepq.yaml", f"targets: {{local: {{gpus: [1, 2], container: {{engine: {name}}}}}}}"
    )

    def gpu_flags(count):
        project.write("exp.yaml", f"command: echo {count}\ncontainer: python:3\n")
        project.sweepq("run", "exp.yaml", "--gpus", count, status=1)
        verb = "exec" if name == "apptainer" else "run"
        [words] = [call for call in docker_calls(project, verb) if call[-1] == f"echo {count}"]
        assert ("docker://python:3" if name == "apptainer" else "python:3") in words
        return [word for word in words if word.startswith(("--gpus", "--device", "--nv"))]

    assert gpu_flags(2) == expected
    inside = "1,2" if name == "apptainer" else "0,1"
    assert f"CUDA_VISIBLE_DEVICES={inside}" in (project.base / "input").read_text()
    assert gpu_flags(0) == []


def test_plan_shows_the_call_that_docker_gets(project):
    install_docker(project)
    project.write(
        "sweepq.yaml",
        "targets: {local: {container: {engine: docker, image: base, options: [--memory=1g]}}}",
    )
    project.write(
        "exp.yaml",
        "command: [train]\nparams: {v: 2}\n"
        "container: {image: 'torch:{v}', workdir: /app, options: [--shm-size=8g]}\n",
    )
    [planned] = project.json("plan", "exp.yaml")
    assert "docker run --rm" in project.sweepq("plan", "exp.yaml").stdout
    assert docker_calls(project, "run") == []
    project.sweepq("run", "exp.yaml", status=1)
    [words] = docker_calls(project, "run")

    assert planned["command"] == ["train"]
    shown = [word for word in planned["container"][1:] if not word.startswith("--name=")]
    assert [word for word in words if not word.startswith("--name=")][: len(shown)] == shown
    assert shown[-3:] == ["--memory=1g", "--shm-size=8g", "torch:2"]
    assert {"--workdir=/app", f"--user={os.geteuid()}:{os.getegid()}"} <= set(shown)
    assert "--env=NVIDIA_VISIBLE_DEVICES=void" in shown
    assert "--ipc=host" not in shown


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_the_container_runs_as_the_user(project, name):
    project.launcher = ["unshare", "--map-user=1234", "--map-group=56"]
    if subprocess.run([*project.launcher, "true"], check=False).returncode != 0:
        pytest.skip("there are no user namespaces here")
    project.write("exp.yaml", f"command: train\ncontainer: {{image: x, engine: {name}}}")
    words = project.json("plan", "exp.yaml")[0]["container"]
    assert "--user=1234:56" in words
    assert ("--userns=keep-id" in words) == (name == "podman")
    assert ("--group-add=keep-groups" in words) == (name == "podman")


@pytest.mark.parametrize(
    ("image", "pulled"),
    [("pytorch/pytorch:2", "docker.io/pytorch/pytorch:2"), ("quay.io/a/b", "quay.io/a/b")],
)
def test_podman_looks_for_a_short_name_on_docker_hub(project, engine, image, pulled):
    write_spec(project, engine, "true", {"image": image})

    project.sweepq("run", "exp.yaml", status=1)

    assert f"{pulled}: image not known" in only_log(project)


def test_podman_takes_a_short_name_that_it_has(project, engine):
    write_spec(project, engine, "cat /etc/in-the-image", {"image": "tiny:1"})

    project.sweepq("run", "exp.yaml")

    assert only_log(project) == "tiny\n"


def test_only_the_steps_own_image_is_part_of_a_trials_id(project):
    install_docker(project)

    def trial(step, target):
        project.write("sweepq.yaml", f"targets: {{local: {{container: {target}}}}}")
        project.write("exp.yaml", f"command: train\ncontainer: {step}")
        return project.json("plan", "exp.yaml")[0]["trial"]

    assert trial("", "") == trial("", "a") == trial("false", "a") == trial("{ipc: host}", "b")
    assert trial("a", "") == trial("{image: a, engine: docker}", "b")
    assert len({trial("", ""), trial("a", ""), trial("b", "")}) == 3


def test_a_missing_image_or_program_is_named(project, engine):
    write_spec(project, engine, "true", {"image": "localhost/absent"})
    assert "podman could not start the image localhost/absent" in (
        project.sweepq("run", "exp.yaml", status=1).stderr
    )
    write_spec(project, engine, ["python", "train.py"])
    assert "there is no python in the container" in (
        project.sweepq("run", "exp.yaml", status=1).stderr
    )


def test_a_failed_setup_on_the_host_starts_no_container(project):
    install_docker(project)
    project.write(
        "exp.yaml", "command: train\ncontainer: {image: x, engine: docker, setup: ls absent}"
    )
    errors = project.sweepq("run", "exp.yaml", status=1).stderr
    assert "the container's `setup` failed: ls: cannot access" in errors
    assert docker_calls(project, "run") == []


def test_a_missing_engine_is_found_before_anything_runs(project):
    project.write("sweepq.yaml", "targets: {local: {container: {image: x, engine: podman}}}")
    bare = {"PATH": str(project.bin)}
    message = "the container needs podman, which is not on PATH"
    assert message in project.sweepq("run", "--", "true", env=bare, status=2).stderr
    assert message in project.sweepq("doctor", env=bare, status=2).stdout


def test_doctor_says_why_an_engine_does_not_work(project):
    install_docker(project, "echo 'permission denied' >&2; exit 1")
    project.write("sweepq.yaml", "targets: {local: {container: {engine: docker}}}")
    assert "docker does not work: permission denied" in project.sweepq("doctor", status=2).stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("container: {engine: docker}", "the container has no image"),
        ("container: {image: x, engine: dokcer}", "did you mean 'docker'?"),
        ("container: {image: x, mounts: ['a:b:c']}", "'a:b:c' is not a mount"),
        ("container: {image: x, options: [--gpus=all]}", "ask for GPUs with"),
        ("container: {image: x.sif, engine: docker}", "only Apptainer runs a file"),
        ("container: --privileged", "is not an image"),
        ("container: 'x:{tag}'", "unknown placeholder {tag}"),
    ],
)
def test_a_bad_container_is_refused(project, keys, message):
    install_docker(project)
    project.write("exp.yaml", f"command: train\n{keys}\n")
    errors = project.sweepq("plan", "exp.yaml", status=2).stderr
    assert "exp.yaml:2" in errors
    assert message in errors


def test_scripts_for_sbatch_refuse_a_container(project):
    project.write("sweepq.yaml", "targets: {cluster: {type: slurm}}")
    project.write("job.sh", "#!/bin/bash\ntrue\n")
    project.write("own.yaml", "target: cluster\ntemplate: job.sh\ncontainer: x\n")
    project.write("exp.yaml", "target: cluster\ncommand: train\ncontainer: x\n")
    assert "cannot be honoured" in project.sweepq("plan", "own.yaml", status=2).stderr
    assert "cannot have a container" in project.sweepq("build", "exp.yaml", status=2).stderr


def test_a_step_sees_earlier_folders_and_what_a_snapshot_leaves_out(project, engine):
    project.write("data/set", "data\n")
    project.write(
        "exp.yaml",
        f"container: {engine.image}\nsnapshot: {{ignore: [data]}}\nsteps:\n"
        "  make: {command: 'cp data/set {trial_dir}'}\n"
        "  use: {needs: [make], stand_ins: [wandb],\n"
        "        command: 'cat {make.dir}/set > {trial_dir}/got;"
        " ls $PYTHONPATH >> {trial_dir}/got'}\n",
    )
    [row] = [row for row in project.json("run", "exp.yaml") if row["step"] == "use"]
    assert {"data", "wandb"} <= set((Path(row["dir"]) / "got").read_text().split())


@every_engine
@pytest.mark.parametrize("target", ["cluster", "packed"])
def test_a_container_runs_and_stops_in_slurm(project, site, engine, target):
    command = (
        "trap 'echo $SLURM_JOB_ID $(cat /etc/in-the-image) > {root}/saved; exit' TERM; " + WAIT
    )
    write_spec(project, engine, command, target=target)
    start_and_wait(project)

    project.sweepq("stop", "exp")

    wait_until(lambda: project.lines("saved"), "the trial to hear of it")
    job, image = project.lines("saved")[0].split()
    assert (job.isdigit(), image) == (True, "tiny")
    wait_until(lambda: engine.containers() == [], "the container to go")


@every_engine
def test_a_job_that_slurm_ends_saves_its_work_and_syncs_it(project, site, engine):
    store = install_gsutil(project)
    write_spec(
        project,
        engine,
        "[ {attempt} = 1 ] || exit 0; trap 'touch /out/saved; exit' TERM; " + WAIT,
        target="cluster",
        mounts=[{"output": "out", "to": "/out", "bucket": "gs://b", "every": "1h"}],
    )
    start_and_wait(project)
    project.sweepq("--name=exp", program="scancel")
    wait_until((store / "b/saved").exists, "the last sync")
    wait_until(lambda: engine.containers() == [], "the container to go")


@pytest.mark.parametrize("engine", ["docker"], indirect=True)
def test_each_node_has_a_container_with_slurms_gpus(project, site, engine):
    write_spec(
        project,
        engine,
        # BusyBox's nc may hang up before it has sent anything.
        "until [ -s {trial_dir}/heard ]; do\n"
        "if [ $RANK = 0 ]; then nc -l -p {port} > {trial_dir}/heard; else\n"
        "echo $CUDA_VISIBLE_DEVICES of $WORLD_SIZE | nc 127.0.0.1 {port} || :; sleep 0.1; fi; done",
        target="cluster",
        resources={"nodes": 2, "gpus": 1},
    )
    [row] = project.json("run", "exp.yaml")
    assert (Path(row["dir"]) / "heard").read_text() == "0 of 2\n"
    flags = [word for call in docker_calls(project, "run") for word in call if "--gpus" in word]
    assert len(flags) == 2
    assert set(flags) <= {"--gpus=device=0", "--gpus=device=1"}
    assert engine.containers() == []


@every_engine
def test_a_container_on_an_ssh_host_has_its_code_and_forwarded_variables(project, lab, engine):
    lab.target("box", forward_env=["KEY"])
    project.write("input", "1\n")
    project.write("../lib/value", "2\n")
    write_spec(
        project,
        engine,
        "cat /etc/in-the-image input /opt/lib/value; echo $KEY | tee {trial_dir}/out",
        mounts=[{"code": "../lib", "to": "/opt/lib"}],
        target="lab",
    )
    [row] = project.json("run", "exp.yaml", env={"KEY": "3"})
    assert only_log(project).split()[-4:] == ["tiny", "1", "2", "3"]
    assert (Path(row["dir"]) / "out").read_text() == "3\n"


def test_containers_on_two_ssh_hosts_meet_and_are_stopped_together(project, lab, engine):
    lab.target("box1", "box2")
    write_spec(
        project,
        engine,
        "if [ $RANK = 0 ]; then nc -l -p {port}; else\n"
        "until echo met | nc 127.0.0.1 {port}; do sleep 0.1; done; fi; sleep 1000",
        target="lab",
        resources={"nodes": 2},
    )
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: project.counts() == {"running": 1} and "met" in only_log(project), "them")
    assert len(engine.containers()) == 2

    project.sweepq("stop", "exp")

    wait_until(lambda: engine.containers() == [], "the containers to go")


@every_engine
def test_trials_in_containers_keep_their_own_files(project, engine):
    # Only bash's own calls, since the image's other programs are static.
    script = "seen={n}; [ ! -e last.pt ] || read seen < last.pt; echo $seen > last.pt"
    write_spec(project, engine, script, params={"n": [1, 2, 3]}, max_parallel=1)

    rows = project.json("run", "exp.yaml")

    assert [Path(row["dir"], "last.pt").read_text() for row in rows] == ["1\n", "2\n", "3\n"]
