"""A real two-node Slurm in a network namespace of its own, for tests and benchmarks."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import private_network
from processes import SEARCH_PATH, missing_programs, wait_for

NEWER_SLURM = Path(__file__).resolve().parent.parent / "build/slurm-24.11"

# The scheduler is told to hurry, and the nodes to believe the hardware that they are said to have.
_CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1,\
default_queue_depth=1000
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16818 CPUs=8 RealMemory=4000 \
Gres=gpu:a100:2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16819 CPUs=8 RealMemory=4000 \
Gres=gpu:t4:2
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
PartitionName=low Nodes=ALL PriorityTier=0 PreemptMode=CANCEL State=UP
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
"""
# A busy machine may be slow to answer a call, or to end a job.
_DEFAULTS = {"KillWait": "30", "MessageTimeout": "30", "MaxJobCount": "50000"}


def why_unavailable() -> str | None:
    if missing := missing_programs("munged", "slurmctld", "slurmd", "sbatch"):
        return f"a real Slurm needs {missing}"
    return private_network.why_unavailable()


class SlurmCluster:
    """Commands reach it with `launcher` in front of them and `env` among their variables.

    With `is_newer` it is `NEWER_SLURM`, whose commands are on `path`. The nodes start under
    `node_launcher`.
    """

    def __init__(
        self, *, is_newer: bool = False, node_launcher: Sequence[str] = (), **settings: str
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))  # Short, for sockets.
        self._network = private_network.PrivateNetwork()
        self._settings = {**_DEFAULTS, **settings}
        self._node_launcher = list(node_launcher)
        self.path = SEARCH_PATH
        if is_newer:
            self._use_newer_slurm()
        self.launcher = self._network.launcher
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}

    def __enter__(self) -> "SlurmCluster":
        try:
            self._network.__enter__()
            self._write_files()
            munge = {"key": "munge.key", "pid": "munge.pid", "log": "munge.log", "seed": "seed"}
            files = [f"--{kind}-file={self.folder / name}" for kind, name in munge.items()]
            self.run("munged", f"--socket={self.folder / 'munge.sock'}", *files)
            self.run("slurmctld")
            for node in ("n1", "n2"):
                self.run(*self._node_launcher, "slurmd", "-N", node)
            self._wait_for_idle_nodes()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._network.__exit__()
        shutil.rmtree(self.folder)

    def run(self, *command: str, check: bool = True, cwd: Path | None = None) -> str:
        finished = subprocess.run(
            [*self.launcher, *command],
            env={**self.env, "PATH": self.path},
            cwd=cwd or self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if check and finished.returncode:
            raise RuntimeError(f"{' '.join(command)}: {finished.stderr}")
        return finished.stdout

    def jobs(self, fields: str = "%i", states: str | None = None) -> list[str]:
        """A line for each live job or task, or for each in these states."""
        chosen = [f"--states={states}"] if states else []
        listing = self.run("squeue", "--noheader", "--array", f"--format={fields}", *chosen)
        return listing.replace("gres/", "gres:").splitlines()  # Releases differ in this.

    def signal_controller(self, number: int) -> None:
        os.kill(int((self.folder / "slurmctld.pid").read_text()), number)

    def stop_controller(self) -> None:
        status = Path("/proc", (self.folder / "slurmctld.pid").read_text().strip(), "cmdline")
        self.signal_controller(signal.SIGKILL)

        def has_gone() -> bool:
            with contextlib.suppress(OSError):
                return not status.read_bytes()
            return True

        wait_for(has_gone, "slurmctld to end")

    def save_jobs(self) -> None:
        """Returns once a restarted slurmctld would know the jobs as they are now."""
        asked = time.time()
        self.run("scontrol", "reconfigure")

        def has_saved() -> bool:
            with contextlib.suppress(FileNotFoundError):  # It is deleted before it is replaced.
                return (self.folder / "state/job_state").stat().st_mtime > asked
            return False

        wait_for(has_saved, "slurmctld to save its jobs")

    def forget_jobs(self) -> None:
        """As a killed slurmctld does with those of its last seconds. Their ids are used again."""
        self.stop_controller()
        for file in self.folder.glob("state/job_state*"):
            file.unlink()
        self.start_controller()

    def start_controller(self) -> None:
        self.run("slurmctld")
        wait_for(lambda: "UP" in self.run("scontrol", "ping", check=False), "slurmctld")

    def empty_queue(self) -> None:
        def is_empty() -> bool:
            self.run("scancel", "--user=root", "--signal=KILL", "--full", check=False)
            self.run("scancel", "--user=root", check=False)
            return not self.jobs()

        wait_for(is_empty, "the queue to empty")

    def _use_newer_slurm(self) -> None:
        self.path = f"{NEWER_SLURM}/programs:{SEARCH_PATH}"
        self._settings["PluginDir"] = str(next(NEWER_SLURM.glob("usr/lib/*/slurm-wlm")))
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        # slurmd has the path of this one built in.
        swap = f'mount --bind {NEWER_SLURM}/programs/slurmstepd /usr/sbin/slurmstepd && exec "$@"'
        self._node_launcher += ["unshare", "--mount", "sh", "-c", swap, "sh"]

    def _write_files(self) -> None:
        self.folder.chmod(0o755)
        for name in ("state", "n1", "n2", "dev"):
            (self.folder / name).mkdir()
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        for index in range(4):
            os.mknod(self.folder / f"dev/gpu{index}", 0o020666, os.makedev(1, 3))
        (self.folder / "gres.conf").write_text(
            f"NodeName=n1 Name=gpu Type=a100 File={self.folder}/dev/gpu[0-1]\n"
            f"NodeName=n2 Name=gpu Type=t4 File={self.folder}/dev/gpu[2-3]\n"
        )
        settings = "".join(f"{name}={value}\n" for name, value in self._settings.items())
        (self.folder / "slurm.conf").write_text(_CONFIG.format(folder=self.folder) + settings)

    def _wait_for_idle_nodes(self) -> None:
        def states() -> list[str]:
            return self.run("sinfo", "-hN", "-p", "main", "-o", "%T", check=False).split()

        wait_for(lambda: states() == ["idle", "idle"], "the nodes")
