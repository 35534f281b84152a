"""`pip install`, into a new venv outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv

import cloudpickle
import pytest

from harness import BINARY, REPOSITORY

# With these as they were for the executable under test, ccache has every object already.
MIRRORED = (
    "CMAKE_BUILD_TYPE|CMAKE_COMPILE_WARNING_AS_ERROR|CMAKE_CXX_COMPILER|CMAKE_CXX_FLAGS"
    "|CMAKE_EXE_LINKER_FLAGS|SWEEPQ_STATIC|SWEEPQ_UNITY"
)


def mirrored_settings():
    cache = BINARY.with_name("CMakeCache.txt")
    text = cache.read_text() if cache.exists() else ""
    return dict(re.findall(rf"^({MIRRORED}):\w+=(.*)$", text, re.MULTILINE))


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree."""
    outputs = {".git", "build", "node_modules", ".sweepq", "__pycache__", ".mypy_cache"}
    return shutil.copytree(
        REPOSITORY, tmp_path / "source", symlinks=True, ignore=lambda _, names: outputs
    )


def pip_install(prefix, what, **settings):
    """It borrows the build's tools from this venv, and so needs no index."""
    venv.create(prefix)
    defines = [f"--config-settings=cmake.define.{name}={value}" for name, value in settings.items()]
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install"]
    return subprocess.run(
        [*pip, "--no-index", "--no-deps", "--no-build-isolation", *defines, what],
        env={**os.environ, "PYTHONPATH": sysconfig.get_path("purelib")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def as_git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message", "Everything"]):
        subprocess.run(["git", *arguments], cwd=source, check=True, capture_output=True)
    return f"git+file://{source}"


@pytest.mark.timeout(3600)  # Without ccache it compiles everything.
@pytest.mark.parametrize("name_of", [str, as_git_url], ids=["path", "git"])
def test_the_installed_package_runs_a_sweep(project, source, name_of):
    prefix = project.base / "venv"
    installed = pip_install(prefix, name_of(source), **mirrored_settings())
    assert installed.returncode == 0, installed.stdout
    shutil.rmtree(source)

    [record] = prefix.glob("lib/*/site-packages/sweepq-*.dist-info")
    assert re.findall(r"Tag: (\w+-\w+)-linux", (record / "WHEEL").read_text()) == ["py3-none"]
    assert "Requires-Dist: cloudpickle" in (record / "METADATA").read_text()
    assert sorted(path.name for path in record.parent.iterdir()) == ["sweepq", record.name]
    assert (record.parent / "sweepq/py.typed").exists()
    assert (prefix / "bin/sweepq").read_bytes().startswith(b"\x7fELF")

    # The venv is not on PATH, so the package has to find its own executable.
    shutil.copytree(cloudpickle.__path__[0], record.parent / "cloudpickle")
    script = project.write(
        "sweep.py",
        "import sweepq\n"
        "results = sweepq.run(['echo', 'loss={lr}'], params={'lr': [3, 1, 2]}, minimize='loss')\n"
        "print(results.best['lr'], sweepq.Executor().submit(lambda: 6 * 7).result())\n",
    )
    assert project.sweepq(script, program=prefix / "bin/python").stdout == "1 42\n"
    assert len(project.json("results", program=prefix / "bin/sweepq")) == 4


def test_missing_libraries_give_one_message_with_the_command(tmp_path, source):
    hidden = {f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in ("fmt", "Eigen3")}
    refused = pip_install(tmp_path / "venv", source, **hidden)
    assert refused.returncode != 0
    assert refused.stdout.count("CMake Error") == 1
    assert "sweepq cannot be built without: fmt 9, Eigen 3." in refused.stdout
    assert re.search(r"sudo apt-get install g\+\+ .*libfmt-dev .*libeigen3-dev", refused.stdout)


def test_the_wheel_is_built_as_the_release_is():
    presets = json.loads((REPOSITORY / "CMakePresets.json").read_text())["configurePresets"]
    [release] = [preset["cacheVariables"] for preset in presets if preset["name"] == "release"]
    wheel = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["scikit-build"]
    settings = {"CMAKE_BUILD_TYPE": wheel["cmake"]["build-type"], **wheel["cmake"]["define"]}
    assert release.items() <= settings.items()
