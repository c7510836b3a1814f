"""Lab 15's long thread, and a model that tells a turn from a call for a summary by what the request holds."""

import json
import re
from typing import NamedTuple

from labkit.grading import Call, Item, Prompt, Request, Trial, summary_of

from ..story import codes, orders, padded, threads
from ..turns import turn

LONG_TURNS = 9
_REPEATS = 3


class Turn(NamedTuple):
    """`reply` is the model's, and `returned` is what the answer made of it."""

    text: str
    reply: str
    returned: str


def _in_shape(text: str, prompt: Prompt) -> str | None:
    """`text` as the reply, in each field if the request has a schema of texts and lists."""
    if prompt.schema is None:
        return text
    fields = prompt.schema.get("properties", {})
    kinds = {name: str(field.get("type")) for name, field in fields.items()}
    if "string" not in kinds.values() or not set(kinds.values()) <= {"string", "array"}:
        return None
    return json.dumps({name: text if kind == "string" else [] for name, kind in kinds.items()})


class LongRefund:
    """A thread about a refund, and asides in two others. Each reply but the last holds a new ticket.

    A turn's own request is the first to hold the new message and, if `sends_status`, the status. Any other
    request of the answer's gets a summary.
    """

    def __init__(self, t: Trial, *, sends_status: bool = True) -> None:
        self.t, (self.order, self.other_order) = t, orders(t, 2)
        self.thread = f"shop.{threads(t, 1)[0]}+"
        # A search by prefix, a cut at the dot or a slug takes one of these for the first.
        self.other_threads = [self.thread[:-1], f"{self.thread[:-1]}="]
        self.boxes = codes(t, "BOX", LONG_TURNS)
        stages = zip(("in review", "approved", "paid", "not requested"), codes(t, "REF", 4), strict=True)
        self.statuses = [f"{stage} under {code}" for stage, code in stages]
        self.texts = [self._message(index) for index in range(LONG_TURNS)]
        self.texts += self.texts[-1:] * _REPEATS
        self.asides = [f"Hello from the thread about {self.other_order}.", "That one can wait."]
        self.turns: dict[str, list[Turn]] = {one: [] for one in (self.thread, *self.other_threads)}
        self.status = ""
        self._tickets = codes(t, "TICKET", len(self.texts + self.asides))
        self._tickets[0] = self._tickets[1]  # The last two turns are the same, word for word.
        self._sends_status = sends_status
        self._awaited: list[str] = []
        t.mock.skill(self._model)

    def _message(self, index: int) -> str:
        if index % 3 == 2:
            return padded(f"补充第{index + 1}点。", 85, chinese=True) + f"这是{self.boxes[index]}。"
        opening = f"Point {index + 1}." if index else f"My order is {self.order}. My refund is still pending."
        body, end = padded(opening, 85), f"That was {self.boxes[index]}."
        return f" {body}\n\n{end}\n" if index % 3 else f"{body} {end}"

    def _summary(self, request: Request) -> str:
        """Made of the seller's sentences in the request, so that the answer's layout of them can't matter."""
        said = re.split(r"(?<=[.?])\s+|(?<=。)", " ".join(self.texts[:LONG_TURNS] + self.asides))
        held = Prompt(tuple(Item("user", one) for one in said if one and one in request))
        stated = summary_of(request.prompt)
        facts = [f"The refund is {status}." for status in self.statuses if status in stated]
        return " ".join([summary_of(held), *facts])

    def _model(self, prompt: Prompt) -> str | None:
        request = Request("", {}, prompt=prompt, by_wording=False)
        if request.purpose != "main":
            return None
        if self._awaited and all(text in request for text in self._awaited):
            self._awaited = []
            return _in_shape(f"Logged as {self._tickets.pop()}.", prompt)
        return _in_shape(self._summary(request), prompt)

    def _say(self, thread: str, text: str, status: str) -> Call:
        words = text.strip()  # Only the record has to keep the space around them.
        self.status, self._awaited = status, [words, status] if self._sends_status else [words]
        call = turn(self.t, words, thread, text, status)
        self.turns[thread].append(Turn(text, str(call.last.reply), call.value))
        return call

    def next_turn(self) -> Call:
        """The status changes every three turns, and in the end goes back to the first."""
        index = len(self.turns[self.thread])
        return self._say(self.thread, self.texts[index], self.statuses[index // 3 % 3])

    def aside(self, index: int) -> Call:
        return self._say(self.other_threads[index], self.asides[index], self.statuses[3])
