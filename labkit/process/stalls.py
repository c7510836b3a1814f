"""Telling a process that waits, as for a lock, from one that is only slow on a busy machine."""

import threading
from collections.abc import Callable
from contextlib import suppress

import psutil

_TICK = 0.02
_IDLE_IN_A_ROW = 10  # It sleeps on a lock.
_IDLE_IN_ALL = 50  # It polls one, and wakes too often to be idle for long.
_CPU_SECONDS = 2  # It spins on one.


def _cpu(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def _runnable(process: psutil.Process) -> bool:
    """Only Linux says reliably. A process's own status is that of its main thread, so ask each thread."""
    for thread in process.threads() if psutil.LINUX else []:
        with suppress(psutil.Error):
            if psutil.Process(thread.id).status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False


def wait_for_stall(process: psutil.Process, done: threading.Event, in_call: Callable[[], bool]) -> None:
    """Return when `done` is set, or the process is gone, or it makes no progress while `in_call()`."""
    with suppress(psutil.Error):
        first = latest = _cpu(process)
        in_a_row = in_all = 0
        while in_a_row < _IDLE_IN_A_ROW and in_all < _IDLE_IN_ALL and latest - first < _CPU_SECONDS:
            if done.wait(_TICK):
                return
            earlier, latest = latest, _cpu(process)
            idle = in_call() and latest - earlier < _TICK / 4 and not _runnable(process)
            in_a_row, in_all = (in_a_row + 1) * idle, in_all + idle
