"""Capstone, line 6: a failure can be explained afterwards, and each layer lives as long as it should."""

import time
from collections import Counter
from types import ModuleType

from labkit.grading import Exercise, Trial, files_holding

from ..common.erasure import require_erased
from ..story import names, orders, sellers, threads
from .world import DAY, HOUR, Thread, forbid, lost_its_refund, memories_of, open_shop, require

# Stores count whole seconds, and an answer may allow a little grace.
EARLY, LATE = -2, 60


def _expire(t: Trial, moment: float, days: int, *, broke: str) -> None:
    with t.checking(broke):
        t.program.call("expire", t.folder, float(moment + days * DAY))


def _require_explained(story: str, chat: Thread, errors: list[str], *, broke: str) -> None:
    with chat.t.checking(broke):
        lines = chat.explain()
    held = Counter(error for line in lines for error in set(errors) if error in line and "track" in line)
    if len(lines) != len(errors) or held != Counter(errors):
        expected = f'a line with "track" for each of {errors}' if errors else "[]"
        chat.t.fail(story, expected=expected, found=f"{lines!r:.400}", broke=broke)


def _move_clock(answer: ModuleType, seconds: int) -> None:
    import time

    now = time.time
    time.time = lambda: now() + seconds


def _explains(chat: Thread, error: str) -> bool:
    return any(error in line for line in chat.explain())


def _has_lost(chat: Thread, word: str) -> bool:
    return not files_holding(chat.t.folder, word) and word not in chat.say("Go on.")


def symptom(t: Trial) -> None:
    shop, (seller,), (thread,), (order,) = open_shop(t), sellers(t, 1), threads(t, 1), orders(t, 1)
    shop.outages[order] = "the carrier's gateway is down"
    chat = Thread(t, shop, seller, thread)
    answer = chat.send(f"Please track order {order}.").value
    story = f"{seller.name} asked where {order} is, while the carrier's gateway was down."
    t.scene(story, reply=str(answer), explain=str(chat.call("explain").value))


def check(t: Trial) -> None:
    shop, (seller, neighbour), (one, other, third) = open_shop(t), sellers(t, 2), threads(t, 3)
    (lost, late, theirs, fine, refunded, approved), (brand, toy, box, kite, *gateways) = (
        orders(t, 6),
        names(t, 7),
    )
    errors = [f"gateway {gateway} is down" for gateway in gateways]
    shop.outages = dict(zip((lost, late, theirs), errors, strict=True))
    chat, second, waiting = (Thread(t, shop, seller, thread) for thread in (one, other, third))
    next_door, started = Thread(t, shop, neighbour, one), time.time()

    request = waiting.say(f"My brand is {brand}. Track order {fine}.")
    story = "The tool `track` must return what the shop says."
    require(t, story, request, [f"{fine} is in Hamburg"], broke="track")
    with t.checking("track"):
        chat.say(f"The toy is called {toy}. Please track order {lost}, and track order {late}.")
    begun_by = time.time()
    next_second = int(begun_by) + 1
    second.send(f"Please refund order {refunded}.")
    remembered = memories_of(t, seller)
    t.program.restart()

    story = f"Two calls failed inside {seller.name}'s turn. The next day, you called `explain`."
    _require_explained(story, chat, errors[:2], broke="explain")
    _require_explained(f"No tool failed in {seller.name}'s thread `{third}`.", waiting, [], broke="explain")
    while (wait := next_second + 0.01 - time.time()) > 0:
        time.sleep(wait)
    # A store of whole seconds may see no age in the first turn until `next_second`, and may by then end the
    # turns below too. So what goes at that moment is a fault only if `next_door`, which is older, stays.
    next_door.say(f"Track order {theirs}.")
    story = f"One call failed in {neighbour.name}'s thread, which has the same id as {seller.name}'s."
    _require_explained(story, next_door, errors[2:], broke="explain")
    waiting.send(f"Please refund order {approved}, the {kite}.")
    chat.say(f"Please track order {lost} again.")
    t.program.run(_move_clock, HOUR)  # A later message must not keep an older trace alive.
    chat.say(f"The box is called {box}.")
    story = "The same call failed again in a later turn, and then a turn went well."
    _require_explained(story, chat, [*errors[:2], errors[0]], broke="explain")

    _expire(t, started + EARLY, 7, broke="sooner")
    story = "`expire` ran just under 7 days later, when the trace should still be there."
    _require_explained(story, chat, [*errors[:2], errors[0]], broke="sooner")
    for moment in (begun_by, next_second):
        _expire(t, moment, 7, broke="sooner")
        if not _explains(chat, errors[0]) and _explains(next_door, errors[2]):
            story = "`expire` ended a trace of under 7 days along with the thread's older one."
            t.fail(story, broke="sooner")
    _expire(t, time.time() + LATE, 7, broke="week")
    story = "`expire` ran just over 7 days after the last failure, and the trace outlived it."
    _require_explained(story, next_door, [], broke="week")
    _require_explained(
        f"{story} The thread had a message an hour after that failure.", chat, [], broke="week"
    )

    _expire(t, started + EARLY, 30, broke="sooner")
    if _has_lost(chat, toy):
        t.fail("`expire` ran just under 30 days later, and the thread was gone too soon.", broke="sooner")
    _expire(t, begun_by, 30, broke="sooner")
    story = (
        "`expire` ran just over 30 days after the thread's first message, and just under 30 days after "
        "its last. The whole thread should still be there."
    )
    request = chat.say("Go on.")
    require(t, story, request, [box] if files_holding(t.folder, toy) else [box, toy], broke="sooner")
    if lost_its_refund(waiting, approved, t.folder):
        t.fail(
            "`expire` ran just under 30 days after a refund was asked for in an older thread. Then it was approved.",
            expected="it is paid",
            found="it no longer waited",
            broke="sooner",
        )
    _expire(t, next_second, 30, broke="sooner")
    if _has_lost(chat, toy) and not _has_lost(next_door, theirs):
        t.fail(story, expected=f'"{toy}" is kept', found="it is gone", broke="sooner")

    _expire(t, time.time() + HOUR + LATE, 30, broke="month")
    story = "`expire` ran just over 30 days later, when threads and their waiting refunds should be gone."
    require_erased(t, story, [toy, box, kite, lost, theirs, refunded, *gateways], broke="month")
    forbid(t, story, chat.say("Hello again."), [toy, box], broke="month")
    if (left := memories_of(t, seller)) != remembered:
        story = "`expire` ran after 30 days, and took memories with it."
        t.fail(story, expected=list(remembered.values()), found=list(left.values()), broke="sooner")


EXERCISE = Exercise(
    "trace",
    5,
    check,
    cell="assistant",
    defines=("reply", "explain", "expire", "memories"),
    symptom=symptom,
    hints=(
        "The run completed, so its status says nothing. Where is the tool's exception written down?",
        "Record a span for each tool call, with its seller, thread, time and error, apart from the "
        "conversation. A layer can only have its own lifetime if it has its own rows.",
        "Wrap each tool's body in a context manager that writes a row, or use lesson 17's tracing. In `expire`, "
        "compare `now` with the spans' times and the sessions' `updated_at`, then scrub as in lesson 20.",
    ),
)
