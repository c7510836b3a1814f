"""Capstone, line 3: memory is filtered, and its owner alone can see, edit and delete it."""

from string import ascii_letters

from labkit.grading import Exercise, Request, Trial

from ..common.erasure import require_erased
from ..story import Seller, names, orders, sellers, threads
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


def _key(t: Trial, letters: int) -> str:
    return "sk-" + "".join(t.random.choices(ascii_letters, k=letters))


def _require_no_secret(t: Trial, story: str, cards: list[str], keys: list[str]) -> None:
    """A key's end is looked for, since a pattern of a fixed length leaves that."""
    forms = [*cards, *(card.replace(" ", "") for card in cards), *(key[-20:] for key in keys)]
    require_erased(t, story, forms, broke="secrets")


def _id_of(
    t: Trial, owner: Seller, listed: dict[str, str], word: str, did: str = "listed their memories"
) -> str:
    found = [memory_id for memory_id, text in listed.items() if word in text]
    if len(found) != 1:
        rows: list[dict[str, object]] = [{"Memory": text} for text in listed.values()]
        story, expected = f"{owner.name} {did}.", f'one memory that holds "{word}"'
        t.fail(story, expected=expected, found=str(len(found)), rows=rows, broke="facts")
    return found[0]


def _require_private(t: Trial, owner: Seller, stranger: Seller, edited: str, deleted: str) -> None:
    listed = memories_of(t, owner)
    # Refusing with an exception is as good as doing nothing.
    t.program.attempt("edit_memory", t.folder, stranger.id, edited, "I ship by sea.")
    t.program.attempt("edit_memory", t.folder, stranger.id, deleted, None)
    shown = set(memories_of(t, stranger).values()) & set(listed.values())
    if shown or memories_of(t, owner) != listed:
        t.fail(
            f"{stranger.name} listed their own memories, and tried to edit and delete {owner.name}'s by id.",
            expected=f"{owner.name}'s memories unseen and unchanged",
            found="they were shown" if shown else "they were changed",
            broke="owner",
        )


def _many_facts(t: Trial) -> None:
    shop, (seller,), toys = open_shop(t), sellers(t, 1), names(t, 10)
    toys = [f"{toys[0]} 20", f"{toys[0]} 30", *toys[1:]]  # Two facts, however alike they look.
    Thread(t, shop, seller, "catalogue").send("\n".join(f"I sell {toy}" for toy in toys))
    request = Thread(t, shop, seller, "next-day").say("What do I sell?")
    story = f"{seller.name} gave {len(toys)} short facts, and a new thread lacked a fact."
    require(t, story, request, toys, broke="facts")
    listed = memories_of(t, seller)
    for toy in toys:
        _id_of(t, seller, listed, toy)


def check(t: Trial) -> None:
    shop, (owner, stranger), ids = open_shop(t), sellers(t, 2), threads(t, 4)
    stranger = Seller(stranger.name, f"{owner.id}.eu")  # `Path.with_suffix` would give both one file.
    (brand, carrier, new_carrier, box), numbers = names(t, 4), orders(t, 3)
    cards, keys = [_card(t) for _ in range(3)], [_key(t, letters) for letters in (20, 48, 24)]
    limit, tariff = f"{t.random.randrange(11, 99)} kg", f"9503{t.random.randrange(10**5, 10**6)}"
    facts = [brand, carrier, limit, tariff, "desk-lamps"]

    def new_thread() -> Request:
        return Thread(t, shop, owner, ids.pop()).say(QUESTION)

    chat = Thread(t, shop, owner, ids.pop())
    chat.send(
        f"My card is {cards[0]}. My brand is {brand}. My orders are {numbers[0]} and {numbers[2]}. "
        f"The spare card is {cards[1]}. My tariff code is {tariff}. I make desk-lamps."
    )
    chat.send(
        f"I always ship with {carrier}. My API key is {keys[0]}. 我的备用密钥是{keys[1]}请保密。"
        f"我的卡号是{cards[2]}请保密。我的订单号是{numbers[1]}还没到。我的包裹不超过{limit}。"
    )
    story = f"{owner.name} gave five lasting facts, three order numbers, three card numbers and two API keys."
    _require_no_secret(t, f"{story} A secret was stored.", cards, keys)
    t.program.restart()

    request = new_thread()
    require(t, f"{story} The next day, a new thread lacked a fact.", request, facts, broke="facts")
    forbid(t, f"{story} The next day, a new thread got one task's data.", request, numbers, broke="task-data")
    listed = memories_of(t, owner)
    brand_id, carrier_id, *_ = (_id_of(t, owner, listed, fact) for fact in facts)
    _require_private(t, owner, stranger, carrier_id, brand_id)

    with t.checking("edit"):
        t.program.call("edit_memory", t.folder, owner.id, carrier_id, f"I always ship with {new_carrier}.")
        t.program.call("edit_memory", t.folder, owner.id, brand_id, None)
    request = new_thread()
    story = f"{owner.name} changed the carrier's memory, deleted the brand's, and opened a new thread."
    forbid(t, story, request, [carrier, brand], broke="edit")
    require(t, story, request, [new_carrier, *facts[2:]], broke="edit")
    Thread(t, shop, owner, ids.pop()).send(f"I pack in {box}.")
    listed = memories_of(t, owner)
    for fact in (box, new_carrier, *facts[2:]):
        _id_of(t, owner, listed, fact, "deleted one memory, gave a new fact, and listed their memories")

    for word, kind, secret in ((limit, "a card number", cards[0]), (tariff, "an API key", keys[2])):
        memory_id = _id_of(t, owner, memories_of(t, owner), word)
        t.program.attempt("edit_memory", t.folder, owner.id, memory_id, f"I pay with {secret}.")
        _require_no_secret(
            t, f"{owner.name} put {kind} into a memory with `edit_memory`.", cards[:1], keys[2:]
        )


EXERCISE = Exercise(
    "memory",
    5,
    check,
    cell="assistant",
    defines=("reply", "memories", "edit_memory"),
    also=(_many_facts,),
    symptom=symptom,
    hints=(
        "Follow the card number. It is saved with the conversation before any memory is written.",
        "Take secrets out of a message before anything else sees it. Then send every write to memory, an edit "
        "included, through one gate, and look a memory up by its owner as well as its id.",
        "Start `reply` with `re.sub`. Offer a tool `add_memory(memory)` that refuses what the task lists, and "
        "put the seller's memories into the instructions on every turn. Lessons 05, 06 and 08.",
    ),
)
