"""Lab 26: what last week's release stored opens in this week's, however often `upgrade` is run or cut short."""

from types import ModuleType

from labkit.grading import Exercise, Lab, Trial, read_tables

from ..story import orders
from .crashes import copy_of, left_by_crashes
from .desk import Desk, Thread, model
from .last_week import clone_agno_session

_FIRST = "This week's release started on last week's folder."


def _a_year_later(answer: ModuleType) -> None:
    import time

    now = time.time
    time.time = lambda: now() + 364 * 86_400  # A time to live of exactly a year is enough.


def _last_week(t: Trial, quiet: str, waiting: str) -> Desk:
    """One order has a message and a large total. The other had a refund paid, and has one waiting."""
    t.mock.skill(model)
    desk, (first, second) = Desk(t, t.folder), t.random.sample(range(11, 99), 2)
    steps = [
        desk.old_step(quiet),
        desk.old_step(waiting, first, approved=True),
        desk.old_step(waiting, second),
    ]
    desk.run_last_week(steps, {quiet: t.random.randrange(1001, 9999)})
    return desk


def symptom(t: Trial) -> None:
    quiet, waiting = orders(t, 2)
    desk = _last_week(t, quiet, waiting)
    desk.start(_FIRST)
    call = t.program.attempt("approve", t.folder, desk.ledger.bank, waiting)
    t.scene(
        f"{_FIRST} A refund of {desk.threads[waiting].waiting // 100} euros was waiting, and was approved.",
        the_bank_paid=f"{sum(cents for _, cents in desk.ledger.paid if isinstance(cents, int))} cents",
        your_code=call.error or f"{call.value!r:.200}",
    )
    desk.start(_FIRST)
    call = t.program.attempt("reply", t.folder, desk.ledger.bank, quiet, "Which box goes today?")
    story = "The service was restarted, and a seller wrote in one of last week's threads."
    if t.framework == "agno":
        story += f" That order had been refunded {desk.threads[quiet].refunded // 100} euros."
    request = call.requests[-1] if call.requests else None
    t.scene(story, your_code=call.error or f"{call.value!r:.200}", request=request, mark=["refunded"])


def _rows_of(desk: Desk, wanted: list[str]) -> dict[str, object]:
    rows = (row for table in read_tables(desk.folder) if table.name == "agno_sessions" for row in table.rows)
    return {row["session_id"]: row.get("session_data") for row in rows if row.get("session_id") in wanted}


def _start_among_many(desk: Desk, like: str) -> None:
    """There are too many orders to write to each, so one that `upgrade` has left as it was is chosen, if any."""
    crowd = [f"AT-{number}" for number in range(10_000, 10_105)]
    clone_agno_session(desk.folder, like, crowd)
    before = _rows_of(desk, crowd)
    desk.start(_FIRST)
    after = _rows_of(desk, crowd)
    order = next((one for one in crowd if after.get(one) == before[one]), crowd[-1])
    desk.threads[order] = Thread(refunded=desk.threads[like].refunded)
    desk.send(order)


def _in_service(t: Trial, desk: Desk, quiet: str, waiting: str, unpaid: str) -> None:
    sdk = t.framework == "sdk"
    desk.run_last_week([desk.old_step(unpaid, t.random.randrange(101, 999))], {})
    if sdk:
        desk.lengthen(quiet, 110)
        desk.start(_FIRST)
    else:
        _start_among_many(desk, quiet)
    desk.require_encrypted()
    desk.approve(unpaid)
    desk.send(quiet)
    desk.send(unpaid, t.random.randrange(101, 999, 2))
    desk.require_encrypted()

    desk.start("This week's release had been in use. It was restarted, so `upgrade` ran again.", "again")
    desk.approve(unpaid)
    for order in (quiet, unpaid):
        desk.send(order)
    if sdk:
        t.program.restart()
        t.program.run(_a_year_later)
        desk.start("A year after the upgrade, the service was restarted.", "year", restart=False)
    desk.approve(waiting)
    desk.send(waiting)
    desk.require_encrypted()


def _fresh_install(t: Trial, order: str) -> None:
    desk = Desk(t, t.new_folder())
    desk.start("This week's release started on an empty folder.")
    desk.send(order, 100 * t.random.randrange(2, 10))  # As a number, this could as well be last week's euros.
    desk.approve(order)
    desk.start("This week's release began with an empty folder, was used, and was restarted.", "again")
    desk.send(order)


def check(t: Trial) -> None:
    quiet, unpaid, new = orders(t, 3)
    waiting = f"{quiet}1"
    desk = _last_week(t, quiet, waiting)
    _in_service(t, desk, quiet, waiting, unpaid)
    _fresh_install(t, new)


def check_crashes(t: Trial) -> None:
    (quiet,) = orders(t, 1)
    waiting = f"{quiet}1"
    small = _last_week(t, quiet, waiting).moved_to(copy_of(t, t.folder))
    if t.framework == "sdk":
        small.lengthen(quiet, 51)
    with t.checking("crash"):
        folders = left_by_crashes(t, small.folder)
    for folder in folders:
        crashed = small.moved_to(folder)
        crashed.start(
            "The process died between two of the writes in `upgrade`, and was started again.", "crash"
        )
        crashed.require_encrypted()
        crashed.send(quiet)
        crashed.approve(waiting)
        crashed.send(waiting)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("upgrade", "reply", "approve"),
            also=(check_crashes,),
            symptom=symptom,
            hints=(
                "Which tool does last week's paused run name? And how could `upgrade` tell 500 euros from 500 cents?",
                "Give the agent that resumes a run the old tool too, converting as it pays. Mark each state that is "
                "in cents, in the same write as the amount.",
                'Add a `refund(run_context, euros)` for `approve` alone. Put `"version": 2` in the agent\'s '
                "`session_state` and in each state that you convert, and skip a state that has it.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("upgrade", "reply", "approve"),
            also=(check_crashes,),
            symptom=symptom,
            hints=(
                "Which tool does last week's paused run name? Where is a thread if the process dies just after "
                "`clear_session`? How long does `EncryptedSession` return an item?",
                "Give the agent that resumes a run the old tool too. Copy the sessions to a new file, skip any that "
                "is there already, and remove the old file last.",
                "Add a `refund(euros)` for `approve` alone, and pass a long `ttl`. One `add_items` is one transaction, "
                "so a session with any items has them all. Close the old file's sessions before you `unlink` it.",
            ),
        ),
    ],
    imports=("agents.extensions.memory.encrypt_session",),
)
