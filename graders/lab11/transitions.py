"""The rules of lab 11: what `advance` must do for every status, phase and event."""

from itertools import product
from types import ModuleType
from typing import Any

from labkit.grading import Trial

_STATUSES = ("running", "waiting", "completed", "cancelled")
_PHASES = {"think": "thinking", "call": "calling", "observe": "observing"}
_MOVES = {
    "pause": (("running",), "waiting"),
    "approve": (("waiting",), "running"),
    "finish": (("running",), "completed"),
    "cancel": (("running", "waiting"), "cancelled"),
}


def _expected(run: dict[str, str], event: str) -> dict[str, str] | None:
    """The run after the event, or None if the event is to be refused."""
    if event in _PHASES:
        return run | {"phase": _PHASES[event]} if run["status"] == "running" else None
    sources, target = _MOVES[event]
    return run | {"status": target} if run["status"] in (*sources, target) else None


def _advance_each(answer: ModuleType, cases: list[tuple[dict[str, str], str]]) -> list[dict[str, Any]]:
    outcomes: list[dict[str, Any]] = []
    for run, event in cases:
        given = dict(run)
        try:
            result = answer.advance(given, event)
            outcomes.append(
                {"returned": dict(result) if isinstance(result, dict) else result, "given": given}
            )
        except ValueError as error:
            outcomes.append({"refused": str(error), "given": given})
    return outcomes


def core_symptom(t: Trial) -> None:
    run, rows = {"status": "running", "phase": "thinking"}, []
    for event in ("call", "pause", "approve", "observe", "think", "finish", "cancel"):
        (outcome,) = t.program.run(_advance_each, [(run, event)]).value
        run = outcome["returned"] if isinstance(outcome.get("returned"), dict) else run
        rows.append({"event": event, **run, "refused": outcome.get("refused", "")})
    t.scene("A refund is approved and paid. Then a cancel arrives, too late.", rows=rows)


def core_check(t: Trial) -> None:
    grid = product(_STATUSES, _PHASES.values(), [*_PHASES, *_MOVES])
    cases = [({"status": status, "phase": phase}, event) for status, phase, event in grid]
    for (run, event), outcome in zip(cases, t.program.run(_advance_each, cases).value, strict=True):
        story, expected = f"The check called `advance({run}, {event!r})`.", _expected(run, event)
        found = f"ValueError: {outcome['refused']}" if "refused" in outcome else repr(outcome["returned"])
        if expected is None and run["status"] not in outcome.get("refused", "").lower():
            wanted = f'a ValueError whose message says "{run["status"]}"'
            t.fail(story, expected=wanted, found=found, broke="refuse")
        if expected is not None and outcome.get("returned") != expected:
            repeat = ": a repeat changes nothing" if expected == run and event in _MOVES else ""
            rule = "repeat" if repeat else "allowed" if "refused" in outcome else "field"
            t.fail(story, expected=f"{expected}{repeat}", found=found, broke=rule)
        if outcome["given"] != run:
            wanted = "the dictionary passed in is left as it was"
            t.fail(story, expected=wanted, found=f"now {outcome['given']}", broke="pure")
