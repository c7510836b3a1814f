"""A process that imports both frameworks once and forks a fresh child for each run of an answer."""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress

import psutil

from .child import serve
from .warmup import warm_up


def main(control: socket.socket) -> None:
    """Each message carries a child's three pipes, and is answered with the child's process id."""
    warm_up()
    gc.freeze()  # The collector would otherwise touch, and so copy, every page in every child.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while pipes := socket.recv_fds(control, 1, 3)[1]:
        pid = os.fork()
        if pid == 0:
            control.close()
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            serve(*pipes)
        for pipe in pipes:
            os.close(pipe)
        control.sendall(pid.to_bytes(4))


if __name__ == "__main__":
    try:
        main(socket.socket(fileno=int(sys.argv[1])))
    finally:  # The checker has gone, so nothing else would stop an answer that loops.
        for orphan in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                orphan.kill()
    os._exit(0)
