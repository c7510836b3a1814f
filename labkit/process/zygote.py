"""A process that imports both frameworks once and forks a fresh child for each run of an answer."""

import importlib
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NoReturn

import psutil

from .child import serve
from .launcher import kill_all
from .warmup import import_tracing, kept_for_good, warm_up

_IDLE_SECONDS = 0.7


def become_child(control: socket.socket, pipes: list[int]) -> NoReturn:
    control.close()
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    serve(*pipes)


def _fork(control: socket.socket, pipes: list[int]) -> int:
    return os.fork() or become_child(control, pipes)


def _import_ahead(modules: list[str]) -> None:
    for name in modules:
        if name not in sys.modules:
            with kept_for_good(), suppress(ImportError):  # The child meets it again, and can say so.
                importlib.import_module(name)


def _requests(control: socket.socket) -> Iterator[list[int]]:
    """Few labs trace, so those imports wait for the first moment when nobody is waiting."""
    imported = False
    while True:
        if not imported and not select.select([control], [], [], _IDLE_SECONDS)[0]:
            import_tracing()
            imported = True
        message, descriptors, _, _ = socket.recv_fds(control, 1024, 16)
        if not descriptors:
            return
        _import_ahead(message.decode().split())
        yield descriptors


def main(fork: Callable[[socket.socket, list[int]], int] = _fork) -> NoReturn:
    """Each message names modules to import and carries descriptors, a child's three pipes first.

    It is answered with the child's process id.
    """
    control = socket.socket(fileno=int(sys.argv[1]))
    try:
        warm_up()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for descriptors in _requests(control):
            pid = fork(control, descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
            control.sendall(pid.to_bytes(4))
    finally:  # The checker has gone, so nothing else would stop an answer that loops.
        kill_all(psutil.Process().children(recursive=True))
    os._exit(0)


if __name__ == "__main__":
    main()
