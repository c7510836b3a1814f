"""Lab 20: after `forget`, no byte of a seller's text is left, and another seller has lost nothing."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from labkit.grading import Exercise, Lab, Program, Request, Table, Trial, read_tables, unpack

from .common.erasure import remains, require_erased
from .common.replicas import replicate
from .story import Seller, names, orders, sellers, streets, threads

COPIES = 55  # Of two threads, two traces, two memories and a paused run: more than a page of any.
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
        self.say(chat, f"我的仓库在{street}。我每天都在{street}发货。")
        self.say(task, f"Please refund order {order}.")


def _customers(t: Trial) -> tuple[Customer, Customer]:
    """The first seller's id has a capital, a wildcard of LIKE and an escape in JSON. The second's starts with it."""
    t.mock.on(r"refund order (?P<order>[A-Z]{2}-\d+)", "refund")
    worker, (leaver, other) = t.new_program(), sellers(t, 2)
    t.program.start()
    leaver = Seller(leaver.name, f"{leaver.id.title()}_店")
    return Customer(t, worker, leaver), Customer(t, worker, Seller(other.name, f"{leaver.id}7"))


def _delete_old_thread(t: Trial, session_id: str) -> None:
    """As a clean-up job does on a SQLite without `secure_delete`, so that every machine judges alike."""
    file, *tables = _CONVERSATIONS[str(t.framework)]
    with closing(sqlite3.connect(t.folder / file)) as db, db:
        db.execute("PRAGMA secure_delete = OFF")
        for table in tables:
            db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))


def _overlap_runs(t: Trial) -> None:
    """Order the SDK's trace file as if every run had started before any span ended."""
    path = t.folder / "traces.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(sorted(lines, key=lambda line: json.loads(line)["object"] != "trace")))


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


def _make_regular(t: Trial, earlier: list[Table], thread_ids: list[str]) -> None:
    """Multiply all that has been stored since `earlier` was read."""
    known = {(table.file, table.name): table.rows for table in earlier}
    new = [
        replace(table, rows=[row for row in table.rows if row not in known.get((table.file, table.name), [])])
        for table in read_tables(t.folder)
    ]
    records = [row if table.name else unpack(row["line"]) for table in new for row in table.rows]
    ids = {one.get(key) for one in records for key in ("id", "run_id", "memory_id", "trace_id", "span_id")}
    ids |= {Path(table.file).stem for table in new if table.file.startswith("snapshots/")}
    replicate(t.folder, new, {one for one in ids if isinstance(one, str)} | {*thread_ids}, range(COPIES))


def _require_kept(t: Trial, story: str, rows: Counter[tuple[str, str]], *, broke: str) -> None:
    if lost := rows - _rows(t):
        found = f"missing from {', '.join(sorted({place for place, _ in lost}))}"
        t.fail(story, expected="every row and file of other sellers, unchanged", found=found, broke=broke)


def _require_unnamed(t: Trial, story: str, user_id: str) -> None:
    escaped = json.dumps(user_id).strip('"').replace("\\", r"\\+")  # JSON within JSON has more backslashes.
    whole_id = re.compile(rf"(?<!eu-){escaped}(?!\d)")
    if naming := sorted({place for place, content in _rows(t) if whole_id.search(content)}):
        found = f"it is still named in {', '.join(naming)}"
        t.fail(story, expected="no row or line with that id", found=found, broke="id")


def _forget_the_first_seller(t: Trial, leaver: Customer, thread_id: str, parcel: str) -> None:
    """The app makes its table of memories at the first one. To raise here is no claim to have erased."""
    t.folder = t.new_folder()
    leaver.say(thread_id, f"Has {parcel} arrived?")
    if not t.program.attempt("forget", t.folder, leaver.seller.id).error:
        story = f"In a new `folder`, where no memory had been kept yet, {leaver.seller.name} asked to be forgotten."
        require_erased(t, story, [parcel], broke="erased")


def check(t: Trial) -> None:
    (leaver, stayer), (chat, task, old) = _customers(t), threads(t, 3)
    (street, kept_street), (order, kept_order), (supplier, toy, parcel) = (
        streets(t, 2),
        orders(t, 2),
        names(t, 3),
    )
    user_id, name = leaver.seller.id, leaver.seller.name
    # SQL's LIKE takes the first two for the leaver, and a search for part of an id takes the others.
    twins = [user_id.lower(), user_id.replace("_", "-"), f"eu-{user_id}", stayer.seller.id]
    for twin in twins:
        text = f"我的仓库在{kept_street}。I sell kites. Please refund order {kept_order}."
        Customer(t, stayer.worker, Seller(name, twin)).say(task, text)
    to_keep, earlier = _rows(t), read_tables(t.folder)
    leaver.use_every_layer(chat, task, street, order)
    _make_regular(t, earlier, [chat, task])
    leaver.say(old, f"This batch came from {supplier}. " * 1000)
    theirs = _rows(t)
    stayer.say(old, f"The new toy is called {toy}.")
    to_keep += _rows(t) - theirs
    _delete_old_thread(t, f"{user_id}:{old}")
    if t.framework == "sdk":
        _overlap_runs(t)

    with t.checking("erased"):
        t.program.call("forget", t.folder, user_id)
    story = f"{name}, whose id is `{user_id}`, had over {2 * COPIES} threads and asked to be forgotten."
    others = ", ".join(f"`{one}`" for one in twins)
    _require_kept(t, f"{story} One of {others} lost data too.", to_keep, broke="others")
    require_erased(t, story, [street, order, supplier], broke="erased")
    _require_unnamed(t, story, user_id)

    with t.checking("others"):
        request = stayer.say(old, "What is the new toy called?")
    if toy not in request:
        expected = f'"{toy}" in the request'
        story = f"{story} Then another seller went on with a conversation."
        t.fail(story, expected=expected, request=request, broke="others")
    lines = Counter({row: count for row, count in to_keep.items() if row[0] == "traces.jsonl"})
    _require_kept(t, f"{story} The app's next line ran into the one before it.", lines, broke="others")

    to_keep = _rows(t)
    with t.checking("again"):
        t.program.call("forget", t.folder, user_id)
    _require_kept(t, f"{story} `forget` ran a second time.", to_keep, broke="again")

    leaver.say(old, f"Has {parcel} arrived?")
    _delete_old_thread(t, f"{user_id}:{old}")
    with t.checking("erased"):
        t.program.call("forget", t.folder, user_id)
    story = (
        f"{name} came back with one question. The clean-up job deleted that thread, and `forget` ran again."
    )
    require_erased(t, story, [parcel], broke="erased")
    _require_unnamed(t, story, user_id)
    if t.framework == "sdk":
        _forget_the_first_seller(t, leaver, old, parcel)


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
