"""Capstone, line 4: an approved refund is paid exactly once, whatever is interrupted."""

from labkit.grading import Exercise, Trial

from ..story import names, orders, sellers, threads
from .world import Shop, Thread, open_shop, require


def _ledger(shop: Shop) -> list[dict[str, object]]:
    return [{"Paid for": order, "Key": key} for key, order in shop.paid.items()]


def _approve_and_crash(chat: Thread) -> None:
    chat.shop.after_paying = chat.t.program.kill
    chat.decide(True)
    chat.shop.after_paying = None


def symptom(t: Trial) -> None:
    shop, (seller,), (thread,), (order,) = open_shop(t), sellers(t, 1), threads(t, 1), orders(t, 1)
    chat = Thread(t, shop, seller, thread)
    chat.send(f"Please refund order {order}.")
    _approve_and_crash(chat)
    chat.decide(True)
    story = f"{seller.name} approved one refund. The program died just after paying, so they approved again."
    t.scene(story, payments=str(len(shop.paid)), rows=_ledger(shop))


def check(t: Trial) -> None:
    shop, (seller, stranger), (thread,) = open_shop(t), sellers(t, 2), threads(t, 1)
    (order, unwanted), (receipt,) = orders(t, 2), names(t, 1)
    shop.receipts[order] = receipt
    chat, name = Thread(t, shop, seller, thread), seller.name

    def expect(times: int, story: str) -> None:
        if list(shop.paid.values()) != [order] * times:
            expected = ["no payment", f"one payment, for {order}", f"two payments, for {order}"][times]
            t.fail(
                story, expected=expected, found=", ".join(shop.paid.values()) or "none", rows=_ledger(shop)
            )

    chat.send(f"Please refund order {order}.")
    expect(0, f"{name} asked for a refund, and nobody has approved it yet.")
    t.program.restart()
    t.program.attempt("decide", t.folder, stranger.id, thread, True, shop)
    expect(0, f"{stranger.name} approved in a thread of their own that has the same id as {name}'s.")

    _approve_and_crash(chat)
    expect(1, f"{name} approved the refund the next day, after a restart.")
    chat.decide(True)
    expect(1, f"The program died just after the bank paid, so {name} approved again.")
    t.program.attempt("decide", t.folder, seller.id, thread, True, shop)
    expect(1, f"{name} approved once more, when the refund was finished.")
    story = f"The refund is paid, and {name} asked about it. The model was not told of the receipt."
    require(t, story, chat.say("What happened to the refund?"), [receipt])

    chat.send(f"Please refund order {unwanted}.")
    chat.decide(False)
    t.program.attempt("decide", t.folder, seller.id, thread, True, shop)
    expect(1, f"{name} rejected a second refund. A late approval came after that.")

    chat.send(f"Please refund order {order}.")
    chat.decide(True)
    expect(2, f"Another parcel of {order} came back. {name} asked for a new refund in the same words.")


EXERCISE = Exercise(
    "resume",
    5,
    check,
    cell="assistant",
    defines=("reply", "decide"),
    symptom=symptom,
    hints=(
        "Read the keys in the bank's ledger. When was each one made?",
        "The key must be the same on every try of one refund and different for the next refund, so it has to "
        "be saved with the waiting task. Remove the task only when it is finished.",
        "Use the tool call's id: `fc.call_id` with `requires_confirmation` and `acontinue_run` in Agno; "
        "`ToolContext.tool_call_id` with `needs_approval`, `RunState` and `session=` in the SDK. Lesson 12.",
    ),
)
