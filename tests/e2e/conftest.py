import os
import signal
import tempfile
from contextlib import ExitStack
from functools import cache

import pytest

import private_network
import shared_disk
import ssh_server
from gates import Gates
from harness import BINARY, FRAMEWORKS, Project
from machine import why_no_machines
from mock_cloud import MockEc2, MockGce
from moto_cloud import CLOUD_TOOLS, Moto
from slurm_cluster import NEWER_SLURM, SlurmCluster, why_unavailable
from slurm_site import Site
from ssh_lab import Lab


def pytest_sessionstart():
    if not BINARY.exists():
        pytest.exit(f"{BINARY} is missing; run `./dev build`, or set SWEEPQ", returncode=2)
    # Under `nohup` or `&` these are ignored, and the programs that tests signal would inherit that.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_generate_tests(metafunc):
    has = metafunc.definition.get_closest_marker
    if has("on_both_disks") and not has("on_own_disk"):
        if "disk" not in metafunc.fixturenames:
            metafunc.fixturenames.append("disk")
        metafunc.parametrize("disk", ["own_disk", "caching_disk"], indirect=True)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve())
    yield project
    project.close()


@pytest.fixture(scope="session")
def caching_disk():
    if reason := shared_disk.why_unavailable():
        pytest.skip(reason)
    with shared_disk.SharedDisk() as mounted:
        yield mounted


@pytest.fixture
def disk(request, project):
    """Given "caching_disk", it puts the workspace there. `site` is then Slurm 24.11 too."""
    if getattr(request, "param", None) != "caching_disk":
        return None
    mounted = request.getfixturevalue("caching_disk")
    project.workspace.symlink_to(tempfile.mkdtemp(dir=mounted.path))
    return mounted


@pytest.fixture
def gates(project):
    return Gates(project)


@pytest.fixture
def frameworks(project):
    """Makes `python` the one with PyTorch, Lightning, transformers and the rest, all offline."""
    if not FRAMEWORKS.exists():
        pytest.skip(f"{FRAMEWORKS} is missing; `./dev test` installs it")
    project.env |= {
        "PATH": f"{project.bin}:{FRAMEWORKS / 'bin'}:{os.environ['PATH']}",
        "DO_NOT_TRACK": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_OFFLINE": "1",
        "KERAS_BACKEND": "torch",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_MODE": "offline",
    }


@pytest.fixture(scope="session")
def start_cluster():
    """Starts a cluster for each set of Slurm settings, and each test that needs its own, once."""
    if reason := why_unavailable():
        pytest.skip(reason)
    with ExitStack() as clusters:
        yield cache(lambda _owner, **settings: clusters.enter_context(SlurmCluster(**settings)))


@pytest.fixture
def site(request, start_cluster, project, disk):
    """Mark a test with `slurm(SETTING="value")` for a cluster that is set up otherwise."""
    marker = request.node.get_closest_marker("slurm")
    owner = request.node.nodeid if request.node.get_closest_marker("upsets_slurm") else None
    settings = dict(marker.kwargs if marker else {})
    if disk:
        if not (NEWER_SLURM / "programs").exists():
            pytest.skip(f"{NEWER_SLURM} is missing; `./dev test` unpacks it on Debian")
        settings |= {"is_newer": True, "node_launcher": tuple(disk.other_host)}
    cluster = start_cluster(owner, **settings)
    yield Site(project, cluster)
    project.close()
    cluster.empty_queue()


@pytest.fixture
def network(project):
    """Puts the project in a network of its own, unless an earlier fixture has."""
    if project.launcher:
        yield
        return
    if reason := private_network.why_unavailable():
        pytest.skip(reason)
    with private_network.PrivateNetwork() as own:
        project.launcher = own.launcher
        yield


@pytest.fixture
def moto(project, network):
    """EC2 and S3. Name it after a fixture that brings a network, to have it in that one."""
    if not CLOUD_TOOLS.exists():
        pytest.skip(f"{CLOUD_TOOLS} is missing; `./dev test` installs it")
    with Moto(project) as server:
        yield server


@pytest.fixture
def lab(project, network):
    """SSH hosts. Name it after `site` for ones that can reach that Slurm."""
    if reason := ssh_server.why_unavailable():
        pytest.skip(reason)
    with Lab(project) as hosts:
        yield hosts
        project.close()


@pytest.fixture
def start_cloud(project, network):
    """Starts the mock of "ec2" or "gce", in the project's private network."""
    if reason := why_no_machines():
        pytest.skip(reason)
    if not CLOUD_TOOLS.exists():
        pytest.skip(f"{CLOUD_TOOLS} is missing; `./dev test` installs it")
    with ExitStack() as mocks:
        yield lambda name: mocks.enter_context({"ec2": MockEc2, "gce": MockGce}[name](project))


@pytest.fixture(params=["ec2", "gce"])
def cloud(request, start_cloud):
    """A target `sky`, once its test has called `cloud.target()`."""
    return start_cloud(request.param)


@pytest.fixture
def nothing_is_contacted(project):
    """Fails the test if sweepq runs a program that reaches another machine."""
    for program in ("ssh", "rsync", "aws", "gcloud", "curl", "docker"):
        project.write(
            project.bin / program, f"#!/bin/sh\ntouch {project.base}/called\nexit 1\n", True
        )
    yield
    assert not (project.base / "called").exists()
