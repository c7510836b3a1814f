"""Lab 20: after `forget`, no byte of a seller's text is left, and another seller has lost nothing."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from labkit.grading import Exercise, Lab, Program, Request, Trial, read_tables, unpack

from .common.erasure import remains, require_erased
from .story import Seller, names, orders, sellers, streets, threads

_CONVERSATIONS = {
    "agno": ("agno.db", "agno_runs", "agno_sessions"),
    "sdk": ("chat.db", "agent_messages", "agent_sessions"),
}


@dataclass(frozen=True)
class Customer:
    """A seller, and the worker process that serves them and keeps its connections open."""

    t: Trial
    worker: Program
    seller: Seller

    def say(self, thread_id: str, text: str) -> Request:
        return self.worker.call(
            f"{self.t.framework}_reply", self.t.folder, self.seller.id, thread_id, text
        ).last

    def use_every_layer(self, chat: str, task: str, street: str, order: str) -> None:
        self.say(chat, f"我的仓库在{street}。")
        self.say(task, f"Please refund order {order}.")


def _customers(t: Trial) -> tuple[Customer, Customer]:
    """The second seller's id starts with the first's."""
    t.mock.on(r"refund order (?P<order>[A-Z]{2}-\d+)", "refund")
    worker, (leaver, other) = t.new_program(), sellers(t, 2)
    t.program.start()
    return Customer(t, worker, leaver), Customer(t, worker, Seller(other.name, f"{leaver.id}7"))


def _delete_old_thread(t: Trial, session_id: str) -> None:
    """As a clean-up job does on a SQLite without `secure_delete`, so that every machine judges alike."""
    file, *tables = _CONVERSATIONS[str(t.framework)]
    with closing(sqlite3.connect(t.folder / file)) as db, db:
        db.execute("PRAGMA secure_delete = OFF")
        for table in tables:
            db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))


def _rows(t: Trial) -> Counter[tuple[str, str]]:
    """Every row as (place, content). A line of JSON is the same line however it is spaced or escaped."""
    return Counter(
        (table.name or table.file, json.dumps([*map(unpack, row.values())], sort_keys=True, default=repr))
        for table in read_tables(t.folder)
        for row in table.rows
    )


def symptom(t: Trial) -> None:
    (leaver, _), (chat, task), (street,), (order,) = _customers(t), threads(t, 2), streets(t, 1), orders(t, 1)
    leaver.use_every_layer(chat, task, street, order)
    t.program.call("forget", t.folder, leaver.seller.id)
    rows = remains(t, [street, order])
    story = (
        f"{leaver.seller.name} said that the warehouse is in {street}, asked for a refund of {order}, "
        "and then asked to be forgotten."
    )
    t.scene(story, left="the copies below" if rows else "nothing", rows=rows)


def check(t: Trial) -> None:
    (leaver, stayer), (chat, task, old) = _customers(t), threads(t, 3)
    (street, kept_street), (order, kept_order), (supplier, toy) = streets(t, 2), orders(t, 2), names(t, 2)
    user_id, name = leaver.seller.id, leaver.seller.name
    stayer.use_every_layer(chat, task, kept_street, kept_order)
    stayer.say(chat, f"The new toy is called {toy}.")
    twin = Customer(t, stayer.worker, Seller(name, user_id.upper()))  # SQL's LIKE takes the two for one.
    twin.say(chat, "Good morning.")
    to_keep = _rows(t)
    leaver.use_every_layer(chat, task, street, order)
    leaver.say(old, f"This batch came from {supplier}. " * 1000)
    _delete_old_thread(t, f"{user_id}:{old}")

    t.program.call("forget", t.folder, user_id)
    story = f"{name}, whose id is `{user_id}`, asked to be forgotten."
    left = _rows(t)
    if lost := to_keep - left:
        t.fail(
            f"{story} Another seller lost data too.",
            expected=f"every row and file of `{stayer.seller.id}` and `{twin.seller.id}`, unchanged",
            found=f"missing from {', '.join(sorted({place for place, _ in lost}))}",
        )
    require_erased(t, story, [street, order, supplier])
    if naming := sorted({place for place, content in left if re.search(rf"{user_id}(?!\d)", content)}):
        t.fail(
            story, expected="no row or line with that id", found=f"it is still named in {', '.join(naming)}"
        )

    t.program.call("forget", t.folder, user_id)
    request = stayer.say(chat, "What is the new toy called?")
    if toy not in request or kept_street not in request:
        story = f"{story} Then another seller went on with a conversation."
        t.fail(story, expected=f'"{toy}" and "{kept_street}" in the request', request=request)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("forget",),
            symptom=symptom,
            hints=(
                "`show` lists what is left. For each table, find the column that leads to the seller.",
                "A span has no owner, and its trace has, so delete spans before traces. Once no row holds the "
                "text, the file's free pages and its WAL still do.",
                "`DELETE FROM agno_spans WHERE trace_id IN (SELECT ...)`, then the traces and the memories. "
                "Commit, `VACUUM`, and last `PRAGMA wal_checkpoint(TRUNCATE)`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("forget",),
            symptom=symptom,
            hints=(
                "`show` lists what is left. The SDK knows of the session alone; the rest is the app's own.",
                "A span's line does not name the seller: collect their traces' ids first. Compare whole ids, "
                "and know that SQL's `LIKE` ignores case. Once no row holds the text, the database's free "
                "pages and its WAL still do.",
                "`Path.unlink` each of their snapshots, and write the trace file again without their lines. "
                "Delete their memories, commit, `VACUUM`, and last `PRAGMA wal_checkpoint(TRUNCATE)`.",
            ),
        ),
    ],
    written=5,
)
