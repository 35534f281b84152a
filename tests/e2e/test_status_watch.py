"""`status --watch`."""

import signal

from terminal import Terminal

GATED = ["-p", "n=1,2", "--", "until [ -e open.{n} ]; do sleep 0.05; done"]


def test_a_terminal_shows_one_status_that_follows_the_work(project):
    terminal = Terminal(project, ["status", "--watch"], columns=200)
    terminal.wait_for("no experiments here yet")
    project.sweepq("run", "--detach", "-j", "2", "--name", "exp", *GATED)
    terminal.wait_for("2 running")
    project.write("open.1", "")

    screen = terminal.wait_for(r"(?s)1/2.*the controller is")
    assert screen.count("experiment  done") == 1
    assert "n=2" in screen
    assert "n=1" not in screen
    assert "no experiments" not in screen
    terminal.press("\x03")
    assert terminal.exit_status() == 130
    terminal.close()
    assert project.counts() == {"succeeded": 1, "running": 1}


def test_a_pipe_gets_the_status_again_when_counts_change(project):
    project.sweepq("run", "--detach", "-j", "2", "--name", "exp", *GATED)
    watcher = project.start("status", "--watch", "exp")
    for done, value in (("0/2", 1), ("1/2", 2), ("2/2", 3)):
        assert any(done in line for line in watcher.stdout)
        project.write(f"open.{value}", "")
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait() == 130
    assert "remove one" in project.sweepq("status", "--watch", "--json", status=2).stderr


def test_ended_experiments_give_way_to_the_one_at_work_and_enter_leaves_nothing(project):
    steps = "".join(f"  s{step}: {{command: 'true {step}'}}\n" for step in range(8))
    for name in ("old", "middle", "new"):
        project.write(f"{name}.yaml", f"name: {name}\nsteps:\n{steps}")
        project.sweepq("run", f"{name}.yaml")
    project.sweepq("run", "--detach", "-j", "2", "--name", "exp", *GATED)
    terminal = Terminal(project, ["status", "--watch"], columns=200)

    screen = terminal.wait_for(r"(?s)n=2.*the controller is")
    assert [line.split()[0] for line in screen.splitlines()[1:3]] == ["exp", "new"]
    assert "2 more have ended" in screen

    terminal.press("\n\n")
    project.write("open.1", "")
    assert terminal.wait_for(r"(?s)1/2.*the controller is").count("experiment  done") == 1
    terminal.press("\x03")
    assert terminal.exit_status() == 130
    assert terminal.echoes()
    terminal.close()
