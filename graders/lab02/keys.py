"""Choosing ids that an answer's recipe for a session's key would mix up.

What is read from the store or seen in the answer's process only aims the next messages.
Every verdict rests on the requests.
"""

import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

from labkit.grading import Trial, read_tables

from ..common.conversations import Chat, Conversations
from ..common.joints import Ids, Joint, between, joint_in, keys_of

# One conversation, if a key is cut short once the seller's id is escaped, or if digits are read as a number.
NUMBERED = [("深圳市前海跨境电商公司", thread) for thread in ("007", "7")]

_USUAL_SEPARATORS = ("", ":", "/", "|", "_", "-", ".", "#", " ", "::", "__")


def _watch(answer: Any, user: str, thread: str) -> None:
    """Runs in the answer's process. From now on, notes each text with both ids that the answer handles."""
    import sys

    def note(frame: Any, event: str, function: Any) -> None:
        if frame.f_globals is vars(answer):
            values = [getattr(function, "__self__", None), *frame.f_locals.values()]
        elif event == "call" and frame.f_back and frame.f_back.f_globals is vars(answer):
            values = list(frame.f_locals.values())
        else:
            return
        for value in values:
            text = value.decode(errors="replace") if isinstance(value, bytes) else value
            if isinstance(text, str) and user in text and thread in text:
                vars(note)[text] = None

    sys.setprofile(note)


def _stop_watching(answer: Any) -> list[str]:
    import sys

    note = sys.getprofile()
    sys.setprofile(None)
    return list(getattr(note, "__dict__", ()))


def find_joint(t: Trial, talks: Conversations, known: Chat, spare: Ids) -> Joint:
    """A digest hides its joint. If the store shows none, watch one being made for the `spare` ids."""
    joint = _joint_in(t.folder, known, [])
    if joint.seen:
        return joint
    t.program.run(_watch, *spare)
    (chat,) = talks.open("A new seller opened a thread.", spare)
    return _joint_in(t.folder, chat, t.program.run(_stop_watching).value)


def _joint_in(folder: Path, chat: Chat, handled: list[str]) -> Joint:
    """Look for the two ids side by side: in the keys, hashed or not, in `handled`, and in the rest of the store."""
    tables = read_tables(folder)
    keys, ids = keys_of(tables), (chat.user, chat.thread)
    cells = [str(cell) for table in tables for row in table.rows for cell in row.values()]
    return (
        joint_in(keys, ids)
        or between(handled, ids, seen=False)
        or between(keys + cells, ids, seen=False)
        or Joint(":", thread_first=True, seen=False)
    )


def not_plainly_apart(folder: Path, chats: list[Chat]) -> list[Chat]:
    """Those of `chats` that the store does not show in a session of their own.

    Agno hides a shared session from its second user, so only a further message brings that leak out.
    """
    sessions: defaultdict[tuple[str, str], str] = defaultdict(str)
    for table in read_tables(folder):
        for row in table.rows:
            if "session_id" in row:
                sessions[table.file, str(row["session_id"])] += "".join(map(str, row.values()))
    held = [[chat for chat in chats if chat.order in text] for text in sessions.values()]
    return [chat for chat in chats if [group for group in held if chat in group] != [[chat]]]


def twins(name: str, joint: Joint) -> list[Ids]:
    """Pairs of conversations that share a key if the joint is left bare, doubled or backslashed.

    The last pair shares one if the first id's length is put in front with nothing to end it.
    """
    mark = joint.text
    pairs = [
        (f"{name}{mark}eu", "returns"),
        (name, f"eu{mark}returns"),
        (f"{name}3\\", f"eu{mark}toys"),
        (f"{name}3{mark}eu\\", "toys"),
    ]
    if not mark.startswith(("/", "\\")):  # Such an id would lead a careless path out of `folder`.
        padding = "s" * (11 - len(mark))
        pairs += [(f"{name}2{mark}", "duty"), (f"{name}2", f"{mark}duty")]
        pairs += [("1", f"{padding}{mark}vat"), (f"{mark}{padding}", "vat")]
    return joint.as_ids(pairs)


def splits(name: str) -> list[Ids]:
    """One conversation, then one for each usual separator that would share its key."""
    user = name + "".join(f"{separator}{n}" for n, separator in enumerate(_USUAL_SEPARATORS))
    pairs = [(user, "vat")]
    for n, separator in enumerate(_USUAL_SEPARATORS):
        at = user.index(f"{separator}{n}", len(name))
        pairs.append((user[:at], f"{user[at + len(separator) :]}{separator}vat"))
    return pairs


def lookalikes(word: str, joint: Joint) -> list[str]:
    """Ids that become one if they are lower-cased, trimmed, slugified, normalised, cut or escaped by halves."""
    word = f"{word:x<32}\N{LATIN SMALL LETTER E WITH ACUTE}"
    percent = "".join(f"%{byte:02X}" for byte in joint.text.encode()[:3])
    marks = dict.fromkeys(["_", "-", "", "/", joint.text, percent])
    endings = [*(f"{mark}uk" for mark in marks), "_UK", "_uk ", "玩具", "电池"]
    return [unicodedata.normalize("NFD", f"{word}_uk"), *(word + ending for ending in endings)]
