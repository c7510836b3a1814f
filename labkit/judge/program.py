"""A learner's answer as a program that can be called, restarted and killed."""

import inspect
import textwrap
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..mock import Mock, Request
from ..notebook.source import Cell
from ..process.launcher import Launcher
from ..process.limits import Exceeded, Limits, TimedOut
from ..process.link import Ended, Link
from .results import Evidence, Failure


@dataclass(frozen=True)
class Setup:
    """What a program loads, the names that it must define, and how it is started."""

    cells: list[Cell]
    entry_points: tuple[str, ...]
    launcher: Launcher
    limits: Limits


@dataclass
class Call:
    """What came of one call: its value as JSON data, and the requests that the model got meanwhile.

    Where calls overlap, each one's `requests` may include the other's.
    """

    value: Any
    requests: list[Request]
    error: str = ""
    killed: bool = False

    @property
    def main(self) -> list[Request]:
        """The requests without side calls for memories and summaries."""
        return [request for request in self.requests if request.purpose == "main"]

    @property
    def last(self) -> Request:
        """The last main request. The check fails if there was none."""
        if not self.main:
            findings = {
                "Expected": "a request to the model",
                "Found": f"none; it returned {self.value!r:.300}",
            }
            raise Failure("wrong", Evidence("Your code answered without asking the model.", findings))
        return self.main[-1]


def _explain(error: dict[str, Any], limits: Limits, requests: list[Request]) -> Failure:
    kind, message = error["type"], error["message"]
    if kind == "MemoryError":
        return Failure("crashed", Evidence(str(limits.out_of_memory())))
    stories = {
        "AskedForInput": "Your code calls input(), and nobody is there to type during a check.",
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
    refused = requests[-1] if requests and requests[-1].error else None
    return Failure("crashed", Evidence(story, {"At": str(error["where"])} if error["where"] else {}, refused))


class Program:
    """The process starts at the first call, and again at the first call after `restart` or `kill`."""

    def __init__(self, setup: Setup, mock: Mock, new_directory: Callable[[], Path]) -> None:
        self._setup, self._mock, self._new_directory = setup, mock, new_directory
        self._limits = setup.limits
        self._link: Link | None = None
        self.started = False
        self.output = ""
        self.skipped: list[str] = []

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Call:
        """Call the answer's function `name`, and await it if need be. An exception fails the check."""
        return self._ask("call", name, args, kwargs)

    def attempt(self, name: str, /, *args: Any, **kwargs: Any) -> Call:
        """Like `call`, but an exception is an outcome: it comes back in `error` as "Type: message"."""
        return self._ask("call", name, args, kwargs, may_raise=True)

    def run(self, driver: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Call:
        """Run `driver(answer_module, *args)` in the answer's process. Only its own source travels there."""
        return self._ask("run", textwrap.dedent(inspect.getsource(driver)), driver.__name__, args, kwargs)

    def kill(self) -> None:
        """End the process now, with no clean-up. From a service or a skill, this crashes it mid-call.

        A request that a skill is still answering is recorded afterwards, so that `Call` may lack it.
        """
        link, self._link = self._link, None
        if link:
            link.close()
            self.output = link.output.decode(errors="replace") or self.output

    def restart(self) -> None:
        """The next call gets a new process, in a new working directory."""
        self.kill()

    def wait_while_busy(self, done: threading.Event) -> None:
        """Wait until `done` is set, or until the call that another thread makes is stuck, as on a lock.

        A service can hold one program here to let this one overtake it, and no answer will deadlock.
        """
        if link := self._link:
            link.wait_while_busy(done)

    def start(self) -> None:
        """Start the process and load the cells now, if that has not happened."""
        if self._link:
            return
        link = self._link = Link(self._setup.launcher.start(), self._limits)
        patient = replace(self._limits, seconds=120)
        self._exchange(link, "prepare", self._mock.url, self._limits.memory, limits=patient)
        self.started = True
        cells = [(cell.label, cell.source) for cell in self._setup.cells]
        loading = self._exchange(link, "load", self._new_directory(), cells, self._setup.entry_points)
        self.skipped = [str(note) for note in loading.value or ()]
        for request in loading.requests:
            self._mock.requests.remove(request)

    def _ask(self, action: str, *arguments: object, may_raise: bool = False) -> Call:
        self.start()
        if not (link := self._link):  # Another thread killed it as it started.
            return Call(None, [], killed=True)
        return self._exchange(link, action, *arguments, may_raise=may_raise)

    def _exchange(
        self,
        link: Link,
        action: str,
        *arguments: object,
        may_raise: bool = False,
        limits: Limits | None = None,
    ) -> Call:
        before = len(self._mock.requests)
        try:
            reply = link.ask(action, *arguments, limits=limits)
        except TimedOut as limit:
            advice = {"Look for": "a loop or a wait that never ends"}
            raise Failure("timed-out", Evidence(str(limit), advice)) from None
        except Exceeded as limit:
            raise Failure("crashed", Evidence(str(limit))) from None
        except Ended:
            if link is self._link:
                story = "Your code ended its own process before it returned."
                raise Failure("crashed", Evidence(story)) from None
            return Call(None, self._mock.requests[before:], killed=True)
        requests = self._mock.requests[before:]
        if not (error := reply.get("error")):
            return Call(reply.get("value"), requests)
        if may_raise and not error["fatal"]:
            return Call(None, requests, f"{error['type']}: {error['message']}")
        raise _explain(error, self._limits, requests)
