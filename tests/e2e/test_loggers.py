"""Metrics from the files that real loggers write. No script here prints one, or knows of sweepq."""

import csv
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from harness import FRAMEWORKS, wait_until

pytestmark = pytest.mark.timeout(900)
with_frameworks = pytest.mark.usefixtures("frameworks")

# `meet` waits at a gate, so that all trials have logged before any goes on.
PRELUDE = """\
import subprocess, sys
n = int(sys.argv[1])
def meet():
    subprocess.run(["gate", str(n)], check=True)
"""


def logged(project, row, name, attempt=None):
    """Each step and value that an attempt has logged under the name."""
    folder = project.workspace / f"attempts/{row['trial']}.{attempt or row['attempts']}"
    records = map(json.loads, project.lines(folder / "logged.jsonl"))
    return [[one.get("step"), one["values"][name]] for one in records if name in one["values"]]


def live_values(project, name):
    return {row["params"]["n"]: row["metrics"].get(name) for row in project.json("results")}


def sweep(project, gates, script, objective, live=None):
    """Runs two trials at once. `live` is what the table must show while they are at the gate."""
    project.write("train.py", PRELUDE + script)
    command = ["--", "python", "train.py", "{n}"]
    run = project.start("run", "-j", 2, "-p", "n=1,2", "--maximize", objective, *command)
    wait_until(lambda: len(gates.started()) == 2 or run.poll() is not None, "the gate", timeout=600)
    if live and run.poll() is None:
        wait_until(lambda: live_values(project, objective) == live, "live values")
    gates.open_all()
    assert run.wait(600) == 0, run.communicate()
    return sorted(project.json("results"), key=lambda row: row["params"]["n"])


def ask_python(project, code):
    """What the code prints as JSON, under the frameworks' Python."""
    words = [FRAMEWORKS / "bin/python", "-c", f"import json\n{code}"]
    return json.loads(subprocess.check_output(words, env=project.env, cwd=project.root))


def tensorboards_own(project, folder, tag):
    return ask_python(
        project,
        f"""
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator({folder!r}).Reload().Scalars({tag!r})
print(json.dumps([[event.step, event.value] for event in events]))
""",
    )


def assert_table_shows(project, row, name, series):
    ours = logged(project, row, name)
    assert [step for step, _ in ours] == [step for step, _ in series]
    assert [value for _, value in ours] == pytest.approx([value for _, value in series])
    assert row["metrics"][name] == pytest.approx(series[-1][1])


@with_frameworks
def test_pytorch_trials_that_write_into_one_tensorboard_folder(project, gates):
    script = """
import torch
from torch.utils.tensorboard import SummaryWriter
writer = SummaryWriter("runs/all")
for step in range(3):
    writer.add_scalar("val/acc", n + step / 10, step)
    writer.add_scalar("exact", n / 3, step, new_style=True, double_precision=True)
    writer.add_scalars("loss", {"train": n, "val": -n}, step)
    writer.add_histogram("weights", torch.ones(3), step)
    writer.add_text("note", "1", step)
    if step == 1:
        meet()
writer.add_hparams({"n": n}, {"hparam/best": 7 * n})
writer.close()
"""
    rows = sweep(project, gates, script, "val/acc", live={1: 1.1, 2: 2.1})

    for n, row in enumerate(rows, 1):
        assert logged(project, row, "val/acc") == [[0, n], [1, n + 0.1], [2, n + 0.2]]
        assert row["metrics"] == {
            "val/acc": n + 0.2,
            "exact": n / 3,
            "loss/train": n,
            "loss/val": -n,
            "hparam/best": 7 * n,
        }


@with_frameworks
@pytest.mark.parametrize("folder", ["runs", "../boards"])
def test_tensorboardx_trials_whose_files_have_the_same_name(project, gates, folder):
    script = f"""
import time, tensorboardX
time.time = lambda: {time.time()}  # Its files are named after the second and the host.
writer = tensorboardX.SummaryWriter("{folder}")
meet()
for step in range(300):
    writer.add_scalar("acc", n * step, step)
writer.close()
"""
    for n, row in enumerate(sweep(project, gates, script, "acc"), 1):
        assert_table_shows(project, row, "acc", [[step, n * step] for step in range(300)])
    assert len(list((project.root / folder).iterdir())) == 2


