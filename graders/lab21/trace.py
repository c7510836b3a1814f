"""Capstone, line 6: a failure can be explained afterwards, and each layer lives as long as it should."""

import time

from labkit.grading import Exercise, Trial

from ..common.erasure import require_erased
from ..story import names, orders, sellers, threads
from .world import Thread, forbid, memories_of, open_shop, require

DAY = 86_400


def _expire(t: Trial, days: int) -> None:
    t.program.call("expire", t.folder, time.time() + days * DAY)


def _require_renewed(chat: Thread, begun_by: int, toy: str) -> None:
    """A new message restarts the thread's 30 days. Stores count whole seconds, so it is sent a second later."""
    t = chat.t
    while (wait := begun_by + 1 - time.time()) > 0:
        time.sleep(wait)
    _expire(t, 29)
    story = "`expire` ran after 29 days, and the thread was gone too soon."
    require(t, story, chat.say("And the toy?"), [toy])

    t.program.call("expire", t.folder, float(begun_by + 30 * DAY))
    story = (
        "`expire` ran just over 30 days after the thread's first message, and just under 30 days after "
        "its last. The whole thread should still be there."
    )
    require(t, story, chat.say("What was the toy called?"), [toy])


def symptom(t: Trial) -> None:
    shop, (seller,), (thread,), (order,) = open_shop(t), sellers(t, 1), threads(t, 1), orders(t, 1)
    shop.outages[order] = "the carrier's gateway is down"
    chat = Thread(t, shop, seller, thread)
    answer = chat.send(f"Please track order {order}.").value
    story = f"{seller.name} asked where {order} is, while the carrier's gateway was down."
    t.scene(story, reply=str(answer), explain=str(chat.call("explain").value))


def check(t: Trial) -> None:
    shop, (seller, neighbour), (one, other) = open_shop(t), sellers(t, 2), threads(t, 2)
    (lost, fine, refunded), (gateway, brand, toy) = orders(t, 3), names(t, 3)
    shop.outages[lost] = f"gateway {gateway} is down"
    chat, second = Thread(t, shop, seller, one), Thread(t, shop, seller, other)
    second.say(f"My brand is {brand}.")
    require(
        t, "The tool `track` must return what the shop says.", second.say(f"Track order {fine}."), ["Hamburg"]
    )
    second.send(f"Please refund order {refunded}.")
    chat.say(f"The toy is called {toy}. Please track order {lost}.")
    begun_by = int(time.time()) + 1
    remembered = memories_of(t, seller)
    t.program.restart()

    def require_explained(story: str) -> None:
        lines = chat.texts("explain")
        if len(lines) != 1 or "track" not in lines[0] or gateway not in lines[0]:
            expected = f'one line, with "track" and "{shop.outages[lost]}"'
            t.fail(story, expected=expected, found=f"{lines!r:.400}")

    require_explained(f"A tool failed inside {seller.name}'s turn. The next day, you called `explain`.")
    for healthy in (second, Thread(t, shop, neighbour, one)):
        if lines := healthy.texts("explain"):
            story = f"No tool failed in {healthy.seller.name}'s thread `{healthy.id}`."
            t.fail(story, expected="`explain` returns []", found=f"{lines!r:.400}")
    _expire(t, 6)
    require_explained("`expire` ran after 6 days, when the trace should still be there.")

    _expire(t, 8)
    if lines := chat.texts("explain"):
        t.fail(
            "`expire` ran after 8 days, and the trace outlived it.", expected="[]", found=f"{lines!r:.400}"
        )
    _require_renewed(chat, begun_by, toy)

    _expire(t, 31)
    story = "`expire` ran after 31 days, when threads and their waiting refunds should be gone."
    require_erased(t, story, [toy, lost, refunded, gateway])
    forbid(t, story, chat.say("Hello again."), [toy])
    if (left := memories_of(t, seller)) != remembered:
        story = "`expire` ran after 31 days, and took memories with it."
        t.fail(story, expected=str(list(remembered.values())), found=str(list(left.values())))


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
