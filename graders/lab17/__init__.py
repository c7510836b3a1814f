"""Lab 17: state stays small, each step's evidence is in the right trace, and a trace names the culprit."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from labkit.grading import Exercise, Lab, Trial, files_holding

from ..common.traces import as_rows, stored_in
from ..story import orders, sellers
from ..turns import answered
from .incidents import Incident, incidents

STEPS = 30
STATE_BYTES = 500


@dataclass
class Task:
    """One seller's task, and what the checker has seen of it."""

    seller: str
    folder: Path
    steps: int = 0
    model_calls: int = 0
    tracked: list[str] = field(default_factory=list)

    @property
    def state_bytes(self) -> bytes:
        path = self.folder / "state.json"
        return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


def _tasks(t: Trial) -> list[Task]:
    t.mock.on(r"Track (?P<order>[\w-]+)", "track_order")
    return [Task(seller.name, t.new_folder()) for seller in sellers(t, 2)]


def _step(t: Trial, task: Task, order: str = "") -> None:
    text = f"Track {order}." if order else f"第{task.steps + 1}步：继续。"
    call = t.program.call("step", task.folder, text)
    answered(t, call, "step")
    if order and not call.last.count(f"{order} scan 12", "result"):
        expected = "the whole result of `track_order` in the request"
        t.fail(f"{task.seller} asked to track {order}.", expected=expected, request=call.last)
    task.steps += 1
    task.model_calls += len(call.requests)
    task.tracked += [order] if order else []


def _small_state(t: Trial, task: Task) -> dict[str, Any]:
    story, data = f"{task.seller}'s task finished step {task.steps}.", task.state_bytes
    found = f"{len(data):,} bytes: {data.decode(errors='replace')[:300]}" if data else "there is no such file"
    if not data or len(data) > STATE_BYTES:
        t.fail(story, expected=f"a state.json of at most {STATE_BYTES} bytes", found=found)
    state = json.loads(data)
    if state.get("steps") != task.steps:
        t.fail(story, expected=f'"steps": {task.steps} in the state', found=found)
    if not state.get("trace_id"):
        t.fail(story, expected='a "trace_id" in the state', found=found)
    return dict(state)


def _require_evidence(t: Trial, task: Task, other: Task) -> None:
    story = f"One process ran steps for {task.seller} and {other.seller}, each with a folder of their own."
    for owner, stranger in ((task, other), (other, task)):
        for order in owner.tracked:
            if files := files_holding(stranger.folder, order + " scan"):
                t.fail(
                    story,
                    expected=f"{owner.seller}'s spans in {owner.seller}'s folder alone",
                    found=f"{order} is in the other seller's {files[0].removesuffix('-wal')}",
                )
    kept = stored_in(task.folder)
    steps = [step for step, _ in kept.spans]
    if len(steps) > len({step.id for step in steps}):
        found = f"{len(steps)} records of {len({step.id for step in steps})} spans"
        t.fail(story, expected="each span stored once", found=found, rows=as_rows(steps)[-12:])
    if (models := len(kept.of_kind("model"))) != task.model_calls:
        expected = f"a span for each of {task.seller}'s {task.model_calls} model calls"
        t.fail(story, expected=expected, found=f"{models} model spans in {task.seller}'s folder")
    results = [str(record) for step, record in kept.spans if step.kind == "tool"]
    for order in task.tracked:
        if not any(f"{order} scan 12" in result for result in results):
            t.fail(
                story, expected=f"the whole result for {order} in a tool span", found="no tool span holds it"
            )


def _require_reference(t: Trial, task: Task) -> None:
    """The task's newest step tracked an order."""
    trace_id, order = _small_state(t, task)["trace_id"], task.tracked[-1]
    named = [record for step, record in stored_in(task.folder).spans if step.trace == trace_id]
    story = f"Support opened the trace that {task.seller}'s state names after step {task.steps}."
    held = [one for one in task.tracked if f"{one} scan" in str(named)]
    if order not in held:
        t.fail(
            story,
            expected=f"the trace of that step, which tracked {order}",
            found="it is another step's trace" if named else f"no stored trace has the id {trace_id!r}",
        )
    if len(held) > 1:
        t.fail(story, expected="a trace of that step alone", found=f"it holds {len(held)} steps")


