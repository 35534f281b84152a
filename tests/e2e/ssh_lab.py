"""A project with real SSH hosts, which cannot see its folder."""

import json

from gated_sweep import GatedSweep, gated
from ssh_server import SshLab

GATED = gated("$TEST_PROJECT", "$BOX $SWEEPQ_ATTEMPT")


class Lab(SshLab, GatedSweep):
    """`gate` works on its hosts, and $BOX is their name. FakeGpus takes a host for a project."""

    def __init__(self, project):
        shared = {name: project.env.get(name) for name in ("TEST_PROJECT", "SLURM_CONF")}
        SshLab.__init__(
            self,
            project.base / "lab",
            project.launcher,
            hidden=[project.root],
            env={name: value for name, value in shared.items() if value},
            search_path=[project.bin],
        )
        GatedSweep.__init__(self, project, "lab", project.base)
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
