"""Backing up a database that another worker has open, and restoring it."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from labkit.grading import Request, Service, Trial, read_tables

from ..common.conversations import QUESTION, Ids
from ..story import codes, orders, sellers, threads
from ..turns import say

DATABASE = "chat.db"
_YEAR = 365 * 86_400


class Worker(Service):
    """An open connection, which keeps every later turn in the -wal file.

    Meanwhile this process must not read the database's bytes: closing the file would drop the locks.
    """

    def __init__(self, folder: Path) -> None:
        self._db = sqlite3.connect(
            folder / DATABASE, isolation_level=None, timeout=0, check_same_thread=False
        )
        self._db.row_factory = sqlite3.Row
        self._db.executescript("CREATE TABLE reports (body BLOB); PRAGMA wal_checkpoint(TRUNCATE)")
        self.moved_the_log = False

    def plant(self, thread: str, order: str, old_orders: list[str]) -> None:
        """Copy the one conversation so far into last year, once for each of `old_orders`."""
        self._db.execute("BEGIN")
        for table in ("agno_sessions", "agno_runs"):
            for row in self._db.execute(f"SELECT * FROM {table}").fetchall():
                for old in old_orders:
                    copy = {
                        name: cell.replace(thread, old.lower()).replace(order, old)
                        if isinstance(cell, str)
                        else cell
                        for name, cell in dict(row).items()
                    }
                    copy |= {"created_at": row["created_at"] - _YEAR, "updated_at": row["created_at"] - _YEAR}
                    copy |= {"run_id": f"run-{old.lower()}"} if "run_id" in copy else {}
                    self._db.execute(
                        f"INSERT INTO {table} VALUES ({', '.join('?' * len(copy))})", [*copy.values()]
                    )
        self._db.commit()
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def runs(self) -> int:
        with suppress(sqlite3.DatabaseError):
            return len(self._db.execute("SELECT run_id FROM agno_runs").fetchall())
        return 0

    def start_report(self) -> None:
        self._db.execute("BEGIN")
        self._db.execute("SELECT count(*) FROM sqlite_master").fetchall()

    def finish_report(self) -> None:
        """End the read, save its result and move the log into the main file, as far as locks allow."""
        self.moved_the_log = True
        self._db.rollback()
        for statement in ("INSERT INTO reports VALUES (zeroblob(50000))", "PRAGMA wal_checkpoint(TRUNCATE)"):
            with suppress(sqlite3.OperationalError):
                self._db.execute(statement).fetchall()

    def close(self) -> None:
        self._db.close()


def _between_the_files(answer: Any, worker: Any, folder: Path) -> None:
    """Runs in the answer's process. If it opens the database and its log as files, the report ends in between."""
    import os
    import sys

    unread = {os.path.realpath(folder / name) for name in ("chat.db", "chat.db-wal")}

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        opens = event == "open" and isinstance(arguments[0], str | os.PathLike)
        if opens and (path := os.path.realpath(arguments[0])) in unread:
            unread.remove(path)
            if not unread:
                worker.finish_report()

    sys.addaudithook(watch)


def _back_up(t: Trial) -> Path:
    target = t.new_folder() / "backup.db"
    t.program.call("backup", t.folder, target)
    if not (t.folder / DATABASE).exists():
        expected = f"{DATABASE} still in `folder`"
        t.fail("The backup took the live database away.", expected=expected, found="it is gone", broke="live")
    if target.is_symlink() or not target.is_file():
        story = "The nightly job found nothing to upload."
        t.fail(story, expected="a file at `target`", found="there is none", broke="one-file")
    own = {target.name + ending for ending in ("", "-wal", "-shm", "-journal")}  # SQLite may leave these.
    for path in sorted(target.parent.rglob("*")):
        if path.name not in own and path.is_file() and path.stat().st_size:
            story = "The backup left a second file beside `target`."
            t.fail(story, expected=f"{target.name} alone", found=f"{path.name} as well", broke="one-file")
    return target


def _restore(t: Trial, target: Path) -> Path:
    """A new folder that holds the backup's one file, and nothing else, as its database."""
    restored = t.new_folder()
    shutil.copyfile(target, restored / DATABASE)
    return restored


