"""The process in which an answer runs. It reads pickles and writes JSON, so it can't run code in the checker."""

import __future__

import ast
import asyncio
import builtins
import importlib
import inspect
import io
import json
import linecache
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import IO, Any, NoReturn
from unittest.mock import Mock

from pydantic_core import to_jsonable_python

from ..mock.environment import point_at
from ..notebook.source import statements
from .frameworks import import_frameworks
from .warmup import warm_up

_FUTURE_ANNOTATIONS = __future__.annotations.compiler_flag


class AskedForInput(BaseException):
    pass


class Breakpoint(BaseException):
    pass


class NotDefined(BaseException):
    pass


def _no_input(prompt: object = "") -> NoReturn:
    raise AskedForInput


def _no_debugger(*args: object, **kwargs: object) -> NoReturn:
    raise Breakpoint


def _salted_hash() -> Callable[[object], int]:
    """Forks share a hash seed. A real restart changes the hash of any text, so this one does too."""
    salt = os.urandom(8)

    def has_text(value: object) -> bool:
        nested = isinstance(value, tuple | frozenset) and any(map(has_text, value))
        return nested or isinstance(value, str | bytes)

    return lambda value: hash((salt, value) if has_text(value) else value)


class _Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer
        self.lock = threading.Lock()

    def send(self, message: dict[str, Any]) -> None:
        plain = to_jsonable_python(message, fallback=repr, bytes_mode="base64")
        self._writer.write(json.dumps(plain).encode() + b"\n")
        self._writer.flush()

    def receive(self) -> Any:
        unpickler = _Unpickler(self._reader)
        unpickler.channel = self
        return unpickler.load()


class _Unpickler(pickle.Unpickler):
    channel: _Channel

    def persistent_load(self, pid: Any) -> "Path | _Service":
        return Path(os.fsdecode(pid)) if isinstance(pid, bytes) else _Service(self.channel, *pid)


class _Service:
    """Stands in for an object that stays in the checking process."""

    def __init__(self, channel: _Channel, number: int, methods: list[str]) -> None:
        self._channel, self._number, self._methods = channel, number, methods

    def __deepcopy__(self, memo: object) -> "_Service":
        return self

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_") or method not in self._methods:
            raise AttributeError(f"This service has no method {method!r}.")

        def remote(*args: Any, **kwargs: Any) -> Any:
            with self._channel.lock:
                self._channel.send(
                    {"service": self._number, "method": method, "args": args, "kwargs": kwargs}
                )
                value, error = self._channel.receive()
            if error:
                raise getattr(builtins, error[0], RuntimeError)(error[1])
            return value

        return remote


class _Answer:
    def __init__(self) -> None:
        self.module = sys.modules["answer"] = ModuleType("answer")  # Dataclasses and pydantic look it up.
        vars(self.module).update(hash=_salted_hash(), display=print, exit=sys.exit, quit=sys.exit)
        vars(self.module)["get_ipython"] = Mock()  # An exported script's magics then do nothing.
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        self.cells: list[str] = []
        self._loading_supplied = False

    def _finish(self, value: Any) -> Any:
        return self.loop.run_until_complete(value) if inspect.isawaitable(value) else value

    def load(
        self, cwd: Path, cells: list[tuple[str, str]], entry_points: list[str], supplied: int
    ) -> list[str]:
        """Run the cells. Returns a note for each line that was skipped."""
        os.chdir(cwd)
        notes = []
        for label, source in cells:
            self._loading_supplied = len(self.cells) < supplied
            self.cells.append(label)
            linecache.cache[label] = (len(source), None, source.splitlines(keepends=True), label)
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            for statement, optional in statements(source, label, entry_points):
                code = compile(ast.Module([statement], []), label, "exec", flags)
                flags |= code.co_flags & _FUTURE_ANNOTATIONS
                try:
                    self._finish(eval(code, vars(self.module)))
                except NameError as error:
                    if not optional:
                        raise
                    notes.append(
                        f"{label}, line {statement.lineno}: `{error.name}` is not defined in this cell"
                    )
        self._loading_supplied = False
        for name in entry_points:
            if not hasattr(self.module, name):
                raise NotDefined(name)
        return notes

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not hasattr(self.module, name):
            raise NotDefined(name)
        return self._finish(getattr(self.module, name)(*args, **kwargs))

    def run(self, source: str, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        driver = sys.modules.setdefault("driver", ModuleType("driver"))
        exec(compile(source, "<driver>", "exec", _FUTURE_ANNOTATIONS), vars(driver))
        return self._finish(getattr(driver, name)(self.module, *args, **kwargs))

    def describe(self, error: BaseException) -> dict[str, Any]:
        """The error, and the learner's own line nearest to it."""
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        message = str(error)
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
            message = error.msg
        cell, line = next((place for place in reversed(places) if place[0] in self.cells), ("", 0))
        in_driver = places[-1][0] == "<driver>" and isinstance(error, NameError | ImportError | SyntaxError)
        return {
            "type": type(error).__name__,
            "kinds": [kind.__name__ for kind in type(error).__mro__],
            "ours": f"the check's own code, line {places[-1][1]}"
            if in_driver
            else cell
            if self._loading_supplied
            else "",
            "message": message[:1000],
            "name": error.name if type(error) is NameError else None,
            "where": f"{cell}, line {line}: {linecache.getline(cell, line or 0).strip()}" if cell else "",
            "fatal": not isinstance(error, Exception) or isinstance(error, MemoryError | NameError),
        }


def _prepare(url: str, limit: int, modules: tuple[str, ...]) -> int:
    """What happens before the answer's clock starts. Returns this process's id."""
    point_at(url)
    import_frameworks()
    for name in modules:
        importlib.import_module(name)
    if sys.platform == "linux":  # Refuse a huge allocation at once. The checker watches real use everywhere.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2 * limit, 2 * limit))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return os.getpid()


def serve(commands: int, replies: int, output: int) -> NoReturn:
    """Answer commands until the checker hangs up. The arguments are file descriptors."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.stdout = sys.stderr = io.TextIOWrapper(io.FileIO(1, "w"), "utf-8", "replace", write_through=True)
    builtins.input, sys.breakpointhook = _no_input, _no_debugger
    channel = _Channel(os.fdopen(commands, "rb"), os.fdopen(replies, "wb"))
    answer = _Answer()
    actions: dict[str, Callable[..., Any]]
    actions = {"prepare": _prepare, "load": answer.load, "call": answer.call, "run": answer.run}
    try:
        while True:
            action, arguments = channel.receive()
            try:
                channel.send({"value": actions[action](*arguments)})
            except BaseException as error:
                channel.send({"error": answer.describe(error)})
    finally:
        os._exit(0)


if __name__ == "__main__":
    pipes = os.dup(0), os.dup(1)
    os.dup2(2, 1)
    if "--warm" in sys.argv:
        warm_up()
    serve(*pipes, 2)
