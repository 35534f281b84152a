"""A project with real SSH hosts, which cannot see its folder."""

import json

from harness import wait_until
from ssh_server import SshLab

# Notes its start, and then waits for a file named after its value, or for `open`.
GATED = """\
echo "{n} $BOX $SWEEPQ_ATTEMPT" >> $TEST_PROJECT/started
until [ -e $TEST_PROJECT/open ] || [ -e $TEST_PROJECT/open.{n} ]; do sleep 0.05; done
"""


class Lab(SshLab):
    """`gate` works on its hosts, and $BOX is their name. FakeGpus takes a host for a project."""

    def __init__(self, project):
        shared = {name: project.env.get(name) for name in ("TEST_PROJECT", "SLURM_CONF")}
        super().__init__(
            project.base / "lab",
            project.launcher,
            hidden=[project.root],
            env={name: value for name, value in shared.items() if value},
            search_path=[project.bin],
        )
        self.project = project
        project.env["PATH"] = f"{self.bin}:{project.env['PATH']}"

    def add(self, name, **settings):
        # The default exchange of keys takes a third of a second.
        host = super().add(name, KexAlgorithms="curve25519-sha256", **settings)
        with (host.home / ".profile").open("a") as profile:
            profile.write(f"export BOX={name}\n")
        return host

    def target(self, *names, **settings):
        """Writes sweepq.yaml with the target `lab`, and returns its hosts, started if need be."""
        aliases = [name.rpartition("@")[2] for name in names]
        hosts = [self.hosts.get(alias) or self.add(alias) for alias in aliases]
        target = {"type": "ssh", "hosts": list(names), **settings}
        self.project.write("sweepq.yaml", json.dumps({"targets": {"lab": target}}))
        return hosts

    def spec(self, command, values="[1]", more="", target="lab"):
        """Writes exp.yaml with one axis, `n`."""
        indented = "".join(f"  {line}\n" for line in command.splitlines())
        self.project.write(
            "exp.yaml",
            f"name: exp\ntarget: {target}\ncommand: |\n{indented}"
            f"params:\n  n: {values}\nomit_args: [n]\n{more}\n",
        )

    def started(self, count=0):
        """Waits for that many starts of GATED, and gives each as (value, host, attempt)."""
        wait_until(lambda: len(self.project.lines("../started")) >= count, f"{count} starts")
        return [tuple(line.split()) for line in self.project.lines("../started")]

    def open(self, value=None):
        (self.project.base / ("open" if value is None else f"open.{value}")).touch()
