"""How soon the dashboard shows a great many finished trials, and a very long curve."""

import argparse
import contextlib
import json
import math
import statistics
import subprocess
import urllib.request
from collections.abc import Callable, Iterator

from playwright.sync_api import Browser, Page

from _shared import BINARY, Project, fresh_project, print_table, seconds_for
from browser import chromium

SPEC = """
name: many
command: [echo, "loss: {{noise}}"]
omit_args: [lr, width, optimizer]
params:
  lr: {{log_uniform: [1e-5, 1e-1]}}
  width: {{int: [16, 1024]}}
  optimizer: [adam, sgd, lion]
  noise: {{uniform: [0, 1]}}
search: {{method: random, trials: {trials}}}
resources: {{gpus: 0}}
minimize: loss
"""

# Resolves, one frame after the selector matches, with the time since the navigation began.
PAINTED = """selector => new Promise(resolve => {
  const look = () => document.querySelector(selector)
    ? requestAnimationFrame(() => resolve(performance.now() / 1000))
    : requestAnimationFrame(look);
  look();
})"""

# Moves five rows in each frame, and resolves with the frames' lengths.
SCROLLED = """async () => {
  const table = document.querySelector(".trials");
  const frame = () => new Promise(requestAnimationFrame);
  const lengths = [];
  table.scrollTop = table.scrollHeight / 2;
  for (let last = await frame(); lengths.length < 300; last += lengths.at(-1)) {
    table.scrollTop += 140;
    lengths.push((await frame()) - last);
  }
  return lengths;
}"""


@contextlib.contextmanager
def fresh_server(project: Project) -> Iterator[str]:
    """Gives its address."""
    with subprocess.Popen(
        [BINARY, "ui", "--port", "0"],
        env=project.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def fetch(address: str, route: str, query: str) -> bytes:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{address.replace('/?', f'/api/{route}?')}&{query}") as response:
        return bytes(response.read())


@contextlib.contextmanager
def fresh_page(project: Project, browser: Browser) -> Iterator[tuple[Page, str]]:
    with fresh_server(project) as address, contextlib.closing(browser.new_page()) as page:
        page.set_default_timeout(300_000)
        page.goto(f"{address}#experiment=many", wait_until="commit")
        yield page, address


def time_opening(project: Project, browser: Browser, trials: int) -> list[float]:
    """Until the progress, the first rows, and the ranking of all trials are on the screen."""
    stages = [".heading .progress", ".trials td .state", f'[aria-rowcount="{trials + 1}"]']
    with fresh_page(project, browser) as (page, _):
        return [float(page.evaluate(PAINTED, selector)) for selector in stages]


def opening_rows(project: Project, browser: Browser, trials: int, case: str) -> list[list[str]]:
    runs = [time_opening(project, browser, trials) for _ in range(5)]
    progress, rows, whole = (statistics.median(stage) for stage in zip(*runs, strict=True))
    return [
        [f"first paint, {case}", f"{progress:.2f} s", "1 s"],
        ["... with the table's first rows", f"{rows:.2f} s", "1 s"],
        ["... with all trials ranked", f"{whole:.2f} s", ""],
    ]


def milliseconds_for(work: Callable[[], object]) -> str:
    return f"{1000 * seconds_for(work):.0f} ms"


def use_rows(project: Project, browser: Browser, trials: int) -> list[list[str]]:
    with fresh_page(project, browser) as (page, address):
        page.wait_for_selector(f'[aria-rowcount="{trials + 1}"]')
        frames = sorted(page.evaluate(SCROLLED))

        def time_route(route: str, query: str = "") -> str:
            return milliseconds_for(lambda: fetch(address, route, f"experiment=many&{query}"))

        usual, slow = frames[len(frames) // 2], frames[len(frames) * 95 // 100]
        return [
            ["a frame while scrolling: median, 95%", f"{usual:.0f} ms, {slow:.0f} ms", ""],
            ["a page of rows", time_route("trials", f"offset={trials // 2}&limit=300"), ""],
            ["sorting", time_route("trials", "sort=lr"), ""],
            ["filtering", time_route("trials", "where=lr%3C0.001+and+width%3E500"), ""],
            ["parameter importance", time_route("importance"), ""],
        ]


def curve_rows(project: Project, points: int) -> list[list[str]]:
    spike = points // 3
    with (project.folder / "output").open("w") as output:
        for step in range(1, points + 1):
            loss = 100 if step == spike else 1 / math.sqrt(step) + 0.01 * math.sin(step)
            output.write(f"step: {step} loss: {loss:.5f}\n")
    project.sweepq("run", "--name", "long", "--minimize", "loss", "--", "cat", "output")

    with fresh_server(project) as address:
        first, again = (
            milliseconds_for(lambda: fetch(address, "curves", "experiment=long")) for _ in range(2)
        )
        text = fetch(address, "curves", "experiment=long")
    [curve] = json.loads(text)["curves"]
    if curve["points"] != points or curve["y"][curve["x"].index(spike)] != 100:
        raise RuntimeError("the curve has lost points, or its spike")
    return [
        [f"a curve of {points:,} points: first, again", f"{first}, {again}", ""],
        ["... as sent", f"{len(curve['x']):,} points, {len(text) / 1000:.0f} kB", "thinned"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--points", type=int, default=1_000_000)
    options = parser.parse_args()

    with fresh_project() as project, chromium() as browser:
        (project.folder / "sweep.yaml").write_text(SPEC.format(trials=options.trials))
        project.sweepq("run", "sweep.yaml")
        rows = opening_rows(project, browser, options.trials, "with no controller")
        rows += use_rows(project, browser, options.trials)
        project.sweepq("run", "--name", "awake", "--detach", "--", "sleep", "3600")
        rows += opening_rows(project, browser, options.trials, "through a controller")
        project.wind_down()
        rows += curve_rows(project, options.points)
    print_table([f"{options.trials:,} trials", "measured", "target"], rows)


if __name__ == "__main__":
    main()
