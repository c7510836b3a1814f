"""The host's end of the pipes. Commands arrive pickled, and replies go back as lines of JSON."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
import pickle
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from .loading import Unusable, caller, configure_in, describe, import_file
from .offline import keep_on
from .steering import steering_by

_LONGEST = 200_000


def _returned(value: Any) -> dict[str, Any]:
    if isinstance(value, list) and value and all(isinstance(piece, str) for piece in value):
        value = "".join(value)
    text = value if isinstance(value, str) else f"{value!r} {getattr(value, '__dict__', '')}".strip()
    return {"returned": text[-_LONGEST:], "is_text": isinstance(value, str)}


async def _awaited(value: Any) -> Any:
    value = await value if inspect.isawaitable(value) else value
    return [piece async for piece in value] if inspect.isasyncgen(value) else value


class Host:
    """Its public methods are the commands. They return plain data, with any error as text."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._functions: dict[str, Callable[..., Any]] = {}

    def hello(self) -> dict[str, Any]:
        return {"pid": os.getpid()}

    def load(self, file: str, name: str, folder: str, started_in: str) -> dict[str, Any]:
        self._path, self._folder = Path(file), Path(folder)
        keep_on(os.environ["OPENAI_BASE_URL"])
        try:
            module = import_file(self._path, started_in)
        except (Exception, SystemExit) as error:
            return {"error": f"It does not import. {describe(error, self._path)}"}
        try:
            self._functions["reply"] = caller(module, name, "reply")
            if hasattr(module, "forget"):
                self._functions["forget"] = caller(module, "forget", "forget")
        except Unusable as error:
            return {"error": str(error)}
        try:
            return {"functions": list(self._functions), "steering": steering_by(configure_in(module))}
        except Exception as error:
            return {"error": f"`configure` raised an error. {describe(error, self._path)}"}

    def _begin(self, role: str, arguments: list[str]) -> Any:
        """The function's value, or its error. An async one has yet to run."""
        try:
            value = self._functions[role](self._folder, *arguments)
            return list(value) if inspect.isgenerator(value) else value
        except (Exception, SystemExit) as error:
            return error

    def _finish(self, values: list[Any]) -> list[dict[str, Any]]:
        async def together() -> list[Any]:
            return await asyncio.gather(*map(_awaited, values), return_exceptions=True)

        return [
            {"error": describe(value, self._path)} if isinstance(value, BaseException) else _returned(value)
            for value in self._loop.run_until_complete(together())
        ]

    def call(self, role: str, arguments: list[str]) -> dict[str, Any]:
        return self._finish([self._begin(role, arguments)])[0]

    def at_once(self, calls: list[list[str]]) -> dict[str, Any]:
        """As a web server would: a thread for each call of a plain function, and one loop for an async one."""

        def begin(arguments: list[str]) -> Any:
            asyncio.set_event_loop(asyncio.new_event_loop())
            return self._begin("reply", arguments)

        with ThreadPoolExecutor(len(calls)) as pool:
            return {"outcomes": self._finish(list(pool.map(begin, calls)))}


def serve() -> None:
    commands, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # What the agent reads and prints stays off the pipes.
    os.dup2(2, 1)
    host = Host()
    with suppress(EOFError):
        while True:
            action, arguments = pickle.load(commands)
            print(json.dumps(getattr(host, action)(*arguments)), file=replies, flush=True)
    sys.stdout.flush()
    os._exit(0)
