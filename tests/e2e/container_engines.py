"""A tiny image, and the engines that run it: Podman, Docker and Apptainer."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import REPOSITORY, wait_until

APPTAINER = REPOSITORY / "build/apptainer/bin/apptainer"
IMAGE = "localhost/tiny:1"

# It notes each call, and leaves out the one flag that needs NVIDIA's toolkit.
_DOCKER = """\
#!/bin/bash
printf '%s\\0' "$@" > {base}/docker-$1.$$
words=()
for word; do [[ $word == --gpus=* ]] || words+=("$word"); done
{then}
"""


def why_unavailable():
    if os.geteuid() != 0:
        return "the tests' containers need root"
    return None if shutil.which("busybox") else "busybox is not installed"


def make_rootfs(root):
    """Busybox, and this machine's shells."""
    for name in ("bin", "tmp", "proc", "sys", "dev", "etc", "var/tmp"):
        (root / name).mkdir(parents=True)
    for name in ("passwd", "group"):
        (root / "etc" / name).touch()
    (root / "etc/in-the-image").write_text("tiny\n")
    for name in ("busybox", "bash", "dash"):
        program = shutil.which(name)
        shutil.copy(program, root / "bin")
        listed = subprocess.run(["ldd", program], capture_output=True, text=True, check=False)
        for library in re.findall(r"(/\S+) \(0x", listed.stdout):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
    shutil.copy(root / "bin/busybox", root / "bin/sh")  # Not a link, so a test can mount over it.
    for applet in subprocess.check_output(["busybox", "--list"], text=True).split():
        if not (root / "bin" / applet).exists():
            (root / "bin" / applet).symlink_to("busybox")
    return root


def _install(project, name, text):
    (project.bin / name).write_text(text)
    (project.bin / name).chmod(0o755)


def install_docker(project, then="exit 0"):
    """Also keeps a real client out of the test's reach."""
    _install(project, "docker", _DOCKER.format(base=project.base, then=then))


def docker_calls(project, verb):
    return [file.read_text().split("\0")[:-1] for file in project.base.glob(f"docker-{verb}.*")]


def import_image(client, rootfs):
    archive = subprocess.check_output(["tar", "-C", rootfs, "-c", "."])
    words = [*client, "import", "--change=ENV PATH=/bin", "-", IMAGE]
    subprocess.run(words, input=archive, capture_output=True, check=True)


class Docker:
    name = "docker"
    image = IMAGE

    def __init__(self, project, engine):
        self._client = engine.client
        project.launcher = project.launcher or engine.network.launcher
        never_pull = '[ "$1" != run ] || words=(run --pull=never "${words[@]:1}")'
        install_docker(project, f'{never_pull}\nexec {" ".join(engine.client)} "${{words[@]}}"')

    def containers(self):
        return subprocess.check_output([*self._client, "ps", "--all", "--quiet"]).split()

    def close(self):
        for container in self.containers():
            subprocess.run([*self._client, "rm", "-f", container], capture_output=True, check=False)


class Podman:
    """With storage of the test's own. A script sets that up, so it holds in Slurm and over SSH."""

    name = "podman"
    image = IMAGE

    def __init__(self, project, rootfs):
        if not (shutil.which("podman") and shutil.which("runc")):
            pytest.skip("podman and runc are not installed")
        self.program = project.bin / "podman"
        # Podman refuses a long path for its run folder.
        self._folder = Path(subprocess.check_output(["mktemp", "-d"], text=True).strip())
        folder = self._folder
        (folder / "storage.conf").write_text(
            f"[storage]\ndriver='vfs'\ngraphroot='{folder}/graph'\nrunroot='{folder}/run'\n"
        )
        (folder / "containers.conf").write_text(
            "[containers]\nnetns='none'\ndefault_ulimits=[]\n"
            "[engine]\nruntime='runc'\ncgroup_manager='cgroupfs'\nevents_logger='file'\n"
            f"lock_type='file'\ntmp_dir='{folder}/tmp'\n"
            f"[network]\nnetwork_config_dir='{folder}/net'\n"
        )
        _install(
            project,
            "podman",
            f"#!/bin/sh\nexport CONTAINERS_CONF={folder}/containers.conf "
            f"CONTAINERS_STORAGE_CONF={folder}/storage.conf\n"
            f"echo $1 >> {folder}/calls\n"
            '[ "$1" != run ] || { shift; set -- run --pull=never "$@"; }\n'
            f'exec {shutil.which("podman")} "$@"\n',
        )
        install_docker(project, "exit 1")
        import_image([self.program], rootfs)

    def _run(self, *words):
        return subprocess.run([self.program, *words], capture_output=True, check=True).stdout

    def calls(self):
        """The verb of each."""
        return (self._folder / "calls").read_text().split()

    def containers(self):
        return self._run("ps", "--all", "--quiet").split()

    def close(self):
        self._run("rm", "--all", "--force", "--time=0")
        # Its last clean-ups may still be writing there.
        wait_until(
            lambda: shutil.rmtree(self._folder, ignore_errors=True) or not self._folder.exists(),
            "Podman's folder to go",
        )


class Apptainer:
    name = "apptainer"

    def __init__(self, project, rootfs):
        if not APPTAINER.exists():
            pytest.skip(f"{APPTAINER} is missing; `./dev test` installs it if it finds conda")
        self.image = rootfs
        self._project = project
        install_docker(project, "exit 1")
        _install(
            project,
            "apptainer",
            f"#!/bin/sh\nexport PATH={APPTAINER.parent}:$PATH "
            f'APPTAINER_CONFIGDIR={project.base}/apptainer\nexec {APPTAINER} "$@"\n',
        )

    def containers(self):
        return first_processes(self._project)

    def close(self):
        pass


def _marked(project, is_inside):
    pids = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if b"\0SWEEPQ_TOKEN=" not in (process / "cmdline").read_bytes():
                continue
            ids = re.search(r"NSpid:(.*)", (process / "status").read_text())[1].split()
            if (process / "cwd").readlink().is_relative_to(project.base) and is_inside(ids):
                pids.append(int(process.name))
        except OSError:
            continue
    return pids


def first_processes(project):
    """The PID 1 of each of the project's containers."""
    return _marked(project, lambda ids: len(ids) > 1 and ids[-1] == "1")


def clients(project):
    return _marked(project, lambda ids: len(ids) == 1)
