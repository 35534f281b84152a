"""How `sweepq ui` starts and ends, and whom it answers."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from dashboard import Ui, run_grid
from harness import wait_until


@pytest.fixture
def ui(project):
    return Ui(project, env={"SSH_CONNECTION": ""})


def test_it_prints_an_address_that_works_and_ends_on_ctrl_c(project):
    server = project.start("ui", "--port", 0)
    address = re.fullmatch(r"http://127.0.0.1:(\d+)(/\?token=\w{32})\n", server.stdout.readline())
    with socket.create_connection(("127.0.0.1", int(address[1]))) as connection:
        connection.sendall(f"GET {address[2]} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        with connection.makefile("rb") as response:
            assert response.read().startswith(b"HTTP/1.1 200 OK\r\n")
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0
    assert not project.workspace.exists()


def test_it_listens_on_loopback_only(ui):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in rows if row[1].endswith(f":{ui.port:04X}") and row[3] == "0A"]
    assert listening == [f"0100007F:{ui.port:04X}"]


def test_nothing_is_served_without_this_runs_token(project, ui):
    other = Ui(project).token
    assert other != ui.token
    for method, path in [("GET", "/"), ("GET", "/api/overview"), ("POST", "/api/stop")]:
        for token in ["", other, ui.token[:-1], ui.token + "0"]:
            assert ui.request(f"{path}?token={token}", method)[0].status == 403
            response, text = ui.request(path, method, Authorization=f"Bearer {token}")
            assert (response.status, "token" in text) == (403, True)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9999"}, 200),  # A tunnel's other end.
        ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example:80"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked_even_with_the_token(ui, headers, status):
    for path in ["/", "/api/overview"]:
        assert ui.request(f"{path}?token={ui.token}", **headers)[0].status == status


def test_the_page_may_load_nothing_and_sit_in_no_frame(ui):
    response, _ = ui.request(f"/?token={ui.token}")
    policy = response.headers["Content-Security-Policy"]
    for rule in ["default-src 'none'", "connect-src 'self'", "frame-ancestors 'none'"]:
        assert rule in policy
    assert "unsafe" not in policy
    assert response.headers["Set-Cookie"] is None


def test_bad_requests_are_told_what_is_wrong(project, ui):
    run_grid(project)
    ui.until("overview", lambda answer: answer["experiments"])
    for route, query, words in [
        ("trials", {}, "experiment: it is missing"),
        ("trials", {"experiment": "gird"}, "did you mean 'grid'?"),
        ("trials", {"experiment": "grid", "step": "x"}, "no step is called 'x'"),
        ("trials", {"experiment": "grid", "limit": "-1"}, "limit: '-1' is not a whole number"),
        ("trials", {"experiment": "grid", "where": "scroe > 1"}, "did you mean 'score'?"),
        ("trials", {"experiment": "grid", "sotr": "a"}, "did you mean 'sort'?"),
        ("curves", {"experiment": "grid", "x": "nothing"}, "'nothing' is not reported"),
        ("timeline", {"from": "2", "to": "1"}, "does not follow"),
        ("log", {"trial": "../../x"}, "no trial's id starts with"),
    ]:
        assert words in ui.ask(route, status=400, **query)["error"]
    ui.ask("stop", status=404, name="grid")  # Changes need POST.
    assert ui.request(f"/api/trials?token={ui.token}&experiment=%zz")[0].status == 400

    with socket.create_connection(("127.0.0.1", ui.port)) as connection:
        connection.sendall(b"\x00not http\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert ui.ask("overview")["kind"] == "workspace"


def test_a_port_that_is_taken_or_no_port_is_refused(project, ui):
    assert "already in use" in project.sweepq("ui", "--port", ui.port, status=2).stderr
    assert "'70000' is not a port" in project.sweepq("ui", "--port", 70000, status=2).stderr


def test_it_prints_the_tunnel_only_on_a_remote_machine(project, ui):
    assert ui.started["tunnel"] is None
    host = socket.gethostname()
    for variables, way in [
        ({"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.2 22"}, ""),
        ({"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.2 2222"}, "-p 2222 "),
        ({"SLURM_SUBMIT_HOST": "login"}, "-J ada@login "),
    ]:
        remote = Ui(project, env={"USER": "ada", **variables})
        line = f"ssh -L {remote.port}:127.0.0.1:{remote.port} -N {way}ada@{host}"
        assert line in remote.process.stderr.readline()


def test_it_starts_no_controller_and_leaves_a_quiet_workspace_alone(project):
    run_grid(project)
    ui = Ui(project)

    def look():
        ui.ask("trials", experiment="grid")
        ui.ask("timeline")
        return ui.ask("overview")["revision"], sorted((project.workspace / "owners").iterdir())

    wait_until(lambda: look() == look() == look(), "the first reading to end")
    wait_until(lambda: project.processes() == [ui.process.pid], "all but the server to end")
    before = look()
    project.sweepq("run", "--name", "later", "--", "true")
    ui.until("overview", lambda answer: len(answer["experiments"]) == 2)
    assert ui.ask("overview")["revision"] > before[0]


def test_busy_readers_never_keep_a_controller_from_starting(project):
    trial = run_grid(project)[0]["trial"]
    ui = Ui(project)
    done = Event()

    def read():
        while not done.is_set():
            assert ui.ask("trial", trial=trial)["state"] == "succeeded"

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(4)]
        try:
            for number in range(3):
                project.sweepq("run", "--name", f"run{number}", "--", "echo", number)
        finally:
            done.set()
    for reader in readers:
        reader.result()
