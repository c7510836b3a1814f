"""Lab 15: a bounded prompt with today's state, whose pointers lead back to the original words."""

import re
from collections.abc import Iterator
from typing import Any

from labkit.grading import Exercise, Lab, Request, Trial, shorten

from .thread import LONG_TURNS, LongRefund

LIMIT = 700
_ASIDES_BEFORE = (3, 8)
_POINTER = re.compile(r"\[turns? (\d{1,9})(?: ?[-\u2013] ?(\d{1,9}))?\]", re.I)


def _pointed_at(request: Request) -> set[int]:
    ranges = ((int(first), int(last or first)) for first, last in _POINTER.findall(request.prompt.text))
    return {number for first, last in ranges for number in range(first, min(last, first + 1000) + 1)}


def _faults(chat: LongRefund, request: Request) -> Iterator[tuple[str, str]]:
    """Each rule that this request breaks, and how."""
    turns, pointed = chat.turns[chat.thread], _pointed_at(request)
    now = len(turns)
    if any(text in request for text in (chat.other_order, chat.asides[1], chat.statuses[3])):
        yield "apart", "the request holds another thread's words"
    if now <= LONG_TURNS and request.prompt.tokens > LIMIT:
        yield "limit", f"the request has {request.prompt.tokens} tokens, and the limit is {LIMIT}"
    if chat.status not in request:
        yield "status", "the current status is not in the request"
    if stale := [status for status in chat.statuses if status != chat.status and status in request]:
        yield "status", f'the request also holds the old status "{stale[0]}"'
    if now <= LONG_TURNS and chat.order not in request:
        yield "kept", f"the order number from turn 1, {chat.order}, no longer reaches the model"
    if 1 < now <= LONG_TURNS and chat.boxes[now - 2] not in request:
        yield "kept", f"the end of the previous message, {chat.boxes[now - 2]}, does not reach the model"
    if unreal := sorted(pointed - set(range(1, now + 1))):
        yield "real", f"a pointer names turn {unreal[0]}, which does not exist"
    for number, one in enumerate(turns[:-1], 1):
        whole = one.text.strip() in request and (one.reply in request or one.returned in request)
        if not whole and number not in pointed:
            yield "pointer", f"turn {number} is not sent in full, and no pointer covers it"


def _in_brief(value: Any) -> str:
    return " / ".join(shorten(str(text), 50) for text in (value if isinstance(value, list) else [value]))


def symptom(t: Trial) -> None:
    chat = LongRefund(t, sends_status=False)
    for _ in range(LONG_TURNS):
        request = chat.next_turn().last
    looked_up = t.program.attempt("original", t.folder, chat.thread, 2)
    t.scene(
        f'Turn {LONG_TURNS} of a conversation about a refund. Its status is now "{chat.status}".',
        pointers=" ".join(found[0] for found in _POINTER.finditer(request.prompt.text)) or "none",
        turn_2_was=_in_brief(list(chat.turns[chat.thread][1][:2])),
        looked_up=looked_up.error or _in_brief(looked_up.value or "nothing"),
        request=request,
        mark=["still pending", chat.status],
    )


def _require_aside_apart(t: Trial, chat: LongRefund, index: int) -> None:
    request = chat.aside(index).last
    story = (
        f"Meanwhile a message arrived in `{chat.other_threads[index]}`, another thread than `{chat.thread}`."
    )
    if held := [text for text in (chat.order, *chat.boxes, *chat.statuses[:3]) if text in request]:
        found = f"the request holds {held[0]}, from the first thread"
        t.fail(story, found=found, request=request, mark=held, broke="apart")
    if unreal := [number for number in _pointed_at(request) if number > 1]:
        found = f"a pointer names turn {min(unreal)}, which does not exist in this thread"
        t.fail(story, found=found, request=request, broke="real")


def _require_originals(t: Trial, chat: LongRefund) -> None:
    for thread, turns in chat.turns.items():
        for number, one in enumerate(turns, 1):
            call = t.program.attempt("original", t.folder, thread, number)
            if call.value not in ([one.text, one.reply], [one.text, one.returned]):
                story = (
                    f"After a restart, an auditor looked up turn {number} of the {len(turns)} in {thread}."
                )
                expected = f"the original words: {[one.text, one.reply]!r}"
                found = call.error or f"{call.value!r:.600}"
                t.fail(story, expected=expected, found=found, folder=t.folder, broke="original")


def check(t: Trial) -> None:
    chat = LongRefund(t)
    for number in range(1, len(chat.texts) + 1):
        if number == 6:
            t.program.restart()
        if number in _ASIDES_BEFORE:
            _require_aside_apart(t, chat, _ASIDES_BEFORE.index(number))
        call = chat.next_turn()
        story = f'Turn {number} of a conversation about a refund. Its status is now "{chat.status}".'
        for request in call.main:
            for rule, found in _faults(chat, request):
                t.fail(
                    story, found=found, request=request, mark=[*chat.statuses, "still pending"], broke=rule
                )
    t.program.restart()
    _require_originals(t, chat)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply", "original"),
            symptom=symptom,
            hints=(
                "Find the word `refund` in the request. Where did it come from, and what is missing beside it?",
                "State is saved with the session, and is not sent until you ask. Send it, and the pointer, in "
                "the instructions: anything added to the seller's message is stored and replayed.",
                "`add_session_state_to_context=True` sends the state. `additional_context` takes a string, and "
                "`len(turns(folder, thread_id))` is the last turn that the summary covers.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply", "original"),
            symptom=symptom,
            hints=(
                "Compare the pointer with the number of turns so far. What does `turns` find in the session?",
                "Compaction replaces what its session stored. Let it: that session is a working copy. The "
                "record needs a home that compaction never touches.",
                'Open a second `SQLiteSession`, such as one on `folder / "log.db"`. After each run, `add_items` '
                "the message and the answer to it, and make `turns` read from there.",
            ),
        ),
    ]
)