def symptom(t: Trial) -> None:
    first, second = _tasks(t)
    for task, order in zip([first, first, second, first], orders(t, 4), strict=True):
        _step(t, task, order)
    rows: list[dict[str, object]] = [
        {
            "seller": task.seller,
            "steps": task.steps,
            "bytes of state": f"{len(task.state_bytes):,}",
            "model calls made": task.model_calls,
            "model spans in their folder": len(stored_in(task.folder).of_kind("model")),
        }
        for task in (first, second)
    ]
    t.scene(f"One process ran three steps for {first.seller} and one for {second.seller}.", rows=rows)


def check(t: Trial) -> None:
    first, second = _tasks(t)
    numbers = orders(t, 5)
    for task in (first, first, second, first):
        _step(t, task, numbers.pop())
        _small_state(t, task)
    for task, other in ((first, second), (second, first)):
        _require_evidence(t, task, other)
        _require_reference(t, task)
    while first.steps < STEPS:
        _step(t, first, numbers.pop() if first.steps == STEPS - 1 else "")
        _small_state(t, first)
    _require_evidence(t, first, second)
    _require_reference(t, first)


def _ask(t: Trial, incident: Incident) -> object:
    spans = [{key: value for key, value in asdict(s).items() if key != "trace"} for s in incident.spans]
    return t.program.call("failed_tool", spans).value


def forensics_symptom(t: Trial) -> None:
    incident = t.random.choice([one for one in incidents(t.random) if one.cause])
    t.scene(
        "This run completed, and the seller says that its answer was wrong.",
        your_function_says=repr(_ask(t, incident)),
        rows=as_rows(incident.spans),
    )


def forensics(t: Trial) -> None:
    for incident in [one for _ in range(4) for one in incidents(t.random)]:
        if (named := _ask(t, incident)) != incident.cause:
            t.fail(
                f"{incident.story} The run completed. Its spans are below, sorted by start.",
                expected=repr(incident.cause),
                found=f"{named!r:.200}",
                rows=as_rows(incident.spans),
            )


LAB = Lab(
    [
        Exercise(
            "agno",
            3,
            check,
            defines=("step",),
            symptom=symptom,
            hints=(
                "Compare the calls made with the spans in each folder. Then ask what reads `log`.",
                "`setup_tracing` works once in a process, so the first database gets every span. Build the "
                "pipeline yourself and change where it writes. State needs only the trace's id.",
                "Give a `TracerProvider` a `SimpleSpanProcessor(DatabaseSpanExporter(db))`. `AgnoInstrumentor()` has "
                "`uninstrument()` and `instrument(tracer_provider=...)`. `db.get_trace(run_id=...)` has the id.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            check,
            defines=("step",),
            symptom=symptom,
            hints=(
                "Count the processors that are listening during the third step. Then ask what reads `log`.",
                "Processors belong to the process, and adding one never removes another. State needs only the "
                "trace's id, which you can choose or read before the run.",
                "`set_trace_processors([...])` replaces the list. Inside `with trace(name) as current:` a run "
                "joins that trace, and `current.trace_id` names it.",
            ),
        ),
        Exercise(
            "forensics",
            4,
            forensics,
            defines=("failed_tool",),
            symptom=forensics_symptom,
            hints=(
                "The top span of a completed run has no error. Look at the spans whose kind is `tool`.",
                "Drop each failure that a later call of the same tool made good. A span that holds another "
                "starts before it and ends after it, so order what is left by its end.",
                'With `tools` sorted by `span["end"]`, the failure at `tools[n]` stands unless a span in '
                "`tools[n + 1:]` has the same name and no error.",
            ),
        ),
    ]
)
