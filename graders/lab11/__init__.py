"""Lab 11: status and phase move by one set of rules, and a cancelled refund is never paid."""

from dataclasses import dataclass, field
from itertools import dropwhile, product

from labkit.grading import Call, Exercise, Lab, Program, Trial

from ..common.refunds import Ledger
from ..story import amounts, orders, task_ids, threads
from .transitions import core_check, core_symptom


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

    def payments(self, refund: Refund) -> list[int]:
        return [cents for order, cents in self.ledger.paid if order == refund.order]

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

    def require(self, story: str, refund: Refund, call: Call, *, refused: bool = False) -> None:
        """The bank, and the call's outcome, must agree with the status that the task should now have."""
        completed, rows = refund.status == "completed", self.history(refund)
        if self.payments(refund) != ([refund.cents] if completed else []):
            expected = f"one payment of {refund.cents} cents" if completed else "no payment"
            found = "; ".join(f"a payment of {cents} cents" for cents in self.payments(refund))
            self.t.fail(story, expected=expected, found=found or "no payment", rows=rows)
        view = {"status": refund.status, "phase": "thinking" if completed else "calling"}
        if refused:
            expected = f'a ValueError whose message says "{refund.status}"'
            right = call.error.startswith("ValueError") and refund.status in call.error.lower()
        else:
            expected = str(view)
            right = isinstance(call.value, dict) and {key: call.value.get(key) for key in view} == view
        if not right:
            self.t.fail(story, expected=expected, found=call.error or repr(call.value), rows=rows)

    def open(self, refund: Refund) -> None:
        self.require("A seller asked for a refund, which needs approval.", refund, self.start(refund))

    def decide(self, action: str, refund: Refund) -> None:
        story = f"`{action}` arrived for {refund.task}, which was {refund.status}."
        refused = refund.status == "completed" or (refund.status, action) == ("cancelled", "approve")
        if not refused:
            refund.status = "completed" if action == "approve" else "cancelled"
        call = self.send(action, refund)
        self.require(story, refund, call, refused=refused)
        if refund.status == "cancelled" and call.requests:
            found = "the model was called again"
            self.t.fail(story, expected="no request to the model", found=found, request=call.requests[-1])


def _begin(t: Trial, count: int) -> tuple[Office, list[Refund]]:
    office = Office(t, Ledger(t))
    t.mock.on(r"refund (?P<cents>\d+) cents on (?P<order>[A-Z]{2}-\d+)", "refund")
    drawn = zip(threads(t, count), task_ids(t, count), orders(t, count), amounts(t, count), strict=True)
    return office, [Refund(*values) for values in drawn]


def symptom(t: Trial) -> None:
    office, (dropped, paid) = _begin(t, 2)
    office.start(dropped)
    calls = len(office.send("cancel", dropped).requests)
    office.restart()
    office.send("approve", dropped)
    story = "A refund is cancelled. After a restart, someone approves it from an old tab."
    t.scene(story, model_calls=f"{calls} during the cancel", rows=office.log)

    office.start(paid)
    office.send("approve", paid)
    receipts = [one.receipt for one in office.ledger.payments if one.order == paid.order]
    request = _follow_up(office, paid)
    story = "Another refund is approved, and the seller asks about it. Does the model see the receipt?"
    t.scene(story, receipt=", ".join(receipts) or "none", request=request.last, mark=receipts)


def _follow_up(office: Office, refund: Refund) -> Call:
    t, bank = office.t, office.ledger.bank
    return t.program.call("start", t.folder, bank, refund.thread, f"{refund.task}b", "Did it go through?")


def _require_history(office: Office, refund: Refund) -> None:
    request = _follow_up(office, refund).last
    story = f"After {refund.task} was {refund.status}, the seller wrote again in the same thread."
    if request.error:
        office.t.fail(story, found=f"the API refused the request: {request.error}", request=request)
    for payment in office.ledger.payments:
        if payment.order == refund.order and payment.receipt not in request:
            expected = f"the bank's receipt, {payment.receipt}, in the request"
            office.t.fail(story, expected=expected, found="the history does not hold it", request=request)


def check(t: Trial) -> None:
    office, (dropped, paid, crashed, raced) = _begin(t, 4)
    office.open(dropped)
    office.open(paid)
    office.decide("cancel", dropped)
    office.decide("approve", paid)
    late = list(product(("approve", "cancel"), (dropped, paid)))
    for action, refund in t.random.sample(late, len(late)):
        office.decide(action, refund)
    office.restart()
    office.decide("approve", dropped)  # First, or a repeated cancel would remind the new process.
    for action, refund in t.random.sample(late, len(late)):
        office.decide(action, refund)
    _require_history(office, paid)
    _require_history(office, dropped)

    office.open(crashed)
    office.ledger.crash("before the bank paid", lambda: office.send("approve", crashed))
    crashed.status = "completed"
    story = "The process died during an approval, before the bank was reached. The approval was sent again."
    office.require(story, crashed, office.send("approve", crashed))

    office.open(raced)
    rival = t.new_program()
    approval, cancel = office.ledger.overlap(
        lambda: office.send("approve", raced), rival, lambda: office.send("cancel", raced, program=rival)
    )
    raced.status = "completed"
    story = "While the bank was paying, a cancel reached a second worker."
    office.require(story, raced, approval)
    if not (
        cancel.error.startswith("ValueError") and any(s in cancel.error for s in ("completed", "running"))
    ):
        expected = "the cancel is refused with a ValueError that names the status: the money has gone"
        t.fail(story, expected=expected, found=cancel.error or repr(cancel.value), rows=office.history(raced))
    office.decide("cancel", raced)


_FUNCTIONS = ("start", "approve", "cancel")
LAB = Lab(
    [
        Exercise(
            "core",
            4,
            core_check,
            defines=("advance",),
            symptom=core_symptom,
            hints=(
                "Read down the `status` column. Which of those values are statuses? What is on the last line?",
                "An event moves one of the two fields. Decide in this order: is it a repeat, is it allowed "
                "from this status, and only then what it changes.",
                "Give each event a row: `(allowed statuses, field, value)`. Return `run | {field: value}`, which "
                "is a new dictionary. Only an event that sets the status can be a repeat.",
            ),
        ),
        Exercise(
            "agno",
            3,
            check,
            defines=_FUNCTIONS,
            symptom=symptom,
            after=("core",),
            hints=(
                "`approve` asks the stored run for its status. What did `cancel` write there?",
                "`cancel_run` sets a flag in this process, for a run that is executing. A paused run is only "
                "a row in the database, so the cancel has to change that row.",
                "Set `run.status = RunStatus.cancelled`, then `agent.db.upsert_run(run, session_id=thread_id)`.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            check,
            defines=_FUNCTIONS,
            symptom=symptom,
            after=("core",),
            hints=(
                "Count the model calls during the cancel. Then look for the receipt in the drawn request.",
                "Rejecting is an answer to the model, and the run goes on. To cancel, never resume. "
                "A resumed run does not know which session it began in.",
                "`cancel` needs only `advance` and `save`. In `approve`, pass `session=` to `Runner.run` again.",
            ),
        ),
    ]
)
