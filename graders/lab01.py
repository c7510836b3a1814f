"""Lab 01: a fact given before a restart reaches the model after it."""

from labkit.grading import Exercise, Lab, Request, Trial, files_holding

from .story import orders, say, sellers, threads

QUESTION = "What is my order number?"


def _where(t: Trial, text: str) -> str:
    files = [name.removesuffix("-wal") for name in files_holding(t.folder, text)]
    return f"it is in {files[0]}, so saving worked" if files else "it is in no file in `folder`"


def _require_once(t: Trial, story: str, request: Request, order: str) -> None:
    times = request.count(order, "user") + request.count(order, "system")
    if times != 1:
        t.fail(
            story,
            expected=f'"{order}" once in the request',
            found=f"it is there {times} times"
            if times
            else f"none of its {len(request.items)} items holds it",
            stored=_where(t, order),
            request=request,
            folder=t.folder,
            mark=[order],
        )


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
    (seller,), (thread, other_thread), (order, other_order) = sellers(t, 1), threads(t, 2), orders(t, 2)
    name = seller.name
    say(t, seller.id, thread, f"My order number is {order}.")
    say(t, seller.id, thread, "我卖玩具，想发货到德国。")
    t.program.restart()

    request = say(t, seller.id, thread, QUESTION).last
    story = f"{name} gave an order number and sent one more message. After a restart, {name} asked for the number."
    _require_once(t, story, request, order)
    if "我卖玩具" not in request or not any(item.role == "assistant" for item in request.items):
        expected = "both earlier turns: the seller's messages and the assistant's replies"
        t.fail(story, expected=expected, found="part of the conversation is missing", request=request)
    if not files_holding(t.folder, order):
        story = "The conversation came back, but not from `folder`, the one place that survives a deployment."
        t.fail(story, expected=f'"{order}" in a file in `folder`', found="it is in none", folder=t.folder)

    say(t, seller.id, other_thread, f"My order number is {other_order}.")
    request = say(t, seller.id, other_thread, QUESTION).last
    story = f"{name} opened a second thread, gave another order number and asked for it."
    if order in request:
        found = f'"{order}", from the first thread'
        t.fail(story, expected="only this thread's messages", found=found, request=request, mark=[order])
    _require_once(t, story, request, other_order)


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
