"""A reader of the manual, and what each page takes for granted that its reader has."""

import json
import re
import shutil
import sys
import textwrap
from pathlib import Path

import yaml

from fake_gpus import FakeGpus
from harness import BINARY, REPOSITORY
from moto_cloud import keep_off_real_clouds

TRAIN = """\
import sys
lr = float(sys.argv[sys.argv.index("--lr") + 1]) if "--lr" in sys.argv else 0.1
for epoch in (1, 2, 3):
    print(f"epoch: {epoch} loss: {lr / epoch} accuracy: {1 - lr / epoch}")
"""

SWEEP = """\
name: digits
command: python train.py {args}
params: {lr: [0.1, 0.01]}
metrics: [loss]
maximize: accuracy
"""

CONFIG_KEYS = {"targets", "pools", "policy"}
EXAMPLE_TRIAL = "3fa2"


class Reader:
    """Saves a page's files and types its commands, with two GPUs and a `train.py` at hand."""

    def __init__(self, project, fixture):
        self.project = project
        self.fixture = fixture
        # Where the page's experiments are saved, and what its Python needs to have been defined.
        self.experiment = "sweep.yaml"
        self.prelude = ""
        self.token = ""
        keep_off_real_clouds(project)
        (project.bin / "sweepq").symlink_to(BINARY)
        (project.bin / "python").symlink_to(Path(sys.executable).resolve())
        FakeGpus(project, 2)
        project.write("train.py", TRAIN)
        project.write("sweep.yaml", SWEEP)

    def follow(self, snippet):
        actions = {"command": self.type, "python": self.run_python, "yaml": self.save_yaml}
        actions.get(snippet.kind, json.loads)(snippet.text)

    def type(self, line):
        if EXAMPLE_TRIAL in line:
            line = line.replace(EXAMPLE_TRIAL, self.project.json("results")[0]["trial"][:8])
        if line.startswith("sweepq ui"):
            self._leave_serving(line)
        else:
            line = line.replace("curl ", "curl --fail ")
            self.project.sweepq("-c", line, program="bash", env={"token": self.token})

    def _leave_serving(self, line):
        server = self.project.start("-c", f"exec {line}", program="bash")
        address = re.search(r"http://127\.0\.0\.1:\d+/\S*token=(\w+)", server.stdout.readline())
        assert address, server.communicate()
        self.token = self.token or address[1]

    def run_python(self, text):
        self.project.python(f"import sweepq\n{textwrap.dedent(self.prelude)}\n{text}")

    def save_yaml(self, text):
        """A config is laid over the one that is there. Anything else is saved and planned."""
        document = yaml.safe_load(text)
        if set(document) <= CONFIG_KEYS:
            self.configure(document)
            self.project.sweepq("plan", "--", "true")
            return
        if text.startswith(" "):
            text = self._with_step(document)
        elif not {"command", "template", "steps"} & set(document):
            text += "command: python train.py {args}\nparams: {fold: 1, set: a, torch: 2}\n"
        self.project.write(self.experiment, text)
        self.project.sweepq("plan", self.experiment)

    def _with_step(self, step):
        pipeline = yaml.safe_load((self.project.root / self.experiment).read_text())
        pipeline["steps"] |= step
        return yaml.safe_dump(pipeline, sort_keys=False)

    def configure(self, document):
        config = yaml.safe_load("\n".join(self.project.lines("sweepq.yaml"))) or {}
        targets = config.get("targets", {}) | document.get("targets", {})
        self.project.write("sweepq.yaml", json.dumps(config | document | {"targets": targets}))

    def add_hosts(self, *names):
        """They see the project's programs, and so its GPUs."""
        return [self.fixture("lab").add(name) for name in names]

    def add_jaynes_example(self, **modes):
        """Its modes, under their own names and under those given."""
        self.fixture("site")
        [box] = self.add_hosts("box")
        (self.project.root / "sweepq.yaml").unlink()
        self.project.copy_example("jaynes")
        file = self.project.root / ".jaynes.yml"
        text = file.read_text()
        for name, original in modes.items():
            text = text.replace(f"  {original}:\n", f"  {name}:\n")
        file.write_text(text)
        key = str(self.fixture("lab").folder / "id")
        secrets = {"HOST": "127.0.0.1", "USER": "root", "PORT": box.port, "KEY": key}
        self.project.write(".secret.yml", json.dumps(secrets))
        (box.bin / "python3").symlink_to(Path(sys.executable).resolve())


