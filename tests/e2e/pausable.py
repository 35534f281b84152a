"""A script that can resume, and that stays at a given epoch for as long as the test says."""

import sys

from harness import wait_until

# Each finished epoch is a line of `epochs`. A trial stays after the Nth line of all while the
# file `hold` says N, so a test knows where a trial is when its search stops it.
SCRIPT = """\
import json, os, signal, sys, time
from pathlib import Path

options = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
x, saves, first = float(options["x"]), options.get("saves", "after"), int(options.get("first", 1))
base, state = Path(os.environ["TEST_PROJECT"]), Path(options["dir"]) / "state.pt"
done = int(state.read_text()) if "resume" in options and "forgets" not in options else 0


def save(*_):
    state.with_suffix(".new").write_text(str(done))
    state.with_suffix(".new").replace(state)


def wait_while(condition):
    while condition():
        time.sleep(0.01)


(base / "pid").write_text(str(os.getpid()))
if saves == "on_signal":
    signal.signal(signal.SIGTERM, lambda *_: (save(), os._exit(0)))
if done:
    print(f"resuming from epoch {done - 1 + first}", flush=True)
while done < int(options["length"]):
    time.sleep(0.03)  # So that file times tell one epoch from the next.
    done += 1
    with (base / "epochs").open("a") as epochs:
        print(x, done, os.environ.get("BOX", "here"), file=epochs)
    lines = (base / "epochs").read_text().splitlines()
    is_held = lambda: (base / "hold").read_text() == str(len(lines))
    if saves == "before":
        save()
    label = "" if "unlabelled" in options else f"epoch {done - 1 + first} "
    is_poor = "only_first_is_good" in options and float(lines[0].split()[0]) != x
    print(f"{label}loss {x + 1 / done + 100 * is_poor:.4f}", flush=True)
    if saves == "once_asked" and is_held():
        wait_while(lambda: not (Path(os.environ["SWEEPQ_METRICS"]).parent / "stop").exists())
    if saves in ("after", "once_asked"):
        save()
    wait_while(is_held)
    time.sleep(1 if is_poor else 0)  # It is never waited for, since its search stops it.
"""


class Pausable:
    def __init__(self, project):
        self._project = project
        project.write("train.py", SCRIPT)
        self.hold_at(0)

    def spec(self, search, words="", more="", resumes=True, length=5, x="[1, 2, 3]"):
        self._project.write(
            "s.yaml",
            f"command: {sys.executable} -S train.py --x={{x}} --dir={{trial_dir}} "
            f"--length={length} {words}\n"
            f"params: {{x: {x}}}\nminimize: loss\nmax_parallel: 1\nsearch: {search}\n"
            + ("resume_args: --resume={checkpoint}\n" if resumes else "")
            + more,
        )

    def hold_at(self, count):
        draft = self._project.base / "hold.new"
        draft.write_text(str(count))
        draft.replace(self._project.base / "hold")

    def _lines(self):
        file = self._project.base / "epochs"
        return [line.split() for line in file.read_text().splitlines()] if file.exists() else []

    def epochs(self, x=None):
        """Those that were really run, in order."""
        return [int(epoch) for own, epoch, _ in self._lines() if x in (None, float(own))]

    def hosts(self):
        return [host for _, _, host in self._lines()]

    def wait_for(self, count):
        wait_until(lambda: len(self.epochs()) >= count, f"{count} epochs")

    def run(self, *flags, hold_at=0):
        """The rows, by their `x`."""
        self.hold_at(hold_at)
        return {row["params"]["x"]: row for row in self._project.json("run", "s.yaml", *flags)}


def states(rows):
    return {x: row["state"] for x, row in rows.items()}
