"""The `mock` that a user's `configure(mock)` gets. The real one is in the audit's process, and calls back."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any


def _prompt(data: dict[str, Any]) -> SimpleNamespace:
    items, turn = ([SimpleNamespace(**item) for item in data.pop(key)] for key in ("items", "turn"))

    def called(tool: str) -> bool:
        return any(item.role == "call" and item.tool == tool for item in turn)

    return SimpleNamespace(items=items, turn=turn, called=called, **data)


class Steering:
    __slots__ = ("_functions", "_rules", "window")

    def __init__(self) -> None:
        self.window: int | None = None
        self._rules: list[list[Any]] = []
        self._functions: list[Callable[..., Any]] = []

    def _numbered(self, function: Callable[..., Any]) -> int:
        self._functions.append(function)
        return len(self._functions) - 1

    def on(self, pattern: str, tool: str, arguments: Any = None) -> None:
        compiled = re.compile(pattern, re.I)

        def computed(text: str, start: int, prompt: dict[str, Any]) -> Any:
            return arguments(compiled.search(text, start), _prompt(prompt))

        given = (
            self._numbered(computed) if callable(arguments) else json.loads(json.dumps(dict(arguments or {})))
        )
        self._rules.append(["on", given, pattern, tool])

    def skill(self, skill: Callable[..., Any]) -> Callable[..., Any]:
        def answer(prompt: dict[str, Any]) -> Any:
            reply = skill(_prompt(prompt))
            return (
                [c if isinstance(c, dict) else vars(c) for c in reply] if isinstance(reply, list) else reply
            )

        self._rules.append(["skill", self._numbered(answer)])
        return skill

    def embedder(self, embedder: Callable[..., Any]) -> Callable[..., Any]:
        def embed(text: str, model: str) -> list[float] | None:
            vector = embedder(text, model)
            return None if vector is None else [float(number) for number in vector]

        self._rules.append(["embedder", self._numbered(embed)])
        return embedder

    def _call(self, number: Any, arguments: Any) -> str:
        return json.dumps(self._functions[number](*json.loads(arguments)))

    def _publish(self) -> dict[str, Any]:
        port = 0
        if self._functions:
            from xmlrpc.server import SimpleXMLRPCServer

            server = SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False)
            server.register_function(self._call, "call")
            threading.Thread(target=server.serve_forever, daemon=True).start()
            port = server.server_address[1]
        return {"rules": self._rules, "window": self.window, "port": port}


def steering_by(configure: Callable[[Steering], object] | None) -> dict[str, Any]:
    mock = Steering()
    if configure:
        configure(mock)
    return mock._publish()
