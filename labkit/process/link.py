"""The checker's end of the pipes to one child. Nothing that the child writes is trusted."""

import io
import json
import os
import pickle
import queue
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from .launcher import Child, watch
from .limits import TICK, Exceeded, Limits, Meter
from .stalls import wait_for_stall

_KEPT_OUTPUT = 4000


class Service:
    """Base class for an object, such as a bank, that an answer may call but that stays in the checker.

    Pass it as an argument. The answer can call its public methods; their arguments arrive as JSON values.
    """


class Ended(Exception):
    """The child is gone."""


class BrokenService(Exception):
    """A service has a fault of its own. The argument is the exception."""


class _Pickler(pickle.Pickler):
    services: list[Service]

    def persistent_id(self, obj: Any) -> bytes | tuple[int, list[str]] | None:
        if isinstance(obj, Path):  # The child runs in UTF-8 mode, and this process may not.
            return os.fsencode(obj)
        if not isinstance(obj, Service):
            return None
        self.services.append(obj)
        return len(self.services) - 1, _methods(obj)


def _methods(service: Service) -> list[str]:
    return [name for name in dir(type(service)) if name[0] != "_" and callable(getattr(type(service), name))]


class Link:
    def __init__(self, child: Child, limits: Limits) -> None:
        self._child, self._limits = child, limits
        self._services: list[Service] = []
        self._inbox: queue.Queue[bytes] = queue.Queue()
        self._outbox: queue.Queue[bytes] = queue.Queue()
        self._flooded = False
        self._asking = False
        self._closed = threading.Event()
        self._gone = threading.Event()
        self._drained = threading.Event()
        self._head = self._tail = b""
        self._printed = 0
        for work in (self._write_commands, self._read_replies, self._read_output):
            threading.Thread(target=work, daemon=True).start()

    @property
    def output(self) -> str:
        """What the child printed, without the middle if that is long."""
        cut = b"\n[...]\n" if self._printed > 2 * _KEPT_OUTPUT else b""
        return (self._head + cut + self._tail).decode(errors="replace")

    def begin(self, pid: int) -> None:
        """The child has named itself. On Windows, what was started is only a venv's redirector to it."""
        if sys.platform == "win32":
            self._child.interpreter = watch(pid)

    def _write_commands(self) -> None:
        with suppress(OSError), self._child.commands as pipe:
            while data := self._outbox.get():
                pipe.write(data)
                pipe.flush()

    def _read_replies(self) -> None:
        with self._child.replies as pipe:
            while line := pipe.readline(self._limits.output):
                if len(line) >= self._limits.output or self._inbox.qsize() > 8:
                    self._flood()
                    break
                self._inbox.put(line)
        self._inbox.put(b"")
        self._gone.set()

    def _read_output(self) -> None:
        with self._child.output as pipe:
            while data := pipe.read1(65536):  # type: ignore[attr-defined]
                self._printed += len(data)
                room = _KEPT_OUTPUT - len(self._head)
                self._head, self._tail = self._head + data[:room], (self._tail + data[room:])[-_KEPT_OUTPUT:]
                if self._printed > self._limits.output:
                    self._flood()
                    break
        self._drained.set()

    def _flood(self) -> None:
        self._flooded = True
        self._child.kill()

    def _send(self, message: object) -> None:
        buffer = io.BytesIO()
        pickler = _Pickler(buffer)
        pickler.services = self._services
        pickler.dump(message)
        self._outbox.put(buffer.getvalue())

    def _receive(self, meter: Meter) -> dict[str, Any]:
        while True:
            try:
                line = self._inbox.get(timeout=TICK)
            except queue.Empty:
                meter.tick(TICK)
                continue
            if self._flooded:
                story = f"Your code printed or returned more than {self._limits.output // 2**20} MiB and was stopped."
                raise Exceeded(story)
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict):
                    return message
            raise Ended

    def _serve(self, message: dict[str, Any]) -> None:
        try:
            service = self._services[message["service"]]
            if message["method"] not in _methods(service):
                raise AttributeError(message["method"])
            self._send((getattr(service, message["method"])(*message["args"], **message["kwargs"]), None))
        except Exception as error:
            typo = isinstance(error, AttributeError) and isinstance(error.obj, Service | ModuleType)
            if typo or isinstance(error, NameError | ImportError):
                raise BrokenService(error) from None
            self._send((None, (type(error).__name__, str(error))))

    def ask(self, action: str, *arguments: object, limits: Limits | None = None) -> dict[str, Any]:
        """Send a command and wait for its reply, serving the child's calls to services meanwhile."""
        meter = Meter(self._child, limits or self._limits)
        self._send((action, arguments))
        self._asking = True
        try:
            while "service" in (message := self._receive(meter)):
                self._serve(message)
                meter.tick(0)
        finally:
            self._asking = False
        return message

    def wait_while_busy(self, done: threading.Event) -> None:
        if process := self._child.interpreter or self._child.process:
            wait_for_stall(process, done, lambda: self._asking)

    def close(self) -> None:
        """Kill the child, and wait until it has let go of its files."""
        if not self._closed.is_set():
            self._closed.set()
            self._child.kill()
            self._outbox.put(b"")
        self._gone.wait(2)
        self._drained.wait(0.5)
