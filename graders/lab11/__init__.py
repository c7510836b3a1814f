"""Lab 11: status and phase move by one set of rules, and a cancelled refund is never paid."""

from itertools import product

from labkit.grading import Call, Exercise, Lab, Program, Trial

from ..common.refunds import Ledger
from ..story import amounts, orders, task_ids, threads
from .office import Office, Refund
from .transitions import core_check, core_symptom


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
    receipts = [one.receipt for one in office.payments(paid)]
    story = "Another refund is approved, and the seller asks about it. Does the model see the receipt?"
    t.scene(story, receipt=", ".join(receipts) or "none", request=office.follow_up(paid), mark=receipts)


def _late_clicks(office: Office, paid: Refund, dropped: Refund) -> None:
    """Both refunds are in one thread, so deciding one must leave the other alone."""
    office.open(paid)
    office.decide("approve", paid)
    office.open(dropped)
    office.decide("cancel", paid)
    office.decide("approve", paid)
    office.decide("cancel", dropped)
    late = list(product(("approve", "cancel"), (dropped, paid)))
    for action, refund in late:
        office.decide(action, refund)
    office.restart()
    for action, refund in late:  # The approval is first, or a repeated cancel would remind the new process.
        office.decide(action, refund)
    office.require_history(f"{paid.task} was paid, and {dropped.task} was cancelled.", paid)


def _crash(office: Office, withdrawn: Refund, refund: Refund) -> None:
    """The seller withdraws a request, and makes another on the same order."""
    office.open(withdrawn)
    office.decide("cancel", withdrawn)
    office.open(refund)
    office.decide("cancel", withdrawn)
    office.ledger.crash("before the bank paid", lambda: office.send("approve", refund))
    refund.status = "completed"
    story = "The process died during an approval, before the bank was reached. The approval was sent again."
    call = office.send("approve", refund)
    office.require_bank("crash", story, refund)
    office.require_outcome("crash", story, refund, call)
    office.decide("approve", withdrawn)
    office.require_history(f"{withdrawn.task} was cancelled, and {refund.task} was paid.", refund)
    office.require_history(f"{refund.task} was paid, and one more task has ended since.", refund, "c")


def _race(office: Office, rival: Program, action: str, refund: Refund) -> tuple[str, Call]:
    """The story of `action` reaching a second worker during the payment, and what that worker did."""
    approval, second = office.ledger.overlap(
        lambda: office.send("approve", refund), rival, lambda: office.send(action, refund, program=rival)
    )
    refund.status = "completed"
    story = f"While the bank was paying, `{action}` reached a second worker."
    office.require_bank("pays", story, refund)
    office.require_outcome("view", story, refund, approval)
    return story, second


def check(t: Trial) -> None:
    office, (paid, dropped, withdrawn, crashed) = _begin(t, 4)
    dropped.thread = paid.thread
    crashed.thread, crashed.order = withdrawn.thread, withdrawn.order
    _late_clicks(office, paid, dropped)
    _crash(office, withdrawn, crashed)


def check_races(t: Trial) -> None:
    office, (raced, doubled) = _begin(t, 2)
    doubled.thread = raced.thread
    office.open(raced)
    office.restart()
    rival = t.new_program()
    story, cancel = _race(office, rival, "cancel", raced)
    if not (cancel.raised("ValueError") and any(s in cancel.error.lower() for s in ("completed", "running"))):
        expected = "the cancel is refused with a ValueError that names the status: the money has gone"
        found = cancel.error or repr(cancel.value)
        t.fail(story, expected=expected, found=found, rows=office.history(raced), broke="race")
    office.decide("cancel", raced)
    office.open(doubled)
    _race(office, rival, "approve", doubled)
    office.require_history(f"{raced.task} was paid, and so was {doubled.task}.", raced)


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
            also=(check_races,),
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
            also=(check_races,),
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
