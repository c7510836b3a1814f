"""Lab 04: a restored backup continues the conversation, and a home-made session acts like `SQLiteSession`."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from labkit.grading import Exercise, Lab, Request, Trial, read_tables

from ..common.conversations import QUESTION
from ..story import orders, sellers, threads
from ..turns import say
from . import sessions

DATABASE = "chat.db"


@contextmanager
def _another_worker(t: Trial) -> Iterator[sqlite3.Connection]:
    """An open connection, which keeps every later turn in the -wal file.

    Meanwhile this process must not read the database's bytes: closing the file would drop the locks.
    """
    with closing(sqlite3.connect(t.folder / DATABASE, isolation_level=None)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield connection


def _back_up_and_restore(t: Trial) -> Path:
    """A new folder that holds the backup's one file, and nothing else, as its database."""
    target, restored = t.new_folder() / "backup.db", t.new_folder()
    t.program.call("backup", t.folder, target)
    if not (t.folder / DATABASE).exists():
        t.fail(
            "The backup took the live database away.",
            expected=f"{DATABASE} still in `folder`",
            found="it is gone",
        )
    if target.is_symlink() or not target.is_file():
        t.fail(
            "The nightly job found nothing to upload.", expected="a file at `target`", found="there is none"
        )
    shutil.copyfile(target, restored / DATABASE)
    return restored


def _ask_in(t: Trial, folder: Path, user_id: str, thread_id: str) -> Request:
    return t.program.call("reply", folder, user_id, thread_id, QUESTION).last


def _require_orders(t: Trial, story: str, folder: Path, given: dict[tuple[str, str], list[str]]) -> None:
    """Each conversation goes on from `folder` with all of its order numbers."""
    tables = read_tables(folder)
    for ids, numbers in given.items():
        lost = [number for number in numbers if not any(table.columns_holding(number) for table in tables)]
        request = None
        if not lost and all(table.name for table in tables):
            request = _ask_in(t, folder, *ids)
            lost = [number for number in numbers[-2:] if request.count(number, "user") != 1]
        elif not lost:
            t.fail(story, expected="a SQLite database", found="the file is something else")
        if lost:
            found = f"the turn with {lost[-1]} is missing"
            t.fail(
                story, expected="every finished turn", found=found, request=request, folder=folder, mark=lost
            )


def backup_symptom(t: Trial) -> None:
    (seller,), (thread,), (order,) = sellers(t, 1), threads(t, 1), orders(t, 1)
    say(t, seller.id, thread, "I sell toys to Germany.")
    with _another_worker(t):
        say(t, seller.id, thread, f"My order number is {order}.")
        restored = _back_up_and_restore(t)
    t.scene(
        f"{seller.name} said what the shop sells, then gave the order number {order}. The backup ran and was "
        f"restored on another machine, where {seller.name} asked for the number. This is that machine.",
        request=_ask_in(t, restored, seller.id, thread),
        folder=restored,
        mark=[order],
    )


def check_backup(t: Trial) -> None:
    (one, two), (thread,), numbers = sellers(t, 2), threads(t, 1), orders(t, 5)
    given: dict[tuple[str, str], list[str]] = {}

    def tell(user_id: str) -> None:
        given.setdefault((user_id, thread), []).append(number := numbers.pop())
        say(t, user_id, thread, f"My order number is {number}.")

    tell(one.id)
    with _another_worker(t) as worker:
        tell(one.id)
        tell(two.id)
        story = (
            "The backup ran while another worker had the database open. It was restored into an empty folder."
        )
        _require_orders(t, story, _back_up_and_restore(t), given)

        tell(one.id)
        worker.execute("BEGIN")
        worker.execute("SELECT count(*) FROM sqlite_master").fetchall()
        tell(two.id)
        restored = _back_up_and_restore(t)
    t.program.restart()
    story = f"The next night a report was in the middle of a long read. {two.name} wrote, and the backup ran."
    _require_orders(t, f"{story} It was restored into an empty folder.", restored, given)
    _require_orders(t, "After the backups, the sellers went on with the live database.", t.folder, given)


