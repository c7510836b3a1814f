"""A zygote whose children move into a sandbox, and give up every privilege, before they run an answer."""

import ctypes
import os
import socket
import sys
import traceback
from collections.abc import Callable

from . import syscalls, zygote
from .heap import use_huge_pages
from .warmup import warm_up

_PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER = 24, 36
_CAPABILITIES_V3 = 0x20080522
_LONG_HANDIN_SECONDS = 3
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


def _fork_to(life: Callable[[socket.socket, list[int]], None]) -> zygote.Fork:
    def fork(control: socket.socket, descriptors: list[int]) -> int:
        if pid := os.fork():
            return pid
        try:
            life(control, descriptors)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)

    return fork


def _be_an_answer(control: socket.socket, descriptors: list[int]) -> None:
    *pipes, checker = descriptors
    _require(_libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))  # Its orphans still count towards its limits.
    announcements = syscalls.restrict()
    with socket.socket(fileno=checker) as link:
        socket.send_fds(link, [b"r"], announcements)
    for descriptor in announcements:
        os.close(descriptor)
    zygote.become_child(control, pipes)


def _be_a_resident(control: socket.socket, descriptors: list[int]) -> None:
    """Join one sandbox, and fork its answers. It imports nothing, since it sees files that they can write.

    Joining a process namespace moves only a process's later children, so no answer can see or signal it.
    """
    control.close()
    checker, *namespaces = descriptors
    _join(namespaces)
    with socket.socket(fileno=checker) as own:
        zygote.answer(own, zygote.requests(own), _fork_to(_be_an_answer))


def _split(controls: list[str]) -> str:
    """Return in a process of its own for each of these sockets."""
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
    warm_up(rounds=3)
    use_huge_pages()
    if len(sys.argv) > 2:
        sys.argv[1:] = [_split(sys.argv[1:])]
    _require(_libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))  # A sandbox only ends once they are reaped.
    zygote.main(_fork_to(_be_a_resident), idle_seconds=_LONG_HANDIN_SECONDS)
