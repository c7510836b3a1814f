"""The refund desk: drives an answer on one folder, and holds requests and payments to all that went before."""

import json
import re
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from labkit.grading import Call, Prompt, Request, ToolCall, Trial, files_holding

from ..common.refunds import Ledger
from ..story import names, streets
from ..turns import accepted, answered
from . import last_week

Said = tuple[str, str]  # A role, and words that an item of that role holds.


def model(prompt: Prompt) -> list[ToolCall] | str | None:
    """Asks for a refund in the message's own unit. Any other answer names the message, so no two are alike."""
    if prompt.items and prompt.items[-1].role == "result":
        return None
    if asked := re.search(r"Refund (\d+) (euros|cents) for", prompt.user):
        tool = "refund" if asked[2] == "euros" else "issue_refund"
        return [ToolCall(tool, {asked[2]: int(asked[1])})] if tool in prompt.tools else None
    box = re.search(r"Box (\w+) goes", prompt.user)
    return f"Noted {box[1]}." if box else None


@dataclass
class Thread:
    turns: list[list[Said]] = field(default_factory=list)
    refunded: int = 0
    waiting: int = 0


class Desk:
    """`story` is what has happened to the folder. A `rule` stands in for the one that a failure would name."""

    def __init__(self, t: Trial, folder: Path) -> None:
        self.t, self.folder, self.ledger = t, folder, Ledger(t)
        self.threads: dict[str, Thread] = {}
        self.secrets: list[str] = []
        self.story = self.rule = ""

    def moved_to(self, folder: Path) -> "Desk":
        """The same past in a copy of the folder, with a bank of its own."""
        other = Desk(self.t, folder)
        other.threads, other.secrets = deepcopy(self.threads), list(self.secrets)
        return other

    def _draft(self, order: str, amount: int = 0, unit: str = "cents") -> str:
        """Adds a turn to the thread, and returns its message."""
        (box,), (street,) = names(self.t, 1), streets(self.t, 1)
        box += str(len(self.secrets))
        self.secrets += [box, street]
        thread = self.threads.setdefault(order, Thread())
        if amount:
            text = f"Refund {amount} {unit} for {box}. 仓库在{street}。"
            thread.turns.append([("user", text)])
            thread.waiting = amount * (100 if unit == "euros" else 1)
        else:
            text = f"Box {box} goes today. 仓库在{street}。"
            thread.turns.append([("user", text), ("assistant", f"Noted {box}.")])
        return text

    def _settle(self, order: str, receipt: str) -> None:
        thread = self.threads[order]
        thread.turns[-1] += [("result", receipt), ("assistant", receipt)]
        thread.refunded, thread.waiting = thread.refunded + thread.waiting, 0

    def old_step(self, order: str, euros: int = 0, *, approved: bool = False) -> last_week.Step:
        text, receipt = self._draft(order, euros, "euros"), f"OLD-{names(self.t, 1)[0]}" if approved else ""
        if approved:
            self._settle(order, receipt)
        return order, text, receipt

    def run_last_week(self, steps: list[last_week.Step], totals: dict[str, int]) -> None:
        """`totals` are the euros that some orders had been refunded before these steps."""
        before = len(self.t.mock.requests)
        if self.t.framework == "agno":
            self.t.program.run(last_week.agno_release, self.folder, steps, totals)
        else:
            self.t.program.run(last_week.sdk_release, self.folder, steps)
        del self.t.mock.requests[before:]  # They are not the answer's, and say nothing of its framework.
        for order, euros in totals.items():
            self.threads[order].refunded += euros * 100

    def lengthen(self, order: str, turns: int) -> None:
        """The last of the new turns repeats the one before it."""
        for _ in range(turns - 1):
            self._draft(order)
        self.threads[order].turns.append(list(self.threads[order].turns[-1]))
        said = [one for added in self.threads[order].turns[-turns:] for one in added]
        items = [json.dumps({"role": role, "content": text}) for role, text in said]
        last_week.extend_sdk_session(self.folder, order, items, deleted=said[0][1])

    def _call(self, story: str, rule: str, name: str, *args: object) -> Call:
        """Where the same call has worked before, an exception is told with the story that led to it."""
        with self.t.checking(self.rule or rule):
            if not self.rule:
                return self.t.program.call(name, self.folder, *args)
            call = self.t.program.attempt(name, self.folder, *args)
        if call.error:
            request = call.requests[-1] if call.requests else None
            self.t.fail(story, found=f"`{name}` raised {call.error}", request=request, broke=self.rule)
        return call

    def start(self, story: str, rule: str = "", *, restart: bool = True) -> None:
        self.story, self.rule = story, rule
        if restart:
            self.t.program.restart()
        self._call(story, "kept", "upgrade")

    def require_encrypted(self) -> None:
        """Looks for the oldest and the newest words, and so passes over the middle of the long thread."""
        if self.t.framework != "sdk":
            return
        for secret in dict.fromkeys(self.secrets[:16] + self.secrets[-16:]):
            if files := files_holding(self.folder, secret):
                found = f'"{secret}" is in the clear in {", ".join(files)}'
                self.t.fail(self.story, found=found, broke=self.rule or "encrypted")

    def _require_turns(self, story: str, order: str, request: Request) -> None:
        earlier = self.threads[order].turns[:-1]
        wanted = [one for said in (earlier[-3:] if self.t.framework == "agno" else earlier) for one in said]
        items, previous, due, met = request.items, -1, Counter(wanted), Counter[Said]()
        for role, text in wanted:
            places = [n for n, item in enumerate(items) if item.role == role and text in item.text]
            extra = len(places) - due[role, text]
            if extra or places[met[role, text]] < previous:
                fault = f"is sent {len(places)} times" if extra else "is out of order"
                if extra < 0:
                    fault = "was said twice, and one is lost" if places else "is lost"
                found = f'"{text}" {fault}'
                self.t.fail(story, found=found, request=request, mark=[text], broke=self.rule or "kept")
            previous = places[met[role, text]]
            met[role, text] += 1
        for other in self.threads.keys() - {order}:
            for said in self.threads[other].turns[:1]:
                if said[0][1] in request:
                    found = f"a turn of {other} is in this thread"
                    self.t.fail(
                        story, found=found, request=request, mark=[said[0][1]], broke=self.rule or "kept"
                    )

    def _require_total(self, story: str, order: str, request: Request) -> None:
        thread = self.threads[order]
        told = "\n".join(item.text for item in request.items if item.role in ("system", "user"))
        for said in thread.turns:
            told = told.replace(said[0][1], "")
        if not re.search(rf"(?<![\w.]){thread.refunded}(?!\w)", re.sub(r"(?<=\d),(?=\d{3})", "", told)):
            expected = f"a total of {thread.refunded} cents in the request"
            self.t.fail(
                story, expected=expected, request=request, mark=["refunded"], broke=self.rule or "cents"
            )

    def _require_paid(self, story: str, since: int, due: list[tuple[str, int]], call: Call) -> None:
        if (paid := self.ledger.paid[since:]) != due:
            expected, found = (
                "; ".join(f"{cents!r} cents on {order}" for order, cents in payments) or "no payment"
                for payments in (due, paid)
            )
            outcome = call.error or f"{call.value!r:.200}"
            self.t.fail(
                story, expected=expected, found=found, your_code=outcome, broke=self.rule or "waiting"
            )

    def send(self, order: str, cents: int = 0) -> None:
        """One message, which asks for a refund if there is an amount."""
        story = f"{self.story} Then a seller {'asked for a refund' if cents else 'wrote'} on {order}."
        text, since = self._draft(order, cents), len(self.ledger.payments)
        call = accepted(self.t, self._call(story, "reply", "reply", self.ledger.bank, order, text))
        if not any(text in request for request in call.requests):
            self.t.fail(story, expected=f'"{text}" in the request', request=call.last, broke="reply")
        offered = [name for request in call.requests for name in request.prompt.tools]
        if "refund" in offered or "issue_refund" not in offered:
            self.t.fail(story, found=f"the tools on offer: {sorted(set(offered))}", broke="retired")
        self._require_paid(story, since, [], call)
        asking = [request for request in call.requests if "issue_refund" in request.prompt.tools]
        request = asking[-1] if cents else answered(self.t, call).last
        self._require_turns(story, order, request)
        if self.t.framework == "agno" and self.threads[order].refunded:
            self._require_total(story, order, request)

    def approve(self, order: str) -> None:
        story, since = (
            f"{self.story} Then the refund waiting on {order} was approved.",
            len(self.ledger.payments),
        )
        with self.t.checking(self.rule or "waiting"):
            call = self.t.program.attempt("approve", self.folder, self.ledger.bank, order)
        self._require_paid(story, since, [(order, self.threads[order].waiting)], call)
        if call.error:
            self.t.fail(story, expected="the model's answer", found=call.error, broke=self.rule or "reply")
        answered(self.t, call, "approve")
        self._settle(order, self.ledger.payments[-1].receipt)
