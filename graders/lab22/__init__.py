"""Lab 22: a request holds the few memories that bear on it, and they are the seller's own and up to date."""

from dataclasses import replace

from labkit.grading import Exercise, Lab, Trial

from ..story import brands, names, orders, sellers, streets
from .shelf import Memory, Shelf

_CARRIER = "Which carrier do I use?"
_SHARED = "Several sellers have told the assistant how they ship."


def _shipping(t: Trial, me: str) -> tuple[list[Memory], list[Memory]]:
    """The seller's, nearest first, and others' that are nearer still. Joined to its owner's, an id may collide."""
    carriers = iter(brands(t, 10))
    joints = {":": 0.82, "": 0.74, "-": 0.66, "/": 0.58, "_": 0.5}
    mine = [
        Memory(me, f"7{joint}1", f"I always ship with {next(carriers)}.", "carrier", similarity)
        for joint, similarity in joints.items()
    ]
    others = [
        Memory(f"{me}{joint}7", "1", f"We ship with {next(carriers)}.", "carrier", 0.9) for joint in joints
    ]
    return mine, others


def symptom(t: Trial) -> None:
    shelf, (seller, other), carriers = Shelf(t), sellers(t, 2), brands(t, 4)
    shelf.save(
        Memory(seller.id, "1", f"I always ship with {carriers[0]}.", "carrier", 0.62),
        *(
            Memory(
                other.id,
                f"m{number}",
                f"My carrier for zone {number} is {carrier}.",
                "carrier",
                0.9 - number / 20,
            )
            for number, carrier in enumerate(carriers[1:], 1)
        ),
    )
    request = shelf.send(seller.id, _CARRIER, "carrier").last
    t.scene(
        f'{seller.name} and {other.name} both said how they ship. Then {seller.name} asked "{_CARRIER}"',
        rows=shelf.rows(request, _CARRIER, "carrier"),
        request=request,
        mark=carriers,
    )


def _check_orders(t: Trial, shelf: Shelf, me: str, other: str, crowd: Memory) -> None:
    """Memories of other orders are nearer than those of the order that is asked about."""
    first, second, third, busy, moved, spare, *late = orders(t, 9)
    refunded = Memory(me, "refund", f"订单{first}已经退款。", "orders", 0.1)
    routine = Memory(me, "refund ", f"Invoices go to {names(t, 1)[0]}.", "orders", 0.2)
    awaited = Memory(crowd.owner, "awaited", f"We are waiting for {busy}.", "orders", 0.98)
    shelf.save(
        awaited,
        refunded,
        routine,
        Memory(me, "joined", f"Order {second} was packed with {first}.", "orders", 0.95),
        Memory(me, "crushed", f"The box of {spare} crushed that of {third}.", "orders", -0.4),
        Memory(me, "longer", f"Order {first}4 was cancelled.", "orders", 0.15),
        *(Memory(me, one, f"Order {one} is late.", "orders", 0.9 - n / 20) for n, one in enumerate(late)),
        *(
            Memory(me, one, f"Order {busy} was {one} before {spare}.", "orders", 0.05)
            for one in ("paid", "split", "returned")
        ),
        Memory(other, "refund", f"My order {first} is on hold.", "orders", 0.99),
    )
    shelf.restart_with_many({crowd: 105, awaited: 105, routine: 505})
    story = f"The program restarted, and the store grew by many memories that are like `{crowd.owner}`'s."
    shelf.ask(story, me, _CARRIER, "carrier")

    story, question = "A seller has many memories, and several are about orders.", f"Is order {first} late?"
    shelf.ask(story, me, question, "orders")
    shelf.ask(story, me, f"订单{second}和{third}怎么样了？", "orders")
    shelf.ask(story, me, f"Did {first} leave with {second}?", "orders")
    shelf.ask(story, me, f"What happened to {busy}?", "orders")

    shelf.save(replace(refunded, text=f"订单{moved}已经退款。"))
    story = f"A seller corrected a memory's order number from {first} to {moved}."
    shelf.ask(story, me, question, "orders", testing="edit")
    shelf.ask(story, me, f"Where is {moved}?", "weather", testing="edit")
    shelf.ask(
        f"{story} Another seller has a memory with the same id.", other, question, "orders", testing="edit"
    )
    shelf.save(replace(refunded, text="退款已经到账。"))
    story = "A seller took the order number out of a memory."
    shelf.ask(story, me, f"Where is {moved}?", "weather", testing="edit")


def check(t: Trial) -> None:
    shelf, (seller,), (street, old_street), (reader, other_reader) = (
        Shelf(t),
        sellers(t, 1),
        streets(t, 2),
        names(t, 2),
    )
    me = seller.id
    mine, others = _shipping(t, me)
    shelf.save(
        *t.random.sample(mine, len(mine)),
        *others,
        Memory(me.upper(), mine[0].id, "I deliver by bicycle.", "carrier", 0.95),
        Memory(me, "place", f"我的仓库在{street}。", "stock", 0.31),
        Memory(me, "Place", f"我以前住在{old_street}。", "stock", 0.29),
    )
    shelf.ask(_SHARED, me, _CARRIER, "carrier")
    shelf.ask("One memory is just near enough, and one is not.", me, "货放在哪里？", "stock")
    shelf.ask("No memory bears on the message.", me, "Will it rain tomorrow?", "weather")
    shelf.ask("A new seller has no memories.", f"new-{me}", _CARRIER, "carrier")

    story = "A seller replaced a memory about shipping with one about reports."
    shelf.save(replace(mine[0], text=f"Send my figures to {reader}.", topic="reports"))
    shelf.ask(story, me, "Who gets the reports?", "reports", testing="edit")
    shelf.ask(story, me, _CARRIER, "carrier", testing="edit")

    _check_orders(t, shelf, me, me.upper(), others[0])
    shelf.save(replace(mine[0], text=f"Send my figures to {other_reader}.", topic="reports"))
    shelf.ask(
        "A seller replaced a memory a second time.", me, "Who gets the reports?", "reports", testing="edit"
    )


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("remember", "reply"),
            symptom=symptom,
            hints=(
                "A label in `metadata` is not an owner. And the agent sends whatever the search returns, so do the "
                "search yourself, and choose from its results.",
                "`insert` and `search` both take `user_id`. A result has no score, but it has an `embedding`. Put a "
                'memory\'s orders in its metadata, and `search(..., filters={"orders": order})` finds them.',
                "On this store, `insert` never replaces a memory. Label each with its seller and its "
                "id, and call `remove_vectors_by_metadata` with both first. Then list the orders' memories and the "
                "near ones, drop repeats, and keep three.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("remember", "reply"),
            symptom=symptom,
            hints=(
                "`show` lists the memories by similarity. Which three did the store return, and what was left of "
                "them? Then ask what an edit does to the vector.",
                "`query_points` takes a `query_filter` and a `score_threshold`. `upsert` replaces the vector and the "
                "payload together. Put a memory's orders in its payload, so that a filter can find them.",
                'Search twice: with `FieldCondition(key="orders", match=MatchAny(any=...))` and no threshold, then '
                "with the threshold. Both need the seller's condition. Drop repeats, and keep three.",
            ),
        ),
    ],
    imports=(
        "agno.knowledge.knowledge",
        "agno.knowledge.reader.text_reader",
        "agno.vectordb.qdrant",
        "portalocker",
    ),
)
