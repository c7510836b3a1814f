"""Capstone, line 2: the store can be audited, backed up while in use, and erased."""

import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from labkit.grading import Exercise, Trial, read_tables, shorten

from ..common.erasure import remains, require_erased
from ..story import Seller, names, orders, padded, sellers, streets, threads
from .world import DAY, Thread, forbid, lost_its_refund, memories_of, open_shop, require, try_call

# Past a page of 20 or of 10. A turn takes twice as long in Agno, so its thread is the shorter.
SDK_TURNS, TURNS = 21, 11


def _hold_open(t: Trial, stack: ExitStack) -> None:
    """As another worker would, so that new rows stay in the WAL."""
    for file in {table.file for table in read_tables(t.folder) if table.name}:
        db = stack.enter_context(closing(sqlite3.connect(t.folder / file, timeout=1)))
        with suppress(sqlite3.Error):
            db.execute("SELECT count(*) FROM sqlite_master").fetchall()


def _audit(story: str, chat: Thread, said: list[str], folder: Path, *, broke: str) -> list[str]:
    lines = chat.transcript(folder)
    unread = iter(lines)
    if missing := next((text for text in said if not any(text in line for line in unread)), None):
        chat.t.fail(
            story,
            expected="every message and reply of this thread, whole and oldest first",
            found=f'"{shorten(missing, 80)}" is missing or out of order',
            rows=[{"Transcript": shorten(line, 80)} for line in lines],
            broke=broke,
        )
    return lines


def _require_memories(
    t: Trial, story: str, before: dict[str, str], after: dict[str, str], *, broke: str
) -> None:
    if not set(before.values()) <= set(after.values()):
        t.fail(
            story, expected=f"the memories {list(before.values())}", found=list(after.values()), broke=broke
        )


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
    with ExitStack() as stack, t.checking("backup"):
        _hold_open(t, stack)
        said += [text, str(chat.say(text).reply)]
        t.program.call("backup", t.folder, copy)
    return copy


def _require_idle_seller_copied(t: Trial, seller: Seller) -> None:
    try_call(t, "expire", t.folder, time.time() + 31 * DAY)
    story, copy = f"A backup was taken after all of {seller.name}'s threads had expired.", t.new_folder()
    with t.checking("backup"):
        t.program.call("backup", t.folder, copy)
        _require_memories(t, story, memories_of(t, seller), memories_of(t, seller, copy), broke="backup")


def check(t: Trial) -> None:
    shop, (leaver, stayer), (one, other) = open_shop(t), sellers(t, 2), threads(t, 2)
    (street,), (brand, product, kept, aside, form, *own), (order, lost) = (
        streets(t, 1),
        names(t, 10),
        orders(t, 2),
    )
    stayer = Seller(stayer.name, f"{leaver.id}7")
    leaving, staying = Thread(t, shop, leaver, one), Thread(t, shop, stayer, one)
    shop.handbook = [{"source": "Forms", "text": f"Customs needs the form {form}.", "in_force": True}]
    shop.outages[lost] = f"no answer about {lost}"
    leaving.say(
        f"My brand is {brand}. 我的仓库在{street}。The new toy is called {product}. Track order {lost}."
    )
    waiting = Thread(t, shop, leaver, other)
    waiting.send(f"Please refund order {order}.")
    request = Thread(t, shop, stayer, other).say(f"The old toy was called {aside}.")
    turns = SDK_TURNS if request.from_sdk else TURNS

    said: list[str] = []
    opening = [" ".join(f"I sell {toy}." for toy in own), padded("Carton 0 is packed.", 150, chinese=True)]
    for text in [*opening, "OK.", "OK.", *(f"Carton {n} is packed." for n in range(1, turns - 4))]:
        said += [text, str(staying.say(text).reply)]
    copy = _back_up(staying, said, f"The new toy is called {kept}.")
    story = f"An auditor asked for the transcript of {stayer.name}'s thread, which has {turns} turns."
    lines = _audit(story, staying, said, t.folder, broke="transcript")
    if foreign := [line for line in lines if any(word in line for word in (product, aside, form))]:
        t.fail(
            story,
            expected="this thread's messages and replies alone",
            found=shorten(foreign[0], 200),
            broke="transcript",
        )
    remembered = {seller: memories_of(t, seller) for seller in (leaver, stayer)}

    story = f"{leaver.name}, with two threads, a failed tool and a refund waiting, asked to be forgotten."
    with t.checking("forget"):
        t.program.call("forget", t.folder, leaver.id)
        require_erased(t, story, [brand, street, product, order, lost], broke="forget")
        request = leaving.say("Hello again.")
    forbid(t, f"{story} Then they came back.", request, [brand, street, product], broke="forget")
    with t.checking("others"):
        told = f"{story} {stayer.name}'s thread was lost too. The ids are `{leaver.id}` and `{stayer.id}`."
        _audit(told, staying, said, t.folder, broke="others")
        require(t, told, staying.say("And the toy?"), [kept], broke="others")
        told = f"{story} {stayer.name}'s memories were lost too."
        _require_memories(t, told, remembered[stayer], memories_of(t, stayer), broke="others")

    t.program.restart()
    story = "The backup was taken while another worker had the databases open. It was then restored."
    with t.checking("backup"):
        for seller, before in remembered.items():
            _require_memories(t, story, before, memories_of(t, seller, copy), broke="backup")
        _audit(story, staying, said, copy, broke="backup")
        require(t, story, staying.say("And the toy?", copy), [kept], broke="backup")
        if lost_its_refund(waiting, order, copy):
            told = f"{story} {leaver.name} approved the refund that was waiting when it was taken."
            t.fail(told, expected="it is paid", found="it no longer waited", broke="backup")
    t.program.restart()
    story = f"{leaver.name} was forgotten, came back and wrote again. Then the program restarted."
    _audit(story, leaving, ["Hello again."], t.folder, broke="forget")
    _require_idle_seller_copied(t, stayer)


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
