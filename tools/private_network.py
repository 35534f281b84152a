"""A network namespace with nothing but loopback, so that a test can reach no real address."""

import secrets
import signal
import subprocess

from processes import SEARCH_PATH, missing_programs, signal_all, wait_for


def why_unavailable() -> str | None:
    if missing := missing_programs("ip", "nsenter"):
        return f"a private network needs {missing}"
    probe = subprocess.run(["unshare", "--net", "true"], capture_output=True, check=False)
    return "a private network needs root" if probe.returncode else None


def _ip(*arguments: str, check: bool = True) -> str:
    command = ["ip", *arguments]
    env = {"PATH": SEARCH_PATH}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=check).stdout


class PrivateNetwork:
    """Commands run in it with `launcher` in front of them. None outlives it."""

    def __init__(self) -> None:
        self._name = f"sweepq-{secrets.token_hex(4)}"
        self.launcher = ["nsenter", f"--net=/run/netns/{self._name}"]

    def __enter__(self) -> "PrivateNetwork":
        _ip("netns", "add", self._name)
        try:
            _ip("-n", self._name, "link", "set", "lo", "up")
            # With no second address, the resolver thinks that there is no network at all.
            _ip("-n", self._name, "addr", "add", "127.0.0.2/8", "dev", "lo")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        def kill_all() -> bool:
            pids = _ip("netns", "pids", self._name, check=False).split()
            signal_all(map(int, pids), signal.SIGKILL)
            return not pids

        wait_for(kill_all, f"the processes in {self._name} to end")
        _ip("netns", "del", self._name, check=False)
