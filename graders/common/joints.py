"""Finding how an answer joins a user's id to a thread's, to choose ids that it would mix up."""

import hashlib
import re
import string
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from labkit.grading import Table

Ids = tuple[str, str]

_SEPARATORS = ("", *(mark * n for n in (1, 2, 3) for mark in string.punctuation + " \0\t\n\x1e\x1f"))


@dataclass(frozen=True)
class Joint:
    """What stands between the two ids. Unless it was `seen` in the key itself, it is a guess."""

    text: str
    thread_first: bool
    seen: bool

    def as_ids(self, pairs: list[Ids]) -> list[Ids]:
        """Each pair, given in the order of joining, as a user and a thread."""
        return [(second, first) if self.thread_first else (first, second) for first, second in pairs]


def keys_of(tables: list[Table]) -> list[str]:
    """The names of the files, and the ids of the sessions in them."""
    sessions = {str(row.get("session_id")) for table in tables for row in table.rows}
    return sorted({table.file for table in tables} | sessions)


def _either_way(ids: Ids) -> Iterable[tuple[bool, Ids]]:
    return (False, ids), (True, ids[::-1])


def between(texts: list[str], ids: Ids, *, seen: bool) -> Joint | None:
    """The shortest joint in any text that holds the two ids side by side."""
    joints = [
        Joint(match[1], thread_first, seen)
        for thread_first, pair in _either_way(ids)
        for text in texts
        if (match := re.search("(.{0,40}?)".join(map(re.escape, pair)), text, re.S))
    ]
    return min(joints, key=lambda joint: len(joint.text), default=None)


def _disguises(joined: str) -> Iterator[str]:
    data = joined.encode()
    yield from (joined, quote(joined, safe=""), data.hex(), urlsafe_b64encode(data).decode().rstrip("="))
    yield from (hashlib.new(name, data).hexdigest()[:8] for name in ("md5", "sha1", "sha256", "sha512"))
    yield from (uuid.uuid5(space, joined).hex[:8] for space in (uuid.NAMESPACE_DNS, uuid.NAMESPACE_URL))


def joint_in(keys: list[str], ids: Ids) -> Joint | None:
    """The joint that one of the keys was made with, whether or not it was then hashed or encoded."""
    plain = between(keys, ids, seen=True)
    if plain and "%" not in plain.text:
        return plain
    for separator in _SEPARATORS:
        for thread_first, pair in _either_way(ids):
            if any(form in key for form in _disguises(separator.join(pair)) for key in keys):
                return Joint(separator, thread_first, seen=True)
    return None


def joined_alike(tables: list[Table], user: str, thread: str) -> list[Ids]:
    """Two new conversations whose ids read the same, joined as the store shows `user` and `thread` joined.

    There are none unless it shows a short separator. A folder for each user is not one.
    """
    joint = joint_in(keys_of([replace(one, file=Path(one.file).name) for one in tables]), (user, thread))
    if not joint or len(joint.text) > 3:
        return []
    return joint.as_ids([(f"shop{joint.text}eu", "returns"), ("shop", f"eu{joint.text}returns")])
