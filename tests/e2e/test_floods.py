"""However much a trial prints, sweepq's memory stays flat."""

import re
import shutil
from pathlib import Path

import pytest

from faults import GATED_JOB, gate, parent_of, start_gated, write_spec
from harness import wait_until

FLOODS = {
    "two_gigabytes": f"yes 'step 1000, loss: 0.25 {'.' * 80}' | head -c 2G",
    "one_endless_line": "head -c 500M /dev/zero | tr '\\0' x",
    "an_endless_line_of_metrics": "head -c 200M /dev/zero | tr '\\0' '[' >> $SWEEPQ_METRICS",
}


def peak_memory_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@pytest.fixture(autouse=True)
def room_for_the_log(project):
    if shutil.disk_usage(project.root).free < 4 << 30:
        pytest.skip("it needs 4 GiB of free disk")
    yield
    for log in project.workspace.glob("attempts/*/*"):
        log.unlink()


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_of_output_is_read_in_constant_memory(project, flood):
    command = f"{GATED_JOB}; {FLOODS[flood]}; echo; echo score: 7; {gate('end')}; exit 1"
    [job] = start_gated(project, command=command)
    watchers = [project.controller_pid(), parent_of(job)]
    before = [peak_memory_mib(pid) for pid in watchers]

    project.write("go", "")
    wait_until(lambda: project.json("results")[0]["metrics"] == {"score": 7}, "the end", 240)

    growth = [peak_memory_mib(pid) - old for pid, old in zip(watchers, before, strict=True)]
    print(f"the controller and the supervisor grew by {growth} MiB from {before}")
    assert max(growth) < 32
    project.write("end", "")
    [row] = project.json("wait", status=1)
    assert len(project.sweepq("why", row["trial"]).stdout) < 10_000


@pytest.mark.parametrize("stream", ["printed", "reported"])
def test_a_long_series_is_listed_whole_in_constant_memory(project, stream):
    def peak_for(count):
        lines = {
            "printed": f"seq {count} | sed 's/^/loss: /'",
            "reported": f"""seq {count} | sed 's/.*/{{"loss": &}}/' >> $SWEEPQ_METRICS""",
        }
        spec = write_spec(project, command=lines[stream], metrics=["loss"])
        [row] = project.json("run", "--name", f"of-{count}", spec)
        client = project.start("logs", "--series", row["trial"])
        client.stdout.readline()
        first = client.stdout.readline()
        peak = peak_memory_mib(client.pid)  # It has read everything, and waits for the pipe.
        reports = [first.strip(), *client.stdout.read().splitlines()]
        assert reports == [f"1,loss,{at},{at}" for at in range(1, count + 1)]
        return peak

    assert peak_for(300_000) - peak_for(30_000) < 4
