"""Lab 01: a fact given before a restart reaches the model after it."""

from labkit.grading import Exercise, Lab, Trial

from .common.conversations import QUESTION, Conversations
from .common.lookalikes import dotted, lookalike
from .story import orders, sellers, threads
from .turns import say


def symptom(t: Trial) -> None:
    (seller,), (thread,), (order,) = sellers(t, 1), threads(t, 1), orders(t, 1)
    say(t, seller.id, thread, f"My order number is {order}.")
    t.program.restart()
    request = say(t, seller.id, thread, QUESTION).last
    story = (
        f"{seller.name} gave the order number {order}, the program restarted, and {seller.name} asked for it."
    )
    t.scene(story, request=request, folder=t.folder, mark=[order])


def check(t: Trial) -> None:
    (seller,), (thread,) = sellers(t, 1), threads(t, 1)
    name, talks = seller.name, Conversations(t)
    story = f"{name} gave an order number."
    (first,) = talks.open(story, (seller.id, dotted(thread)))
    t.program.restart()
    talks.ask(f"{story} After a restart, {name} asked for the number.", first)
    talks.go_on(f"After a restart, {name} went on writing in the same thread.", first, 9)

    story = f"{name} opened more threads, with ids much like the first, and gave an order number in each."
    talks.open(story, (seller.id, lookalike(t, first.thread)), (seller.id, f"{first.thread}-"))
    t.program.restart()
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
