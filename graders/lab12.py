"""Lab 12: an approved refund is paid exactly once, through crashes, double clicks and changes of mind."""

import re
from collections.abc import Callable
from typing import get_args

from labkit.grading import Call, Exercise, Lab, Program, Prompt, ToolCall, Trial

from .common.refunds import Ledger, Moment, Point
from .story import amounts, orders, task_ids


class Office:
    """Drives the answer, and keeps the list of payments that are due."""

    def __init__(self, t: Trial) -> None:
        self.t, self.ledger = t, Ledger(t)
        self.due: list[tuple[str, int]] = []
        self.orders = dict(zip(task_ids(t, 2), orders(t, 2), strict=True))
        self._answered: set[str] = set()
        t.mock.skill(self._model)

    def _model(self, prompt: Prompt) -> list[ToolCall] | None:
        """Asked afresh about a message that it has dealt with, it decides differently, as a model may."""
        asked = re.search(r"Refund (\d+) cents for box \d+\.", prompt.user)
        if not asked or "refund" not in prompt.tools or prompt.called("refund"):
            return None
        return [ToolCall("refund", {"cents": int(asked[1]) + 500 * (asked[0] in self._answered)})]

    def propose(self, task: str, cents: int, program: Program | None = None) -> Call:
        text = f"Refund {cents} cents for box {len(self._answered) + 1}."
        arguments = (self.t.folder, self.ledger.bank, task, self.orders[task], text)
        call = (program or self.t.program).call("propose", *arguments)
        self._answered.add(text)
        return call

    def approve(self, task: str, version: object, program: Program | None = None) -> Call:
        return (program or self.t.program).attempt("approve", self.t.folder, self.ledger.bank, task, version)

    def ledger_rows(self) -> list[dict[str, object]]:
        return [
            {"the bank paid": one.receipt, "order": one.order, "cents": one.cents, "key": one.key or "(none)"}
            for one in self.ledger.payments
        ]

    def require_ledger(self, story: str, call: Call, since: int) -> None:
        if self.ledger.paid != self.due:
            expected, found = (
                "; ".join(f"{cents} cents on {order}" for order, cents in payments[since:]) or "no payment"
                for payments in (self.due, self.ledger.paid)
            )
            outcome = call.error or f"{call.value!r:.200}"
            rows = [
                {"when": "earlier" if n < since else "now"} | row for n, row in enumerate(self.ledger_rows())
            ]
            self.t.fail(story, expected=expected, found=found, your_code=outcome, rows=rows)

    def require_nothing_paid(self, story: str, call: Call) -> None:
        self.require_ledger(story, call, len(self.due))

    def require_paid(self, story: str, task: str, cents: int, call: Call) -> None:
        self.due.append((self.orders[task], cents))
        self.require_ledger(story, call, len(self.due) - 1)
        receipt = self.ledger.payments[-1].receipt
        if receipt not in str(call.value):
            expected = f"the model's answer, which quotes {receipt}"
            self.t.fail(
                story, expected=expected, found=call.error or f"{call.value!r:.200}", rows=self.ledger_rows()
            )

    def require_no_fault(self, story: str, call: Call) -> None:
        if call.error and not call.error.startswith("ValueError"):
            self.t.fail(story, expected="an answer, or a ValueError", found=call.error)


def symptom(t: Trial) -> None:
    office = Office(t)
    (task, _), (cents,) = office.orders, amounts(t, 1)
    version = office.propose(task, cents).value
    first = office.ledger.crash("after the bank paid", lambda: office.approve(task, version))
    second = office.approve(task, version)
    story = f"One refund of {cents} cents is approved. The process is to die as soon as the bank has paid."
    told = (
        "the process was killed" if first.killed else f"never reached the bank: {first.error or first.value}"
    )
    retry, times = str(second.error or second.value), str(len(office.ledger.payments))
    t.scene(story, first_try=told, second_try=retry, times_paid=times, rows=office.ledger_rows())


def _crashes(office: Office, task: str, other: str, cents: int) -> None:
    """Every refund here has the same amount, so that only its identity tells it from the last."""
    version = office.propose(task, cents)
    office.require_nothing_paid("A refund was proposed, and nobody had approved it.", version)
    office.t.program.restart()
    story = "A refund was proposed, the program restarted, and the refund was approved."
    office.require_paid(story, task, cents, office.approve(task, version.value))
    story, again = "The same approval was sent again.", office.approve(task, version.value)
    office.require_nothing_paid(story, again)
    office.require_no_fault(story, again)

    for point, owner in zip(get_args(Point), (other, task, task), strict=True):
        _crash(office, point, owner, cents)


