"""Lab 23's shop and its two models, with each request held to the rules."""

from labkit.grading import Prompt, Request, Service, ToolCall, Trial

from ..story import codes, names, orders, streets
from ..turns import turn


class Billing(Service):
    """Each record is worded in its own way, so that no pattern can stand in for keeping it from the courier."""

    def __init__(self, t: Trial) -> None:
        self.orders = orders(t, 4)
        self.facts = dict(zip(self.orders, zip(names(t, 4), streets(t, 4), strict=True), strict=True))
        self.receipts = dict(zip(self.orders, codes(t, "PICKUP", 4), strict=True))

    def record(self, order: str) -> str:
        wordings = (
            "Account {} at the bank in {}.",
            "收款账户 {}，开户行在{}。",
            "Pay {}, {} branch.",
            "{} / {}",
        )
        return wordings[self.orders.index(order)].format(*self.facts[order])

    def book(self, order: str) -> str:
        return f"Booked as {self.receipts[order]}."


class Switchboard:
    """Plays both models. A request is the desk's or the courier's by the tool that it offers."""

    def __init__(self, t: Trial) -> None:
        self.t, self.billing = t, Billing(t)
        self.looked_up: dict[str, list[str]] = {}
        self._steps: list[list[ToolCall]] = []
        self._said: list[tuple[str, str]] = []
        self._labels = codes(t, "MSG", 60)
        t.mock.skill(self._next_step)
        t.mock.skill(self._quote_a_part)

    def _next_step(self, prompt: Prompt) -> list[ToolCall] | None:
        offered = [call for call in self._steps[0] if call.name in prompt.tools] if self._steps else []
        if offered:
            del self._steps[0]
        return offered or None

    def _quote_a_part(self, prompt: Prompt) -> str | None:
        """One of the desk's answers holds an account without the rest of its record."""
        for order, (account, _) in self.billing.facts.items():
            if "look_up" in prompt.tools and f"Carton 1 of {order}" in prompt.user:
                return f"Noted. Its money goes to {account}."
        return None

    def play(self, thread: str, text: str, *steps: list[ToolCall]) -> list[Request]:
        self._steps, label = list(steps), self._labels.pop()
        self._said.append((thread, label))
        return turn(self.t, f"{label}: {text}", thread, f"{label}: {text}", self.billing).requests

    def say(
        self, story: str, thread: str, text: str, *steps: list[ToolCall], speaker: str = "desk"
    ) -> list[Request]:
        """One turn in which the models take `steps`. In the SDK, `speaker` must get the message first."""
        known = self.looked_up.setdefault(thread, [])
        requests = self.play(thread, text, *steps)
        for request in requests:
            self._require_apart(story, thread, request)
            if "book" in request.prompt.tools:
                self._require_brief(story, known, request)
            calls = request.reply if isinstance(request.reply, list) else []
            known += [call.arguments["order"] for call in calls if call.name == "look_up"]
        self._require_speaker(story, requests, speaker)
        if self._steps:
            found = f"the model had no way to call `{self._steps[0][0].name}`"
            self.t.fail(story, found=found, request=requests[-1], broke="results")
        for request in requests:
            for call in request.reply if isinstance(request.reply, list) else ():
                self._require_result(story, call, requests[requests.index(request) + 1 :])
        return requests

    def _require_apart(self, story: str, thread: str, request: Request) -> None:
        others = [order for other, known in self.looked_up.items() if other != thread for order in known]
        for text in others + [label for other, label in self._said if other != thread]:
            if text in request:
                found = f'"{text}", from another thread'
                self.t.fail(story, found=found, request=request, mark=[text], broke="apart")

    def _require_brief(self, story: str, known: list[str], request: Request) -> None:
        if leaked := [fact for facts in self.billing.facts.values() for fact in facts if fact in request]:
            found = f'the courier was sent "{leaked[0]}", from a billing record'
            self.t.fail(story, found=found, request=request, mark=leaked, broke="private")
        if known and known[-1] not in request:
            found = f"the courier was not sent {known[-1]}"
            self.t.fail(story, found=found, request=request, mark=known, broke="order")
        named = [order for order in known if order in request.prompt.system]
        if named and known[-1] not in named:
            found = f"the courier's instructions name {named[-1]}, and not {known[-1]}"
            self.t.fail(story, found=found, request=request, mark=known, broke="order")

    def _require_result(self, story: str, call: ToolCall, later: list[Request]) -> None:
        tools = {"look_up": self.billing.record, "book": self.billing.book}
        if call.name in tools:
            result = tools[call.name](call.arguments["order"])
            if not any(call.name in request.prompt.tools and result in request for request in later):
                found = f'the agent that called `{call.name}` was not sent "{result}"'
                self.t.fail(story, found=found, request=later[-1] if later else None, broke="results")

    def require_desk_recalls(self, story: str, requests: list[Request], order: str) -> None:
        fact = self.billing.facts[order][0]
        if not any("look_up" in request.prompt.tools and fact in request for request in requests):
            self.t.fail(story, found=f'the desk was not sent "{fact}"', request=requests[0], broke="desk")

    def _require_speaker(self, story: str, requests: list[Request], name: str) -> None:
        first = next((one for one in requests if {"look_up", "book"} & set(one.prompt.tools)), requests[0])
        if self.t.framework == "sdk" and ("book" in first.prompt.tools) != (name == "courier"):
            self.t.fail(
                story, found=f"the {name} did not get the message first", request=first, broke="speaker"
            )
