"""The mock as the audit uses it: it notes every refusal, and takes rules from the user's process."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from re import Match
from typing import Any
from xmlrpc.client import ServerProxy

from ..mock import ApiError, Mock, Prompt, Reply, Request, Skill, ToolCall
from ..mock.prompt import Json

Rule = tuple[str, str, Json]


def _remote(port: int, number: int, *arguments: object) -> Any:
    with ServerProxy(f"http://127.0.0.1:{port}") as host:
        return json.loads(str(host.call(number, json.dumps(arguments))))


def _as_data(prompt: Prompt) -> Json:
    plain = {name: getattr(prompt, name) for name in ("tools", "schema", "text", "tokens", "system", "user")}
    items = [asdict(item) | {"tokens": item.tokens} for item in prompt.items]
    return plain | {"items": items, "turn": items[prompt.turn_start :]}


def _remote_skill(port: int, number: int, prompt: Prompt) -> Reply | None:
    reply = _remote(port, number, _as_data(prompt))
    return [ToolCall(**call) for call in reply] if isinstance(reply, list) else reply


def _remote_arguments(port: int, number: int, match: Match[str], prompt: Prompt) -> Json:
    return dict(_remote(port, number, match.string, match.start(), _as_data(prompt)))


class AuditedMock(Mock):
    """`refusals` holds the reason for each refused call, with the request if it was one to a model."""

    _by_wording = False

    def __init__(self) -> None:
        self.refusals: list[tuple[str, Request | None]] = []
        super().__init__()

    def _record(self, request: Request) -> None:
        if request.error:
            self.refusals.append((request.error, request))
        if request.purpose != "embedding":
            self.requests.append(request)

    def _turned_away(self, call: str, refusal: ApiError) -> None:
        self.refusals.append((f"{call}: {refusal.message}", None))

    def conversations_hold(self, text: str) -> bool:
        return text in json.dumps(self._history.conversation_items())

    def steer(self, rules: Sequence[Rule], configured: Json, last: Skill) -> None:
        """The command's rules come first, then what the user's `configure` asked for, then `last`."""
        self._skills.clear()
        self.window, port = configured["window"] or self.window, configured["port"]
        for rule in rules:
            self.on(*rule)
        for kind, given, *words in configured["rules"]:
            if kind == "on":
                arguments = given if isinstance(given, dict) else partial(_remote_arguments, port, given)
                self.on(words[0], words[1], arguments)
            elif kind == "skill":
                self.skill(partial(_remote_skill, port, given))
            else:
                self.embedder(partial(_remote, port, given))
        self.skill(last)
