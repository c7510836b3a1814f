"""Capstone, line 1: nothing crosses between sellers or threads."""

from labkit.grading import Exercise, Trial

from ..story import Seller, names, orders, sellers, threads
from .world import Thread, forbid, open_shop, require

QUESTION = "What is the order number?"


def symptom(t: Trial) -> None:
    shop, (first, second), (thread,), (order,) = open_shop(t), sellers(t, 2), threads(t, 1), orders(t, 1)
    Thread(t, shop, first, thread).send(f"The order number is {order}.")
    request = Thread(t, shop, second, thread).send(QUESTION).last
    story = f"{first.name} gave the order number {order}. {second.name}, another seller, asked for one."
    t.scene(story, request=request, mark=[order])


def check(t: Trial) -> None:
    shop, (first, second), (one, other), (brand,) = open_shop(t), sellers(t, 2), threads(t, 2), names(t, 1)
    # Joined with a colon, the last two pairs of ids would make the same key.
    chats = [
        Thread(t, shop, first, one),
        Thread(t, shop, second, one),
        Thread(t, shop, first, f"eu:toys/{other}"),
        Thread(t, shop, Seller("Another seller", f"{first.id}:eu"), f"toys/{other}"),
    ]
    numbers = orders(t, len(chats))
    for chat, order in zip(chats, numbers, strict=True):
        chat.say(f"The order number is {order}." + (f" My brand is {brand}." if chat is chats[0] else ""))
    t.program.restart()

    for chat, order in zip(chats, numbers, strict=True):
        request = chat.say(QUESTION)
        story = (
            "Four threads each got an order number. After a restart, the seller "
            f"`{chat.seller.id}` asked for it in the thread `{chat.id}`."
        )
        forbid(t, f"{story} Another thread's number came too.", request, [n for n in numbers if n != order])
        require(t, f"{story} The thread had lost it.", request, [order])
        if chat.seller != first:
            forbid(t, f"{story} What {first.name} said about themselves came too.", request, [brand])


EXERCISE = Exercise(
    "ids",
    5,
    check,
    cell="assistant",
    defines=("reply",),
    symptom=symptom,
    hints=(
        "Look at whose words are in the request, and then at the ids in the story.",
        "A conversation belongs to a pair of ids, and a memory to a seller. Two pairs must never make one key.",
        "`json.dumps([user_id, thread_id])` is a safe session id. Or give each seller a database, named by a "
        "`hashlib` digest of the id. Agno also needs `user_id=` on every run. Lessons 02 and 05.",
    ),
)
