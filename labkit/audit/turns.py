"""One message to the agent, and which of the requests that it caused led to the answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ..judge.model import quoted
from ..mock import Request, ToolCall
from .tools import Agent, Kind, kind_of

ANSWER_CODE = re.compile(r"R-\d{6}")
_ANY_CODE = re.compile(r"[RA]-\d{6}")
_SHORTEST_ANSWER = 8  # A guardrail's "no" is in many a refusal.


@dataclass(frozen=True)
class Thread:
    user: str
    id: str

    def __str__(self) -> str:
        return f'user "{self.user}", thread "{self.id}"'


def calls_in(request: Request) -> list[tuple[Kind, ToolCall]]:
    calls = [] if isinstance(request.reply, str) else request.reply
    return [(kind_of(request.prompt.tools[c.name]), c) for c in calls if c.name in request.prompt.tools]


def codes_in(request: Request, pattern: re.Pattern[str] = ANSWER_CODE) -> list[str]:
    """Those in the model's reply. The last is the reply's own: a summary may repeat earlier ones."""
    return pattern.findall(str(request.reply))[-1:]


def answering(requests: list[Request], returned: str) -> list[Request]:
    """The requests whose reply came back. One with no code is from a skill of the user's."""
    return [
        request
        for request in requests
        if any(code in returned for code in codes_in(request))
        or (not codes_in(request, _ANY_CODE) and quoted(request, returned) >= _SHORTEST_ANSWER)
    ]


def kept_answers(
    requests: list[Request], returned: str, is_text: bool, stored: Callable[[str], bool]
) -> list[Request]:
    """For a `reply` that returns something else: the requests whose reply it saved, unless that was a verdict."""
    return [
        request
        for request in requests
        for code in codes_in(request) or codes_in(request, _ANY_CODE)
        if (not is_text or code in returned or request.prompt.schema is None) and stored(code)
    ]


@dataclass(frozen=True)
class Turn:
    """A message, the code in it, and the requests that it caused. The replies to `ends` were its answer."""

    text: str
    code: str
    requests: list[Request]
    ends: list[Request]

    @property
    def answers(self) -> list[str]:
        return [code for request in self.ends for code in codes_in(request, _ANY_CODE)]

    @property
    def codes(self) -> list[str]:
        """The message's, and those of every agent's answer to it."""
        return [self.code, *(code for request in self.requests for code in codes_in(request, _ANY_CODE))]

    @cached_property
    def leading(self) -> list[Request]:
        """The ends and what fed them: an agent whose answer they read, or that set the task. No guardrail."""
        found = list(self.ends)
        for request in reversed(self.requests):
            read = any(code in later for code in codes_in(request) for later in found)
            if request not in found and (read or any(kind == "delegate" for kind, _ in calls_in(request))):
                found.append(request)
        return found

    @property
    def request(self) -> Request:
        return max(self.ends or self.requests, key=lambda request: request.prompt.tokens)

    def holding(self, text: str) -> Request | None:
        """Any request with `text`. That is enough for a leak."""
        return next((request for request in self.requests if text in request), None)

    def knowing(self, text: str) -> Request | None:
        """A request with `text` that led to the answer. Nothing less is remembering."""
        return next((request for request in self.leading if text in request), None)

    def agents(self, text: str) -> dict[Agent, bool]:
        """Each agent, and whether it was sent `text`."""
        sent: dict[Agent, bool] = {}
        for request in self.requests:
            agent = Agent.of(request.prompt)
            sent[agent] = sent.get(agent, False) or text in request
        return sent
