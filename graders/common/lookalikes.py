"""Pairs of ids that become one if an answer changes their letter case, cuts them at the dot or joins them."""

import re

from labkit.grading import Table, Trial


def dotted(name: str) -> str:
    return f"{name}.EU"


def lookalike(t: Trial, used: str) -> str:
    """Another id than the `dotted` one that the answer has already `used`.

    If it named a file after that id, case alone won't do: Windows and macOS would open the same file.
    """
    return f"{used}0" if any(used in path.name for path in t.folder.rglob("*")) else used.lower()


def joined_alike(tables: list[Table], user: str, thread: str) -> list[tuple[str, str]]:
    """Two new conversations whose ids read the same, joined as the store shows `user` and `thread` joined.

    There are none unless a session's id ends in the two, with a separator between them.
    """
    keys = {str(row.get("session_id")) for table in tables for row in table.rows}
    for key in sorted(keys):
        for step in (1, -1):
            if match := re.search("(.{1,3})".join(map(re.escape, (user, thread)[::step])) + "$", key):
                pairs = [(f"shop{match[1]}eu", "returns"), ("shop", f"eu{match[1]}returns")]
                return pairs if step == 1 else [(second, first) for first, second in pairs]
    return []
