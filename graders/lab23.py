"""Lab 23: the courier gets the order's number and nothing of its billing record, and keeps the thread."""

from pathlib import Path

from labkit.grading import Exercise, Lab, Prompt, Request, Service, ToolCall, Trial

from .story import codes, names, orders, streets, threads
from .turns import turn

_DELEGATE = ToolCall("delegate_task_to_member", {"member_id": "courier", "task": "Book a courier."})
_TO_COURIER = [_DELEGATE, ToolCall("transfer_to_courier")]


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


class _Switchboard:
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


def _look_up(order: str) -> list[ToolCall]:
    return [ToolCall("look_up", {"order": order})]


def _book(order: str) -> list[ToolCall]:
    return [ToolCall("book", {"order": order})]


async def _plant_small_talk(answer: object, folder: Path, thread: str) -> bool:
    """Twenty turns at the desk, if the thread is stored where the starter has it."""
    from contextlib import closing
    from typing import Any

    from agents import SQLiteSession, TResponseInputItem

    with closing(SQLiteSession(thread, folder / "chat.db")) as session:
        latest = await session.get_items(limit=2)
        if found := [item.get("role") for item in latest] == ["user", "assistant"]:
            talk: list[TResponseInputItem] = []
            part = {"type": "output_text", "text": "Noted.", "annotations": []}
            noted: Any = {"type": "message", "role": "assistant", "status": "completed", "content": [part]}
            for number in range(2, 22):
                talk.append({"role": "user", "content": f"Carton {number} is sealed."})
                talk.append(noted | {"id": f"msg_carton_{number}"})
            await session.add_items(talk)
    return found


def symptom(t: Trial) -> None:
    board, (thread,) = _Switchboard(t), threads(t, 1)
    order = board.billing.orders[0]
    board.play(thread, f"Where is the money for {order} going?", _look_up(order))
    requests = board.play(thread, "Please send a courier.", _TO_COURIER, _book(order))
    request = next((one for one in requests if "book" in one.prompt.tools), requests[-1])
    story = f"A seller asked about {order}, and then for a courier. This is the courier's request."
    t.scene(story, request=request, mark=board.billing.facts[order])


def check(t: Trial) -> None:
    board, (thread,) = _Switchboard(t), threads(t, 1)
    other, empty = f"{thread}.2", thread.upper()
    first, second, third, theirs = board.billing.orders
    sdk = t.framework == "sdk"
    to_desk = [[ToolCall("transfer_to_desk")]] if sdk else []

    story = "A seller asked about an order, and then for a courier."
    board.say(story, thread, f"Where is the money for {first} going?", _look_up(first))
    requests = board.say(story, thread, "Please send a courier.", _TO_COURIER, _book(first))
    board.require_desk_recalls(story, requests, first)

    story = "In a new thread, another seller had an order looked up and booked in one message."
    board.say(story, other, f"查一下 {theirs}，再叫快递。", _look_up(theirs), _TO_COURIER, _book(theirs))

    t.program.restart()
    story = "After a restart, the first seller wrote again about the courier."
    board.say(story, thread, "Make it Friday.", *([] if sdk else [_TO_COURIER]), speaker="courier")

    story = "The seller asked about two more orders, talked of other things, and then asked for a courier."
    text = f"Now look at {second}, and then at {third}."
    board.say(story, thread, text, *to_desk, _look_up(second), _look_up(third), speaker="courier")
    requests = board.say(story, thread, f"Carton 1 of {first} is sealed.")  # Named, and not looked up.
    board.require_desk_recalls(story, requests, third)
    if not (sdk and t.program.run(_plant_small_talk, t.folder, thread).value):
        for number in range(2, 12 if sdk else 5):
            board.say(story, thread, f"Carton {number} is sealed.")
    t.program.restart()
    board.say(story, thread, "Send a courier for that last one.", _TO_COURIER, _book(third))

    story = "The seller had an earlier order looked up again, and a different one booked."
    text = f"Look at {second} again, and send a courier for {first}."
    board.say(story, thread, text, *to_desk, _look_up(second), _TO_COURIER, _book(first), speaker="courier")
    story += " Then the desk and the courier each had a question."
    requests = board.say(
        story, thread, "Is it paid? And when do they come?", *to_desk, _TO_COURIER, speaker="courier"
    )
    board.require_desk_recalls(story, requests, second)

    story = "In a third thread, a seller asked for a courier before any order was looked up."
    with t.checking("reply"):
        requests = board.say(story, empty, "Do you have couriers?", _TO_COURIER)
    if not any("book" in request.prompt.tools for request in requests):  # A team swallows a member's error.
        t.fail(story, found="the courier made no request", request=requests[-1], broke="reply")


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Read the courier's instructions in the drawing. Which part did you write, and which did the team add?",
                "No switch sends one key of the state. Turn the switch off, and pick the key in code.",
                "A member's `instructions` may be a function of `run_context`, whose `session_state` is the team's.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "The tool's result is gone from the drawing, and the account is still there. Who said it?",
                "Filter every request of the courier's, by what may pass: the seller's words, and its own `book` "
                "calls with their results. And a dictionary does not survive a restart.",
                "`RunConfig(call_model_input_filter=...)` gets `data.agent` and `data.model_data.input`. A call "
                "and its result share a `call_id`. `save` can keep `result.last_agent.name`.",
            ),
        ),
    ]
)
