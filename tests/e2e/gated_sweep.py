"""A sweep on a target whose trials note their start, and then wait for the test's word."""

from harness import wait_until


def gated(folder, facts):
    """Adds `n` and the facts to `started`, and waits for a file named `open` or `open.N`.

    Slurm may signal the `sleep` before the shell, which must live on to run its trap.
    """
    return (
        f'echo "{{n}} {facts}" >> {folder}/started\n'
        f"until [ -e {folder}/open ] || [ -e {folder}/open.{{n}} ]; do sleep 0.05 || :; done\n"
    )


class GatedSweep:
    """`folder` is the one that `gated` was given, as the test sees it."""

    def __init__(self, project, target, folder):
        self.project = project
        self._target = target
        self._folder = folder

    def spec(self, command, values="[1]", more="", target=None):
        """Writes exp.yaml with one axis, `n`. `{root}` in the command is the project's folder."""
        command = command.replace("{root}", str(self.project.root))
        indented = "".join(f"  {line}\n" for line in command.splitlines())
        self.project.write(
            "exp.yaml",
            f"name: exp\ntarget: {target or self._target}\ncommand: |\n{indented}"
            f"params:\n  n: {values}\nomit_args: [n]\n{more}\n",
        )

    def started(self, count=0):
        """Waits for that many starts, and gives each as its value and its facts."""
        starts = self._folder / "started"
        wait_until(lambda: len(self.project.lines(starts)) >= count, f"{count} starts")
        return [tuple(line.split()) for line in self.project.lines(starts)]

    def open(self, value=None):
        (self._folder / ("open" if value is None else f"open.{value}")).touch()
