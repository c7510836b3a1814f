"""Lab 11: status and phase move by one set of rules, and a cancelled refund is never paid."""

from dataclasses import dataclass, field
from itertools import product
from types import ModuleType
from typing import Any

from labkit.grading import Call, Exercise, Lab, Program, Trial

from .refunds import Desk, amounts, task_ids
from .story import orders, threads

_STATUSES = ("running", "waiting", "completed", "cancelled")
_PHASES = {"think": "thinking", "call": "calling", "observe": "observing"}
_MOVES = {
    "pause": (("running",), "waiting"),
    "approve": (("waiting",), "running"),
    "finish": (("running",), "completed"),
    "cancel": (("running", "waiting"), "cancelled"),
}


def _expected(run: dict[str, str], event: str) -> dict[str, str] | None:
    """The run after the event, or None if the event is to be refused."""
    if event in _PHASES:
        return run | {"phase": _PHASES[event]} if run["status"] == "running" else None
    sources, target = _MOVES[event]
    return run | {"status": target} if run["status"] in (*sources, target) else None


def _advance_each(answer: ModuleType, cases: list[tuple[dict[str, str], str]]) -> list[dict[str, Any]]:
    outcomes: list[dict[str, Any]] = []
    for run, event in cases:
        given = dict(run)
        try:
            result = answer.advance(given, event)
            outcomes.append(
                {"returned": dict(result) if isinstance(result, dict) else result, "given": given}
            )
        except ValueError as error:
            outcomes.append({"refused": str(error), "given": given})
    return outcomes


def core_symptom(t: Trial) -> None:
    run, rows = {"status": "running", "phase": "thinking"}, []
    for event in ("call", "pause", "approve", "observe", "think", "finish", "cancel"):
        (outcome,) = t.program.run(_advance_each, [(run, event)]).value
        run = outcome.get("returned", run)
        rows.append({"event": event, **run, "refused": outcome.get("refused", "")})
    t.scene("A refund is approved and paid. Then a cancel arrives, too late.", rows=rows)


def core_check(t: Trial) -> None:
    grid = product(_STATUSES, _PHASES.values(), [*_PHASES, *_MOVES])
    cases = [({"status": status, "phase": phase}, event) for status, phase, event in grid]
    for (run, event), outcome in zip(cases, t.program.run(_advance_each, cases).value, strict=True):
        story, expected = f"The check called `advance({run}, {event!r})`.", _expected(run, event)
        found = f"ValueError: {outcome['refused']}" if "refused" in outcome else repr(outcome["returned"])
        if expected is None and run["status"] not in outcome.get("refused", "").lower():
            t.fail(story, expected=f'a ValueError whose message says "{run["status"]}"', found=found)
        if expected is not None and outcome.get("returned") != expected:
            repeat = ": a repeat changes nothing" if expected == run and event in _MOVES else ""
            t.fail(story, expected=f"{expected}{repeat}", found=found)
        if outcome["given"] != run:
            t.fail(
                story, expected="the dictionary passed in is left as it was", found=f"now {outcome['given']}"
            )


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
    desk: Desk
    log: list[dict[str, object]] = field(default_factory=list)

    def payments(self, refund: Refund) -> list[int]:
        return [cents for order, cents in self.desk.paid if order == refund.order]

    def send(self, action: str, refund: Refund, *text: str, program: Program | None = None) -> Call:
        arguments = (self.t.folder, self.desk.bank, refund.thread, refund.task, *text)
        call = (program or self.t.program).attempt(action, *arguments)
        outcome = "(killed)" if call.killed else call.error or call.value
        row = {"task": refund.task, "call": action, "outcome": outcome}
        self.log.append({**row, "times paid": len(self.payments(refund))})
        return call

    def restart(self) -> None:
        self.t.program.restart()
        self.log.append({"call": "(restart)"})

    def start(self, refund: Refund) -> Call:
        return self.send("start", refund, f"Refund {refund.cents} cents on {refund.order}.")

    def require(self, story: str, refund: Refund, call: Call, *, refused: bool = False) -> None:
        """The bank, and the call's outcome, must agree with the status that the task should now have."""
        completed = refund.status == "completed"
        if self.payments(refund) != [refund.cents] * completed:
            expected = f"one payment of {refund.cents} cents" if completed else "no payment"
            self.t.fail(
                story, expected=expected, found=f"the bank paid {self.payments(refund)}", rows=self.log
            )
        view = {"status": refund.status, "phase": "thinking" if completed else "calling"}
        if refused:
            expected = f'a ValueError whose message says "{refund.status}"'
            right = call.error.startswith("ValueError") and refund.status in call.error.lower()
        else:
            expected = str(view)
            right = isinstance(call.value, dict) and {key: call.value.get(key) for key in view} == view
        if not right:
            self.t.fail(story, expected=expected, found=call.error or repr(call.value), rows=self.log)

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
    office = Office(t, Desk(t))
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
    receipts = [one.receipt for one in office.desk.payments if one.order == paid.order]
    request = _follow_up(office, paid)
    story = "Another refund is approved, and the seller asks about it. Does the model see the receipt?"
    t.scene(story, receipt=", ".join(receipts) or "none", request=request.last, mark=receipts)


def _follow_up(office: Office, refund: Refund) -> Call:
    t, bank = office.t, office.desk.bank
    return t.program.call("start", t.folder, bank, refund.thread, f"{refund.task}b", "Did it go through?")


def _require_history(office: Office, refund: Refund) -> None:
    request = _follow_up(office, refund).last
    story = f"After {refund.task} was {refund.status}, the seller wrote again in the same thread."
    if request.error:
        office.t.fail(story, found=f"the API refused the request: {request.error}", request=request)
    for payment in office.desk.payments:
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
    office.desk.crash("before the bank paid", lambda: office.send("approve", crashed))
    crashed.status = "completed"
    story = "The process died during an approval, before the bank was reached. The approval was sent again."
    office.require(story, crashed, office.send("approve", crashed))

    office.open(raced)
    rival = t.new_program()
    approval, cancel = office.desk.overlap(
        lambda: office.send("approve", raced), rival, lambda: office.send("cancel", raced, program=rival)
    )
    raced.status = "completed"
    story = "While the bank was paying, a cancel reached a second worker."
    office.require(story, raced, approval)
    if not (
        cancel.error.startswith("ValueError") and any(s in cancel.error for s in ("completed", "running"))
    ):
        expected = "the cancel is refused with a ValueError that names the status: the money has gone"
        t.fail(story, expected=expected, found=cancel.error or repr(cancel.value), rows=office.log)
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
