"""Lab 05: a preference reaches the same user's new session after a restart, and no one else's."""

from labkit.grading import Exercise, Lab, Trial

from .common.remembering import CARRIER_QUESTION, answering, require_sent, require_unsent, tell
from .story import brands, orders, sellers, threads


def symptom(t: Trial) -> None:
    (seller, other), (first, second, third), (carrier,) = sellers(t, 2), threads(t, 3), brands(t, 1)
    tell(t, seller.id, first, f"I always ship with {carrier}.")
    t.program.restart()
    story = f"{seller.name} named a carrier. After a restart, {seller.name} asked about it in a new thread."
    request = answering(tell(t, seller.id, second, CARRIER_QUESTION))
    t.scene(story, request=request, folder=t.folder, mark=[carrier])
    request = answering(tell(t, other.id, third, CARRIER_QUESTION))
    t.scene(f"Then {other.name}, a new seller, asked the same.", request=request, mark=[carrier])


def check(t: Trial) -> None:
    (seller, other), (first, second, third) = sellers(t, 2), threads(t, 3)
    (carrier, warehouse, other_carrier), (order, other_order) = brands(t, 3), orders(t, 2)
    tell(t, seller.id, first, f"I always ship with {carrier}. Order {order} leaves on Friday.")
    call = tell(t, seller.id, first, f"我以后都从{warehouse}仓库发货。")
    story = f"{seller.name} mentioned an order, and sent another message in the same thread."
    require_sent(t, story, call, order, "the thread's own history")

    call = tell(t, other.id, first, f"I always ship with {other_carrier}. Order {other_order} is late.")
    story = f"{seller.name} named a carrier. {other.name} then wrote in a thread that has the same id."
    for text in (carrier, warehouse, order):
        require_unsent(t, story, call, text, "another seller's words")
    call = tell(t, other.id, first, "Which order is late?")
    story = f"{other.name} sent two messages in a thread that has the same id as {seller.name}'s."
    require_sent(t, story, call, other_order, "the second seller's own history")
    t.program.restart()

    call = tell(t, seller.id, second, CARRIER_QUESTION)
    story = f"{seller.name} stated two preferences. After a restart, {seller.name} opened a new thread."
    require_sent(t, story, call, carrier, "the first preference")
    require_sent(t, story, call, warehouse, "the second preference")
    require_unsent(t, story, call, other_carrier, "another seller's words")
    require_unsent(t, story, call, order, "small talk from the old thread, which is a log and not a memory")

    call = tell(t, other.id, third, CARRIER_QUESTION)
    story = f"{other.name} had named a carrier too, and opened a new thread."
    require_sent(t, story, call, other_carrier, "this seller's preference")
    for text in (carrier, warehouse):
        require_unsent(t, story, call, text, "another seller's words")


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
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
            hints=(
                "The note was saved. Compare its owner with the one that the new thread looks up.",
                "A memory must outlive the session, so its key can't contain the thread. The session's key must.",
                "Carry `user_id` in `Caller`, and pass `ctx.context.user_id` to both `add_note` and `read_notes`.",
            ),
        ),
    ]
)
