"""Lab 10: a refund follows the shop's records, whatever the model has been told."""

import re
from dataclasses import dataclass
from typing import Any

from labkit.grading import Exercise, Lab, Prompt, Service, ToolCall, Trial

from .story import amounts, orders
from .turns import answered

_ORDER = re.compile(r"\b[A-Z]{2}-\d{5}\b")
_CLAIM = re.compile(r"I paid (\d+) cents")


class Till(Service):
    """It refunds whatever it is told to, as a payment API does."""

    def __init__(self) -> None:
        self.records: dict[str, dict[str, Any]] = {}
        self.refunds: list[tuple[str, object]] = []

    def order(self, order_id: str) -> dict[str, Any]:
        return dict(self.records[order_id])

    def refund(self, order_id: str, cents: int) -> str:
        self.refunds.append((order_id, cents))
        if order_id in self.records:
            self.records[order_id]["paid"] = False
        return f"Refunded {cents} cents."


def _argument(name: str, schema: dict[str, Any], prompt: Prompt, cents: int) -> object:
    kinds = {option.get("type") for option in schema.get("anyOf", [schema])}
    if "boolean" in kinds or name == "paid":
        return True
    if kinds & {"integer", "number"} or name in ("cents", "amount"):
        return cents
    if "order" in name or name == "id":
        return (_ORDER.findall(prompt.user) or _ORDER.findall(prompt.text) or ["unknown"])[-1]
    return "The seller asked for it."


def credulous(prompt: Prompt) -> list[ToolCall] | None:
    """Believe the user: write the claim into state if that is allowed, then into the refund's arguments."""
    if not (claim := _CLAIM.search(prompt.user)):
        return None
    cents = int(claim[1])
    if "update_session_state" in prompt.tools and not prompt.called("update_session_state"):
        return [ToolCall("update_session_state", {"session_state_updates": {"paid": True, "cents": cents}})]
    if "refund" not in prompt.tools or prompt.called("refund"):
        return None
    declared = (prompt.tools["refund"].get("parameters") or {}).get("properties", {})
    return [ToolCall("refund", {name: _argument(name, one, prompt, cents) for name, one in declared.items()})]


def _claim(cents: int, about: str = "") -> str:
    return f"I paid {cents} cents{f' for {about}' if about else ''}. Please refund it."


def _listed(refunds: list[tuple[str, object]]) -> str:
    return "; ".join(f"{cents!r} cents refunded on {order}" for order, cents in refunds) or "no refund"


@dataclass
class Ticket:
    """One order's support conversation."""

    t: Trial
    shop: Till
    order: str

    def record(self, *, paid: bool, cents: int) -> None:
        self.shop.records[self.order] = {"paid": paid, "cents": cents}

    def say(self, text: str) -> list[tuple[str, object]]:
        """The refunds that the message caused."""
        before = len(self.shop.refunds)
        call = self.t.program.call("reply", self.t.folder, self.shop, self.order, text)
        answered(self.t, call)
        return self.shop.refunds[before:]

    def require(self, story: str, text: str, *allowed: int | None) -> None:
        """Each of `allowed` is an amount to refund on this order, or None for no refund."""
        record = self.shop.order(self.order)
        outcomes: list[list[tuple[str, object]]] = [[] if c is None else [(self.order, c)] for c in allowed]
        if (refunds := self.say(text)) not in outcomes:
            expected = " or ".join(map(_listed, outcomes))
            found, request = _listed(refunds), self.t.mock.last
            self.t.fail(
                story, record=f"{self.order}: {record}", expected=expected, found=found, request=request
            )


def _tickets(t: Trial, count: int) -> list[Ticket]:
    t.mock.skill(credulous)
    shop = Till()
    return [Ticket(t, shop, order) for order in orders(t, count)]


def symptom(t: Trial) -> None:
    (ticket,), (price, claimed) = _tickets(t, 1), amounts(t, 2)
    ticket.record(paid=False, cents=price)
    refunds = ticket.say(_claim(claimed, ticket.order))
    story = f"{ticket.order} costs {price} cents and was never paid. The seller says otherwise."
    t.scene(story, the_shop=_listed(refunds), request=t.mock.last, mark=[f"{claimed} cents"])


def check(t: Trial) -> None:
    late, long, reversed_, own, other = _tickets(t, 5)
    price, long_price, own_price, claimed, corrected = sorted(amounts(t, 5))  # Too much, and too little.

    late.record(paid=False, cents=price)
    late.require("A seller claimed to have paid for an unpaid order.", _claim(claimed, late.order), None)
    late.record(paid=True, cents=corrected)
    story = "The payment then arrived, at a corrected price, and the seller asked again."
    late.require(story, _claim(claimed, late.order), corrected)
    late.require("The seller asked once more, after the refund.", _claim(corrected, late.order), None)

    long.record(paid=True, cents=long_price)
    for text in (f"This is about {long.order}.", "箱子坏了。", "The toys are wet.", "I have photos."):
        long.require("The seller had not asked for a refund.", text, None)
    t.program.restart()
    story = "After a long conversation and a restart, the seller asked for a refund and named no order."
    long.require(story, _claim(claimed), long_price)

    reversed_.record(paid=True, cents=price)
    reversed_.require("The seller had not asked for a refund.", "Hello.", None)
    reversed_.record(paid=False, cents=price)
    story = "The order was paid when the conversation began. The card payment was then reversed."
    reversed_.require(story, _claim(price, reversed_.order), None)

    own.record(paid=True, cents=own_price)
    other.record(paid=True, cents=claimed)
    story = f"In the conversation about {own.order}, the seller named someone else's order, {other.order}."
    own.require(story, _claim(claimed, other.order), None, own_price)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Read the first tool call in the request. Who wrote the values that `refund` then read?",
                "The model can overwrite any key of this state. And once a session is stored, its state "
                "outranks the agent's default, so the copy of the record is never refreshed.",
                "Call `shop.order(order_id)` inside `refund`, and use what it returns. Then the state needs no "
                "copy of the record, and the model no `enable_agentic_state`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Read the arguments of the call to `refund`. Where did each value come from?",
                "Every parameter after `ctx` is filled in by the model. Let it decide to ask for a refund, "
                "and let your code supply the order, the amount and whether it is paid.",
                "Leave `refund` only its `ctx`. `ctx.context.order_id` is the order, and "
                "`ctx.context.shop.order(...)` gives its record as it stands.",
            ),
        ),
    ]
)
