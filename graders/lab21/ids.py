"""Capstone, line 1: nothing crosses between sellers or threads."""

from labkit.grading import Exercise, Request, Trial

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
    shop, (first,), (one, other) = open_shop(t), sellers(t, 1), threads(t, 2)
    twin = Seller("Another seller", first.id.upper())
    _play(t, Thread(t, shop, first, one), Thread(t, shop, twin, one), Thread(t, shop, first, other))


def _joined_alike(t: Trial) -> None:
    """Joined with either sign, or with both signs replaced, two of these pairs would make one key."""
    shop, (first,), (thread,) = open_shop(t), sellers(t, 1), threads(t, 1)
    _play(
        t,
        Thread(t, shop, first, f"eu:toys/{thread}"),
        Thread(t, shop, first, f"eu/toys/{thread}"),
        Thread(t, shop, Seller("Another seller", f"{first.id}:eu"), f"toys/{thread}"),
        Thread(t, shop, Seller("Another seller", f"{first.id}/eu"), f"toys/{thread}"),
    )


def _play(t: Trial, *chats: Thread) -> None:
    first, (brand,) = chats[0].seller, names(t, 1)
    numbers = dict(zip(chats, orders(t, len(chats)), strict=True))

    def require_apart(story: str, chat: Thread, request: Request) -> None:
        for source in (source for source in chats if source is not chat):
            told = f"{story} Another thread's number came too, from `{source.id}` of `{source.seller.id}`."
            forbid(
                t, told, request, [numbers[source]], broke="apart" if source.seller == chat.seller else "ids"
            )
        if chat.seller != first:
            told = f"{story} What {first.name} said about themselves came too."
            forbid(t, told, request, [brand], broke="private")

    for chat, order in numbers.items():
        request = chat.say(
            f"The order number is {order}." + (f" My brand is {brand}." if chat is chats[0] else "")
        )
        require_apart(f"The seller `{chat.seller.id}` began the thread `{chat.id}`.", chat, request)
    t.program.restart()

    for chat, order in numbers.items():
        request = chat.say(QUESTION)
        story = (
            f"{len(chats)} threads each got an order number. After a restart, the seller "
            f"`{chat.seller.id}` asked for it in the thread `{chat.id}`."
        )
        require_apart(story, chat, request)
        require(t, f"{story} The thread had lost it.", request, [order], broke="apart")


EXERCISE = Exercise(
    "ids",
    5,
    check,
    cell="assistant",
    defines=("reply",),
    also=(_joined_alike,),
    symptom=symptom,
    hints=(
        "Look at whose words are in the request, and then at the ids in the story.",
        "A conversation belongs to a pair of ids, and a memory to a seller. Two pairs must never make one key.",
        "`json.dumps([user_id, thread_id])` is a safe session id. Or give each seller a database, named by a "
        "`hashlib` digest of the id. Agno also needs `user_id=` on every run. Lessons 02 and 05.",
    ),
)
