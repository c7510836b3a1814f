"""What the Memory unit's graders share."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress

from labkit.grading import Call, Request, Table, Trial, read_tables, unpack

from ..story import codes
from ..turns import answered

CARRIER_QUESTION = "Which carrier should this parcel ship with?"
_OTHER_NAMES = ("notes", "facts", "preferences")


def tell(t: Trial, user_id: str, thread_id: str, text: str) -> Call:
    """One turn through `reply(folder, user_id, thread_id, text)`, which may edit the text on its way."""
    return answered(t, t.program.call("reply", t.folder, user_id, thread_id, text))


def answering(call: Call) -> Request:
    """The request whose reply the user got."""
    used = (one for one in call.main if isinstance(one.reply, str) and one.reply in call.value)
    return next(used, call.last)


def require_sent(t: Trial, story: str, call: Call, wanted: dict[str, str], *, broke: str) -> None:
    """The request that was answered holds each text. `wanted` says what each one is."""
    request = answering(call)
    for text, what in wanted.items():
        if text not in request:
            expected, found = f'"{text}" in the request', f"{what} is missing"
            t.fail(
                story,
                expected=expected,
                found=found,
                request=request,
                folder=t.folder,
                mark=[text],
                broke=broke,
            )


def require_unsent(t: Trial, story: str, call: Call, banned: dict[str, str], *, broke: str) -> None:
    """No request of the call, side calls included, may hold any of the texts."""
    for text, what in banned.items():
        for request in dict.fromkeys([*call.main, *call.requests]):
            if text in request:
                expected, found = f'no "{text}" in the request', f"it holds {what}"
                t.fail(
                    story,
                    expected=expected,
                    found=found,
                    request=request,
                    folder=t.folder,
                    mark=[text],
                    broke=broke,
                )


def memory_tables(t: Trial) -> list[Table]:
    """The tables and files of the folder that hold memories, by their name or by Agno's id column."""

    def holds_memories(table: Table) -> bool:
        name = (table.name or table.file).lower()
        named = "memor" in name or "learning" in name or name.partition(".")[0] in _OTHER_NAMES
        columns = table.rows[0] if table.rows else {}
        return "memory_id" in columns or named and not {"message_data", "run_data"} & set(columns)

    return list(filter(holds_memories, read_tables(t.folder)))


def require_unstored(
    t: Trial, story: str, tables: list[Table], banned: dict[str, str], *, broke: str
) -> None:
    for text, what in banned.items():
        for table in tables:
            if columns := table.columns_holding(text):
                place = f"column `{columns[0]}` of `{table.name}`" if table.name else f"`{table.file}`"
                expected, found = f"no trace of {what}", f"{what} is in {place}"
                t.fail(story, expected=expected, found=found, folder=t.folder, mark=[text], broke=broke)


def stocking(labels: Iterable[str]) -> list[str]:
    """Preferences that are alike but for one word."""
    return [f"I always stock {label}." for label in labels]


def plant_preferences(t: Trial, like: str) -> list[str]:
    """Store a year's preferences beside the memory `like`, and return a word of each. The answer restarts.

    Only Agno's table and the supplied one are known. In any other store nothing is planted.
    """
    t.program.restart()
    labels = codes(t, "KIT", 105)
    for table in memory_tables(t):
        column = {"agno_memories": "memory", "memories": "note"}.get(table.name, "")
        row = next((row for row in table.rows if unpack(row.get(column)) == like), None)
        if row and ("memory_id" in row if column == "memory" else set(row) == {"owner", "note"}):
            copies = [
                row
                | {column: row[column].replace(like, text)}
                | ({"memory_id": label} if "memory_id" in row else {})
                for label, text in zip(labels, stocking(labels), strict=True)
            ]
            with (
                closing(sqlite3.connect(t.folder / table.file, timeout=0)) as db,
                suppress(sqlite3.Error),
                db,
            ):
                marks = ", ".join("?" * len(row))
                db.executemany(
                    f"INSERT INTO {table.name} VALUES ({marks})", [[*one.values()] for one in copies]
                )
                return labels
    return []
