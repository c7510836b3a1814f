"""Lab 12: an approved refund is paid exactly once, through crashes, double clicks and changes of mind."""

from collections.abc import Callable

from labkit.grading import Call, Exercise, Lab, Program, Trial

from ..common.refunds import Moment, Point
from ..story import amounts
from .claims import Claims


def symptom(t: Trial) -> None:
    claims = Claims(t)
    task, (cents,) = claims.task, amounts(t, 1)
    version = claims.propose(task, cents).value
    first = claims.ledger.crash("after the bank paid", lambda: claims.approve(task, version))
    second = claims.approve(task, version)
    story = f"One refund of {cents} cents is approved. The process is to die as soon as the bank has paid."
    told = (
        "the process was killed" if first.killed else f"never reached the bank: {first.error or first.value}"
    )
    retry, times = str(second.error or second.value), str(len(claims.ledger.payments))
    t.scene(story, first_try=told, second_try=retry, times_paid=times, rows=claims.ledger_rows())


def _first_refunds(claims: Claims, cents: int) -> bool:
    """Returns whether a repeated approval gets the answer again."""
    task, twin = claims.task, claims.twin
    version = claims.propose(task, cents)
    claims.require_nothing_paid("approval", "A refund was proposed, and nobody had approved it.", version)
    twin_version = claims.propose(twin, cents).value
    story = "Two tasks each had a refund waiting, and the first was approved."
    claims.require_paid("once", story, task, cents, claims.approve(task, version.value))
    story, again = "The same approval was sent again.", claims.approve(task, version.value)
    claims.require_nothing_paid("once", story, again)
    claims.require_no_fault("repeat", story, again)
    answers_repeats = claims.quotes_receipt(again)
    story = "A second task's refund was approved, for the same order and the same amount."
    _crash(claims, story, twin, twin_version, cents, "before the bank paid")
    return answers_repeats


def _crash(claims: Claims, story: str, task: str, version: object, cents: int, *points: Point) -> None:
    """One approval dies at each point in turn, unless a try ends without coming to it."""
    for point in points:
        call = claims.ledger.crash(point, lambda: claims.approve(task, version))
        if not call.killed:
            break
        story += f" The process died {point}, and the approval was sent again."
    else:
        call = claims.approve(task, version)
    claims.require_payment("crash", story, task, cents, call)
    claims.require_answer("crash", story, call)


def _late_crash(claims: Claims, task: str, cents: int, *, answers_repeats: bool) -> None:
    version = claims.propose(task, cents).value
    call = claims.approve_and_die_saving(task, version)
    story = "A new refund was approved."
    if call.killed:
        story += " The process died after the model had answered, at `save`, and the approval was sent again."
        call = claims.approve(task, version)
    claims.require_payment("crash", story, task, cents, call)
    claims.require_no_fault("finished", story, call)
    if answers_repeats:
        claims.require_answer("finished", story, call)


def _require_refused(claims: Claims, story: str, task: str, version: object) -> None:
    call = claims.approve(task, version)
    claims.require_nothing_paid("replaced", story, call)
    if not call.raised("ValueError"):
        found = call.error or f"{call.value!r:.200}"
        claims.t.fail(story, expected="a ValueError", found=found, broke="replaced")


def _stale(claims: Claims, task: str, old_cents: int, cents: int) -> None:
    """The last is the task's eleventh proposal. Run together with its id, it reads as the twin's first."""
    first, *_, second, new = (claims.propose(task, one).value for one in [old_cents] * 6 + [cents] * 2)
    for old, change in (
        (first, f"changed {old_cents} cents to {cents}"),
        (second, f"asked for {cents} cents twice, in the same words"),
    ):
        story = f"The seller {change}. An approval then arrived for the old version."
        _require_refused(claims, story, task, old)
    claims.require_paid("new", "The new version was then approved.", task, cents, claims.approve(task, new))
    story = "The new version had been paid when an approval arrived for the one that it replaced."
    _require_refused(claims, story, task, second)