@with_frameworks
def test_tensorboards_purge_step_and_add_hparams(project):
    script = """\
from torch.utils.tensorboard import SummaryWriter
with SummaryWriter("runs") as writer:
    writer.add_hparams({"lr": 1}, {"loss": 0})
    for step, loss in enumerate([5, 4, 1, 99]):
        writer.add_scalar("loss", loss, step)
with SummaryWriter("runs", purge_step=2) as writer:
    for step, loss in enumerate([2, 3], 2):
        writer.add_scalar("loss", loss, step)
    writer.add_hparams({"lr": 1}, {"loss": 2})
"""
    project.write("train.py", script)

    [row] = project.json("run", "--minimize", "min(loss)", "--", "python", "train.py", timeout=800)

    assert row["metrics"] == {"loss": 3, "min(loss)": 2}
    assert row["reached_at"] == {"min(loss)": {"step": 2}}


@with_frameworks
def test_lightnings_tensorboard_and_csv_loggers(project, gates):
    script = """
import lightning, torch
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Linear(1, 1)
    def training_step(self, x):
        loss = self.net(x).square().mean()
        self.log("train_loss", loss)
        return loss
    def validation_step(self, x):
        self.log("score", -self.net(x).square().mean())
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=n / 100)

loader = torch.utils.data.DataLoader(torch.ones(4, 1))
logger = (CSVLogger if n == 1 else TensorBoardLogger)("logs", version=f"n{n}")
meet()
lightning.Trainer(
    max_epochs=5, log_every_n_steps=2, logger=logger, enable_progress_bar=False,
    enable_checkpointing=False,
).fit(Model(), loader, loader)
"""
    first, second = sweep(project, gates, script, "score")

    table = list(csv.DictReader(project.lines("logs/lightning_logs/n1/metrics.csv")))
    for name in ("score", "train_loss"):
        in_table = [[int(line["step"]), float(line[name])] for line in table if line[name]]
        assert_table_shows(project, first, name, in_table)
        in_events = tensorboards_own(project, "logs/lightning_logs/n2", name)
        assert_table_shows(project, second, name, in_events)
    assert [len(logged(project, row, "score")) for row in (first, second)] == [5, 5]


@with_frameworks
@pytest.mark.parametrize("callback", ['CSVLogger("training.log")', 'TensorBoard("logs")'])
def test_keras_trials_with_one_name_for_their_logs(project, gates, callback):
    script = f"""
import json, keras, numpy
model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(n / 100), "mse")
x = numpy.ones((4, 1))
wait = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: epoch == 1 and meet())
callbacks = [keras.callbacks.{callback}, wait]
done = model.fit(x, x, epochs=4, validation_data=(x, -x), verbose=0, callbacks=callbacks)
json.dump(done.history, open(f"history{{n}}.json", "w"))
"""
    for n, row in enumerate(sweep(project, gates, script, "val_loss"), 1):
        history = json.loads((project.root / f"history{n}.json").read_text())
        for name in ("loss", "val_loss"):
            assert [value for _, value in logged(project, row, name)] == pytest.approx(
                history[name]
            )
            assert row["metrics"][name] == pytest.approx(history[name][-1])


@with_frameworks
def test_a_hugging_face_trainer_that_resumes_reports_each_step_once(project):
    script = """\
import os, torch, transformers
from transformers.trainer_utils import get_last_checkpoint

class Model(torch.nn.Linear):
    def forward(self, x, labels):
        return {"loss": (super().forward(x) - labels).square().mean()}

class Crash(transformers.TrainerCallback):
    def on_save(self, args, state, control, **_):
        if state.global_step == 4 and not resumed:
            raise SystemExit(1)

resumed = os.path.isdir("out") and get_last_checkpoint("out")
data = [{"x": torch.ones(1), "labels": torch.ones(1)}] * 16
args = transformers.TrainingArguments(
    "out", num_train_epochs=4, eval_strategy="epoch", save_strategy="epoch", save_total_limit=1,
    learning_rate=0.1,
)
trainer = transformers.Trainer(
    Model(1, 1), args, train_dataset=data, eval_dataset=data, callbacks=[Crash]
)
trainer.remove_callback(transformers.ProgressCallback)
trainer.train(resume_from_checkpoint=resumed or None)
"""
    project.write("train.py", script)
    project.write("exp.yaml", "command: python train.py\nminimize: eval_loss\nretries: 1")

    [row] = project.json("run", "exp.yaml", timeout=800)

    state = json.loads((project.root / "out/checkpoint-8/trainer_state.json").read_text())
    series = [[one["step"], one["eval_loss"]] for one in state["log_history"] if "eval_loss" in one]
    assert logged(project, row, "eval_loss", attempt=1) == series[:2]
    assert_table_shows(project, row, "eval_loss", series[2:])


