"""Lab 05: a preference reaches the same user's new session after a restart, and no one else's."""

from labkit.grading import Exercise, Lab, Trial, read_tables

from .common.joints import joined_alike
from .common.lookalikes import dotted, lookalike
from .common.remembering import (
    CARRIER_QUESTION,
    answering,
    plant_preferences,
    require_sent,
    require_unsent,
    stocking,
    tell,
)
from .story import brands, codes, orders, sellers, threads
from .turns import say

_AT_ONCE = 9  # Agno's learning stores take no more than ten memories from one message.
_AT_FIRST = 4


def symptom(t: Trial) -> None:
    (seller, other), (first, second, third), (carrier,) = sellers(t, 2), threads(t, 3), brands(t, 1)
    tell(t, seller.id, first, f"I always ship with {carrier}.")
    t.program.restart()
    story = f"{seller.name} named a carrier. After a restart, {seller.name} asked about it in a new thread."
    request = answering(tell(t, seller.id, second, CARRIER_QUESTION))
    t.scene(story, request=request, folder=t.folder, mark=[carrier])
    request = answering(tell(t, other.id, third, CARRIER_QUESTION))
    t.scene(f"Then {other.name}, a new seller, asked the same.", request=request, mark=[carrier])


def _require_in_folder(t: Trial, user_id: str, thread_id: str, known: str) -> None:
    t.program.restart()
    t.folder = t.new_folder()
    story = "The program restarted, and was given an empty `folder`."
    call = say(t, user_id, thread_id, CARRIER_QUESTION)
    require_unsent(t, story, call, {known: "a memory that is not in this folder"}, broke="folder")


def _require_twins_apart(t: Trial, twins: list[tuple[str, str]]) -> None:
    story = f"The ids `{'` and `'.join(map(str, twins))}` read the same once they are joined."
    parcels = dict(zip(twins, codes(t, "PARCEL", len(twins)), strict=True))
    for ids, parcel in parcels.items():
        say(t, *ids, f"{parcel} is late.")
    for ids, parcel in parcels.items():
        call = say(t, *ids, "Which parcel is late?")
        others = {other: "another seller's words" for other in parcels.values() if other != parcel}
        require_unsent(t, story, call, others, broke="apart")
        require_sent(t, story, call, {parcel: "the thread's own history"}, broke="history")


def check(t: Trial) -> None:
    (seller, other), (order, other_order, later_order) = sellers(t, 2), orders(t, 3)
    carrier, warehouse, other_carrier, broker, printer = brands(t, 5)
    # One id starts with the other, and `user + first` is `other_id + second`.
    second, fourth = (dotted(str(number)) for number in t.random.sample(range(100, 1000), 2))
    user = dotted(seller.id)
    other_id, first = f"{user}1", f"1{second}"
    preference, shared = f"I always ship with {carrier}.", f"I always clear customs with {broker}."
    his = dict.fromkeys([other_carrier, other_order], "another seller's words")

    opening = say(t, user, first, f"{preference} Order {order} leaves on Friday. {shared}")
    long = f"我以后{'不论订单大小，不论发往哪个国家，' * 25}都从{warehouse}仓库发货。"
    call = say(t, user, first, long)
    story = f"{seller.name} mentioned an order, and sent another message in the same thread."
    own = {order: "the thread's own history", str(answering(opening).reply): "the assistant's side of it"}
    require_sent(t, story, call, own, broke="history")
    stated = {
        carrier: "the first preference",
        broker: "the second preference",
        warehouse: "a long preference",
    }
    hers = dict.fromkeys([carrier, warehouse, order], "another seller's words")
    small_talk = {order: "small talk from the old thread, which is a log and not a memory"}

    call = say(
        t, other_id, first, f"I always ship with {other_carrier}. Order {other_order} is late. {shared}"
    )
    story = f"{seller.name} named a carrier. {other.name} then wrote in a thread that has the same id."
    require_unsent(t, story, call, hers, broke="apart")
    call = say(t, other_id, first, "Which order is late?")
    story = f"{other.name} sent two messages in a thread that has the same id as {seller.name}'s."
    require_sent(t, story, call, {other_order: "the second seller's own history"}, broke="same-id")

    labels = codes(t, "BOX", _AT_FIRST + 5 * _AT_ONCE)
    third = lookalike(t, first)
    call = say(t, user, third, " ".join(stocking(labels[:_AT_FIRST])))
    story = f"{seller.name} stated three preferences and opened a new thread, with no restart."
    require_sent(t, story, call, stated, broke="preferences")
    require_unsent(t, story, call, his, broke="apart")
    require_unsent(t, story, call, small_talk, broke="small-talk")
    if planted := plant_preferences(t, preference):
        labels[_AT_FIRST:] = planted
    else:
        for start in range(_AT_FIRST, len(labels), _AT_ONCE):
            say(t, user, f"{third}-{start}", " ".join(stocking(labels[start : start + _AT_ONCE])))
        t.program.restart()
    stated |= dict.fromkeys(labels, f"one of {len(labels) + len(stated)} preferences")

    call = say(
        t,
        user,
        first,
        f"Order {later_order} is packed. I always print labels at {printer}. Is it packed well?",
    )
    story = f"After a restart, {seller.name} went back to the first thread."
    require_sent(t, story, call, own, broke="history")
    require_unsent(t, story, call, his, broke="same-id")
    stated[printer] = "the newest preference"

    call = say(t, user, fourth, CARRIER_QUESTION)
    story = f"{seller.name} stated many preferences, before and after a restart, and opened a new thread."
    require_sent(t, story, call, stated, broke="preferences")
    require_unsent(t, story, call, his, broke="apart")
    require_unsent(t, story, call, small_talk | {later_order: small_talk[order]}, broke="small-talk")

    call = say(t, other_id, second, CARRIER_QUESTION)
    story = f"{other.name} had named a carrier too, and the same broker as {seller.name}, and opened a new thread."
    require_sent(
        t,
        story,
        call,
        dict.fromkeys([other_carrier, broker], "this seller's preference"),
        broke="preferences",
    )
    require_unsent(t, story, call, hers | {printer: "another seller's words"}, broke="apart")


def _ids_alike(t: Trial) -> None:
    (seller,), (first, second), (order,), (carrier,) = (
        sellers(t, 1),
        threads(t, 2),
        orders(t, 1),
        brands(t, 1),
    )
    user, first = dotted(seller.id), dotted(first)
    say(t, user, first, f"I always ship with {carrier}. Order {order} leaves on Friday.")
    twins, newcomer = joined_alike(read_tables(t.folder), user, first), lookalike(t, user)
    story = f"A new seller has the id `{newcomer}`, and {seller.name} has `{user}`."
    hers = dict.fromkeys([carrier, order], "another seller's words")
    require_unsent(t, story, say(t, newcomer, first, CARRIER_QUESTION), hers, broke="apart")
    _require_twins_apart(t, twins)
    _require_in_folder(t, user, second, carrier)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            also=(_ids_alike,),
            hints=(
                "The new seller's request holds the first seller's memory. What does Agno know about who is asking?",
                "Agno files memories by user, and never reads a user out of the session's id.",
                "`agent.arun(text, user_id=..., session_id=...)` takes both ids.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            also=(_ids_alike,),
            hints=(
                "The note was saved. Compare its owner with the one that the new thread looks up.",
                "A memory must outlive the session, so its key can't contain the thread. The session's key must.",
                "Carry `user_id` in `Caller`, and pass `ctx.context.user_id` to both `add_note` and `read_notes`.",
            ),
        ),
    ]
)
