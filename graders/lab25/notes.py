"""Notes as the check compares them: in any order, and with their sources in any order."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

# Agno's `read_file` numbers the lines.
_LINE = re.compile(r"^(?: *\d+\t)?+(.+?)(?: \[([^][\n]+)\])?$", re.MULTILINE)


@dataclass(frozen=True)
class Note:
    text: str
    sources: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"{self.text} [{', '.join(sorted(self.sources))}]" if self.sources else self.text


def note(text: str, *sources: str) -> Note:
    return Note(text, frozenset(sources))


def joined(text: str, notes: Iterable[Note]) -> Note:
    return note(text, *(source for one in notes for source in one.sources))


def render(notes: Iterable[Note]) -> str:
    return "".join(f"{one}\n" for one in notes)


def parse(content: str) -> list[Note]:
    return [note(text, *filter(None, sources.split(", "))) for text, sources in _LINE.findall(content)]


def without(notes: Iterable[Note], others: Iterable[Note]) -> list[Note]:
    """Each of `others` cancels one equal note."""
    return list((Counter(notes) - Counter(others)).elements())


def difference(expected: list[Note], found: list[Note]) -> list[dict[str, object]]:
    """Rows for a report, and none if the two are the same."""
    sides = {"missing": without(expected, found), "should not be there": without(found, expected)}
    return [{"note": str(one), "is": side} for side, notes in sides.items() for one in notes[:6]]
