"""A process that imports both frameworks once and forks a fresh child for each run of an answer."""

import importlib
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, NoReturn

import psutil

from .child import serve
from .heap import kept_for_good, use_huge_pages
from .launcher import kill_all
from .spares import Spares
from .warmup import import_tracing, warm_up

Fork = Callable[[socket.socket, list[int]], int]


class Request(NamedTuple):
    """How many spares to keep, what to import first, and what the child needs, such as an answer's three pipes."""

    spares: int
    modules: list[str]
    descriptors: list[int]


def become_child(control: socket.socket, pipes: list[int]) -> NoReturn:
    control.close()
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    serve(*pipes)


def _fork(control: socket.socket, pipes: list[int]) -> int:
    return os.fork() or become_child(control, pipes)


def _import_ahead(modules: list[str], spares: Spares) -> None:
    for name in modules:
        if name not in sys.modules:
            spares.dismiss()
            with kept_for_good(), suppress(ImportError):  # The child meets it again, and can say so.
                importlib.import_module(name)
            use_huge_pages()


def requests(control: socket.socket) -> Iterator[Request]:
    while (received := socket.recv_fds(control, 1024, 16))[1]:
        spares, *modules = received[0].decode().split()
        yield Request(int(spares), modules, received[1])


def _preparing(control: socket.socket, spares: Spares, idle_seconds: float) -> Iterator[Request]:
    """The spares, and the imports of the few labs that trace, wait for a moment when nobody is waiting."""
    incoming, imported, wanted = requests(control), False, 0
    while True:
        while not select.select([control], [], [], idle_seconds)[0]:
            if not imported:
                import_tracing()
                use_huge_pages()
                imported = True
            if spares.fill(wanted):
                break
        if not (request := next(incoming, None)):
            return
        wanted = request.spares
        _import_ahead(request.modules, spares)
        yield request


def answer(control: socket.socket, incoming: Iterator[Request], fork: Fork) -> None:
    """Fork for each request, and reply with the child's process id."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for request in incoming:
        pid = fork(control, request.descriptors)
        for descriptor in request.descriptors:
            os.close(descriptor)
        control.sendall(pid.to_bytes(4))


def main(fork: Fork = _fork, idle_seconds: float = 0.7) -> NoReturn:
    control = socket.socket(fileno=int(sys.argv[1]))
    spares = Spares(control, partial(become_child, control))
    try:
        incoming = _preparing(control, spares, idle_seconds)
        answer(control, incoming, lambda control, pipes: spares.hand(pipes) or fork(control, pipes))
    finally:  # The checker has gone, so nothing else would stop an answer that loops.
        kill_all(psutil.Process().children(recursive=True))
    os._exit(0)


if __name__ == "__main__":
    warm_up()
    use_huge_pages()
    main()
