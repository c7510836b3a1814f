"""What one call of an answer may use."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from .launcher import Child, family

TICK = 0.05
START_SECONDS = 300
_MIB = 2**20


def _memory_limit() -> int:
    """1 GiB, or 40% of a smaller container: JupyterHub and Binder give its size in MEM_LIMIT."""
    container = os.environ.get("MEM_LIMIT", "")
    return min(1024 * _MIB, int(container) * 2 // 5) if container.isdecimal() else 1024 * _MIB


class Exceeded(Exception):
    """A limit was passed. The message is for the learner."""


class TimedOut(Exceeded):
    pass


@dataclass(frozen=True)
class Limits:
    seconds: float = 10
    memory: int = field(default_factory=_memory_limit)
    output: int = 4 * _MIB

    def out_of_memory(self) -> Exceeded:
        return Exceeded(f"Your code used more than {self.memory // _MIB} MiB of memory and was stopped.")


class Meter:
    """Times a call by the CPU it uses and the time it sleeps. Waiting for a busy machine's CPU is free."""

    def __init__(self, child: Child, limits: Limits) -> None:
        self._child, self._limits = child, limits
        self._family = [process for process in (child.process, child.interpreter) if process]
        self._ticks = 0
        self._asleep = 0.0
        self._began = self._sampled = time.monotonic()
        self._cpu_before: float | None = None  # Read at the first tick, which most calls never reach.

    def _sample(self) -> tuple[float, int, bool]:
        cpu, memory, runnable = 0.0, 0, False
        for process in self._family:
            with suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:2])
                memory += process.memory_info().rss
                runnable |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        return cpu, memory, runnable

    def tick(self, waited: float) -> None:
        """Account for `waited` more seconds, and raise if a limit is passed."""
        if not waited and time.monotonic() - self._sampled < TICK:
            return
        self._sampled = time.monotonic()
        self._ticks += 1
        if self._ticks % 20 == 0:  # Finding descendants reads the whole process table.
            self._family = family(self._child.process)
        cpu, memory, runnable = self._sample()
        self._cpu_before = cpu if self._cpu_before is None else self._cpu_before
        # Only Linux says reliably whether a process is asleep.
        self._asleep += 0 if runnable and psutil.LINUX else waited
        if memory > self._limits.memory:
            raise self._limits.out_of_memory()
        used = max(cpu - self._cpu_before, self._asleep, (time.monotonic() - self._began) / 30)
        if used > self._limits.seconds:
            story = f"Your code was still running after {self._limits.seconds:g} seconds and was stopped."
            raise TimedOut(story)