async def _converse(answer: Any, folder: Path, texts: list[str], limit: int) -> None:
    """Runs in the answer's process."""
    from agents import Agent, RunConfig, Runner, SessionSettings

    agent = Agent(name="assistant", model="gpt-4o-mini")
    config = RunConfig(session_settings=SessionSettings(limit=limit))
    for text in texts:
        await Runner.run(agent, text, session=answer.FileSession("monday", folder), run_config=config)


def _with_the_runner(t: Trial) -> tuple[str, Request, str]:
    (seller,), (order,) = sellers(t, 1), orders(t, 1)
    texts = ["Good morning.", "I sell toys to Germany.", f"My order number is {order}.", QUESTION]
    story = f"{seller.name} gave an order number in the third turn and asked for it in the fourth, with `limit=2`."
    return story, t.program.run(_converse, t.folder, texts, 2).last, order


def session_symptom(t: Trial) -> None:
    story, request, order = _with_the_runner(t)
    t.scene(story, request=request, folder=t.folder, mark=[order])


def _fail_on(t: Trial, story: str, outcome: sessions.Outcome, items: list[sessions.Json]) -> None:
    rows = sessions.rows_of(outcome, items)
    last = rows[-1]
    t.fail(
        story,
        expected=f"`{last['call']}` gives {last['SQLiteSession']}",
        found=str(last["FileSession"]),
        items=sessions.legend(outcome, items),
        rows=rows,
    )


def check_session(t: Trial) -> None:
    items = sessions.sample_items(t)
    for steps in sessions.edge_cases(items) + [sessions.generate(t, items, 25) for _ in range(8)]:
        outcome = sessions.compare(t, steps, t.new_folder())
        if outcome.first_difference is not None:
            story = (
                "The same calls went to your session and to `SQLiteSession`. They disagree on the last one."
            )
            _fail_on(t, story, sessions.shrink(t, outcome), items)

    before, after = sessions.around_a_restart(items)
    outcome = sessions.compare(t, before + after, t.new_folder(), restart_at=len(before))
    if outcome.first_difference is not None:
        _fail_on(t, f"The program restarted after call {len(before)} of these.", outcome, items)

    story, request, order = _with_the_runner(t)
    if request.count(order, "user") != 1:
        t.fail(
            story, expected=f'"{order}" once in the request', request=request, folder=t.folder, mark=[order]
        )
    holding = [table for table in read_tables(t.folder) if table.columns_holding(order)]
    in_sqlite = any(table.name for table in holding)
    if in_sqlite or all(table.columns_holding("\N{REPLACEMENT CHARACTER}") for table in holding):
        t.fail(
            "The session behaves well, but this team needs its conversations in text files.",
            expected=f'"{order}" in a text file in `folder`',
            found="it is in a SQLite database" if in_sqlite else "it is in no text file there",
            folder=t.folder,
        )


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check_backup,
            defines=("reply", "backup"),
            symptom=backup_symptom,
            hints=(
                "The older turn survived and the newer one did not. While a database is open, which files is it in?",
                "New turns wait in `chat.db-wal`, and a long read stops a checkpoint from moving them. Don't copy "
                "files: ask SQLite for the copy.",
                "Open the live database with `sqlite3.connect`. Then call its `backup` method with a connection to "
                '`target`, or run `execute("VACUUM INTO ?", [str(target)])`.',
            ),
        ),
        Exercise(
            "sdk",
            5,
            check_session,
            defines=("FileSession",),
            symptom=session_symptom,
            hints=(
                "Run the check and read the last row of its table. It shows one fault at a time, and there are three.",
                "A limit and a pop both work from the newest end. A limit of 0 is a limit, and only None means all.",
                "Test `limit is None`. Mind that `items[-0:]` is the whole list, and that a limit may be larger than "
                "the list. `list.pop()` takes the last item.",
            ),
        ),
    ]
)
