"""Lab 17's framework exercises: a task's state stays small, and each step's evidence is in its own trace."""

from dataclasses import dataclass, field
from pathlib import Path

from labkit.grading import Call, Trial, files_holding, unpack

from ..common.traces import as_rows, require_once, stored_in
from ..story import names, orders, padded, sellers
from ..turns import answered

STEPS = 30
STATE_BYTES = 500


@dataclass
class Task:
    """One seller's task: each step's call, the orders that it tracked, and the trace that the state then named."""

    seller: str
    folder: Path
    calls: list[Call] = field(default_factory=list)
    tracked: list[list[str]] = field(default_factory=list)
    trace_ids: list[object] = field(default_factory=list)

    @property
    def state(self) -> bytes:
        path = self.folder / "state.json"
        return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


def _tasks(t: Trial) -> list[Task]:
    t.mock.on(r"Track (?P<order>[\w-]+)", "track_order")
    tasks = [Task(seller.name, t.new_folder() / "task") for seller in sellers(t, 2)]  # One name, two folders.
    for task in tasks:
        task.folder.mkdir()
    return tasks


def _scans(order: str) -> list[str]:
    return [f"{order} scan {n}: sorted at depot {n}" for n in range(1, 13)]


def _step(t: Trial, task: Task, tracked: list[str], note: str = "") -> None:
    text = "".join(f"Track {order}. " for order in tracked) + f"下一步：继续。{note}"
    call = answered(t, t.program.call("step", task.folder, text), "step")
    if text not in call.last:
        t.fail("The step's text did not reach the model as it was given.", request=call.last, broke="reply")
    for order in tracked:
        if not all(call.last.count(f"{scan}, 电池已申报", "result") for scan in _scans(order)):
            story, expected = (
                f"{task.seller} asked to track {order}.",
                "the tool's whole result in the request",
            )
            t.fail(story, expected=expected, request=call.last, broke="whole")
    task.calls.append(call)
    task.tracked.append(tracked)


def _require_state(t: Trial, task: Task) -> None:
    story, data = f"{task.seller}'s task finished step {len(task.calls)}.", task.state
    text = data.decode(errors="replace")
    found = f"{len(data):,} bytes: {text[:300]}" if data else "there is no state.json"
    if len(data) > STATE_BYTES:
        t.fail(story, expected=f"a state.json of at most {STATE_BYTES} bytes", found=found, broke="small")
    state = unpack(text.strip())
    if not isinstance(state, dict) or state.get("steps") != len(task.calls):
        t.fail(story, expected=f'"steps": {len(task.calls)} in the state', found=found, broke="state")
    if not state.get("trace_id"):
        t.fail(story, expected='a "trace_id" in the state', found=found, broke="state")
    task.trace_ids.append(state["trace_id"])


def _require_spans(t: Trial, task: Task, other: Task) -> None:
    story = f"One process ran steps for {task.seller} and {other.seller}, each with a folder of their own."
    for owner, stranger in ((task, other), (other, task)):
        for order in (order for step in owner.tracked for order in step):
            if files := files_holding(stranger.folder, order + " scan"):
                expected = f"{owner.seller}'s spans in {owner.seller}'s folder alone"
                found = f"{order} is in the other seller's {files[0].removesuffix('-wal')}"
                t.fail(story, expected=expected, found=found, broke="spans")
    kept = stored_in(task.folder)
    require_once(t, story, [step for step, _ in kept.spans], broke="spans")
    # A side call of the answer's own may be traced or not.
    least, most = sum(len(call.main) for call in task.calls), sum(len(call.requests) for call in task.calls)
    for kind, fits, expected in (
        ("model", lambda count: least <= count <= most, f"{least} model calls"),
        ("agent", lambda count: count >= len(task.calls), f"{len(task.calls)} runs"),
    ):
        if not fits(count := len(kept.of_kind(kind))):
            found = f"{count} {kind} spans in {task.seller}'s folder"
            t.fail(
                story, expected=f"a span for each of {task.seller}'s {expected}", found=found, broke="spans"
            )


def _require_traces(t: Trial, task: Task) -> None:
    """Each id that the state has held names the trace of that step, and of no other."""
    spans = stored_in(task.folder).spans
    results = [(step.trace, str(record)) for step, record in spans if step.kind == "tool"]
    for number, (trace_id, call, tracked) in enumerate(
        zip(task.trace_ids, task.calls, task.tracked, strict=True), 1
    ):
        story = f"Support opened the trace that {task.seller}'s state named after step {number}."
        steps = [step for step, _ in spans if step.trace == trace_id]
        models = sum(step.kind == "model" for step in steps)
        if not steps:
            found = f"no stored trace has the id {trace_id!r}"
            t.fail(story, expected="the trace of that step", found=found, broke="state")
        if models > len(call.requests) and task.trace_ids.index(trace_id) == number - 1:
            found = f"it holds {models} model calls, and the step made {len(call.requests)}"
            t.fail(story, expected="that step alone", found=found, rows=as_rows(steps), broke="own-trace")
        homes = {trace_id}
        for order in tracked:
            holders = {trace for trace, result in results if all(scan in result for scan in _scans(order))}
            if not holders:
                expected = f"the whole result for {order} in a tool span"
                t.fail(story, expected=expected, found="no tool span holds it", broke="whole")
            homes &= holders
        if not homes or trace_id in task.trace_ids[: number - 1]:
            t.fail(
                story, expected="the trace of that step", found="it is another step's trace", broke="state"
            )


def symptom(t: Trial) -> None:
    first, second = _tasks(t)
    for task, order in zip([first, first, second, first], orders(t, 4), strict=True):
        _step(t, task, [order])
    rows: list[dict[str, object]] = [
        {
            "seller": task.seller,
            "steps": len(task.calls),
            "bytes of state": f"{len(task.state):,}",
            "model calls made": sum(len(call.requests) for call in task.calls),
            "model spans in their folder": len(stored_in(task.folder).of_kind("model")),
        }
        for task in (first, second)
    ]
    t.scene(f"One process ran three steps for {first.seller} and one for {second.seller}.", rows=rows)


def _take(t: Trial, task: Task, tracked: list[str], note: str = "") -> None:
    _step(t, task, tracked, note)
    _require_state(t, task)


def _require_evidence(t: Trial, task: Task, other: Task) -> None:
    _require_spans(t, task, other)
    _require_traces(t, task)


def check(t: Trial) -> None:
    (first, second), numbers = _tasks(t), orders(t, 8)
    numbers[1] += "-" + "".join(names(t, 7))  # Its scans run to well over a thousand characters.
    _take(t, first, numbers[:1])
    _take(t, first, numbers[1:5], padded("", 200, chinese=True))
    _take(t, second, numbers[5:6])
    _take(t, first, numbers[6:7])
    _require_evidence(t, first, second)
    _require_evidence(t, second, first)
    t.program.restart()
    _take(t, second, [])
    _take(t, first, numbers[7:])
    _require_evidence(t, first, second)
    _require_evidence(t, second, first)


def long_task(t: Trial) -> None:
    task, other = _tasks(t)
    _take(t, task, orders(t, 1))
    while len(task.calls) < STEPS:
        _take(t, task, [])
    _require_evidence(t, task, other)