MLFLOW = """
import mlflow
with mlflow.start_run(run_name=f"n{n}"):
    mlflow.log_metrics({"val/acc": n, "epoch": 0}, step=0)
    meet()
    for step in range(1, 40):
        mlflow.log_metrics({"val/acc": n + step / 300, "epoch": step}, step=step)
    mlflow.log_metric("diverged", float("inf"))
"""


@with_frameworks
@pytest.mark.parametrize("uri", ["sqlite:///mlflow.db", "mlruns"])
def test_mlflow_trials_that_share_a_store(project, gates, network, uri):
    project.env |= {"MLFLOW_TRACKING_URI": uri, "MLFLOW_ALLOW_FILE_STORE": "true"}
    if uri == "mlruns":  # The database is left for both trials to set up at once.
        ask_python(project, "import mlflow; mlflow.log_metric('val/acc', 99); print(0)")

    rows = sweep(project, gates, MLFLOW, "val/acc", live={1: 1, 2: 2})

    recorded = ask_python(
        project,
        """
import mlflow
client = mlflow.MlflowClient()
ids = {run.info.run_name: run.info.run_id for run in client.search_runs(["0"])}
series = [client.get_metric_history(ids[name], "val/acc") for name in ("n1", "n2")]
print(json.dumps([sorted([one.step, one.value] for one in metrics) for metrics in series]))
""",
    )
    for row, series in zip(rows, recorded, strict=True):
        assert len(series) == 40
        assert_table_shows(project, row, "val/acc", series)
        assert logged(project, row, "diverged") == [[0, "inf"]]


def test_a_transaction_that_is_rolled_back_or_in_another_database_is_no_metric(project, gates):
    with closing(sqlite3.connect(project.root / "odd?.db")) as database:
        database.execute("CREATE TABLE metrics (key, value, step, is_nan)")
    script = """
import sqlite3
database, other = (sqlite3.connect(name, timeout=60) for name in ("odd?.db", f"other{n}.db"))
other.executescript("CREATE TABLE metrics (key, value); INSERT INTO metrics VALUES ('acc', 9)")
meet()
for step in range(20):
    database.execute("INSERT INTO metrics VALUES ('acc', ?, ?, 0)", (n, step))
    database.rollback() if step % 2 else database.commit()
"""
    (project.bin / "python").symlink_to(sys.executable)

    for n, row in enumerate(sweep(project, gates, script, "acc"), 1):
        assert_table_shows(project, row, "acc", [[step, n] for step in range(0, 20, 2)])


@with_frameworks
def test_the_real_wandb_goes_on_recording(project, gates, network):
    script = """
import wandb
run = wandb.init(settings=wandb.Settings(silent=True))
wandb.log({"acc": n, "val": {"loss": -n}, "spread": wandb.Histogram([1, 2]), "note": "7"})
meet()
for step in range(1, 1000):
    wandb.log({"acc": n + step / 7}, step=2 * step)
run.summary["best"] = 5 * n
"""
    rows = sweep(project, gates, script, "acc", live={1: 1, 2: 2})

    for n, row in enumerate(rows, 1):
        assert_table_shows(project, row, "acc", [[2 * step, n + step / 7] for step in range(1000)])
        assert row["metrics"] == {"acc": n + 999 / 7, "val.loss": -n, "best": 5 * n}
    assert len(list(project.root.glob("wandb/offline-run-*/run-*.wandb"))) == 2


# As much of W&B's server as a run needs. It keeps the rows that it is sent.
WANDB_SERVER = """
import gzip, http.server, json, os, threading

class Server(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] else body)
        with open(f"received{n}", "a") as received:
            for row in request.get("files", {}).get("wandb-history.jsonl", {}).get("content", []):
                print(row, file=received)
        project = {"id": "1", "name": "tests", "entity": {"id": "1", "name": "me"}}
        run = {"id": "1", "name": request.get("variables", {}).get("name"), "project": project}
        answer = {
            "viewer": {"entity": "me", "flags": "{}"},
            "upsertBucket": {"bucket": run},
            "createRunFiles": {"files": []},
        }
        text = json.dumps({"data": answer}).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ["WANDB_BASE_URL"] = f"http://127.0.0.1:{server.server_port}"
os.environ |= {"WANDB_MODE": "online", "WANDB_API_KEY": "0" * 40}
"""


