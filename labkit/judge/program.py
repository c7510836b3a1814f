"""A learner's answer as a program that can be called, restarted and killed."""

import inspect
import textwrap
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..mock import Request
from ..mock.errors import ELSEWHERE
from ..notebook.source import Cell
from ..process.launcher import Launcher
from ..process.limits import START_SECONDS, Exceeded, Limits, TimedOut
from ..process.link import BrokenService, Ended, Link
from .call import Call
from .model import TrialMock
from .results import Evidence, Failure, Fault


@dataclass(frozen=True)
class Setup:
    """What a program loads, the names that it must define, and how it is started."""

    cells: list[Cell]
    entry_points: tuple[str, ...]
    launcher: Launcher
    limits: Limits
    supplied: int = 0  # How many of the cells, from the first, are the course's own.


@lru_cache
def _source(driver: Callable[..., Any]) -> str:
    return textwrap.dedent(inspect.getsource(driver))


def _explain(error: dict[str, Any], limits: Limits, requests: list[Request]) -> Failure:
    kind, message = error["type"], error["message"]
    if error.get("ours"):
        return Fault(str(error["ours"]), f"{kind}: {message}")
    if kind == "MemoryError":
        return Failure("crashed", Evidence(str(limits.out_of_memory())))
    stories = {
        "AskedForInput": "Your code calls input(), and nobody is there to type during a check.",
        "Breakpoint": "Your code calls breakpoint(), and a check has no debugger. To step through it, call it "
        "yourself in a new cell.",
        "SystemExit": "Your code exits the program. Return a value instead.",
        "NotDefined": f"The check calls `{message}`, and your cell does not define it.",
        **dict.fromkeys(("SyntaxError", "IndentationError", "TabError"), f"Syntax error: {message}."),
    }
    story = stories.get(kind, f"Your code raised {kind}: {message}")
    if error["name"]:
        story = (
            f"`{error['name']}` is not defined in your answer cell. A check runs that cell in a new process: "
            "if the name is imported or defined in another cell, move it into this cell."
        )
    findings = {"At": str(error["where"])} if error["where"] else {}
    if not requests and "APIError" in error["kinds"]:
        story += " No request reached the mock."
        findings["Look for"] = ELSEWHERE
    refused = requests[-1] if requests and requests[-1].error else None
    return Failure("crashed", Evidence(story, findings, refused))


class Program:
    """The process starts at the first call, and again at the first call after `restart` or `kill`."""

    def __init__(
        self,
        setup: Setup,
        mock: TrialMock,
        new_directory: Callable[[], Path],
        printed: Callable[[str], None],
        abandoned: threading.Event,
    ) -> None:
        self._setup, self._mock, self._new_directory = setup, mock, new_directory
        self._limits, self._printed = setup.limits, printed
        self._link: Link | None = None
        self._abandoned = abandoned
        self.skipped: list[str] = []

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Call:
        """Call the answer's function `name`, and await it if need be. An exception fails the check."""
        return self._ask("call", name, args, kwargs)

    def attempt(self, name: str, /, *args: Any, **kwargs: Any) -> Call:
        """Like `call`, but an exception is an outcome: it comes back in `error` as "Type: message"."""
        return self._ask("call", name, args, kwargs, may_raise=True)

    def run(self, driver: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Call:
        """Run `driver(answer_module, *args)` in the answer's process. Only its own source travels there."""
        return self._ask("run", _source(driver), driver.__name__, args, kwargs)

    def kill(self) -> None:
        """End the process now, with no clean-up. From a service or a skill, this crashes it mid-call.

        A request that a skill is still answering is recorded afterwards, so that `Call` may lack it.
        """
        link, self._link = self._link, None
        if link:
            link.close()
            self._printed(link.output)

    def restart(self) -> None:
        """The next call gets a new process, in a new working directory."""
        self.kill()

    def wait_while_busy(self, done: threading.Event) -> None:
        """Wait until `done` is set, or until the call that another thread makes is stuck, as on a lock.

        A service can hold one program here to let this one overtake it, and no answer will deadlock.
        """
        if link := self._link:
            link.wait_while_busy(done)

    def _prepared(self) -> Link:
        """A process that has imported the frameworks. None of this is on the answer's clock or its fault."""
        launcher = self._setup.launcher
        while True:
            link = None
            try:
                link = Link(launcher.start(), self._limits)
                patient = replace(self._limits, seconds=START_SECONDS)
                reply = link.ask(
                    "prepare", self._mock.url, self._limits.memory, launcher.imports, limits=patient
                )
                if not (error := reply.get("error")):
                    link.begin(reply["value"])
                    return link
                why = f"{error['type']}: {error['message']}"
            except (OSError, Exceeded) as problem:
                why = str(problem).replace("Your code", "It")
            except Ended:
                why = "It ended."
            except KeyboardInterrupt:
                if link:
                    link.close()
                raise
            if link:
                link.close()
            if not launcher.fall_back():
                raise Fault(
                    "starting the process for your answer",
                    f"{why}\n{link.output[-600:] if link else ''}".strip(),
                )

    def start(self) -> None:
        """Start the process and load the cells now, if that has not happened."""
        if self._link:
            return
        setup = self._setup
        link = self._link = self._prepared()
        if self._abandoned.is_set():
            raise Fault("the check", "It was stopped.")
        cells = [(cell.label, cell.source) for cell in setup.cells]
        loading = self._exchange(
            link, "load", self._new_directory(), cells, setup.entry_points, setup.supplied
        )
        self.skipped = [str(note) for note in loading.value or ()]
        for request in loading.requests:
            self._mock.requests.remove(request)

    def _ask(self, action: str, *arguments: object, may_raise: bool = False) -> Call:
        self.start()
        if not (link := self._link):  # Another thread killed it as it started.
            return Call(None, [], killed=True)
        return self._exchange(link, action, *arguments, may_raise=may_raise)

    def _exchange(self, link: Link, action: str, *arguments: object, may_raise: bool = False) -> Call:
        before = len(self._mock.requests)
        self._mock.new_call()
        try:
            reply = link.ask(action, *arguments)
        except TimedOut as limit:
            advice = {"Look for": "a loop or a wait that never ends"}
            raise Failure("timed-out", Evidence(str(limit), advice)) from None
        except Exceeded as limit:
            raise Failure("crashed", Evidence(str(limit))) from None
        except BrokenService as broken:
            raise Fault.of(broken.args[0]) from None
        except Ended:
            if link is self._link:
                story = "Your code ended its own process before it returned."
                raise Failure("crashed", Evidence(story)) from None
            return Call(None, self._mock.requests[before:], killed=True)
        requests = self._mock.requests[before:]
        if not (error := reply.get("error")):
            return Call(reply.get("value"), requests)
        if may_raise and not error["fatal"]:
            return Call(None, requests, f"{error['type']}: {error['message']}", _kinds=tuple(error["kinds"]))
        raise _explain(error, self._limits, requests)
