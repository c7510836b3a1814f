"""Judging on every core. A worker that dies or hangs costs one hand-in, never the class."""

import multiprocessing
import os
import shutil
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Self

import psutil

from ...process.launcher import default_launcher, family, kill_all, memory_disk, usable_cores, watch
from ...process.nursery import Nursery, Zygote
from ...process.sandbox import SandboxLauncher
from .rubric import Checks, Verdict

# The verdicts, or why there are none.
Outcome = list[Verdict] | str
Job = tuple[str, dict[str, str]]
_MAX_CHECKER_MEMORY = 2**30
_MAX_SECONDS = 1800
_MIN_FREE_BYTES = 16 * 2**20


def default_jobs() -> int:
    """A worker for each core and one to fill their waits, as far as each one's answer has memory for its limit."""
    return max(1, min(usable_cores() + 1, 60, int(psutil.virtual_memory().available // (1.25 * 2**30))))


def _work(
    pipe: Connection, checks: Checks, private: list[Path] | None, scratch: str, zygote: Zygote | None = None
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    launcher = default_launcher() if private is None else SandboxLauncher(private, zygote)
    with closing(launcher), suppress(EOFError, ConnectionError):
        pipe.send(None)  # No outcome: only that its imports are done.
        while True:
            answers = pipe.recv()
            outcome: Outcome
            try:
                with launcher.sandbox() if isinstance(launcher, SandboxLauncher) else nullcontext():
                    outcome = checks.verdicts(answers, launcher)
                if any(one.story for one in outcome) and shutil.disk_usage(scratch).free < _MIN_FREE_BYTES:
                    outcome = (
                        f"the disk that holds {Path(scratch).parent} is full, so a right answer could fail"
                    )
            except Exception as error:
                outcome = f"{type(error).__name__}: {error}"
            pipe.send(outcome)
    if zygote:
        shutil.rmtree(zygote.home, ignore_errors=True)
    with suppress(OSError):  # The command was killed, so the last worker to end tidies up.
        os.rmdir(scratch)


class _Worker:
    def __init__(self, *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs, *arguments), daemon=True)
        self.process.start()
        theirs.close()
        self.job: Job | None = None
        self._ticks = 0

    def give(self, job: Job) -> None:
        self.job, self._ticks = job, 0
        with suppress(OSError):  # If it has died, `outcome` says so.
            self.pipe.send(job[1])

    def outcome(self, waited: bool) -> Outcome | None:
        """None while it is at work. Time is counted in waits, so that a laptop may sleep."""
        self._ticks += waited
        try:
            if self.pipe.poll():
                outcome: Outcome = self.pipe.recv()
                return outcome
            if psutil.Process(self.process.pid).memory_info().rss > _MAX_CHECKER_MEMORY:
                return "it made the checker run out of memory"
        except (EOFError, OSError, psutil.Error):
            return "the checker's process ended"
        return "the checker got stuck" if self._ticks > _MAX_SECONDS else None

    def stop(self) -> None:
        kill_all(family(watch(self.process.pid or 0)) if self.process.is_alive() else [])
        self.process.join()
        self.pipe.close()


class Workers:
    """They start warming up at once. `private` is what the sandbox must hide; None means no sandbox."""

    def __init__(self, checks: Checks, count: int, private: list[Path] | None) -> None:
        self._scratch = tempfile.TemporaryDirectory(
            prefix="course-grade-", dir=memory_disk(), ignore_cleanup_errors=True
        )
        self._arguments = (checks, private, self._scratch.name)
        self._nursery = None if private is None else Nursery(count)
        zygotes = self._nursery.zygotes if self._nursery else [None] * count
        self._workers = [_Worker(*self._arguments, zygote) for zygote in zygotes]
        for zygote in filter(None, zygotes):
            zygote.control.close()

    def judge(
        self, jobs: Iterable[Job], meanwhile: Callable[[], object] | None = None
    ) -> Iterator[tuple[str, Outcome]]:
        """Each job's outcome as it comes. A job that breaks its worker gets one more try, on a new one.

        `meanwhile` is called once, between a worker's imports and the end of its warm-up.
        """
        queue, retried = deque(jobs), set()
        while True:
            for worker in self._workers:
                if queue and not worker.job:
                    worker.give(queue.popleft())
            if not (busy := [worker.pipe for worker in self._workers if worker.job]):
                return
            if meanwhile:
                wait(busy, timeout=5)  # Any sooner, it would slow the imports that all wait for.
                meanwhile()
                meanwhile = None
            waited = not wait(busy, timeout=1)
            for number, worker in enumerate(self._workers):
                if not (job := worker.job) or (outcome := worker.outcome(waited)) is None:
                    continue
                worker.job = None
                if isinstance(outcome, str):
                    worker.stop()
                    self._workers[number] = _Worker(*self._arguments)
                    if job[0] not in retried:
                        retried.add(job[0])
                        queue.appendleft(job)
                        continue
                elif queue:  # Keep it at work while the grade is saved.
                    worker.give(queue.popleft())
                yield job[0], outcome

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        for worker in self._workers:
            worker.stop()
        if self._nursery:
            self._nursery.close()
        with suppress(OSError, RecursionError):
            self._scratch.cleanup()