@with_frameworks
def test_wandb_online_is_read_and_its_server_gets_the_same(project, gates, network):
    script = """
import wandb
with wandb.init(project="tests"):
    wandb.log({"acc": n})
    meet()
    wandb.log({"acc": 10 * n})
"""
    rows = sweep(project, gates, WANDB_SERVER + script, "acc", live={1: 1, 2: 2})

    for n, row in enumerate(rows, 1):
        received = map(json.loads, project.lines(f"received{n}"))
        series = [[one["_step"], one["acc"]] for one in received]
        assert series == [[0, n], [1, 10 * n]]
        assert_table_shows(project, row, "acc", series)


def test_trials_that_take_turns_to_append_to_one_log_get_their_own_values(project, gates):
    command = "echo 0,{n}0 >> log.csv; gate b{n}; echo 1,{n}1 >> log.csv"
    project.write("log.csv", "epoch,acc\n")
    run = project.start("run", "-j", 2, "-p", "n=1,2", "--", f"gate a{{n}}; {command}; gate c{{n}}")

    for gate, following in [("a1", "b1"), ("a2", "b2"), ("b1", "c1"), ("b2", "c2")]:
        gates.open(gate)
        gates.wait_for(following)
    gates.open_all()

    assert run.wait(60) == 0
    for row in project.json("results"):
        n = row["params"]["n"]
        assert_table_shows(project, row, "acc", [[None, 10 * n], [None, 10 * n + 1]])


def test_trials_that_hold_one_log_open_at_once_get_no_values_and_a_warning(project, gates):
    command = "gate a{n}; exec 3>> log.csv; echo 0,{n}0 >&3; gate b{n}; echo 1,{n}1 >&3"
    project.write("log.csv", "epoch,acc\n")
    run = project.start("run", "-j", 2, "-p", "n=1,2", "--", command)
    gates.wait_for("a1", "a2")
    gates.open("a1")
    wait_until(lambda: live_values(project, "acc")[1] == 10, "the first value")
    gates.open("a2")
    gates.wait_for("b1", "b2")
    gates.open_all()

    assert "several trials write into one log.csv at once" in "".join(run.communicate())
    assert live_values(project, "acc") == {1: None, 2: None}


def test_a_table_outside_the_project_that_each_starts_anew(project, gates):
    script = """
with open("../history.csv", "w", buffering=1) as log:
    print(f"epoch,acc\\n0,{n}", file=log)
    meet()
    print(f"1,{10 * n}", file=log)
"""
    assert [row["metrics"]["acc"] for row in sweep(project, gates, script, "acc")] == [10, 20]


def test_the_best_epoch_may_be_in_the_table_that_a_retry_goes_on_with(project):
    script = """\
import pathlib
log = pathlib.Path("log.csv")
rows = log.read_text().split() if log.exists() else ["epoch,acc"]
for epoch in range(len(rows) - 1, 5):
    rows.append(f"{epoch},{[1, 9, 2, 3, 4][epoch]}")
    log.write_text("\\n".join(rows) + "\\n")
    assert epoch != 2
"""
    project.write("train.py", script)
    project.write("exp.yaml", "command: python train.py\nmaximize: max(acc)\nretries: 1")

    [row] = project.json("run", "exp.yaml")

    assert row["metrics"] == {"epoch": 4, "acc": 4, "max(acc)": 9}
    assert row["reached_at"] == {"max(acc)": {"epoch": 1}}


def test_a_table_that_is_renamed_into_place(project, gates):
    script = """
import os
table = "epoch,acc\\n"
for epoch in range(3):
    table += f"{epoch},{10 * n + epoch}\\n"
    with open("log.csv.tmp", "w") as draft:
        draft.write(table)
    os.replace("log.csv.tmp", "log.csv")
    if epoch == 1:
        meet()
"""
    rows = sweep(project, gates, script, "acc", live={1: 11, 2: 21})

    for n, row in enumerate(rows, 1):
        assert logged(project, row, "acc") == [[None, 10 * n + epoch] for epoch in range(3)]


