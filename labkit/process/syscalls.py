"""What a sandboxed answer may not ask of the kernel. libseccomp knows each processor's call numbers."""

import ctypes
import errno
import os
import select
from functools import cache

MAX_PROCESSES = 32
# The checker opens files in an answer's folder from outside, where a link would lead to the instructor's
# files and a named pipe would block for ever. The rest are ways round this filter, or outlive the sandbox.
_REFUSED = (
    *("symlink", "symlinkat", "mknod", "mknodat", "io_uring_setup"),
    *("ptrace", "process_vm_writev", "pidfd_getfd", "unshare", "setns", "add_key", "request_key", "keyctl"),
)
_ALLOW, _NOTIFY, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x00050000
_CLONE_THREAD, _CLONE_NEWUSER = 0x10000, 0x10000000
_MASKED_EQUAL, _CONTINUE = 7, 1


class _Condition(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("test", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    ]


class _Response(ctypes.Structure):
    _fields_ = [
        ("id", ctypes.c_uint64),
        ("value", ctypes.c_int64),
        ("error", ctypes.c_int32),
        ("flags", ctypes.c_uint32),
    ]


@cache
def library() -> ctypes.CDLL:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    seccomp.seccomp_api_get()
    return seccomp


def _load(on_fork: int) -> int:
    """Returns the descriptor on which forks are announced, if they are."""
    seccomp = library()
    rules = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))

    def add(name: str, action: int, mask: int = 0, value: int = 0) -> None:
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        flags = ctypes.byref(_Condition(0, _MASKED_EQUAL, mask, value))
        if seccomp.seccomp_rule_add_array(rules, action, number, int(mask > 0), flags):
            raise OSError(f"libseccomp can't filter {name}")

    for name in _REFUSED:
        add(name, _ERRNO | errno.EPERM)
    add("fallocate", _ERRNO | errno.EOPNOTSUPP)  # It could fill a disk between two looks at the quota.
    for name in ("fsync", "fdatasync"):  # Nothing here must outlive the machine, so don't wait for the disk.
        add(name, _ERRNO | 0)
    add("clone3", _ERRNO | errno.ENOSYS)  # Its flags can't be filtered. The C library falls back on clone.
    add("clone", _ERRNO | errno.EPERM, _CLONE_NEWUSER, _CLONE_NEWUSER)
    add("clone", on_fork, _CLONE_NEWUSER | _CLONE_THREAD, 0)
    add("fork", on_fork)
    add("vfork", on_fork)
    if seccomp.seccomp_load(rules):
        raise OSError("the kernel refused the system call filter")
    return int(seccomp.seccomp_notify_fd(rules))


def restrict() -> list[int]:
    """Filter this process and all that it starts. Returns the descriptors to hand to `ration_forks`."""
    try:
        return [_load(_NOTIFY)]
    except OSError:  # Old kernels can't announce a fork, and WSL uses the one slot for that itself.
        _load(_ERRNO | errno.EAGAIN)
        return []


def ration_forks(descriptor: int) -> None:
    """Let the first MAX_PROCESSES forks through, until the answer ends. RLIMIT_NPROC would not bind root."""
    seccomp, poller, forks = library(), select.poll(), 0
    poller.register(descriptor, select.POLLIN)
    while poller.poll()[0][1] & select.POLLIN:
        request = (ctypes.c_uint64 * 64)()
        if seccomp.seccomp_notify_receive(descriptor, request) == 0:
            forks += 1
            verdict = (0, _CONTINUE) if forks <= MAX_PROCESSES else (-errno.EAGAIN, 0)
            seccomp.seccomp_notify_respond(descriptor, ctypes.byref(_Response(request[0], 0, *verdict)))
    os.close(descriptor)
