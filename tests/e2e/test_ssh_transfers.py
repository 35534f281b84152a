"""A trial's files arrive from its host, or it says where they are and nothing uses the gap."""

import json
import re
import shutil
from pathlib import Path

import pytest

import shared_disk
from fake_gpus import FakeGpus
from faults import SmallDisk, finish
from harness import BINARY, wait_until

LARGE = "head -c 12000000 /dev/urandom > {trial_dir}/model"


def dam(flow):
    """Shell words that pass on one megabyte, and the rest once the file `flow` exists."""
    return f"stdbuf -o0 head -c 1M; until [ -e {flow} ]; do sleep 0.05; done; exec cat"


def hold_up_large_transfers(project, lab):
    """A session for files then hangs after its first megabyte, until `flow` exists."""
    flow = project.base / "flow"
    ssh = lab.bin / "ssh"
    real = ssh.read_text().splitlines()[1].removeprefix("exec ")
    dammed = f"exec {real} < <(exec cat) > >({dam(flow)})"
    ssh.write_text(f"#!/bin/bash\n[[ $* == *ControlMaster=no* ]] || exec {real}\n{dammed}\n")
    return flow


def transfers(project):
    return [transfer["text"] for transfer in project.json("status").get("transfers", [])]


@pytest.mark.parametrize("has_policy", [False, True])
def test_a_large_checkpoint_holds_up_neither_the_gpu_nor_small_files(project, lab, has_policy):
    [box] = lab.target("box")
    if has_policy:
        config = json.loads((project.root / "sweepq.yaml").read_text())
        project.write("sweepq.yaml", json.dumps(config | {"policy": {"name": "fifo_perf"}}))
    FakeGpus(box, 1)
    flow = hold_up_large_transfers(project, lab)
    command = f"if [ {{n}} = 1 ]; then {LARGE}; else echo small > {{trial_dir}}/model; fi"
    lab.spec(command, "[1, 2, 3]", "resources: {gpus: 1}\nprogress: {metric: step, total: 9}")
    client = project.start("run", "exp.yaml")

    wait_until(lambda: project.counts() == {"running": 1, "succeeded": 2}, "the others to pass it")

    told = r"its files are being fetched from lab/box \(.* of 11\.\dMiB\)"
    wait_until(lambda: re.fullmatch(told, "\n".join(transfers(project))), "the fetch to be told")
    flow.touch()
    finish(client)
    assert Path(project.json("results")[0]["dir"], "model").stat().st_size == 12000000


def test_a_stop_in_mid_fetch_keeps_the_result(project, lab):
    lab.target("box")
    flow = hold_up_large_transfers(project, lab)
    lab.spec(LARGE)
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: "being fetched" in "".join(transfers(project)), "the fetch")

    project.sweepq("stop", "--all", "--detach")
    flow.touch()
    project.sweepq("wait")

    [row] = project.json("run", "exp.yaml")
    assert (row["state"], row["attempts"]) == ("succeeded", 1)


def test_a_transfer_that_stands_still_is_made_again(project, lab):
    [box] = lab.target("box", lost_after="1s")
    flow = hold_up_large_transfers(project, lab)
    lab.spec(LARGE)
    client = project.start("run", "exp.yaml")
    wait_until(lambda: "being fetched" in "".join(transfers(project)), "the fetch")
    logins = box.count_logins()

    wait_until(lambda: box.count_logins() > logins, "a new connection")
    flow.touch()

    finish(client)
    assert project.json("results")[0]["attempts"] == 1


PIPELINE = """\
target: lab
steps:
  fit: {command: "echo ran >> $TEST_PROJECT/runs; head -c 2000000 /dev/urandom > {trial_dir}/model"}
  test: {command: "echo size: $(wc -c < {fit.dir}/model)", metrics: [size], target: local}
"""


@pytest.mark.parametrize("runs", [1, 2], ids=["kept", "deleted_there"])
def test_files_that_do_not_fit_stay_on_the_host_until_the_next_run(project, lab, runs):
    [box] = lab.target("box")
    network = project.launcher
    disk = SmallDisk(project)
    project.launcher = [*network, *project.launcher]
    try:
        (disk.path / "ballast").write_bytes(bytes(2500000))
        project.write("p.yaml", PIPELINE)
        project.sweepq("run", "p.yaml", "--detach")
        wait_until(lambda: "No space left" in "".join(transfers(project)), "the fetch to fail")

        said = project.sweepq("stop", "--all").stderr

        [place] = re.findall(r"its files are still in box:(\S+),", said)
        wait_until((box.home / place / "model").exists, "the files to be where it said")
        assert "succeeded" not in project.counts()
        disk.free()
        if runs == 2:
            shutil.rmtree(box.home / place)
        assert project.json("run", "p.yaml")[-1]["metrics"] == {"size": 2000000}
        assert project.lines(project.base / "runs") == ["ran"] * runs
    finally:
        project.close()
        disk.close()


def test_a_quota_that_shows_only_at_close_does_not_cut_a_checkpoint(project, lab):
    if reason := shared_disk.why_unavailable():
        pytest.skip(reason)
    lab.target("box")
    lab.spec("head -c 5000 /dev/urandom > {trial_dir}/model")
    with shared_disk.SharedDisk(size="4k") as disk:
        project.workspace.mkdir()
        (project.workspace / "trials").symlink_to(disk.path)
        project.sweepq("run", "exp.yaml", "--detach")

        wait_until(lambda: "its files wait" in "".join(transfers(project)), "the fetch to fail")

        assert "succeeded" not in project.counts()
        assert not list(disk.store.glob("*/model"))
        project.close()


def test_first_contact_sends_the_executable_compressed(project, lab):
    lab.target("box")
    sent = lab.count_bytes_sent()

    project.sweepq("doctor", "lab")

    assert sent() < BINARY.stat().st_size * 0.6


def test_a_slow_first_contact_says_how_far_it_is(project, lab):
    lab.target("box")
    flow = project.base / "flow"
    relay = f"exec 3<>/dev/tcp/%h/%p; cat <&3 & {{ {dam(flow)}; }} >&3"
    lab.config.write_text(f"ProxyCommand bash -c '{relay}'\n{lab.config.read_text()}")
    client = project.start("run", "--target", "lab", "--", "true")

    line = next(line for line in client.stderr if "copying" in line)
    flow.touch()

    assert re.match(r"copying sweepq to lab/box: \S+ of \S+", line)
    finish(client)