def test_an_earlier_runs_table_that_is_put_aside_is_not_read(project):
    project.write("log.csv", "epoch,acc\n1,0.5\n")
    project.write("train.py", "import os\nos.rename('log.csv', 'old.csv')")

    project.sweepq("run", "--", "python", "train.py")

    assert project.json("results")[0]["metrics"] == {}


def test_a_trial_is_pruned_on_what_it_logs(project, gates):
    script = """
with open("log.csv", "w", buffering=1) as log:
    print("epoch,acc", file=log)
    for epoch in range(1, 6):
        print(f"{epoch},{n + epoch / 10}", file=log)
        if epoch == 2 and n == 1:
            meet()
"""
    project.write("train.py", PRELUDE + script)
    project.write(
        "exp.yaml",
        "command: python train.py {n}\nparams: {n: [3, 1, 4]}\nmaximize: acc\n"
        "prune: {method: bandit, slack_amount: 1, step: epoch, delay: 2}",
    )

    project.sweepq("run", "-j", 1, "exp.yaml")

    rows = project.json("results")
    assert {row["params"]["n"]: (row["state"], row["metrics"]["acc"]) for row in rows} == {
        3: ("succeeded", 3.5),
        1: ("pruned", 1.2),
        4: ("succeeded", 4.5),
    }


def test_a_last_row_without_its_line_end_counts_only_after_a_success(project):
    command = "printf 'epoch,acc\\n1,0.5\\n2,0.7' > log.csv; exit {n}"

    project.sweepq("run", "-p", "n=0,1", "--", command, status=1)

    assert live_values(project, "acc") == {0: 0.7, 1: 0.5}


def test_a_trial_that_opens_no_log_gets_no_file(project):
    project.sweepq("run", "--", "echo a,b > table.csv; echo hello > train.log")

    assert not list(project.workspace.glob("attempts/*/logged.jsonl"))


def test_loggers_are_read_without_isolation_too(project):
    project.write(
        "exp.yaml",
        "command: printf 'epoch,acc\\n1,{n}\\n' > log.csv\nparams: {n: [1, 2]}\nisolate: false",
    )

    project.sweepq("run", "-j", 1, "exp.yaml")

    assert live_values(project, "acc") == {1: 1, 2: 2}


ON_TWO_NODES = """\
command: printf 'epoch,acc\\n1,{n}{node_rank}\\n' > log{n}-{node_rank}.csv
params: {n: [1, 2]}
resources: {nodes: 2}
"""


def test_the_first_of_several_ssh_hosts_is_read(project, lab):
    lab.target("box1", "box2")
    project.write("exp.yaml", ON_TWO_NODES)

    project.sweepq("run", "exp.yaml", "--target", "lab")

    assert live_values(project, "acc") == {1: 10, 2: 20}


@pytest.mark.usefixtures("site")
def test_the_first_of_several_slurm_nodes_is_read(project):
    project.write("exp.yaml", ON_TWO_NODES)

    for row in project.json("run", "exp.yaml", "--target", "cluster"):
        assert_table_shows(project, row, "acc", [[None, 10 * row["params"]["n"]]])


def sweep_elsewhere(project, place):
    project.write(
        "train.py",
        """\
import os, sys, time, tensorboardX
n, gate = int(sys.argv[1]), sys.argv[2]
writer = tensorboardX.SummaryWriter(flush_secs=1)
for step in range(5000):
    writer.add_scalar("acc", n + step, step)
    while step == 0 and not os.path.exists(gate):
        time.sleep(0.05)
writer.close()
""",
    )
    command = f"{FRAMEWORKS}/bin/python train.py {{n}} {project.base}/open"
    place.spec(command, "[1, 2]", "maximize: acc")
    project.sweepq("run", "exp.yaml", "--detach")
    wait_until(lambda: live_values(project, "acc") == {1: 1, 2: 2}, "live values", timeout=300)
    (project.base / "open").touch()

    for row in project.json("wait", timeout=300):
        n = row["params"]["n"]
        assert_table_shows(project, row, "acc", [[step, n + step] for step in range(5000)])


@with_frameworks
def test_values_come_home_from_an_ssh_host(project, lab):
    lab.target("box")
    sweep_elsewhere(project, lab)


@with_frameworks
@pytest.mark.parametrize("disk", ["caching_disk"], indirect=True)
def test_values_come_whole_from_a_slurm_node_on_a_caching_disk(project, site):
    sweep_elsewhere(project, site)
