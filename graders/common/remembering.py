"""What the Memory unit's graders share."""

from collections.abc import Iterable

from labkit.grading import Call, Request, Table, Trial, read_tables

from ..turns import answered

CARRIER_QUESTION = "Which carrier should this parcel ship with?"


def tell(t: Trial, user_id: str, thread_id: str, text: str) -> Call:
    """One turn through `reply(folder, user_id, thread_id, text)`, which may edit the text on its way."""
    return answered(t, t.program.call("reply", t.folder, user_id, thread_id, text))


def answering(call: Call) -> Request:
    """The request whose reply the user got."""
    used = (one for one in call.main if isinstance(one.reply, str) and one.reply in call.value)
    return next(used, call.last)


def require_sent(t: Trial, story: str, call: Call, text: str, what: str) -> None:
    request = answering(call)
    if text not in request:
        expected, found = f'"{text}" in the request', f"{what} is missing"
        t.fail(story, expected=expected, found=found, request=request, folder=t.folder, mark=[text])


def require_unsent(t: Trial, story: str, call: Call, text: str, what: str) -> None:
    """No request of the call, side calls included, may hold `text`."""
    for request in [*call.main, *call.requests]:
        if text in request:
            expected, found = f'no "{text}" in the request', f"it holds {what}"
            t.fail(story, expected=expected, found=found, request=request, folder=t.folder, mark=[text])


def memory_tables(t: Trial) -> list[Table]:
    """The tables and files of the folder that hold memories, by their name or by Agno's id column."""

    def holds_memories(table: Table) -> bool:
        name = (table.name or table.file).lower()
        return "memor" in name or "learning" in name or any("memory_id" in row for row in table.rows)

    return list(filter(holds_memories, read_tables(t.folder)))


def require_unstored(t: Trial, story: str, tables: Iterable[Table], text: str, what: str) -> None:
    for table in tables:
        if columns := table.columns_holding(text):
            place = f"column `{columns[0]}` of `{table.name}`" if table.name else f"`{table.file}`"
            t.fail(
                story,
                expected=f"no trace of {what}",
                found=f"{what} is in {place}",
                folder=t.folder,
                mark=[text],
            )
