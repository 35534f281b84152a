"""Trivial trials over loopback SSH beside one `ssh` each, and what a small edit sends."""

import argparse
import contextlib
import os
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import private_network
import ssh_server
from _shared import BINARY, Project, fresh_project, print_table, seconds_for

AT_ONCE = 2


@contextlib.contextmanager
def project_with_host() -> Iterator[tuple[Project, ssh_server.SshLab]]:
    with (
        private_network.PrivateNetwork() as network,
        tempfile.TemporaryDirectory() as folder,
        ssh_server.SshLab(Path(folder), network.launcher) as lab,
        fresh_project() as project,
    ):
        lab.add("box")
        project.environment["PATH"] = f"{lab.bin}:{os.environ['PATH']}"
        target = f"{{type: ssh, hosts: [box], cpus: {AT_ONCE}}}"
        (project.folder / "sweepq.yaml").write_text(f"targets: {{lab: {target}}}\n")
        yield project, lab


def run_on_host(project: Project, lab: ssh_server.SshLab, *arguments: str) -> None:
    project.run(*lab.launcher, BINARY, "run", "--target", "lab", *arguments)


def compare_launches(trials: int) -> list[list[str]]:
    with project_with_host() as (project, lab):
        ours = seconds_for(lambda: run_on_host(project, lab, "-p", f"n=1..{trials}", "--", "true"))
        rows = [["sweepq, on a host that has never seen it", f"{ours:.2f} s", "1"]]
        shared = f"-o ControlMaster=auto -o ControlPersist=5 -o ControlPath={lab.folder}/shared"
        for name, options in [("one `ssh` each", ""), ("one `ssh` each, multiplexed", shared)]:
            line = f"seq {trials} | xargs -P{AT_ONCE} -n1 ssh {options} box true"
            theirs = seconds_for(lambda: project.run(*lab.launcher, "sh", "-c", line))  # noqa: B023
            rows.append([name, f"{theirs:.2f} s", f"{theirs / ours:.1f}"])
        return rows


def bytes_after_an_edit(files: int, megabytes: int) -> int:
    """All that goes to the host on the wire, from the exchange of keys to the end."""
    noise = random.Random(0)
    lines_in_file = megabytes * 10**6 // files // 81
    with project_with_host() as (project, lab):
        for number in range(files):
            path = project.folder / f"package_{number // 100}/module_{number}.py"
            path.parent.mkdir(exist_ok=True)
            lines = [noise.randbytes(40).hex() + "\n" for _ in range(lines_in_file)]
            path.write_text("".join(lines))
        run_on_host(project, lab, "--", "true")
        lines.insert(len(lines) // 2, "learning_rate = 0.01\n")
        path.write_text("".join(lines))
        sent = lab.count_bytes_sent()
        run_on_host(
            project, lab, "--", "grep", "learning_rate", str(path.relative_to(project.folder))
        )
        return sent()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--megabytes", type=int, default=100)
    options = parser.parse_args()
    if reason := private_network.why_unavailable() or ssh_server.why_unavailable():
        print(f"Skipped: {reason}")
        return

    print_table(
        [f"{options.trials} trials, {AT_ONCE} at once", "time", "times sweepq's (target: 10)"],
        compare_launches(options.trials),
    )
    print()
    print_table(
        [f"a one-line edit in {options.megabytes} MB", "sent (target: 100 kB)"],
        [
            [
                f"in {files:,} files",
                f"{bytes_after_an_edit(files, options.megabytes) / 1000:.0f} kB",
            ]
            for files in (2, 10_000)
        ],
    )


if __name__ == "__main__":
    main()
