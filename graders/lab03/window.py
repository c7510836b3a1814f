"""One turn of lab 03, with each of its requests held against the window."""

import json
import re
from collections.abc import Iterable

from labkit.grading import Item, Request, Trial, unpack

from ..turns import say

TURNS = 2
MODEL = "gpt-5-mini"
TOOL = "track"
ORDER = r"(?P<order>[A-Z]{2}-\d{5})"

Line = tuple[str, str]


def _lines(items: Iterable[Item]) -> list[Line]:
    """The conversation as roles and texts, without instructions, ids or the spacing of JSON."""
    return [
        (item.role, json.dumps(unpack(item.text)) if item.role == "call" else item.text)
        for item in items
        if item.role != "system" and item.text
    ]


def history(request: Request) -> list[Line]:
    return _lines(request.items[: request.prompt.turn_start])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _difference(request: Request, wanted: list[list[Line]]) -> tuple[str, str]:
    """The rule that was broken, and how."""
    seen = history(request)
    turns = sum(role == "user" for role, _ in seen)
    found = f"{_count(turns, 'earlier user message')} in {_count(len(seen), 'item')}"
    if held := sum(item.on_server and item.role != "system" for item in request.items):
        return "window", f"{found}; the server added {_count(held, 'item')} that your code did not send"
    if seen and seen[0][0] != "user":
        return "window", f"{found}; the history starts in the middle of a turn"
    if turns != len(wanted):
        rule = "window" if len(wanted) == TURNS else "all-at-first"
        return rule, f"{found}: too {'many' if turns > len(wanted) else 'few'} turns"
    if sorted(text for role, text in seen if role == "user") != sorted(turn[0][1] for turn in wanted):
        return "window", f"{found}, but they are not the latest turns as they were written"
    return "unchanged", f"{found}; some of their items are missing, changed or out of order"


def _require_window(t: Trial, story: str, request: Request, earlier: list[list[Line]], rule: str) -> None:
    if not (model := str(request.body["model"])).startswith(MODEL):
        t.fail("The model is not yours to change.", expected=MODEL, found=model, broke="keep")
    if not request.prompt.system:
        expected = "the instructions in every request"
        t.fail(story, expected=expected, found="there are none", request=request, broke="window")
    wanted = earlier[-TURNS:]
    sizes = " + ".join(str(len(turn)) for turn in wanted)
    expected = f"the last {_count(len(wanted), 'whole turn')}: {sizes} items" if wanted else "no earlier turn"
    if history(request) != [line for turn in wanted for line in turn]:
        broke, found = _difference(request, wanted)
        t.fail(story, expected=expected, found=found, request=request, broke=rule or broke)
    for (_, text), *_ in earlier[:-TURNS][:4]:
        if text in request.prompt.system:
            found = f'an older turn is in the instructions: "{text}"'
            t.fail(story, expected=expected, found=found, request=request, broke="window")


def take_turn(
    t: Trial, story: str, ids: tuple[str, str], text: str, turns: list[list[Line]], rule: str = ""
) -> None:
    """Send a message, check each request against `turns`, and add the new turn to them.

    If other turns are seen, that breaks `rule`, or else the rule that fits the difference.
    """
    try:
        call = say(t, *ids, text)
    finally:  # The SDK raises at a refusal, and the refusal is the better story.
        for request in t.mock.requests:
            if request.error:
                expected = "a request that the API accepts"
                t.fail(story, expected=expected, found=request.error, request=request, broke="accepted")
    so_far = [("user", call.main[0].prompt.user)]
    for request in call.main:
        _require_window(t, story, request, turns, rule)
        current = _lines(request.prompt.turn)
        if current[: len(so_far)] != so_far:
            found = "an earlier step of this turn is missing or changed"
            t.fail(story, expected="the whole turn in progress", found=found, request=request, broke="window")
        so_far = current
    if TOOL not in call.main[0].prompt.tools:
        expected = f"the tool `{TOOL}` on offer"
        t.fail(story, expected=expected, found="it is not", request=call.last, broke="keep")
    results = "".join(text for role, text in so_far if role == "result")
    if lost := [
        order for order in re.findall(ORDER, text) if f"{order} is at customs in Hamburg" not in results
    ]:
        expected = f"what `{TOOL}` says of {lost[0]}"
        t.fail(story, expected=expected, found="it is missing", request=call.last, broke="keep")
    turns.append([*so_far, ("assistant", str(call.last.reply))])
