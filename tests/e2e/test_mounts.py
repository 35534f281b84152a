"""`mounts`, here without a container."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from fake_gsutil import install_gsutil
from harness import wait_until
from moto_cloud import keep_off_real_clouds

WAIT = "touch started; until [ -e open ]; do sleep 0.05; done"


@pytest.fixture(autouse=True)
def no_real_clouds(project):
    keep_off_real_clouds(project)


def write_spec(project, command, *mounts, **keys):
    spec = {"name": "exp", "command": command, "mounts": mounts, **keys}
    project.write("exp.yaml", json.dumps(spec))


def archive_of(**files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def output_of(row):
    return (Path(row["dir"]) / "out").read_text().split()


def test_code_is_frozen_with_the_snapshot(project, gates):
    library = project.base / "repo/lib"
    library.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", library.parent], check=True)
    for name, text in {
        "model.py": "SIZE = 1",
        "a.bin": "",
        "b.log": "",
        "../.gitignore": "*.log",
    }.items():
        (library / name).write_text(text)
    (project.base / "one.py").write_text("")
    project.write(
        "sweepq.yaml",
        "targets: {local: {mounts: ["
        "{code: ../repo/lib, to: lib, ignore: ['*.bin'], pythonpath: true},"
        " {code: ../one.py, variable: ONE}]}}",
    )
    project.write(
        "deep/exp.yaml",
        "snapshot: true\ncommand: |\n  gate a\n"
        f"  ({sys.executable} -Bc 'import model; print(model.SIZE)'\n"
        "  find lib/ $ONE -type f) > {trial_dir}/out\n",
    )
    project.sweepq("run", "deep/exp.yaml", "--detach")
    (library / "model.py").write_text("SIZE = 2")
    gates.open_all()
    project.sweepq("wait")

    size, copied, one = output_of(project.json("results")[0])
    assert (size, copied) == ("1", "lib/model.py")
    assert one.startswith(f"{project.workspace}/snapshots/")
    assert one.endswith("/one.py")
    assert output_of(project.json("run", "deep/exp.yaml", "--force")[0])[0] == "2"


@pytest.mark.parametrize("ignored", ["", "vendor", "vendor/*", "lib", "*.log"])
def test_code_is_frozen_whatever_git_thinks_of_its_folder(project, ignored):
    subprocess.run(["git", "init", "-q", project.root], check=True)
    project.write(".gitignore", ignored)
    project.write("vendor/deep/lib/model.py", "")
    project.write("vendor/deep/logs/only.log", "")
    write_spec(
        project,
        "find $LIB $LOGS -type f -printf '%f ' > {trial_dir}/out",
        {"code": "vendor/deep/lib", "variable": "LIB"},
        {"code": "vendor/deep/logs", "variable": "LOGS"},
        snapshot=True,
    )
    assert "model.py" in output_of(project.json("run", "exp.yaml")[0])


@pytest.mark.parametrize("snapshot", [True, False])
def test_trials_with_different_folders_for_one_place_take_turns(project, snapshot):
    for name in "ab":
        (project.base / f"lib-{name}").mkdir()
        (project.base / f"lib-{name}/name").write_text(name + "\n")
    write_spec(
        project,
        "(cat lib/name; sleep 0.1; cat lib/name) > {trial_dir}/out # {seed}",
        {"code": "../lib-{name}", "to": "lib"},
        params={"name": ["a", "b"]},
        seeds=3,
        snapshot=snapshot,
    )
    rows = project.json("run", "exp.yaml", "-j", 6)
    assert [output_of(row) for row in rows] == [[row["params"]["name"]] * 2 for row in rows]
    assert names_in(project.root) == [".sweepq", "exp.yaml"]


def test_a_link_never_replaces_the_users_files(project):
    project.write("data/mine", "")
    project.write("other/theirs", "")
    write_spec(project, "true", {"host": "other", "to": "data"})
    assert "holds something else" in project.sweepq("run", "exp.yaml", status=1).stderr
    assert names_in(project.root / "data") == ["mine"]


def test_the_working_folder_may_lie_in_a_mount(project):
    project.write("lib/sub/file", "found")
    place = project.base / "elsewhere"
    write_spec(
        project,
        "cp file {trial_dir}/out",
        {"code": "lib", "to": str(place)},
        workdir=f"{place}/sub",
    )
    assert output_of(project.json("run", "exp.yaml")[0]) == ["found"]


def test_an_archive_is_fetched_once_for_all_trials(project):
    store = install_gsutil(project)
    (store / "set.tgz").write_bytes(archive_of(value="7"))
    mount = {"archive": "gs://set.tgz", "to": "data"}
    write_spec(project, "cp data/value {trial_dir}/out # {seed}", mount, seeds=6)
    assert [output_of(row) for row in project.json("run", "exp.yaml", "-j", 6)] == [["7"]] * 6
    assert len(project.lines("calls")) == 1


def test_cleaning_everything_deletes_archives_and_the_containers_home(project):
    (install_gsutil(project) / "set.tgz").write_bytes(archive_of(value="7"))
    write_spec(project, "test -e data/value", {"archive": "gs://set.tgz", "to": "data"})
    project.sweepq("run", "exp.yaml")
    cache = project.write(".sweepq/container-home/cache", "")
    [value] = project.workspace.glob("archives/*/value")
    project.sweepq("clean", "--all")
    assert not value.exists()
    assert not cache.exists()


@pytest.mark.skipif(not shutil.which("unzip"), reason="unzip is not installed")
def test_an_archive_may_be_a_zip_file(project):
    with zipfile.ZipFile(install_gsutil(project) / "set", "w") as archive:
        archive.writestr("value", "7")
    write_spec(project, "cp data/value {trial_dir}/out", {"archive": "gs://set", "to": "data"})
    assert output_of(project.json("run", "exp.yaml")[0]) == ["7"]


def test_a_damaged_archive_fails_the_trial_and_is_fetched_again(project):
    store = install_gsutil(project)
    whole = archive_of(value="7")
    (store / "set.tgz").write_bytes(whole[:-20])
    write_spec(
        project, "cp $DATA/value {trial_dir}/out", {"archive": "gs://set.tgz", "variable": "DATA"}
    )
    assert (
        "cannot fetch and unpack gs://set.tgz" in project.sweepq("run", "exp.yaml", status=1).stderr
    )
    (store / "set.tgz").write_bytes(whole)
    assert output_of(project.json("run", "exp.yaml")[0]) == ["7"]


def test_a_fetch_that_hangs_can_be_stopped(project):
    install_gsutil(project, "exec sleep 1000")
    write_spec(project, "true", {"archive": "gs://set.tgz", "to": "data"})
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: project.lines("calls"), "the fetch")
    project.sweepq("stop", "exp")
    wait_until(lambda: not project.processes(), "all to end")
    assert project.counts() == {"stopped": 1}


def test_s3_gives_an_archive_and_takes_outputs_meanwhile_and_at_the_end(project, moto):
    moto.put("/bucket")
    moto.put("/bucket/set.tar.gz", archive_of(value="7"))
    write_spec(
        project,
        f"cp data/value outputs/early; {WAIT}; echo 8 > outputs/late",
        {"archive": "s3://bucket/set.tar.gz", "to": "data"},
        {"output": "outputs", "bucket": "s3://bucket/run{n}", "every": "1s"},
        params={"n": 1},
    )
    running = project.start("run", "exp.yaml")
    wait_until(lambda: moto.get("/bucket/run1/early") == b"7", "a sync", timeout=180)
    project.write("open", "")
    assert running.wait(timeout=180) == 0
    assert moto.get("/bucket/run1/late") == b"8\n"


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL], ids=["preempted", "killed"])
def test_outputs_are_synced_when_the_supervisor_is_signalled(project, blow):
    store = install_gsutil(project)
    write_spec(
        project,
        "[ {attempt} = 1 ] || exit 0; touch out/model; trap 'touch out/saved; exit' TERM; " + WAIT,
        {"output": "out", "bucket": "gs://{attempt}", "every": "1h"},
    )
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until((project.root / "started").exists, "the trial to start")
    [claim] = project.workspace.glob("attempts/*.1/claim")
    os.kill(json.loads(claim.read_text().splitlines()[0])["supervisor"]["pid"], blow)
    expected = "saved" if blow == signal.SIGTERM else "model"
    wait_until((store / "1" / expected).exists, "the last sync")


@pytest.mark.parametrize(
    ("fault", "timeout", "reason"),
    [("echo denied >&2; exit 1", "1m", "denied"), ("exec sleep 1000", "1s", "it took over 1s")],
)
def test_a_failed_sync_is_told_and_the_trial_still_succeeds(project, fault, timeout, reason):
    install_gsutil(project, fault)
    mount = {"output": "out", "bucket": "gs://b", "every": "0.1s", "timeout": timeout}
    write_spec(project, "until grep -q sync ${SWEEPQ_METRICS%/*}/log; do sleep 0.05; done", mount)
    errors = project.sweepq("run", "exp.yaml").stderr
    assert f"cannot sync {project.root}/out to gs://b: {reason}" in errors
    assert reason in project.sweepq("why", project.json("results")[0]["trial"]).stdout


@pytest.mark.parametrize(
    ("mount", "keys", "message"),
    [
        ({"to": "x"}, {}, "exactly one of code, host, archive and output"),
        ({"code": "."}, {}, "no way to find this mount"),
        ({"host": "/", "to": "x", "read_only": True}, {}, "only a container can"),
        ({"host": "absent"}, {}, "there is nothing to mount at"),
        ({"host": ".", "to": "/"}, {}, "nothing can be mounted at /"),
        ({"archive": "https://x/y.tar", "to": "x"}, {}, "is not in a bucket"),
        ({"output": "x"}, {}, "say where the folder goes"),
        ({"output": "x", "bucket": "{b}"}, {"params": {"b": "--delete"}}, "is not in a bucket"),
        ({"code": "{v}", "to": "x"}, {"params": {"v": ".."}, "snapshot": True}, "leads out"),
    ],
)
def test_a_bad_mount_is_refused(project, mount, keys, message):
    write_spec(project, "true", mount, **keys)
    assert message in project.sweepq("run", "exp.yaml", status=2).stderr
