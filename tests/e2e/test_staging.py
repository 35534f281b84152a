"""`stage`: copies that are made before a trial."""

import subprocess

import pytest

from harness import wait_until

MIB = 1 << 20


def submit(project, command, trials, stage, *flags, **options):
    spec = f"command: {command}\nparams: {{n: [{trials}]}}\nmax_parallel: 4\nstage: [{stage}]"
    project.write("sweep.yaml", spec)
    return project.sweepq("run", "sweep.yaml", *flags, **options)


def test_trials_share_one_whole_copy(project):
    for number in range(200):
        project.write(f"slow/data/part/{number}", "x" * 10000)
    command = "echo $(stat -c %i.%z fast/data) $(cat fast/data/part/* | wc -c) >> seen; true {n}"

    submit(project, command, "a, b, c, d", "{from: slow/data, to: fast/data}")

    first, *others = project.lines("seen")
    assert first.endswith(" 2000000")
    assert others == [first] * 3
    assert (project.root / "fast/data").is_dir()


def test_cleanup_waits_for_the_last_user(project, gates):
    project.write("slow/set", "samples")
    stage = "{from: slow/set, to: fast/set, cleanup: true}"
    submit(project, "gate {n}; grep samples fast/set", "a, b", stage, "--detach")
    gates.wait_for("a", "b")

    gates.open("a")
    wait_until(lambda: project.counts().get("succeeded") == 1, "the first user to end")
    gates.open("b")
    project.sweepq("wait")

    wait_until(lambda: not list((project.root / "fast").iterdir()), "the copy to go")
    assert project.lines("slow/set") == ["samples"]


def test_a_copy_is_made_anew_when_its_source_has_changed(project):
    command, stage = "cat copy > {n}", "{from: source, to: copy}"
    project.write("source", "old")
    submit(project, command, "a", stage)
    project.write("source", "newer")

    submit(project, command, "a, b", stage)

    assert (project.lines("a"), project.lines("b")) == (["old"], ["newer"])


def test_the_users_own_files_are_neither_replaced_nor_deleted(project):
    project.write("source", "theirs")
    project.write("copy", "precious")

    failed = submit(project, "echo {n}", "a", "{from: source, to: copy, cleanup: true}", status=1)

    assert "holds something else" in failed.stderr
    assert project.lines("copy") == ["precious"]


def test_a_copy_waits_for_room_on_the_disk(project, gates):
    (project.root / "fast").mkdir()
    mount = 'mount -t tmpfs -o size=3m tmpfs fast && exec "$@"'
    small_disk = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    probe = subprocess.run(
        [*small_disk, "true"], cwd=project.root, capture_output=True, check=False
    )
    if probe.returncode != 0:
        pytest.skip("a small disk needs a mount namespace, which this machine does not allow")
    for name in "ab":
        project.write(f"slow/{name}", b"x" * 2 * MIB)
    project.write(
        "sweep.yaml",
        """\
command: cmp slow/{n} fast/{n} && gate {n}
params: {n: [a, b]}
stage: [{from: "slow/{n}", to: "fast/{n}", cleanup: true}]
""",
    )
    project.launcher = small_disk
    with (project.root / "stderr").open("w") as stderr:
        run = project.start("run", "sweep.yaml", "-j", 2, stderr=stderr)

    gates.wait_for_count(1)
    wait_until(lambda: "waits for 2MiB of room" in "".join(project.lines("stderr")), "the notice")
    assert len(gates.started()) == 1
    gates.open_all()

    assert run.wait(60) == 0
    assert sorted(gates.started()) == ["a", "b"]