def _ask_in(t: Trial, folder: Path, user_id: str, thread_id: str) -> Request:
    return t.program.call("reply", folder, user_id, thread_id, QUESTION).last


def _damage(folder: Path) -> str:
    try:
        with closing(sqlite3.connect(folder / DATABASE)) as db:
            return str(db.execute("PRAGMA quick_check").fetchone()[0]).removeprefix("ok")
    except sqlite3.DatabaseError as error:
        return str(error)


def _require_turns(
    t: Trial, story: str, folder: Path, given: dict[Ids, list[str]], old: list[str], rule: str
) -> None:
    """`folder` has every order number, and each conversation in `given` goes on from it."""
    if damage := _damage(folder):
        t.fail(story, expected="a SQLite database that is whole", found=damage[:200], broke=rule)
    stored = str([table.rows for table in read_tables(folder) if table.name == "agno_runs"])
    lost = [number for numbers in (old, *given.values()) for number in numbers if number not in stored]
    request = None
    for ids, numbers in given.items():
        if not lost:
            with t.checking(rule):
                request = _ask_in(t, folder, *ids)
            lost = [number for number in numbers[-2:] if request.count(number, "user") != 1]
    if lost:
        found = f"the turn with {lost[-1]} is missing"
        t.fail(
            story, expected="every finished turn", found=found, request=request, mark=lost[-1:], broke=rule
        )


def _require_restores(
    t: Trial, story: str, target: Path, given: dict[Ids, list[str]], old: list[str], rule: str
) -> None:
    story += " A backup is one file, so `target` alone was restored into an empty folder."
    if beside := [path.name for path in sorted(target.parent.glob("*-wal")) if path.stat().st_size]:
        story, rule = f"{story} {beside[0]}, beside it, was left behind.", "one-file"
    _require_turns(t, story, _restore(t, target), given, old, rule)


def symptom(t: Trial) -> None:
    (seller,), (thread,), (order,) = sellers(t, 1), threads(t, 1), orders(t, 1)
    say(t, seller.id, thread, "I sell toys to Germany.")
    with closing(Worker(t.folder)):
        say(t, seller.id, thread, f"My order number is {order}.")
        restored = _restore(t, _back_up(t))
    t.scene(
        f"{seller.name} said what the shop sells, then gave the order number {order}. The backup's one file was "
        f"restored on another machine, where {seller.name} asked for the number. This is that machine.",
        request=_ask_in(t, restored, seller.id, thread),
        folder=restored,
        mark=[order],
    )


def check(t: Trial) -> None:
    (one, two), (thread,), numbers, old = sellers(t, 2), threads(t, 1), orders(t, 5), codes(t, "OLD", 110)
    given: dict[Ids, list[str]] = {}

    def tell(user_id: str) -> str:
        given.setdefault((user_id, thread), []).append(number := numbers.pop())
        with t.checking("live"):
            say(t, user_id, thread, f"My order number is {number}.")
        return number

    first = tell(one.id)
    with closing(Worker(t.folder)) as worker:
        worker.plant(thread, first, old)
        tell(one.id)
        tell(two.id)
        before = worker.runs()
        with t.checking("stays-up"):
            target = _back_up(t)
        if (after := worker.runs()) < before:
            story = "The backup took turns out of the live database."
            t.fail(story, expected=f"{before} turns", found=after, broke="live")
        _require_restores(
            t, "The backup ran while another worker had the database open.", target, given, old, "whole"
        )

        tell(one.id)
        worker.start_report()
        tell(two.id)
        t.program.run(_between_the_files, worker, t.folder)
        with t.checking("stays-up"):
            target = _back_up(t)
        t.program.restart()
    story = f"The next night a report was in the middle of a long read. {two.name} wrote, and the backup ran."
    if worker.moved_the_log:
        story += " Between your copies of the two files the report ended, and SQLite moved the log into the main file."
    _require_restores(t, story, target, given, old, "stays-up")
    _require_turns(
        t, "After the backups, the sellers went on with the live database.", t.folder, given, old, "live"
    )
