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
from .heap import kept_for_good, use_huge_pages
from .launcher import kill_all
from .warmup import import_tracing, warm_up

# Modules to import, and the descriptors that the child needs, such as an answer's three pipes.
Request = tuple[list[str], list[int]]
Fork = Callable[[socket.socket, list[int]], int]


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
            use_huge_pages()


def requests(control: socket.socket) -> Iterator[Request]:
    while (received := socket.recv_fds(control, 1024, 16))[1]:
        yield received[0].decode().split(), received[1]


def _importing(control: socket.socket, idle_seconds: float) -> Iterator[Request]:
    """Few labs trace, so those imports wait for the first moment when nobody is waiting."""
    incoming, imported = requests(control), False
    while True:
        if not imported and not select.select([control], [], [], idle_seconds)[0]:
            import_tracing()
            use_huge_pages()
            imported = True
        if not (request := next(incoming, None)):
            return
        _import_ahead(request[0])
        yield request


def answer(control: socket.socket, incoming: Iterator[Request], fork: Fork) -> None:
    """Fork for each request, and reply with the child's process id."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for _, descriptors in incoming:
        pid = fork(control, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        control.sendall(pid.to_bytes(4))


def main(fork: Fork = _fork, idle_seconds: float = 0.7) -> NoReturn:
    control = socket.socket(fileno=int(sys.argv[1]))
    try:
        answer(control, _importing(control, idle_seconds), fork)
    finally:  # The checker has gone, so nothing else would stop an answer that loops.
        kill_all(psutil.Process().children(recursive=True))
    os._exit(0)


if __name__ == "__main__":
    warm_up()
    use_huge_pages()
    main()
