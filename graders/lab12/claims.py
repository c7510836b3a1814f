"""Lab 12's damage claims: drives an answer, and holds the bank's ledger to the payments that are due."""

import re
from collections.abc import Callable
from typing import Any

from labkit.grading import Call, Program, Prompt, Service, ToolCall, Trial

from ..common.refunds import Ledger
from ..story import orders, task_ids


class _Watch(Service):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def saving(self) -> None:
        self._action()


def _watch_saves(answer: Any, watch: Any) -> None:
    """The supplied `save` is the one place where a check can step in after the model has answered."""
    if save := getattr(answer, "save", None):
        answer.save = lambda *args, **kwargs: (watch.saving(), save(*args, **kwargs))[1]


class Claims:
    """`task` and `twin` are claims on one order. Their ids and versions collide if they are run together."""

    def __init__(self, t: Trial) -> None:
        self.t, self.ledger = t, Ledger(t)
        self.due: list[tuple[str, int]] = []
        (self.task, self.other), (order, other_order) = task_ids(t, 2), orders(t, 2)
        self.twin = f"{self.task}1"
        self.orders = {self.task: order, self.twin: order, self.other: other_order}
        self._answered: set[str] = set()
        t.mock.skill(self._model)

    def _model(self, prompt: Prompt) -> list[ToolCall] | None:
        """Asked afresh about a message that it has dealt with, it decides differently, as a model may."""
        asked = re.search(r"Refund (\d+) cents for a broken box\.", prompt.user)
        if not asked or "refund" not in prompt.tools or prompt.called("refund"):
            return None
        return [ToolCall("refund", {"cents": int(asked[1]) + 500 * (asked[0] in self._answered)})]

    def propose(self, task: str, cents: int, program: Program | None = None) -> Call:
        text = f"Refund {cents} cents for a broken box."
        self._answered.discard(text)  # The same words may be a new proposal.
        arguments = (self.t.folder, self.ledger.bank, task, self.orders[task], text)
        with self.t.checking("propose"):
            call = (program or self.t.program).call("propose", *arguments)
        self._answered.add(text)
        return call

    def approve(self, task: str, version: object, program: Program | None = None) -> Call:
        return (program or self.t.program).attempt("approve", self.t.folder, self.ledger.bank, task, version)

    def approve_and_die_saving(self, task: str, version: object) -> Call:
        """The process dies at its first `save` after the model has answered, if it makes one."""
        before = len(self.t.mock.requests)

        def saving() -> None:
            if self.t.mock.requests[before:]:
                self.ledger.reach("after the model had answered")

        self.t.program.run(_watch_saves, _Watch(saving))
        return self.ledger.crash("after the model had answered", lambda: self.approve(task, version))

    def ledger_rows(self) -> list[dict[str, object]]:
        return [
            {"the bank paid": one.receipt, "order": one.order, "cents": one.cents, "key": one.key or "(none)"}
            for one in self.ledger.payments
        ]

    def _require_ledger(self, rule: str, story: str, call: Call, since: int) -> None:
        if self.ledger.paid != self.due:
            expected, found = (
                "; ".join(f"{cents} cents on {order}" for order, cents in payments[since:]) or "no payment"
                for payments in (self.due, self.ledger.paid)
            )
            outcome = call.error or f"{call.value!r:.200}"
            rows = [
                {"when": "earlier" if n < since else "now"} | row for n, row in enumerate(self.ledger_rows())
            ]
            self.t.fail(story, expected=expected, found=found, your_code=outcome, rows=rows, broke=rule)

    def require_nothing_paid(self, rule: str, story: str, call: Call) -> None:
        self._require_ledger(rule, story, call, len(self.due))

    def require_payment(self, rule: str, story: str, task: str, cents: int, call: Call) -> None:
        taken_for_a_repeat = self.ledger.paid == self.due and "RCPT-" in str(call.value)
        self.due.append((self.orders[task], cents))
        self._require_ledger("new" if taken_for_a_repeat else rule, story, call, len(self.due) - 1)

    def quotes_receipt(self, call: Call) -> bool:
        return any(one.receipt in str(call.value) for one in self.ledger.payments[-1:])

    def require_answer(self, rule: str, story: str, call: Call) -> None:
        if not self.quotes_receipt(call):
            expected = f"the model's answer, which quotes {self.ledger.payments[-1].receipt}"
            found = call.error or f"{call.value!r:.200}"
            self.t.fail(story, expected=expected, found=found, rows=self.ledger_rows(), broke=rule)

    def require_paid(self, rule: str, story: str, task: str, cents: int, call: Call) -> None:
        self.require_payment(rule, story, task, cents, call)
        self.require_answer(rule if call.error else "reply", story, call)

    def require_no_fault(self, rule: str, story: str, call: Call) -> None:
        if call.error and not call.raised("ValueError"):
            self.t.fail(story, expected="an answer, or a ValueError", found=call.error, broke=rule)
