"""One warm-up for several sandbox launchers. Importing the frameworks is most of the time that a class waits."""

import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .launcher import Launcher, family, kill_all, watch

ZYGOTE_MODULE = "labkit.process.confine"
SANDBOX_PATH = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}


@dataclass
class Zygote:
    """The socket to one, and the home folder that its environment names. It can be sent to a worker."""

    control: socket.socket
    home: Path


class Nursery(Launcher):
    """A process that warms up and then splits into `count` zygotes. Each ends when its socket is closed."""

    def __init__(self, count: int) -> None:
        super().__init__()
        pairs = [socket.socketpair() for _ in range(count)]
        descriptors = [theirs.fileno() for _, theirs in pairs]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", ZYGOTE_MODULE, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # If it fails, each launcher starts a zygote of its own, with a log.
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
            cwd=self.home,
            env=self.environment() | SANDBOX_PATH,
            start_new_session=True,
        )
        for _, theirs in pairs:
            theirs.close()
        self.zygotes = [Zygote(ours, self.home) for ours, _ in pairs]

    def close(self) -> None:
        kill_all(family(watch(self._process.pid)))
        self._process.wait()
        super().close()
