"""Runs clang-tidy on the files that have changed since they last passed.

A pass is remembered under a hash of all that could change the verdict: the tool, its configuration,
the compile command, and every file that the compiler reads. The project's own folder is left out of
that hash, so that clones share one cache.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
SCAN_DEPS = "clang-scan-deps-22"

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sweepq" / "tidy"
CACHE_SECONDS = 30 * 24 * 3600

FINDING_START = re.compile(r"^(?=\S.*:\d+:\d+: (?:error|warning): )", re.MULTILINE)
LAYER_LINK = re.compile(r"^/.*/include/(\w+)/\1/", re.MULTILINE)  # See cmake/Layers.cmake.


@dataclass(frozen=True)
class Unit:
    """One translation unit."""

    source: Path
    command: str
    inputs: frozenset[Path]  # Empty if they could not be listed, as when a header is missing.


@functools.cache
def real_path(path: str) -> Path:
    return Path(path).resolve()


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> str:
    """The version alone, without the lines that describe this machine."""
    lines = subprocess.check_output([TIDY, "--version"], text=True).splitlines()
    return next(line for line in lines if "version" in line)


def list_inputs(database: Path, jobs: int) -> dict[Path, frozenset[Path]]:
    """What each source file reads. One that does not preprocess is left out."""
    options = [f"-compilation-database={database}", "-format=experimental-full", "-j", str(jobs)]
    scan = subprocess.run(
        [SCAN_DEPS, *options],
        capture_output=True,
        text=True,
        check=False,
    )
    if not scan.stdout:
        sys.exit(f"{SCAN_DEPS} failed: {scan.stderr}")
    return {
        real_path(command["input-file"]): frozenset(map(real_path, command["file-deps"]))
        for unit in json.loads(scan.stdout)["translation-units"]
        for command in unit["commands"]
    }


def read_units(build: Path, jobs: int) -> list[Unit]:
    database = build / "compile_commands.json"
    inputs = list_inputs(database, jobs)
    commands = {real_path(row["file"]): row["command"] for row in json.loads(database.read_text())}
    return [
        Unit(source, command, inputs.get(source, frozenset()))
        for source, command in commands.items()
    ]


def choose_units(units: list[Unit], files: set[Path]) -> list[Unit]:
    """The named sources, and for each named header that they miss, one small unit that has it."""
    chosen = [unit for unit in units if unit.source in files]
    for file in sorted(files):
        readers = [unit for unit in units if file in unit.inputs]
        if readers and not any(unit in chosen for unit in readers):
            chosen.append(min(readers, key=lambda unit: len(unit.inputs)))
    return chosen


def pass_marker(unit: Unit) -> Path:
    """The file whose existence says that this very unit has passed."""
    configs = [folder / ".clang-tidy" for folder in unit.source.parents]
    files = [Path(__file__).resolve(), *filter(Path.exists, configs), *unit.inputs]
    facts = [tidy_version(), unit.command, *(f"{file} {content_hash(file)}" for file in files)]
    portable = sorted(fact.replace(str(ROOT), ".") for fact in facts)
    return CACHE / hashlib.sha256("\n".join(portable).encode()).hexdigest()


def check(unit: Unit, marker: Path, build: Path) -> list[str]:
    """Returns the findings, and remembers a pass."""
    result = subprocess.run(
        [TIDY, f"-p={build}", "--quiet", "--extra-arg=-Wno-unknown-warning-option", unit.source],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode == 0:
        if unit.inputs:
            marker.touch()
        return []
    report = LAYER_LINK.sub(r"src/\1/", result.stdout).replace(f"{ROOT}/", "")
    findings = [finding for finding in FINDING_START.split(report) if finding]
    return findings or [f"{unit.source}: {TIDY} exited with {result.returncode}\n{result.stderr}"]


def check_all(markers: dict[Unit, Path], build: Path, jobs: int) -> int:
    """Prints each finding once, however many units include its header. Returns their number."""
    seen: set[str] = set()
    pool = ThreadPoolExecutor(jobs)
    try:
        checks = [pool.submit(check, unit, marker, build) for unit, marker in markers.items()]
        for done in as_completed(checks):
            for finding in done.result():
                if finding not in seen:
                    seen.add(finding)
                    print(finding, end="", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not start the rest.
    return len(seen)


def tend_cache(in_use: Iterable[Path]) -> None:
    """Forgets the passes that nobody has relied on for a month."""
    CACHE.mkdir(parents=True, exist_ok=True)
    for marker in in_use:
        marker.touch()
    for marker in CACHE.iterdir():
        if marker.stat().st_mtime < time.time() - CACHE_SECONDS:
            marker.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that has compile_commands.json")
    parser.add_argument("files", type=real_path, nargs="+", help="sources and headers to check")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    units = choose_units(read_units(args.build, args.jobs), set(args.files))
    markers = {unit: pass_marker(unit) for unit in units}
    changed = {unit: marker for unit, marker in markers.items() if not marker.exists()}
    tend_cache(marker for unit, marker in markers.items() if unit not in changed)

    print(f"clang-tidy: {len(changed)} to check, {len(units) - len(changed)} unchanged", flush=True)
    findings = check_all(changed, args.build, args.jobs)

    covered = {file for unit in units for file in (unit.source, *unit.inputs)}
    strays = sorted(set(args.files) - covered)
    for file in strays:
        print(f"{os.path.relpath(file)}: error: nothing in the build compiles or includes this")
    return 1 if findings or strays else 0


if __name__ == "__main__":
    sys.exit(main())
