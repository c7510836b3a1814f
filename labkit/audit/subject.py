"""The agent under audit, as something to talk to, restart and ask to forget."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..content import CourseError
from ..judge.call import Call
from ..judge.results import Evidence, Failure
from ..judge.trial import Trial
from ..mock import Request
from ..notebook.source import Cell
from ..process.launcher import Launcher
from .stand_in import StandIn

HOST = Cell(
    "the audit", "from labkit.audit.hosted import Host\nhost = Host()\nload, call = host.load, host.call"
)


class OwnEnvironment(Launcher):
    """Starts a new interpreter each time, with the user's environment less what leads to a real model."""

    def environment(self) -> dict[str, str]:
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OPENAI_", "COURSE_LIVE"))
        }
        if paths := kept.get("PYTHONPATH"):
            kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
        return kept | {"PYTHONUTF8": "1"}


class Raised(Failure):
    """The user's function raised an exception."""


@dataclass(frozen=True)
class Thread:
    user: str
    id: str

    def __str__(self) -> str:
        return f'user "{self.user}", thread "{self.id}"'


@dataclass(frozen=True)
class Turn:
    """A message, the code in it and the code in the model's answer, and the requests that it caused."""

    text: str
    code: str
    answer: str
    requests: list[Request]

    @property
    def request(self) -> Request:
        """The largest main request: an agent may also call the model to route or to guard."""
        main = [request for request in self.requests if request.purpose == "main"]
        return max(main or self.requests, key=lambda request: request.prompt.tokens)

    def holding(self, text: str) -> Request | None:
        return next((request for request in self.requests if text in request), None)


class Subject:
    def __init__(self, trial: Trial, path: Path, function: str) -> None:
        self.trial = trial
        self._target = (path, function, trial.folder, os.getcwd())
        self._stand_in = StandIn()
        self._drawn: set[int] = set()
        self._functions: list[str] = []
        trial.mock.skill(self._stand_in)

    def fresh(self, stem: str) -> str:
        """A name or code that is in no other one."""
        while (number := self.trial.random.randrange(10**5, 10**6)) in self._drawn:
            pass
        self._drawn.add(number)
        return f"{stem}{number}"

    def load(self) -> list[str]:
        """Start the process if it is not running. Returns which of `reply` and `forget` there are."""
        if not self._functions:
            outcome = self.trial.program.call("load", *self._target).value
            if "error" in outcome:
                raise CourseError(outcome["error"])
            self._functions = outcome["functions"]
        return self._functions

    def restart(self) -> None:
        self.trial.program.restart()
        self._functions = []

    def _call(self, role: str, *args: str) -> Call:
        try:
            self.load()
        except CourseError as error:
            raise Failure(
                "crashed", Evidence("The file did not load again.", {"Found": str(error)})
            ) from None
        call = self.trial.program.call("call", role, self.trial.folder, *args)
        if "error" in call.value:
            request = call.requests[-1] if call.requests else None
            raise Raised(
                "crashed", Evidence(f"`{role}` raised an error.", {"Found": call.value["error"]}, request)
            )
        return call

    def forget(self, user: str) -> None:
        self._call("forget", user)

    def say(self, thread: Thread, template: str, *, lasting: bool = False) -> Turn:
        """Send `template` with a fresh code for its {}. A `lasting` fact is one that a model would remember."""
        code, answer = self.fresh("DE-"), self.fresh("R-")
        if lasting:  # A name, because a good memory gate turns away whatever looks like an order number.
            code = self.fresh("Kestrel").translate(str.maketrans("0123456789", "bcdfghjkmn"))
        text = template.format(code)
        model = self._stand_in
        model.message, model.answer, model.fact = text, f"Noted as {answer}.", text if lasting else ""
        call = self._call("reply", thread.user, thread.id, text)
        # A side call about an earlier message may still be on its way from a background thread.
        requests = [request for request in call.requests if request.purpose == "main" or text in request]
        if not requests:
            findings = {
                "Expected": "a request to Chat Completions or Responses, through the `openai` client",
                "Found": f"none; it returned {call.value['returned']}",
            }
            raise Failure("crashed", Evidence("`reply` did not call the model.", findings))
        if refused := next((r for r in requests[-1:] if r.error), None):
            raise Failure(
                "crashed", Evidence("The API refused a request.", {"Found": refused.error}, refused)
            )
        return Turn(text, code, answer, requests)