def _while_paying(claims: Claims, rival: Program, task: str, cents: int, next_cents: int) -> None:
    version = claims.propose(task, cents).value
    story = "Two clicks on one approval reached two workers at once."
    clicks = claims.ledger.overlap(
        lambda: claims.approve(task, version), rival, lambda: claims.approve(task, version, rival)
    )
    claims.require_paid("repeat", story, task, cents, max(clicks, key=claims.quotes_receipt))
    for click in clicks:
        claims.require_no_fault("repeat", story, click)

    paid, version = version, claims.propose(task, cents).value
    story = "A new refund was waiting when the approval of the last one, already paid, was sent again."
    claims.require_nothing_paid("approval", story, claims.approve(task, paid))
    story = "While the bank was paying one refund, a second worker took a new proposal for the same task."
    approval, proposal = claims.ledger.overlap(
        lambda: claims.approve(task, version), rival, lambda: claims.propose(task, next_cents, rival)
    )
    claims.require_paid("once", story, task, cents, approval)
    story += " The new one was then approved."
    claims.require_paid("overlap", story, task, next_cents, claims.approve(task, proposal.value))


def _propose_against(
    claims: Claims, rival: Program, task: str, cents: int, second: Callable[[], Call]
) -> list[Call]:
    """This catches a record that is read before the lock is taken."""
    moment: Moment = "as the message reached the model"
    return claims.ledger.overlap(lambda: claims.propose(task, cents), rival, second, moment)


def _while_proposing(claims: Claims, rival: Program, task: str, old_cents: int, cents: int) -> None:
    old = claims.propose(task, old_cents).value
    story = "While the model was working on a new proposal, the old one's approval reached a second worker."
    proposal, approval = _propose_against(
        claims, rival, task, cents, lambda: claims.approve(task, old, rival)
    )
    claims.require_no_fault("replaced", story, approval)
    if approval.error:
        claims.require_nothing_paid("replaced", story, approval)
    else:
        claims.require_paid("replaced", story, task, old_cents, approval)
    story += " The new one was then approved."
    claims.require_paid("overlap", story, task, cents, claims.approve(task, proposal.value))


def _two_proposals(claims: Claims, rival: Program, task: str, cents: int, other_cents: int) -> None:
    first, second = _propose_against(
        claims, rival, task, cents, lambda: claims.propose(task, other_cents, rival)
    )
    story = f"Proposals of {cents} and {other_cents} cents for one task reached two workers at once."
    if first.value == second.value:
        expected = "a version for each, so that approving one can't pay the other"
        claims.t.fail(story, expected=expected, found=f"both returned {first.value!r}", broke="versions")
    call = claims.approve(task, first.value)
    if call.raised("ValueError"):
        cents, call = other_cents, claims.approve(task, second.value)
    claims.require_paid("once", f"{story} The one that stood was approved.", task, cents, call)


def check(t: Trial) -> None:
    """The first refunds all have one amount, so that only its identity tells each from the last."""
    claims, cents = Claims(t), amounts(t, 3)
    task = claims.task
    answers_repeats = _first_refunds(claims, cents[0])
    story = "Another box broke, and a new refund of the same amount was approved in the first task."
    version = claims.propose(task, cents[0]).value
    _crash(claims, story, task, version, cents[0], "after the bank paid", "as the receipt reached the model")
    _late_crash(claims, task, cents[0], answers_repeats=answers_repeats)
    _stale(claims, task, cents[1], cents[2])


def check_two_workers(t: Trial) -> None:
    claims, cents, rival = Claims(t), amounts(t, 4), t.new_program()
    task = claims.task
    _while_proposing(claims, rival, task, cents[0], cents[1])
    _while_paying(claims, rival, task, cents[2], cents[3])
    _two_proposals(claims, rival, claims.other, cents[0], cents[1])


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("propose", "approve"),
            also=(check_two_workers,),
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
            also=(check_two_workers,),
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
