"""Lab 01: a fact given before a restart reaches the model after it."""

from typing import Any

from labkit.grading import Exercise, Lab, Trial

from .common.conversations import QUESTION, Conversations
from .common.lookalikes import dotted, lookalike
from .story import orders, sellers, threads
from .turns import say

_FIRST_DAY, _NEXT_DAY = "WEST+12", "EAST-12"  # Time zones that are 24 hours apart.


def symptom(t: Trial) -> None:
    (seller,), (thread,), (order,) = sellers(t, 1), threads(t, 1), orders(t, 1)
    say(t, seller.id, thread, f"My order number is {order}.")
    t.program.restart()
    request = say(t, seller.id, thread, QUESTION).last
    story = (
        f"{seller.name} gave the order number {order}, the program restarted, and {seller.name} asked for it."
    )
    t.scene(story, request=request, folder=t.folder, mark=[order])


def _set_zone(answer: Any, zone: str) -> None:
    """Runs in the answer's process. Windows can't change a process's zone, so there the date stays."""
    import os
    import time

    if hasattr(time, "tzset"):
        os.environ["TZ"] = zone
        time.tzset()


def _restart_on_the_next_day(t: Trial) -> None:
    t.program.restart()
    t.program.run(_set_zone, _NEXT_DAY)


def check(t: Trial) -> None:
    (seller,), (thread,) = sellers(t, 1), threads(t, 1)
    name, talks = seller.name, Conversations(t)
    story = f"{name} gave an order number."
    t.program.run(_set_zone, _FIRST_DAY)
    (first,) = talks.open(story, (seller.id, dotted(f"{thread}（退货）")))
    _restart_on_the_next_day(t)
    talks.ask(f"{story} The next day, after a restart, {name} asked for the number.", first)
    talks.go_on(f"After a restart, {name} went on writing in the same thread.", first, 9)

    story = f"{name} opened more threads, with ids much like the first, and gave an order number in each."
    talks.open(story, (seller.id, lookalike(t, first.thread)), (seller.id, dotted(f"{thread}【退货】")))
    _restart_on_the_next_day(t)
    talks.ask(f"After another restart, {name} went back to the first thread.", first)
    talks.require_in_folder(first)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Compare the two sides of the drawing. The order number is on one of them.",
                "Saving a conversation and sending it again are separate switches. `db` is only the first.",
                "`Agent(..., add_history_to_context=True)` puts the session's last three runs into each request.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Look at the right side of the drawing. Where did the first turn go?",
                "A session with no file keeps its SQLite database in memory, and that ends with the process.",
                '`SQLiteSession(session_id, db_path)` takes a path, such as `folder / "chat.db"`.',
            ),
        ),
    ]
)
