"""Real OpenSSH servers that stand for separate machines, for tests and benchmarks."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from processes import SEARCH_PATH, missing_programs, signal_all, wait_for

_FIRST_PORT = 22022


def why_unavailable() -> str | None:
    if missing := missing_programs("ssh", "sshd"):
        return f"a real SSH host needs {missing}"
    return "a real SSH host needs root" if os.geteuid() else None


def _processes_with(file: str, text: str) -> list[int]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if text.encode() in (folder / file).read_bytes():
                found.append(int(folder.name))
    return found


def _make_key(path: Path) -> str:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


class SshServer:
    """One machine, with a home, programs and GPU claims of its own.

    Programs in `bin` are on the PATH of a login there.
    """

    def __init__(self, lab: "SshLab", name: str, port: int) -> None:
        self.name = name
        self.port = port
        self.folder = lab.folder / name
        self.home = self.folder / "home"
        self.bin = self.folder / "bin"
        self.log = self.folder / "sshd.log"
        self._lab = lab
        self._mark = f"SWEEPQ_CLAIMS_DIR={self.folder}/claims"
        self._listener: subprocess.Popen[bytes] | None = None
        for folder in (self.home, self.bin):
            folder.mkdir(parents=True)
        self.public_key = _make_key(self.folder / "key")
        search_path = ":".join(map(str, [self.bin, *lab.search_path]))
        (self.home / ".profile").write_text(f"export PATH={shlex.quote(search_path)}:$PATH\n")
        variables = [self._mark, f"HOME={self.home}", *map("=".join, lab.env.items())]
        self.settings = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": str(self.folder / "key"),
            "AuthorizedKeysFile": str(lab.folder / "id.pub"),
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "PermitUserRC": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "LogLevel": "VERBOSE",
            "SetEnv": " ".join(f'"{variable}"' for variable in variables),
        }

    def start(self) -> None:
        """Listens, with the `settings` as they are now."""
        Path("/run/sshd").mkdir(exist_ok=True)
        config = self.folder / "sshd_config"
        config.write_text("".join(f"{key} {value}\n" for key, value in self.settings.items()))
        starts = self._count_in_log("Server listening")
        hide = [f"mount -t tmpfs hidden {shlex.quote(str(path))}" for path in self._lab.hidden]
        sshd = shlex.join([shutil.which("sshd", path=SEARCH_PATH) or "", "-D", "-f", str(config)])
        script = " && ".join([*hide, f"exec {sshd} -E {shlex.quote(str(self.log))}"])
        self._listener = subprocess.Popen(
            [*self._lab.launcher, "unshare", "--mount", "sh", "-c", script],
            env={"PATH": SEARCH_PATH},
            cwd="/",
            stdin=subprocess.DEVNULL,
        )
        wait_for(lambda: self._count_in_log("Server listening") > starts, self.name)

    def count_logins(self) -> int:
        return self._count_in_log("Accepted publickey")

    def connections(self) -> list[int]:
        """The server's process for each."""
        return (
            _processes_with("status", f"\nPPid:\t{self._listener.pid}\n") if self._listener else []
        )

    def cut_links(self) -> None:
        signal_all(self.connections(), signal.SIGKILL)

    def freeze_links(self) -> None:
        """As a cable that is pulled: nothing comes any more, not even an end."""
        signal_all(self.connections(), signal.SIGSTOP)

    def stop(self) -> None:
        """Makes it unreachable. What runs there goes on."""
        if self._listener:
            self._listener.send_signal(signal.SIGSTOP)
            self.cut_links()
            self._listener.kill()
            self._listener.wait()
            self._listener = None

    def processes(self) -> list[int]:
        """All that was started there through SSH."""
        return _processes_with("environ", f"{self._mark}\0")

    def power_off(self) -> None:
        def kill_all() -> bool:
            pids = self.processes()
            signal_all(pids, signal.SIGSTOP)  # So that none sees another end.
            signal_all(pids, signal.SIGKILL)
            return not pids

        self.stop()
        wait_for(kill_all, f"the processes of {self.name} to end")

    def _count_in_log(self, words: str) -> int:
        return self.log.read_text().count(words) if self.log.exists() else 0


class SshLab:
    """Machines on the loopback of the network that `launcher` enters.

    With `bin` on its PATH, `ssh NAME` reaches them. They cannot see the `hidden` folders, and their
    sessions get `env`, and `search_path` on the PATH.
    """

    def __init__(
        self,
        folder: Path,
        launcher: Sequence[str],
        *,
        hidden: Sequence[Path] = (),
        env: dict[str, str] | None = None,
        search_path: Sequence[Path] = (),
    ) -> None:
        self.folder = folder
        self.launcher = launcher
        self.hidden = hidden
        self.env = env or {}
        self.search_path = search_path
        self.bin = folder / "bin"
        self.config = folder / "ssh_config"
        self.known_hosts = folder / "known_hosts"
        self.hosts: dict[str, SshServer] = {}
        self.bin.mkdir(parents=True)
        _make_key(folder / "id")
        self.config.write_text(
            f"IdentityFile {folder / 'id'}\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.known_hosts}\n"
        )
        # ssh finds its config by the user's entry in /etc/passwd, whatever HOME says.
        wrapper = self.bin / "ssh"
        wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {self.config} "$@"\n')
        wrapper.chmod(0o755)

    def __enter__(self) -> "SshLab":
        return self

    def __exit__(self, *_: object) -> None:
        for host in self.hosts.values():
            host.power_off()

    def add(self, name: str, **settings: str) -> SshServer:
        """Starts a machine. `settings` are sshd's."""
        host = self.hosts[name] = SshServer(self, name, _FIRST_PORT + len(self.hosts))
        host.settings.update(settings)
        with self.config.open("a") as config:
            config.write(f"Host {name}\nHostName 127.0.0.1\nPort {host.port}\n")
        with self.known_hosts.open("a") as known_hosts:
            known_hosts.write(f"[127.0.0.1]:{host.port} {host.public_key}")
        host.start()
        return host

    def count_bytes_sent(self) -> Callable[[], int]:
        """From now on counts what goes to the hosts on the wire, and returns how to read that."""
        record = self.folder / "sent"
        record.write_bytes(b"")
        relay = f"exec 3<>/dev/tcp/%h/%p; cat <&3 & tee -a {record} >&3"
        self.config.write_text(f"ProxyCommand bash -c '{relay}'\n{self.config.read_text()}")
        return lambda: record.stat().st_size
