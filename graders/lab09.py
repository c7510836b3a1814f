"""Lab 09: a task fetches each source once, across a restart, and shares its progress with no other task."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from labkit.grading import Call, Exercise, Item, Lab, Prompt, Request, Service, Trial, shorten

from .common.tool_turns import concluded, ended_at_tool
from .story import padded, task_ids, threads

_SOURCES = ["battery-rules", "toy-safety", "customs-codes", "packaging-act", "label-guide", "carrier-terms"]
_LONG_SOURCE = "欧盟玩具指令"
_MANY = 21


class Finding(NamedTuple):
    source: str
    reference: str
    text: str


class Library(Service):
    """Every fetch gives a finding with a new reference, so a finding shows which fetch it came from."""

    def __init__(self, first_reference: int) -> None:
        self._first = first_reference
        self.fetched: list[Finding] = []

    def fetch(self, source: str) -> str:
        reference = f"REF-{self._first + len(self.fetched)}"
        text = f"{source} allows it, 可以发货 ({reference})"
        text = f"{padded(text, 400)}\nSigned\tby the librarian." if source == _LONG_SOURCE else text
        self.fetched.append(Finding(source, reference, text))
        return text


def _result(call: Call) -> str:
    results = (item.text for item in call.last.prompt.turn if item.role == "result")
    return call.value if ended_at_tool(call) else " ".join(results)


@dataclass
class Research:
    t: Trial
    folder: Path
    library: Library
    log: list[dict[str, object]] = field(default_factory=list)
    findings: dict[tuple[str, str], Finding] = field(default_factory=dict)
    previous: dict[str, tuple[str, str]] = field(default_factory=dict)

    def ask(self, thread: str, task: str, source: str) -> tuple[Call, list[Finding], str]:
        """The turn, what was fetched during it, and its message."""
        before, text = len(self.library.fetched), f"Check {source}. This is message {len(self.log) + 1}."
        call = self.t.program.call("work", self.folder, self.library, thread, task, text)
        concluded(self.t, call, "work")
        fetched = self.library.fetched[before:]
        references = ", ".join(one.reference for one in fetched) or "no"
        row = {"thread": thread, "task": task, "source": source, "fetched": references}
        self.log.append({**row, "the tool returned": shorten(_result(call), 70)})
        return call, fetched, text

    def restart(self) -> None:
        self.t.program.restart()
        self.log.append({"thread": "(restart)"})

    def require(self, rule: str, story: str, thread: str, task: str, source: str) -> None:
        """A fetch too many or too few breaks `rule`."""
        call, fetched, text = self.ask(thread, task, source)
        known = self.findings.get((task, source))
        rows = [row for row in self.log if row.get("source", source) == source]
        if len(fetched) != (0 if known else 1):
            expected = (
                f"no fetch: {task} has checked {source}" if known else f"one fetch: {source} is new to {task}"
            )
            self.t.fail(story, expected=expected, found=f"fetches: {len(fetched)}", rows=rows, broke=rule)
        finding = self.findings[task, source] = known or fetched[0]
        returned = Request("", {}, prompt=Prompt((Item("result", _result(call)),)))
        if not all(part in returned for part in re.split(r"[\n\t]", finding.text)):  # Escaped or not.
            expected = f"the tool returns this task's own finding, whole, with {finding.reference}"
            found = shorten(_result(call), 300) or "no tool result"
            self.t.fail(story, expected=expected, found=found, rows=rows, broke="finding")
        if not all(said in call.last for said in self.previous.get(thread, ())):
            expected = "the thread's previous turn in the request, whichever task it was for"
            found = "the conversation began again, or that turn is not whole"
            self.t.fail(story, expected=expected, found=found, request=call.last, broke="history")
        self.previous[thread] = text, finding.reference


def _begin(t: Trial) -> Research:
    t.mock.on(r"check (?P<source>[\w-]+)\. This is", "check_source")
    return Research(t, t.folder, Library(t.random.randrange(10_000, 90_000)))


def symptom(t: Trial) -> None:
    research = _begin(t)
    (thread, other_thread), (task, other_task) = threads(t, 2), task_ids(t, 2)
    source = t.random.choice(_SOURCES)
    research.ask(thread, task, source)
    research.ask(thread, task, source)
    research.ask(other_thread, other_task, source)
    research.restart()
    research.ask(thread, task, source)
    story = f"Two tasks need {source}. Each should fetch it once: on the first line and on the third."
    t.scene(story, rows=research.log)


def check(t: Trial) -> None:
    research, source = _begin(t), t.random.choice(_SOURCES)
    thread, other_thread = threads(t, 2)
    task, second, third, fourth, stranger = task_ids(t, 5)
    research.require("once", "A task checked its first source.", thread, task, source)
    research.require("once", "The task asked for the same source again.", thread, task, source)
    research.require(
        "apart", "A task in another thread needed the same source.", other_thread, stranger, source
    )
    start, _, end = source.partition("-")  # With a hyphen, the last pair joins as the first task's does.
    for new, needed in ((second, source), (third, _LONG_SOURCE), (fourth, source), (f"{task}-{start}", end)):
        research.require("apart", "A new task began in the first task's thread.", thread, new, needed)
    research.require("back", "The thread went back to its first task.", thread, task, source)
    more = [f"{source}-{number}" for number in range(_MANY, 1, -1)]  # The last name is part of the first.
    story = "The other thread's task went on to a source with a similar name."
    for needed in more:  # In the shorter thread, since every request replays it.
        research.require("once", story, other_thread, stranger, needed)
    story = f"After {_MANY} sources, the task asked for its first."
    research.require("once", story, other_thread, stranger, source)

    research.restart()
    story = "The program restarted, and a task asked for a source that it had checked."
    research.require("restart", story, thread, third, _LONG_SOURCE)
    story = (
        "After the restart, a task checked a new source, and then asked for one that it had checked before."
    )
    for needed in (end, more[-1]):
        research.require("restart", story, other_thread, stranger, needed)

    far = Research(t, t.new_folder(), research.library)
    story = "The same process was given another `folder`, which holds no progress of this task's."
    far.require("folder", story, other_thread, stranger, source)
    research.restart()
    far.require("folder", "The program restarted on the second `folder`.", other_thread, stranger, source)
    story = "The program ran on a `folder` that holds no progress of this task's."
    far.require("folder", story, thread, task, source)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("work",),
            symptom=symptom,
            hints=(
                "Which dictionary does the tool write to, and how many threads use the object that owns it?",
                "`agent.session_state` is the default that sessions start from. Agno saves the run's own copy, "
                "one for each session, and a session can hold several tasks.",
                'Use `run_context.session_state["checked"]`, with a dictionary in it for each task: '
                "`.setdefault(task_id, {})`. The task's id can travel in `dependencies`, as the library does.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("work",),
            symptom=symptom,
            hints=(
                "Look at the line after the restart. Then look at what `tasks` is keyed by.",
                "The session saves messages. Nothing saves the context object: load it before the run and "
                "save it afterwards, under the task's id.",
                'Keep `checked` in `folder / f"{task_id}.json"`, with `json.loads` before `Runner.run` and '
                "`json.dumps` after it. Leave the library out of the file.",
            ),
        ),
    ]
)
