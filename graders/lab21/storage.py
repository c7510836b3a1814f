"""Capstone, line 2: the store can be audited, backed up while in use, and erased."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from labkit.grading import Exercise, Trial, read_tables

from ..common.erasure import remains, require_erased
from ..story import Seller, names, orders, sellers, streets, threads
from .world import Thread, forbid, memories_of, open_shop, require


def _hold_open(t: Trial, stack: ExitStack) -> None:
    """As another worker would, so that new rows stay in the WAL."""
    for file in {table.file for table in read_tables(t.folder) if table.name}:
        db = stack.enter_context(closing(sqlite3.connect(t.folder / file, timeout=1)))
        with suppress(sqlite3.Error):
            db.execute("SELECT count(*) FROM sqlite_master").fetchall()


def _audit(chat: Thread, said: list[str], foreign: str) -> None:
    lines = chat.texts("transcript")
    unread = iter(lines)
    missing = next((text for text in said if not any(text in line for line in unread)), None)
    if missing or foreign in "".join(lines):
        chat.t.fail(
            f"An auditor asked for the transcript of {chat.seller.name}'s thread.",
            expected="every message and reply of this thread, oldest first, and no other's",
            found=f'"{missing}" is missing or out of order' if missing else "another seller's message",
            rows=[{"Transcript": line} for line in lines],
        )


def _require_memories(t: Trial, story: str, seller: Seller, folder: Path, before: dict[str, str]) -> None:
    after = list(memories_of(t, seller, folder).values())
    if not set(before.values()) <= set(after):
        t.fail(story, expected=f"the memories {list(before.values())}", found=str(after))


def symptom(t: Trial) -> None:
    shop, (seller,), (thread,), (street,) = open_shop(t), sellers(t, 1), threads(t, 1), streets(t, 1)
    Thread(t, shop, seller, thread).send(f"我的仓库在{street}。")
    t.program.call("forget", t.folder, seller.id)
    rows = remains(t, [street])
    story = f"{seller.name} said that the warehouse is in {street}, and then asked to be forgotten."
    t.scene(story, left="the copies below" if rows else "nothing", rows=rows)


def _back_up(chat: Thread, said: list[str], text: str) -> Path:
    """Take a backup just after a turn that may still be in the WAL."""
    t, copy = chat.t, chat.t.new_folder()
    with ExitStack() as stack:
        _hold_open(t, stack)
        said += [text, str(chat.say(text).reply)]
        t.program.call("backup", t.folder, copy)
    return copy


def check(t: Trial) -> None:
    shop, (leaver, stayer), (one, other) = open_shop(t), sellers(t, 2), threads(t, 2)
    (street,), (brand, product, kept, own_brand), (order,) = streets(t, 1), names(t, 4), orders(t, 1)
    leaving, staying = Thread(t, shop, leaver, one), Thread(t, shop, stayer, one)
    leaving.say(f"My brand is {brand}. 我的仓库在{street}。The new toy is called {product}.")
    Thread(t, shop, leaver, other).send(f"Please refund order {order}.")

    said: list[str] = []
    for text in [f"My brand is {own_brand}.", *(f"Carton {letter} is packed." for letter in "ABCDEF")]:
        said += [text, str(staying.say(text).reply)]
    copy = _back_up(staying, said, f"The new toy is called {kept}.")
    _audit(staying, said, product)
    remembered = memories_of(t, stayer)

    t.program.call("forget", t.folder, leaver.id)
    story = f"{leaver.name}, with two threads and a refund waiting, asked to be forgotten."
    require_erased(t, story, [brand, street, product, order])
    forbid(t, f"{story} Then they came back.", leaving.say("Hello again."), [brand, street, product])
    require(t, f"{story} {stayer.name}'s thread was lost too.", staying.say("And the toy?"), [kept])
    _require_memories(t, f"{story} {stayer.name}'s memories were lost too.", stayer, t.folder, remembered)

    t.program.restart()
    story = "The backup was taken while another worker had the databases open. It was then restored."
    _require_memories(t, story, stayer, copy, remembered)
    require(t, story, staying.say("And the toy?", copy), [kept])


EXERCISE = Exercise(
    "storage",
    5,
    check,
    cell="assistant",
    defines=("reply", "transcript", "backup", "forget", "memories"),
    symptom=symptom,
    hints=(
        "List every place where `reply` writes. `backup` and `forget` must each reach all of them.",
        "The newest rows of a live SQLite database are in its WAL, and deleted rows stay in its bytes. "
        "Erasing is easiest when a seller's data shares no file with anyone else's.",
        "Back up with `Connection.backup` or `VACUUM INTO`. To erase, remove the seller's own files, or delete "
        "their rows, `VACUUM`, and `PRAGMA wal_checkpoint(TRUNCATE)`. Lessons 04 and 20.",
    ),
)