def readme(reader):
    reader.add_hosts("box1", "box2")


def autoexperiment(reader):
    reader.fixture("site")
    reader.project.copy_example("autoexperiment")


def azure(reader):
    def add_step(name, **keys):
        reader.project.write(f"steps/{name}/main.py", "")
        step = {"script_name": "main.py", **keys}
        reader.project.write(f"steps/{name}/step.json", json.dumps(step))

    reader.fixture("site")
    reader.project.write("data/raw/numbers", "123")
    add_step("data_prep", dataset_input_name="raw", dataset_output_name="clean")
    add_step("model_train", dataset_input_name="clean", compute_target_name="gpu")


def clouds(reader):
    reader.fixture("ec2")
    reader.project.write("sweep.yaml", "command: echo {lr}\nparams: {lr: [0.1, 0.01]}\n")


def configs(reader):
    cell = {"cell_type": "code", "metadata": {"tags": ["parameters"]}, "source": "lr = 1"}
    reader.project.write("train.ipynb", json.dumps({"cells": [cell], "metadata": {}}))
    reader.project.write("base.yaml", "optim: {lr: 0.1}\nmodel: {layers: [8]}\n")
    reader.project.write("app.py", "import hydra\n@hydra.main()\ndef main(config): pass\nmain()")


def containers(reader):
    (reader.project.base / "lib").mkdir()


def coroutines(reader):
    reader.project.write("train.py", "print(0.5)\n")
    reader.project.write("experiments.csv", "lr\n0.1\n0.01\n")


def dashboard(reader):
    reader.fixture("network")
    reader.project.copy_example("simulate")
    reader.type("sweepq run sweep.yaml")


def forecast(reader):
    reader.fixture("site")
    spot = yaml.safe_load(f"{{{reader.fixture('ec2').settings}, price: 0.5}}")
    reader.configure({"targets": {"spot": spot}})
    reader.type("sweepq run sweep.yaml")
    reader.project.write("sweep.yaml", SWEEP + "start_when: {file: never}\n")
    reader.type("sweepq run sweep.yaml -p lr=0.2,0.3 --detach")


def jaynes(reader):
    reader.add_jaynes_example(lab="box")


def migrating(reader):
    reader.add_jaynes_example()
    reader.project.copy_example("hp_search")
    reader.prelude = """
        from types import SimpleNamespace
        args = SimpleNamespace(train_file_path="train.py", log_dir="logs", num_random=1)
        def fit(lr, steps):
            print(lr, steps)
    """


def pipelines(reader):
    reader.fixture("site")
    reader.project.write("data/raw/numbers", "123")
    reader.project.write("prepare.py", "")


def policies(reader):
    shutil.copytree(REPOSITORY / "examples/allocate", reader.project.root / "examples/allocate")
    shutil.copytree(REPOSITORY / "examples/simulate", reader.project.root / "examples/simulate")


def python(reader):
    reader.fixture("site")
    reader.prelude = """
        loss, step, accuracy, weights, checkpoints = 0.5, 1, 0.9, [1, 2], ["a.pt"]
        SGD, Adam = min, max
        def train(lr, optimizer):
            return lr
        def evaluate(checkpoint):
            return len(checkpoint)
    """


def reliability(reader):
    reader.type("sweepq run sweep.yaml --detach")


def simulator(reader):
    reader.project.copy_example("simulate")


def slurm(reader):
    reader.fixture("site")
    reader.project.write("exp.yaml", SWEEP)
    reader.project.write("train.sbatch", "#!/bin/bash\npython train.py --lr {lr}\n")


def spec(reader):
    reader.project.write("requirements.txt", "")


def speeds(reader):
    FakeGpus(reader.project, 8)
    jobs = "job_type,total_steps,arrival_time,command\nnet,3,0,true\nnet,3,1,true\n"
    reader.project.write("jobs.csv", jobs)
    reader.prelude = "loader = range(3)"


def targets(reader):
    reader.add_hosts("box1", "box2")
    # The tests' hosts have no user but root.
    ssh = reader.fixture("lab").bin / "ssh"
    ssh.write_text(ssh.read_text().replace(" -F ", " -l root -F "))


def wandb(reader):
    sweep = "program: train.py\nmethod: grid\nparameters: {lr: {values: [0.1, 0.01]}}\n"
    reader.project.write("sweep.yaml", sweep)


def set_up_for(page):
    """The function above that has the page's name, if it needs one."""
    return globals().get(page.path.stem.lower(), lambda _: None)
