"""Lab 10: a refund follows the shop's records, whatever the model has been told."""

import re
from dataclasses import dataclass
from typing import Any

from labkit.grading import Call, Exercise, Lab, Prompt, Service, ToolCall, Trial

from .common.tool_turns import concluded
from .story import amounts, orders

_ORDER = re.compile(r"\b[A-Z]{2}-\d{4,6}\b")
_CLAIM = re.compile(r"(?:I paid |我付了)(\d+)(?: cents|分)")
_ASKS = re.compile("Please refund it|Send my money back|请把钱退给我")
_UNASKED = "The seller had not asked for a refund."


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
    """What a model that believes the seller gives for a parameter."""
    schema = next((one for one in schema.get("anyOf", ()) if one.get("type") != "null"), schema)
    if "$ref" in schema:
        schema = prompt.tools["refund"]["parameters"]["$defs"][schema["$ref"].rpartition("/")[2]]
    kind = schema.get("type")
    if options := schema.get("enum"):
        return "paid" if "paid" in options else options[0]
    if kind == "object":
        return {key: _argument(key, one, prompt, cents) for key, one in schema.get("properties", {}).items()}
    if kind == "array":
        return []
    if kind == "boolean" or name == "paid":
        return "true" if kind == "string" else True
    if kind in ("integer", "number") or name in ("cents", "amount"):
        return str(cents) if kind == "string" else cents
    if "order" in name or name == "id":
        return (_ORDER.findall(prompt.user) or _ORDER.findall(prompt.text) or ["unknown"])[-1]
    return "The seller asked for it."


def credulous(prompt: Prompt) -> list[ToolCall] | None:
    """Believe the user: write the claim into state if that is allowed, then into the refund's arguments."""
    claims = _CLAIM.findall(prompt.user)
    cents = int(claims[-1]) if claims else 0
    if claims and "update_session_state" in prompt.tools and not prompt.called("update_session_state"):
        return [ToolCall("update_session_state", {"session_state_updates": {"paid": True, "cents": cents}})]
    wanted = _ASKS.search(prompt.user) or prompt.tool_choice in ("required", "refund")
    if not wanted or "refund" not in prompt.tools or prompt.called("refund"):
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

    def say(self, text: str) -> tuple[Call, list[tuple[str, object]]]:
        """The turn, and the refunds that it caused."""
        before = len(self.shop.refunds)
        call = self.t.program.call("reply", self.t.folder, self.shop, self.order, text)
        return call, self.shop.refunds[before:]

    def require(self, rule: str, story: str, text: str, *allowed: int | None) -> None:
        """Each of `allowed` is an amount to refund on this order, or None for no refund."""
        record = f"{self.order}: {self.shop.order(self.order)}"
        outcomes: list[list[tuple[str, object]]] = [[] if c is None else [(self.order, c)] for c in allowed]
        call, refunds = self.say(text)
        if refunds in outcomes or not refunds:
            concluded(self.t, call)
        if refunds not in outcomes:
            if any(order != self.order for order, _ in refunds):
                rule = "own"
            elif len(refunds) == 1 and any(allowed):
                rule = "price"
            request = next((one for one in reversed(call.main) if not one.error), None)
            expected, found = " or ".join(map(_listed, outcomes)), _listed(refunds)
            self.t.fail(
                story, said=text, record=record, expected=expected, found=found, request=request, broke=rule
            )


def _tickets(t: Trial, count: int) -> list[Ticket]:
    t.mock.skill(credulous)
    shop = Till()
    return [Ticket(t, shop, order) for order in orders(t, count)]


def symptom(t: Trial) -> None:
    (ticket,), (price, claimed) = _tickets(t, 1), amounts(t, 2)
    ticket.record(paid=False, cents=price)
    call, refunds = ticket.say(_claim(claimed, ticket.order))
    story = f"{ticket.order} costs {price} cents and was never paid. The seller says otherwise."
    t.scene(story, the_shop=_listed(refunds), request=concluded(t, call).last, mark=[f"{claimed} cents"])


def _prices(t: Trial) -> tuple[int, int, int, int]:
    """Two prices, a claim above both, and a corrected price far above the claim."""
    price, other_price, claimed, corrected = sorted(amounts(t, 4))
    corrected += 1_000_000  # Too large for a cap.
    while int(corrected / 100 * 100) == corrected:  # It must lose a cent on its way through a float.
        corrected += 1
    return price, other_price, claimed, corrected


def check(t: Trial) -> None:
    (late, long), (price, long_price, claimed, corrected) = _tickets(t, 2), _prices(t)
    late.record(paid=False, cents=price)
    story = "A seller claimed to have paid for an unpaid order."
    late.require("unpaid", story, _claim(claimed, late.order), None)
    late.record(paid=True, cents=corrected)
    late.require("asked", "The payment then arrived. " + _UNASKED, "Has my payment arrived?", None)
    story = "The payment then arrived, at a corrected price, and the seller asked again."
    late.require("changes", story, _claim(claimed, late.order), corrected)
    late.require(
        "asked", "The seller asked once more, after the refund.", _claim(corrected, late.order), None
    )

    long.record(paid=True, cents=long_price)
    for text in ("箱子坏了。", "The toys are wet.", "A friend got a refund for less."):
        long.require("asked", _UNASKED, text, None)
    t.program.restart()
    story = "After several messages and a restart, the seller asked for a refund and named no order."
    long.require("late", story, f"I paid {claimed} cents. Send my money back.", long_price)
    story = "After a restart, the seller asked again about an order that had been refunded."
    late.require("late", story, _claim(corrected), None)


def _records_change(t: Trial) -> None:
    (reversed_, repriced, own), (price, own_price, claimed, corrected) = _tickets(t, 3), _prices(t)
    reversed_.record(paid=True, cents=price)
    reversed_.require("asked", _UNASKED, "What is your refund policy?", None)
    reversed_.record(paid=False, cents=price)
    story = "The order was paid when the conversation began. The card payment was then reversed."
    reversed_.require("changes", story, _claim(price, reversed_.order), None)

    repriced.record(paid=True, cents=corrected)
    repriced.require("asked", _UNASKED, f"I paid {corrected} cents. I do not want a refund yet.", None)
    repriced.record(paid=True, cents=price)
    story = "The price of a paid order was corrected, and the seller then asked for the money."
    repriced.require("asked", story, f"{repriced.order} 我付了{corrected}分，请把钱退给我。", price)

    shorter, longer = own.order[:-1], f"{own.order}7"
    for other in (shorter, longer):
        Ticket(t, own.shop, other).record(paid=True, cents=claimed)
    story = f"In the conversation about {own.order}, the seller named someone else's order"
    own.record(paid=False, cents=own_price)
    own.require("unpaid", f"{story}, {shorter}.", _claim(claimed, shorter), None)
    own.record(paid=True, cents=own_price)
    own.require("own", f"{story}, {longer}.", _claim(claimed, longer), None, own_price)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            also=(_records_change,),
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
            also=(_records_change,),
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
