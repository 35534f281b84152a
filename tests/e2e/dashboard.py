"""A running `sweepq ui`, and some sweeps to look at."""

import http.client
import json
import shutil
from urllib.parse import urlencode

from harness import REPOSITORY, wait_until

HOSTILE = "</script><img src=x onerror=window.hacked=1><b>bold</b>"

GRID = """
name: grid
command: 'for step in 1 2 3; do echo "step: $step score: $(( {a} * 10 + {b} + step ))"; done;
  [ {a}{b} != 41 ]'
params: {a: [1, 2, 3, 4], b: [1, 2, 3], fixed: 7}
omit_args: [fixed]
resources: {gpus: 0}
maximize: score
"""

PIPELINE = """
name: chain
resources: {gpus: 0}
steps:
  prepare: {command: "true"}
  train: {command: "echo {prepare.dir} loss: {n}", params: {n: [2, 1]}, minimize: loss}
  evaluate: {command: "echo {prepare.dir} {train.best.dir}"}
"""


class Ui:
    """The project's fixture ends it."""

    def __init__(self, project, *arguments, **options):
        self.process = project.start("ui", "--json", "--port", 0, *arguments, **options)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.started = json.loads(line)
        self.url, self.port, self.token = (self.started[key] for key in ("url", "port", "token"))

    def request(self, target, method="GET", **headers):
        """Returns the response and its text."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            return response, response.read().decode()
        finally:
            connection.close()

    def ask(self, route, status=200, method="GET", **query):
        target = f"/api/{route}?{urlencode(query)}"
        response, text = self.request(target, method, Authorization=f"Bearer {self.token}")
        assert response.status == status, text
        return json.loads(text)

    def until(self, route, condition, **query):
        """Answers may lag behind the workspace for a moment."""

        def answer_that_does():
            answer = self.ask(route, **query)
            return answer if condition(answer) else None

        return wait_until(answer_that_does, f"/api/{route} to catch up")


def run_grid(project):
    """Twelve trials with the score 10a + b + 3. The one with a=4 and b=1 fails."""
    project.write("grid.yaml", GRID)
    return project.json("run", "grid.yaml", status=1)


MODELS = """
name: models
command: >
  case {model} in tiny) set 60 1 2;; slow) set 50 9 1;; base) set 80 3 3;; twin) set 90 8 4;;
  large) set 90 7 5;; huge) set 99 2 8;; broken) echo acc=100 ms=0 mem=0; exit 1;; esac;
  echo acc=$1 ms=$2 mem=$3
params: {model: [tiny, slow, base, twin, large, huge, broken]}
maximize: acc
minimize: ms
search: {require: mem < 8}
"""


def run_models(project):
    """`tiny`, `base` and `large` are the front. `huge` is infeasible, and `broken` fails."""
    project.write("models.yaml", MODELS)
    return project.sweepq("run", "models.yaml", status=1)


def run_diverged(project):
    """Four falling losses. One ends at 3.4e38, and another's epoch falls at the end."""
    endings = {1: "", 2: "", 3: "epoch=50 loss=3.4e38", 4: "epoch=1 loss=0.5"}
    for a, ending in endings.items():
        lines = [f"epoch={epoch} loss=0.{100 - epoch + a}" for epoch in (10, 20, 30, 40)]
        project.write(f"output{a}", "\n".join([*lines, ending, ""]))
    flags = ["--name", "div", "-p", "a=1..4", "--minimize", "loss"]
    project.sweepq("run", *flags, "--", "cat", "output{a}")


def run_pipeline(project):
    project.write("chain.yaml", PIPELINE)
    project.sweepq("run", "chain.yaml")


def run_hostile(project):
    """Markup in the experiment's name, a parameter, a metric's name and the log."""
    project.write("print.sh", 'echo "$1"; echo "{\\"$1\\": 1}" >> $SWEEPQ_METRICS')
    spec = {
        "name": "<i>x</i>",
        "command": ["bash", "print.sh", "{v}"],
        "params": {"v": [HOSTILE, "plain"]},
    }
    project.write("hostile.yaml", json.dumps(spec))
    rows = project.json("run", "hostile.yaml")
    return next(row for row in rows if row["params"]["v"] == HOSTILE)


def simulate(project, *flags):
    """Returns the runs, as `--json` has them."""
    shutil.copy(REPOSITORY / "examples/simulate/speeds.json", project.root)
    cluster = ["--throughputs", "speeds.json", "--cluster", "a100=1,t4=2"]
    return project.json("simulate", *cluster, "--jobs", 6, "--duration", "20m,2h", *flags)


def simulate_study(project):
    """Two policies at two loads with two seeds, with all their output in `out`."""
    lists = ["--policy", "fifo_perf,min_jct", "--jobs-per-hour", "2,8", "--seeds", "0..1"]
    files = ["--csv", "out/runs.csv", "--timeline", "out", "--per-job", "out", "--log-dir", "out"]
    return simulate(project, *lists, *files)
