"""A project on a real Slurm, with a record of the calls that sweepq makes to it."""

import shutil

from harness import wait_until

TARGETS = """\
targets:
  cluster: {type: slurm}
  packed: {type: slurm, pack: {allocations: 2, slots: 4}}
"""

# Notes its start, and then waits for a file named after its value, or for `open`.
GATED = """\
echo "{n} $SLURM_JOB_ID" >> {root}/started
until [ -e {root}/open ] || [ -e {root}/open.{n} ]; do sleep 0.05; done
"""


class Site:
    def __init__(self, project, cluster):
        self.project = project
        self.cluster = cluster
        project.launcher = cluster.launcher
        project.env.update(cluster.env)
        project.write("sweepq.yaml", TARGETS)
        for name in ("sbatch", "squeue", "scancel", "scontrol", "sinfo", "sacct"):
            self.intercept(name, "")

    def intercept(self, name, lines):
        """Runs shell lines before the real command, which they can call as `real "$@"`."""
        program = self.project.bin / name
        draft = program.with_suffix(".draft")
        draft.write_text(
            "#!/bin/bash\n"
            f'real() {{ {shutil.which(name)} "$@"; }}\n'
            f'[[ $1 == --test-only ]] && exec {shutil.which(name)} "$@"\n'
            f'echo "{name} $*" >> {self.project.base}/calls\n'
            f'base={self.project.base}\n{lines}\nreal "$@"\n'
        )
        draft.chmod(0o755)
        draft.replace(program)

    def calls(self, name):
        log = self.project.base / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line for line in lines if line.startswith(name)]

    def spec(self, command, values="[1]", more="", target="cluster"):
        """Writes exp.yaml with one axis, `n`. `{root}` in the command is the project's folder."""
        command = command.replace("{root}", str(self.project.root))
        indented = "".join(f"  {line}\n" for line in command.splitlines())
        self.project.write(
            "exp.yaml",
            f"name: exp\ntarget: {target}\ncommand: |\n{indented}"
            f"params:\n  n: {values}\nomit_args: [n]\n{more}\n",
        )

    def started(self, count):
        """Waits for that many starts of GATED, and gives each as (value, job id)."""
        wait_until(lambda: len(self.project.lines("started")) >= count, f"{count} starts")
        return [tuple(line.split()) for line in self.project.lines("started")]

    def open(self, value=None):
        self.project.write("open" if value is None else f"open.{value}", "")

    def why(self, row=0):
        return self.project.json("why", self.project.json("results")[row]["trial"])
