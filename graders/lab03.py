"""Lab 03: the model sees exactly the last two whole turns, and the store keeps them all."""

import json
import textwrap
from collections.abc import Iterable

from labkit.grading import Exercise, Item, Lab, Request, Trial, read_tables, unpack

from .story import orders, sellers, threads
from .turns import say

TURNS = 2
MODEL = "gpt-5-mini"
TOOL = "track"

Line = tuple[str, str]


def _lines(items: Iterable[Item]) -> list[Line]:
    """The conversation as roles and texts, without instructions, ids or the spacing of JSON."""
    return [
        (item.role, json.dumps(unpack(item.text)) if item.role == "call" else item.text)
        for item in items
        if item.role != "system" and item.text
    ]


def _history(request: Request) -> list[Line]:
    return _lines(request.items[: request.prompt.turn_start])


def _script(t: Trial) -> list[str]:
    """Turns of 4, 2, 2, 6, 2, 102, 2, 2, 4 and 2 items. Two of them are word for word the same."""
    t.mock.on(r"(?P<order>[A-Z]{2}-\d{5})", TOOL)
    first, second, third, fourth, *many = orders(t, 54)
    boxes, weeks = t.random.randrange(20, 100), t.random.randrange(2, 10)
    return [
        f"Where is {first}?",
        f"It holds {boxes} boxes of toys.",
        "报告请用中文。",
        f"Where are {second} and {third}?",
        f"The buyer can wait {weeks} weeks.",
        f"Track all of these: {', '.join(many)}.",
        "Thanks.",
        "Thanks.",
        f"{fourth} 到哪里了？",
        "That is all for today.",
    ]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _difference(request: Request, wanted: list[list[Line]]) -> str:
    seen = _history(request)
    turns = sum(role == "user" for role, _ in seen)
    found = f"{_count(turns, 'earlier user message')} in {_count(len(seen), 'item')}"
    if held := sum(item.on_server and item.role != "system" for item in request.items):
        return f"{found}; the server added {_count(held, 'item')} that your code did not send"
    if seen and seen[0][0] != "user":
        return f"{found}; the history starts in the middle of a turn"
    if turns != len(wanted):
        return f"{found}: too {'many' if turns > len(wanted) else 'few'} turns"
    if [text for role, text in seen if role == "user"] != [turn[0][1] for turn in wanted]:
        return f"{found}, but they are not the latest turns, oldest first"
    return f"{found}; some of their items are missing, changed or out of order"


def _require_window(t: Trial, story: str, request: Request, earlier: list[list[Line]]) -> None:
    if request.error:
        t.fail(story, expected="a request that the API accepts", found=request.error, request=request)
    if not str(request.body["model"]).startswith(MODEL):
        t.fail("The model is not yours to change.", expected=MODEL, found=str(request.body["model"]))
    if not any(item.role == "system" and item.text for item in request.items):
        t.fail(story, expected="the instructions in every request", found="there are none", request=request)
    wanted = earlier[-TURNS:]
    if _history(request) != [line for turn in wanted for line in turn]:
        sizes = " + ".join(str(len(turn)) for turn in wanted)
        expected = (
            f"the last {_count(len(wanted), 'whole turn')}: {sizes} items" if wanted else "no earlier turn"
        )
        t.fail(story, expected=expected, found=_difference(request, wanted), request=request)


def _take_turn(t: Trial, story: str, ids: tuple[str, str], text: str, turns: list[list[Line]]) -> None:
    """Send a message, check each request against `turns`, and add the new turn to them."""
    call = say(t, *ids, text)
    for request in call.main:
        _require_window(t, story, request, turns)
    if TOOL not in call.last.prompt.tools:
        t.fail(story, expected=f"the tool `{TOOL}` on offer", found="it is not", request=call.last)
    turns.append([*_lines(call.last.prompt.turn), ("assistant", str(call.last.reply))])


def _require_stored(t: Trial, turns: list[list[Line]]) -> None:
    tables = read_tables(t.folder)  # Rows, not bytes: a deleted row lingers in the file.
    for number, turn in enumerate(turns, 1):
        for role, text in turn[:2] + turn[2:][-2:]:  # Both ends of a long turn stand for it.
            if role != "call" and not any(table.columns_holding(text) for table in tables):
                t.fail(
                    "The window is right, but the store no longer holds the whole conversation.",
                    expected=f"all {len(turns)} turns in `folder`",
                    found=f'"{text}", from turn {number}, is not there',
                    folder=t.folder,
                )


def symptom(t: Trial) -> None:
    (seller,), (thread,) = sellers(t, 1), threads(t, 1)
    rows: list[dict[str, object]] = []
    for number, text in enumerate(_script(t)[:5], 1):
        call = t.program.attempt("reply", t.folder, seller.id, thread, text)
        if call.error and not any(request.error for request in call.requests):
            t.fail(f"Your code raised {call.error}")
        request = call.last
        seen = _history(request)
        rows.append(
            {
                "turn": number,
                "message": text,
                "earlier user messages seen": sum(role == "user" for role, _ in seen),
                "earlier items seen": len(seen),
                "input tokens": "refused" if request.error else request.input_tokens,
            }
        )
        if request.error:
            break
    story = (
        f"{seller.name} sent {len(rows)} messages. The model should see the last {TURNS} whole turns and no more. "
        "The last request is drawn below."
    )
    t.scene(story, rows=rows, request=request, folder=t.folder)


def check(t: Trial) -> None:
    (seller, other), (thread, other_thread) = sellers(t, 2), threads(t, 2)
    turns: list[list[Line]] = []
    for number, text in enumerate(_script(t), 1):
        story = f'In turn {number}, {seller.name} wrote: "{textwrap.shorten(text, 80)}"'
        if number == 6:
            t.program.restart()
            story = f"The program restarted. {story}"
        _take_turn(t, story, (seller.id, thread), text, turns)
    _require_stored(t, turns)
    _take_turn(t, f"{seller.name} opened a second thread.", (seller.id, other_thread), "Good morning.", [])
    story = f"{other.name} wrote twice in a thread with the same id as {seller.name}'s first."
    others: list[list[Line]] = []
    for text in ("Good evening.", "I sell lamps."):
        _take_turn(t, story, (other.id, thread), text, others)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Read the labels on the earlier turns in the drawing. Who is holding them?",
                "For this model Agno sends the id of the last response in place of the history, and the server "
                "puts the whole chain in front. `num_history_runs` can only limit what Agno sends itself.",
                "`OpenAIResponses(..., store=False)` ends the chaining. So does `use_previous_response_id=False`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Look at the first earlier item in the refused request, and find it on disk. What comes before it?",
                "A turn has no fixed number of items, so no number is the right one. Every turn starts with a user "
                "message, and only there is it safe to cut.",
                'List the positions in `history` where `item.get("role") == "user"`, and slice from the last but '
                "one. Tool items have no role, and at first there are fewer than two turns.",
            ),
        ),
    ]
)
