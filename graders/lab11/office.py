"""Lab 11's refunds, the clicks that decide them, and what each click must do."""

from dataclasses import dataclass, field, replace
from itertools import dropwhile

from labkit.grading import Call, Program, Request, Trial

from ..common.refunds import Ledger, Payment


@dataclass
class Refund:
    """A task, and the status that it should have."""

    thread: str
    task: str
    order: str
    cents: int
    status: str = "waiting"


@dataclass
class Office:
    t: Trial
    ledger: Ledger
    log: list[dict[str, object]] = field(default_factory=list)

    def payments(self, refund: Refund) -> list[Payment]:
        return [one for one in self.ledger.payments if (one.order, one.cents) == (refund.order, refund.cents)]

    def send(self, action: str, refund: Refund, *text: str, program: Program | None = None) -> Call:
        arguments = (self.t.folder, self.ledger.bank, refund.thread, refund.task, *text)
        call = (program or self.t.program).attempt(action, *arguments)
        outcome = "(killed)" if call.killed else call.error or call.value
        row = {"task": refund.task, "call": action, "outcome": outcome}
        self.log.append({**row, "times paid": len(self.payments(refund))})
        return call

    def restart(self) -> None:
        self.t.program.restart()
        self.log.append({"call": "(restart)"})

    def history(self, refund: Refund) -> list[dict[str, object]]:
        """This task's calls, and the restarts since its first."""
        rows = [row for row in self.log if row.get("task", refund.task) == refund.task]
        return list(dropwhile(lambda row: "task" not in row, rows))

    def start(self, refund: Refund) -> Call:
        return self.send("start", refund, f"Refund {refund.cents} cents on {refund.order}.")

    def require_bank(self, rule: str, story: str, refund: Refund) -> None:
        times = len(self.payments(refund))
        if times != (refund.status == "completed"):
            expected = (
                f"one payment of {refund.cents} cents" if refund.status == "completed" else "no payment"
            )
            self.t.fail(
                story, expected=expected, found=f"payments: {times}", rows=self.history(refund), broke=rule
            )

    def require_outcome(
        self, rule: str, story: str, refund: Refund, call: Call, *, refused: bool = False
    ) -> None:
        """What the call returned or raised must agree with the status that the task should now have."""
        view = {"status": refund.status, "phase": "thinking" if refund.status == "completed" else "calling"}
        if refused:
            expected = f'a ValueError whose message says "{refund.status}"'
            right = call.raised("ValueError") and refund.status in call.error.lower()
        else:
            expected = str(view)
            right = isinstance(call.value, dict) and {key: call.value.get(key) for key in view} == view
        if not right:
            found = call.error or repr(call.value)
            self.t.fail(story, expected=expected, found=found, rows=self.history(refund), broke=rule)

    def open(self, refund: Refund) -> None:
        story, call = "A seller asked for a refund, which needs approval.", self.start(refund)
        self.require_bank("pays", story, refund)
        api_refused = any(request.error for request in call.requests)
        self.require_outcome("goes-on" if api_refused else "view", story, refund, call)

    def decide(self, action: str, refund: Refund) -> None:
        story = f"`{action}` arrived for {refund.task}, which was {refund.status}."
        late = refund.status != "waiting"
        refused = late and (refund.status, action) != ("cancelled", "cancel")
        if not late:
            refund.status = "completed" if action == "approve" else "cancelled"
        call = self.send(action, refund)
        self.require_bank("pays", story, refund)
        self.require_outcome("late" if late else "view", story, refund, call, refused=refused)
        if action == "cancel" and call.requests:
            expected, found = "no request to the model", "the model was called again"
            self.t.fail(story, expected=expected, found=found, request=call.requests[-1], broke="silent")

    def follow_up(self, refund: Refund, suffix: str = "b") -> Request:
        """The request for a new task in the refund's thread: of several, the one with the most history."""
        text = "Did it go through?"
        arguments = (self.t.folder, self.ledger.bank, refund.thread, refund.task + suffix, text)
        with self.t.checking("goes-on"):
            call = self.t.program.call("start", *arguments)
        if not call.main:
            self.t.fail("A new task began in the thread.", found="no request to the model", broke="goes-on")
        if call.last.prompt.user == text and not any(request.error for request in call.requests):
            ended = replace(refund, task=refund.task + suffix, status="completed")
            self.require_outcome(
                "view", "The model answered a new task, and asked for no refund.", ended, call
            )
        return max(call.main, key=lambda request: ("RCPT-" in request, len(request.items)))

    def require_history(self, story: str, paid: Refund, suffix: str = "b") -> None:
        request, receipt = self.follow_up(paid, suffix), self.payments(paid)[0].receipt
        story += " The seller then wrote again in the same thread."
        if request.error:
            found = f"the API refused the request: {request.error}"
            self.t.fail(story, found=found, request=request, broke="goes-on")
        if receipt not in request:
            expected, found = f"the bank's receipt, {receipt}, in the request", "the history does not hold it"
            self.t.fail(story, expected=expected, found=found, request=request, broke="receipt")
