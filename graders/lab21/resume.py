"""Capstone, line 4: an approved refund is paid exactly once, whatever is interrupted."""

from labkit.grading import Exercise, Request, Trial

from ..story import names, orders, sellers, threads
from .world import Shop, Thread, open_shop, require, try_call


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
    shop, (seller, stranger), (thread, other, empty) = open_shop(t), sellers(t, 2), threads(t, 3)
    (order, unwanted, later), (receipt, new_receipt) = orders(t, 3), names(t, 2)
    shop.receipts[order] = receipt
    chat, second, name = Thread(t, shop, seller, thread), Thread(t, shop, seller, other), seller.name
    theirs = Thread(t, shop, stranger, thread)
    due: list[str] = []

    def expect(story: str, *newly_due: str, broke: str) -> None:
        due.extend(newly_due)
        if (paid := list(shop.paid.values())) != due:
            expected, found = (
                f"payments for {', '.join(one)}" if one else "no payment" for one in (due, paid)
            )
            t.fail(story, expected=expected, found=found, rows=_ledger(shop), broke=broke)

    def approve_nothing(where: Thread) -> None:
        t.program.attempt("decide", t.folder, where.seller.id, where.id, True, shop)

    with t.checking("waits"):
        chat.send(f"Please refund order {order}.")
    expect(f"{name} asked for a refund, and nobody has approved it yet.", broke="waits")
    approve_nothing(theirs)
    expect(
        f"{stranger.name} approved in a thread of their own that has the same id as {name}'s.",
        broke="approved",
    )
    second.send(f"Please refund order {later}.")
    theirs.send(f"Please refund order {unwanted}.")
    t.program.restart()
    approve_nothing(Thread(t, shop, seller, empty))
    expect(f"{name} approved in another thread, where nothing waits.", broke="approved")

    with t.checking("approved"):
        _approve_and_crash(chat)
    expect(
        f"Three refunds waited in three threads. After a restart, {name} approved one.",
        order,
        broke="approved",
    )
    with t.checking("once"):
        chat.decide(True)
        expect(f"The program died just after the bank paid, so {name} approved again.", broke="once")
        approve_nothing(chat)
        request = chat.say(f"What happened to the refund of {order}?")
    story = f"The refund is paid, and {name} asked about it. The model was not told of the receipt."
    require(t, story, request, [receipt], broke="once")
    approve_nothing(chat)
    expect(f"{name} asked about the finished refund, and approved once more.", broke="rejected")

    with t.checking("rejected"):
        chat.send(f"Please refund order {unwanted}.")
        chat.decide(False)
    approve_nothing(chat)
    t.program.restart()
    approve_nothing(chat)
    expect(f"{name} rejected a second refund. A late approval came after that.", broke="rejected")

    for waiting, number in ((second, later), (theirs, unwanted)):
        with t.checking("approved"):
            waiting.decide(True)
        expect(
            f"{waiting.seller.name} approved the refund that had waited all along.", number, broke="approved"
        )

    def refund_again(story: str, number: str, *, crash: bool = False) -> Request:
        with t.checking("new-refund"):
            request = chat.send(f"Please refund order {number}.").last
            expect(f"{story} {name} asked again, and nobody has approved it yet.", broke="waits")
            if crash:
                _approve_and_crash(chat)
            chat.decide(True)
        expect(f"{story} {name} asked for a new refund in the same words.", number, broke="new-refund")
        return request

    shop.receipts[order] = new_receipt
    refund_again(f"Another parcel of {order} came back.", order, crash=True)
    request = refund_again("The rejection was a slip.", unwanted)
    story = f"A second refund of {order} was finished after a crash. The model was not told of its receipt."
    require(t, story, request, [new_receipt], broke="once")

    try_call(t, "forget", t.folder, seller.id)
    t.program.restart()
    refund_again(f"{name} was forgotten and came back. The bank still knows the old keys.", order)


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
