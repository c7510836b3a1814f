"""The mock as a check uses it, and which of a call's requests led to its answer. Wording plays no part."""

import json
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..mock import ApiError, Mock, Reply, Request
from ..mock.prompt import Json
from .disk import unpack


class TrialMock(Mock):
    """`faults` holds what the grader's own skills or embedder raised.

    Calls for embeddings stay out of `requests`, which checks read as what the model was shown.
    """

    _by_wording = False

    def __init__(self, listener: socket.socket) -> None:
        self.faults: list[BaseException] = []
        self._said: Counter[str] = Counter()
        self._embeddings: list[Request] = []
        super().__init__(listener=listener)

    @property
    def embeddings(self) -> list[Request]:
        return self._embeddings

    def _record(self, request: Request) -> None:
        (self._embeddings if request.api == "embeddings" else self.requests).append(request)

    def new_call(self) -> None:
        self._said.clear()

    def _own_reply(self, text: str) -> str:
        """No two replies in one call are alike, so that what it returns names one request."""
        self._said[text] += 1
        return text if self._said[text] == 1 else f"{text} ({self._said[text]})"

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.__cause__:
                self.faults.append(error.__cause__)
            raise

    def _think(self, request: Request) -> Reply:
        with self._noting_faults():
            return super()._think(request)

    def _embed(self, request: Request) -> Json:
        with self._noting_faults():
            return super()._embed(request)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def quoted(request: Request, text: str) -> int:
    """How much of `text` is the reply to `request`, or a field of it if it was structured."""
    if not isinstance(request.reply, str) or request.error:
        return 0
    fields = _texts(unpack(request.reply)) if request.prompt.schema else ()
    return max((len(said) for one in (request.reply, *fields) if (said := one.strip()) in text), default=0)


def _answers(requests: list[Request], value: Any) -> list[Request]:
    """For each text that was returned, the request whose reply it holds most of."""
    found = []
    for text in _texts(value):
        ranks = {
            r: (quoted(r, text), r.purpose == "main", len(r.prompt.tools), len(r.items)) for r in requests
        }
        best = max(reversed(requests), key=ranks.__getitem__, default=None)
        found += [best] if best and ranks[best][0] else []
    return found


def _leads_to(step: Request, ends: list[Request]) -> bool:
    if step in ends or isinstance(step.reply, str):
        return step in ends
    made = {(call.name, json.dumps(call.arguments)) for call in step.reply}
    items = (item for end in ends for item in end.prompt.turn if item.role == "call")
    return any((item.tool, json.dumps(unpack(item.text))) in made for item in items)


def main_requests(requests: list[Request], value: Any) -> list[Request]:
    """The requests without side calls: a framework's, and those whose reply was not what came back."""
    answers = _answers(requests, value)
    unused = [
        r for r in requests if answers and isinstance(r.reply, str) and not r.error and r not in answers
    ]
    return [r for r in requests if _leads_to(r, answers) or r.purpose == "main" and not _leads_to(r, unused)]
