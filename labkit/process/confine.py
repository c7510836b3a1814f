"""A zygote whose children move into a sandbox, and give up every privilege, before they run an answer."""

import ctypes
import os
import socket
import sys
import traceback
from typing import NoReturn

from . import syscalls, zygote
from .warmup import warm_up

_PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER = 24, 36
_CAPABILITIES_V3 = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def _require(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _join(namespaces: list[int]) -> None:
    for namespace in namespaces:
        _require(_libc.setns(namespace, 0))
        os.close(namespace)
    # Joining a user namespace grants every capability in it.
    capability = 0
    while _libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    _require(_libc.capset((ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()))


def _become_child(control: socket.socket, pipes: list[int], checker: int) -> NoReturn:
    _require(_libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))  # Its orphans still count towards its limits.
    announcements = syscalls.restrict()
    with socket.socket(fileno=checker) as link:
        socket.send_fds(link, [b"r"], announcements)
    for descriptor in announcements:
        os.close(descriptor)
    zygote.become_child(control, pipes)


def _fork(control: socket.socket, descriptors: list[int]) -> int:
    """After the pipes come a socket to the checker and the namespaces.

    It takes two forks, because joining a process namespace only moves a process's later children.
    """
    pipes, (checker, *namespaces) = descriptors[:3], descriptors[3:]
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.close(reader)
            _join(namespaces)
            if pid := os.fork():
                os.write(writer, pid.to_bytes(4))
            else:
                os.close(writer)
                _become_child(control, pipes, checker)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        return int.from_bytes(pipe.read(4))


def _split(controls: list[str]) -> str:
    """Warm up, then return in a process of its own for each of these sockets."""
    warm_up()
    own = next((control for control in controls if os.fork() == 0), None)
    for control in set(controls) - {own}:
        os.close(int(control))
    if own is None:
        for _ in controls:
            os.wait()
        os._exit(0)
    return own


if __name__ == "__main__":
    syscalls.library()
    if len(sys.argv) > 2:
        sys.argv[1:] = [_split(sys.argv[1:])]
    _require(_libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))  # A sandbox only ends once they are reaped.
    zygote.main(_fork)
