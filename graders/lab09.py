"""Lab 09: a task fetches each source once, across a restart, and shares its progress with no other task."""

from dataclasses import dataclass, field
from pathlib import Path

from labkit.grading import Exercise, Lab, Request, Service, Trial

from .story import task_ids, threads
from .turns import answered

_SOURCES = ["battery-rules", "toy-safety", "customs-codes", "packaging-act", "label-guide", "carrier-terms"]


class Library(Service):
    """Every fetch gives a finding with a new reference, so a finding shows which fetch it came from."""

    def __init__(self, first_reference: int) -> None:
        self._first = first_reference
        self.fetched: list[str] = []

    def fetch(self, source: str) -> str:
        self.fetched.append(f"REF-{self._first + len(self.fetched)}")
        return f"{source} allows it, 可以发货 ({self.fetched[-1]})"


@dataclass
class Research:
    t: Trial
    folder: Path
    library: Library
    log: list[dict[str, object]] = field(default_factory=list)
    references: dict[tuple[str, str], str] = field(default_factory=dict)

    def ask(self, thread: str, task: str, source: str) -> tuple[Request, list[str]]:
        """The last request of the turn, and the references that were fetched during it."""
        before = len(self.library.fetched)
        call = self.t.program.call("work", self.folder, self.library, thread, task, f"Check {source}.")
        request, fetched = call.last, self.library.fetched[before:]
        answered(self.t, call, "work")
        row = {"thread": thread, "task": task, "source": source, "fetched": ", ".join(fetched) or "no"}
        self.log.append({**row, "the tool returned": _result(request)})
        return request, fetched

    def restart(self) -> None:
        self.t.program.restart()
        self.log.append({"thread": "(restart)"})

    def require(self, story: str, thread: str, task: str, source: str) -> Request:
        request, fetched = self.ask(thread, task, source)
        known = (task, source) in self.references
        if len(fetched) != (0 if known else 1):
            expected = (
                f"no fetch: {task} has checked {source}" if known else f"one fetch: {source} is new to {task}"
            )
            self.t.fail(story, expected=expected, found=f"fetches: {len(fetched)}", rows=self.log)
        reference = self.references[task, source] if known else fetched[0]
        self.references[task, source] = reference
        if reference not in _result(request):
            expected = f"the tool returns this task's own finding, with {reference}"
            self.t.fail(story, expected=expected, found=_result(request) or "no tool result", rows=self.log)
        return request


def _result(request: Request) -> str:
    return " ".join(item.text for item in request.prompt.turn if item.role == "result")


def _begin(t: Trial) -> Research:
    t.mock.on(r"check (?P<source>[\w-]+)", "check_source")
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
    research = _begin(t)
    (thread, other_thread), (task, sibling, stranger) = threads(t, 2), task_ids(t, 3)
    source, second = t.random.sample(_SOURCES, 2)
    research.require("A task checked its first source.", thread, task, source)
    research.require("The task asked for the same source again.", thread, task, source)
    research.require("A task in another thread needed the same source.", other_thread, stranger, source)
    research.require("The first task went on to a second source.", thread, task, second)
    story = "A new task began in the first task's thread."
    request = research.require(story, thread, sibling, source)
    if f"Check {second}." not in request:
        expected = "the thread's previous turn in the request, whichever task it was for"
        t.fail(story, expected=expected, found="the conversation began again", request=request)
    research.require("The thread went back to its first task.", thread, task, source)

    research.restart()
    story = "The program restarted, and each task asked for a source that it had checked."
    research.require(story, thread, task, source)
    research.require(story, thread, task, second)
    research.require(story, thread, sibling, source)

    research.restart()
    fresh = Research(t, t.new_folder(), research.library)
    fresh.require("The program started on an empty `folder`, which holds no progress.", thread, task, source)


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
