"""Children that a zygote forks before they are asked for.

A fork's first turn copies some 7,000 pages of the zygote's memory, which takes as long as four turns. A spare
does that while the learner reads or edits, by warming up once more.
"""

import os
import select
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from .warmup import warm_up


class Spares:
    def __init__(self, control: socket.socket, become_child: Callable[[list[int]], NoReturn]) -> None:
        self._control, self._become_child = control, become_child
        self._waiting: dict[socket.socket, int] = {}
        os.register_at_fork(after_in_child=self.dismiss)

    def dismiss(self) -> None:
        """A spare ends when no process holds the other end of its socket."""
        while self._waiting:
            self._waiting.popitem()[0].close()

    def fill(self, count: int) -> bool:
        """Returns False, and forks none, while an answer is running: they would slow its check."""
        if count and {child.pid for child in psutil.Process().children()} - {*self._waiting.values()}:
            return False
        with suppress(OSError):  # With no room for another process, do without.
            while len(self._waiting) < count:
                ours, theirs = socket.socketpair()
                with theirs:
                    self._waiting[ours] = 0  # Listed first, so that the fork closes its copy.
                    self._waiting[ours] = os.fork() or self._wait(theirs)
        return True

    def _wait(self, zygote: socket.socket) -> NoReturn:
        try:
            with zygote:
                self._control.close()
                warm_up()
                zygote.sendall(b"r")
                pipes = socket.recv_fds(zygote, 1, 3)[1]
            if pipes:
                self._become_child(pipes)
        finally:
            os._exit(0)

    def hand(self, pipes: list[int]) -> int:
        """Give the pipes to a spare that is ready, and return its process id. With none ready, return 0."""
        for spare in select.select(list(self._waiting), [], [], 0)[0]:
            pid = self._waiting.pop(spare)
            with spare, suppress(OSError):  # It has died.
                socket.send_fds(spare, [b"p"], pipes)
                return pid
        return 0
