"""A roster, once its columns are known."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

from ...content import CourseError

Table = list[list[str]]
Kind = Literal["canvas", "moodle", "list"]


def amount(text: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).strip().replace(",", ".")
    return float(text) if re.fullmatch(r"\d+(\.\d+)?([eE][+-]?\d\d?)?", text) else None


def as_id(cell: str) -> str:
    """A spreadsheet takes an id for a number, and may write it as 2,026,001 or 2026001.0 or 2.026001E+06."""
    text = unicodedata.normalize("NFKC", cell).strip()
    if found := re.fullmatch(r"(\d)[.,](\d+)[eE]\+(\d\d?)", text):
        digits, length = found[1] + found[2], int(found[3]) + 1
        if len(digits) < length:
            raise CourseError(
                f"a spreadsheet has rounded the id {text}. Export it again, with the ids as text"
            )
        return digits[:length]
    if re.fullmatch(r"\d{1,3}([,. ]\d{3})+", text):
        return re.sub(r"\D", "", text)
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


@dataclass
class Member:
    """A person's row. `keys` are addresses and ids that hold all term; `labels` are other cells, such as a group.

    `mark` is what the lab's column held. `line` is the place in the table, or 0 for a row of an earlier roster.
    """

    kind: Kind
    id: str
    name: str
    keys: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    status: str = ""
    mark: str = ""
    line: int = 0

    @property
    def excused(self) -> bool:
        return self.mark.casefold() in ("ex", "excused")

    @property
    def who(self) -> str:
        return self.name or self.id


@dataclass
class Roster:
    """`table` starts at the header. `out_of` is what the LMS takes as full marks, if the file says.

    `needed` are the columns that an import needs, in the order that it needs them.
    """

    table: Table
    members: list[Member]
    column: int
    needed: list[int]
    out_of: float | None = None
    delimiter: str = ","
    encoding: str = "utf-8"

    def enrolled(self) -> dict[str, str]:
        return {key: member.name for member in self.members for key in (member.id, *member.keys)}