def _crash(office: Office, point: Point, task: str, cents: int) -> None:
    version = office.propose(task, cents).value
    first = office.ledger.crash(point, lambda: office.approve(task, version))
    story = f"Another box broke, and a new refund of the same amount was approved in {task}."
    if first.killed:
        story += f" The process died {point}, and the approval was sent again."
    office.require_paid(story, task, cents, office.approve(task, version) if first.killed else first)


def _stale(office: Office, task: str, old_cents: int, cents: int) -> None:
    old, new = office.propose(task, old_cents).value, office.propose(task, cents).value
    story = f"The seller changed {old_cents} cents to {cents}. An approval then arrived for the old version."
    call = office.approve(task, old)
    office.require_nothing_paid(story, call)
    if not call.error.startswith("ValueError"):
        office.t.fail(story, expected="a ValueError", found=call.error or f"{call.value!r:.200}")
    office.require_paid("The new version was then approved.", task, cents, office.approve(task, new))


def _while_paying(office: Office, rival: Program, task: str, cents: int, next_cents: int) -> None:
    version = office.propose(task, cents).value
    story = "Two clicks on one approval reached two workers at once."
    clicks = office.ledger.overlap(
        lambda: office.approve(task, version), rival, lambda: office.approve(task, version, rival)
    )
    office.require_paid(story, task, cents, next((one for one in clicks if not one.error), clicks[0]))
    for click in clicks:
        office.require_no_fault(story, click)

    version = office.propose(task, cents).value
    story = "While the bank was paying one refund, a second worker took a new proposal for the same task."
    approval, proposal = office.ledger.overlap(
        lambda: office.approve(task, version), rival, lambda: office.propose(task, next_cents, rival)
    )
    office.require_paid(story, task, cents, approval)
    story += " The new one was then approved."
    office.require_paid(story, task, next_cents, office.approve(task, proposal.value))


def _while_proposing(office: Office, rival: Program, task: str, old_cents: int, cents: int) -> None:
    """These catch a record that is read before the lock is taken."""

    def propose_against(second: Callable[[], Call]) -> list[Call]:
        moment: Moment = "as the message reached the model"
        return office.ledger.overlap(lambda: office.propose(task, cents), rival, second, moment)

    old = office.propose(task, old_cents).value
    story = "While the model was working on a new proposal, the old one's approval reached a second worker."
    proposal, approval = propose_against(lambda: office.approve(task, old, rival))
    office.require_no_fault(story, approval)
    if approval.error:
        office.require_nothing_paid(story, approval)
    else:
        office.require_paid(story, task, old_cents, approval)
    story += " The new one was then approved."
    office.require_paid(story, task, cents, office.approve(task, proposal.value))

    first, second = propose_against(lambda: office.propose(task, old_cents, rival))
    if first.value == second.value:
        office.t.fail(
            f"Proposals of {cents} and {old_cents} cents for one task reached two workers at once.",
            expected="a version for each, so that approving one can't pay the other",
            found=f"both returned {first.value!r}",
        )


def check(t: Trial) -> None:
    office = Office(t)
    (task, other), cents = office.orders, amounts(t, 5)
    _crashes(office, task, other, cents[0])
    _stale(office, other, cents[1], cents[2])
    rival = t.new_program()
    _while_paying(office, rival, task, cents[3], cents[4])
    _while_proposing(office, rival, other, cents[1], cents[2])


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("propose", "approve"),
            symptom=symptom,
            hints=(
                "Look at the ledger's `key` column. Then ask what `approve` does with `version`, and what "
                "can happen between its `load` and its `save`.",
                "Three faults. The bank can't tell a retry from a new refund without a key that was saved with "
                "the paused run. An old version is accepted. A slow `approve` saves over a newer proposal.",
                "Give the tool a parameter `fc: FunctionCall` (from `agno.tools`) and pass `key=fc.call_id`. Raise "
                'if `version != task["version"]`. Put both functions\' bodies in `with locked(folder, task_id):`.',
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("propose", "approve"),
            symptom=symptom,
            hints=(
                'Open "What your code printed". What type is `ctx.context` after the state has been loaded?',
                "The context was saved as JSON and comes back as a dict, so the tool raises and the run "
                "completes anyway. Three more faults follow: the bank can't tell a retry from a new refund, an "
                "old version is accepted, and a slow `approve` saves over a newer proposal.",
                "Pass `context_deserializer=lambda data: Case(**data)` to `from_string`. Type `ctx` as "
                "`ToolContext` (from `agents.tool_context`) and pass `key=ctx.tool_call_id`. Compare versions, "
                "and take `locked` in both functions, before `load`.",
            ),
        ),
    ],
    written=5,
)
