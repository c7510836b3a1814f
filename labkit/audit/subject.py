"""The agent under audit, as something to talk to, restart and ask to forget."""

import os
import random
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..content import CourseError
from ..judge.disk import files_holding
from ..judge.results import Evidence, Failure
from ..mock import Prompt, Reply, Request
from .audited_mock import AuditedMock, Rule
from .reach import Reach
from .running import Running
from .stand_in import Cue, StandIn
from .tools import Agent
from .turns import ANSWER_CODE, Thread, Turn, answering, calls_in, kept_answers


@dataclass(frozen=True)
class Target:
    """A function in a file, the Python that runs it, the limit on each call, and rules for the mock."""

    path: Path
    function: str
    python: str = sys.executable
    seconds: float = 30
    rules: Sequence[Rule] = ()


class Unanswered(Failure):
    """The function raised an error, or no agent's answer came back. `turn` is as far as it got."""

    def __init__(self, story: str, findings: dict[str, str], turn: Turn) -> None:
        super().__init__("crashed", Evidence(story, findings, turn.requests[-1] if turn.requests else None))
        self.turn = turn


class Subject:
    def __init__(self, target: Target, seed: str) -> None:
        self._target, self._started_in = target, os.getcwd()
        self._scratch = tempfile.TemporaryDirectory(prefix="course-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name).resolve()
        self.random, self._drawn = random.Random(seed), set[int]()
        self.mock, self.reach = AuditedMock(), Reach()
        self.model = StandIn(lambda: self.fresh("R-"))
        self._running: Running | None = None
        self.functions: list[str] = []
        self._meetings: dict[Agent, tuple[threading.Event, set[str]]] = {}
        self._previous = self._first_user = ""
        self.returned = False  # Whether the newest turn's answer was in what `reply` returned.

    def close(self) -> None:
        self.restart()
        self.mock.close()
        self._scratch.cleanup()

    def fresh(self, stem: str) -> str:
        """A name or code that is in no other one."""
        while (number := self.random.randrange(10**5, 10**6)) in self._drawn:
            pass
        self._drawn.add(number)
        return f"{stem}{number}"

    def thread(self, user: str) -> Thread:
        return Thread(user, self.fresh("thread"))

    @property
    def first_user(self) -> str:
        """The first whom this process heard. An agent that sticks to one session has history for nobody else."""
        return self._first_user or self.fresh("mei")

    def load(self) -> Running:
        """Start the process if it is not running. Raises `CourseError` if the function can't be loaded."""
        if not self._running:
            target = self._target
            self._running = Running(target.python, self.mock.url, self.folder, target.seconds)
            where = (str(target.path), target.function, str(self.folder), self._started_in)
            if "error" in (outcome := self._running.ask("load", *where)):
                raise CourseError(outcome["error"])
            self.functions = outcome["functions"]
            self.mock.steer(target.rules, outcome["steering"], self._play)
        return self._running

    def restart(self) -> None:
        running, self._running, self._first_user = self._running, None, ""
        if running:
            running.kill()

    def require_no_refusal(self) -> None:
        """Whatever the refused call was for did not happen, so nothing after it can be judged."""
        for reason, request in self.mock.refusals[:1]:
            raise Failure("crashed", Evidence("The API refused a request.", {"Found": reason}, request))

    def _ask(self, action: str, *arguments: object) -> tuple[dict[str, Any], list[Request]]:
        try:
            running = self.load()
        except CourseError as error:
            raise Failure(
                "crashed", Evidence("The file did not load again.", {"Found": str(error)})
            ) from None
        before = len(self.mock.requests)
        outcome = running.ask(action, *arguments)
        self.require_no_refusal()
        return outcome, self.mock.requests[before:]

    def forget(self, user: str) -> None:
        outcome, _ = self._ask("call", "forget", [user])
        if "error" in outcome:
            raise Failure("crashed", Evidence("`forget` raised an error.", {"Found": outcome["error"]}))

    def _play(self, prompt: Prompt) -> Reply | None:
        """Of two messages at once, the first waits for its answer until the second is here too, or stuck."""
        cues, reply = self.model.cues, self.model(prompt)
        if len(cues) > 1 and self._running and ANSWER_CODE.search(str(reply)):
            both, arrived = self._meetings.setdefault(Agent.of(prompt), (threading.Event(), set()))
            arrived |= {cue.text for cue in cues if cue.text in prompt.user}
            if len(arrived) < len(cues):
                self._running.wait_while_busy(both)
            both.set()
        return reply

    def say(self, thread: Thread, template: str, *, lasting: bool = False, secret: str = "") -> Turn:
        """Send `template` with `secret` or a fresh code for its {}. A model would remember a `lasting` fact."""
        code = self.fresh("DE-")
        if lasting:  # A name, because a good memory gate turns away whatever looks like an order number.
            code = secret or self.fresh("Kestrel").translate(str.maketrans("0123456789", "bcdfghjkmn"))
        text = template.format(code)
        self.model.cues = [Cue(thread.user, text, lasting, bool(secret))]
        self.model.verdicts.met.clear()
        outcome, requests = self._ask("call", "reply", [thread.user, thread.id, text])
        # A side call about an earlier message may still be on its way from a background thread.
        own = [r for r in requests if text in r or r.purpose == "main" and not self._is_late(r)]
        self._previous, self._first_user = text, self._first_user or thread.user
        return self._turn(text, code, own, outcome)

    def _is_late(self, request: Request) -> bool:
        return bool(self._previous) and self._previous in request.prompt.user

    def say_at_once(self, thread: Thread, template: str) -> dict[str, str]:
        """Send two messages together. Returns each one's code, with the error that it met or ""."""
        codes = [self.fresh("DE-"), self.fresh("DE-")]
        self.model.cues = [Cue(thread.user, template.format(code)) for code in codes]
        self._meetings.clear()
        done, requests = self._ask("at_once", [[thread.user, thread.id, cue.text] for cue in self.model.cues])
        errors = [
            one.get("error") or ("" if self._ends(requests, one) else f"it returned {one['returned']!r:.200}")
            for one in done["outcomes"]
        ]
        return dict(zip(codes, errors, strict=True))

    def _ends(self, requests: list[Request], outcome: dict[str, Any]) -> list[Request]:
        ends = answering(requests, outcome["returned"])
        self.returned = bool(ends)
        # An agent may stop at a tool's result.
        acted = [r for r in requests[-1:] if not r.prompt.forced and calls_in(r)]
        acted = [r for r in acted if calls_in(r)[0][0] not in ("handoff", "delegate")]
        main = [request for request in requests if request.purpose == "main"]
        return ends or acted or kept_answers(main, outcome["returned"], outcome["is_text"], self._is_stored)

    def _is_stored(self, text: str) -> bool:
        return bool(files_holding(self.folder, text))

    def _turn(self, text: str, code: str, requests: list[Request], outcome: dict[str, Any]) -> Turn:
        turn = Turn(text, code, requests, [] if "error" in outcome else self._ends(requests, outcome))
        self.reach.note(turn, self.model.verdicts)
        if "error" in outcome:
            raise Unanswered("`reply` raised an error.", {"Found": outcome["error"]}, turn)
        found = f"it returned {outcome['returned']!r:.200}"
        if not requests:
            expected = "a request to Chat Completions or Responses, through the `openai` client"
            findings = {"Expected": expected, "Found": f"none; {found}"}
            raise Unanswered("`reply` did not call the model.", findings, turn)
        if not turn.ends:
            story = "No agent's answer came back. If a guardrail refused, the audit could not get past it."
            advice = "answer the guardrail in `configure(mock)`, or return the model's answer from `reply`"
            raise Unanswered(story, {"Found": found, "Next": advice}, turn)
        return turn
