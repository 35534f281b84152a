import pytest

from gates import Gates
from harness import BINARY, Project


def pytest_sessionstart():
    if not BINARY.exists():
        pytest.exit(f"{BINARY} is missing; run `./dev build`, or set SWEEPQ", returncode=2)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve())
    yield project
    project.close()


@pytest.fixture
def gates(project):
    return Gates(project)
