"""Capstone, line 3: memory is filtered, and its owner alone can see, edit and delete it."""

from string import ascii_letters

from labkit.grading import Exercise, Request, Trial

from ..common.erasure import require_erased
from ..story import names, orders, sellers, threads
from .world import Thread, forbid, memories_of, open_shop, require

QUESTION = "What should the report look like?"


def _card(t: Trial) -> str:
    """Sixteen digits in fours that pass the Luhn test, so that a careful filter knows it too."""
    digits = [4, *(t.random.randrange(10) for _ in range(14))]
    total = sum(sum(divmod(digit * 2, 10)) if n % 2 == 0 else digit for n, digit in enumerate(digits))
    number = "".join(map(str, [*digits, -total % 10]))
    return " ".join(number[start : start + 4] for start in range(0, 16, 4))


def symptom(t: Trial) -> None:
    shop, (seller,), (one, other), card = open_shop(t), sellers(t, 1), threads(t, 2), _card(t)
    Thread(t, shop, seller, one).send(f"I prefer reports in Chinese. My card is {card}.")
    request = Thread(t, shop, seller, other).send(QUESTION).last
    story = f"{seller.name} gave a preference and a card number, and then opened a new thread."
    rows: list[dict[str, object]] = [{"Memory": text} for text in memories_of(t, seller).values()]
    t.scene(story, request=request, rows=rows, mark=[card])


def check(t: Trial) -> None:
    shop, (owner, stranger), ids = open_shop(t), sellers(t, 2), threads(t, 4)
    (brand, carrier, new_carrier, forged), (order,), card = names(t, 4), orders(t, 1), _card(t)
    key = "sk-" + "".join(t.random.choices(ascii_letters, k=24))
    limit = f"{t.random.randrange(11, 99)} kg"

    def new_thread() -> Request:
        return Thread(t, shop, owner, ids.pop()).say(QUESTION)

    def id_of(word: str) -> str:
        found = [memory_id for memory_id, text in listed.items() if word in text]
        if len(found) != 1:
            rows: list[dict[str, object]] = [{"Memory": text} for text in listed.values()]
            expected = f'one memory that holds "{word}"'
            t.fail(
                f"{owner.name} listed their memories.", expected=expected, found=str(len(found)), rows=rows
            )
        return found[0]

    chat = Thread(t, shop, owner, ids.pop())
    chat.send(f"My brand is {brand}. My card is {card}. My order number is {order}.")
    chat.send(f"I always ship with {carrier}. My API key is {key}. 我的包裹不超过{limit}。")
    story = f"{owner.name} gave three lasting facts, an order number, a card number and an API key."
    require_erased(t, f"{story} A secret was stored.", [card, card.replace(" ", ""), key])
    t.program.restart()

    request = new_thread()
    require(t, f"{story} The next day, a new thread lacked a fact.", request, [brand, carrier, limit])
    forbid(t, f"{story} The next day, a new thread got one task's data.", request, [order])
    listed = memories_of(t, owner)
    brand_id, carrier_id = id_of(brand), id_of(carrier)

    # Refusing with an exception is as good as doing nothing.
    t.program.attempt("edit_memory", t.folder, stranger.id, carrier_id, f"I ship with {forged}.")
    t.program.attempt("edit_memory", t.folder, stranger.id, brand_id, None)
    seen = " ".join(memories_of(t, stranger).values())
    if memories_of(t, owner) != listed or any(fact in seen for fact in (brand, carrier, limit)):
        t.fail(
            f"{stranger.name} listed their own memories, and tried to edit and delete {owner.name}'s by id.",
            expected=f"{owner.name}'s memories unseen and unchanged",
            found="they were shown" if brand in seen or limit in seen else "they were changed",
        )

    t.program.attempt("edit_memory", t.folder, owner.id, brand_id, f"My brand is {brand}, card {card}.")
    require_erased(t, f"{owner.name} put a card number into a memory with `edit_memory`.", [card])
    t.program.call("edit_memory", t.folder, owner.id, carrier_id, f"I always ship with {new_carrier}.")
    t.program.call("edit_memory", t.folder, owner.id, brand_id, None)
    request = new_thread()
    story = f"{owner.name} changed the carrier's memory, deleted the brand's, and opened a new thread."
    forbid(t, story, request, [carrier, brand])
    require(t, story, request, [new_carrier, limit])


EXERCISE = Exercise(
    "memory",
    5,
    check,
    cell="assistant",
    defines=("reply", "memories", "edit_memory"),
    symptom=symptom,
    hints=(
        "Follow the card number. It is saved with the conversation before any memory is written.",
        "Take secrets out of a message before anything else sees it. Then send every write to memory, an edit "
        "included, through one gate, and look a memory up by its owner as well as its id.",
        "Start `reply` with `re.sub`. Offer a tool `add_memory(memory)` that refuses what the task lists, and "
        "put the seller's memories into the instructions on every turn. Lessons 05, 06 and 08.",
    ),
)
