"""The teacher's own export from Canvas or Moodle, or a plain class list, read and filled in.

Moodle translates its headers and Canvas some of its own, so columns are told by what they hold.
"""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...content import CourseError
from ...judge.labs import Lab
from ..intake.handins import HandIn
from .sheets import number, to_csv

MAX_ROSTER_BYTES = 20 * 10**6
_ASSIGNMENT = re.compile(r"(.+) \((\d+)\)")
_PARTICIPANT = re.compile(r"([^\W\d_][^\d@]*)\d+")
_ID_HEADERS = ("id", "student id", "student_id", "username", "user", "login", "student", "email")
# Moodle tells lateness only in the worksheet, in a status such as "Submitted for grading - 2 hours late".
_LATE = re.compile(r"\s[-–—]\s.*(\blate\b|zu spät|verspätet|en retard|tarde|te laat|迟交|遲交)", re.I)
Table = list[list[str]]
_T = TypeVar("_T")


@dataclass
class Member:
    id: str
    name: str
    cells: list[str]
    late: bool = False


def _plain(text: str) -> str:
    """Letters and digits only, in lower case, without accents or leading zeros."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", unicodedata.normalize("NFKD", text).casefold())


def _amount(text: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).strip().replace(",", ".")
    return float(text) if re.fullmatch(r"\d+(\.\d+)?([eE][+-]?\d\d?)?", text) else None


def _named_column(header: list[str], wanted: str) -> int | None:
    for exact in (True, False):
        names = [name if exact else _ASSIGNMENT.sub(r"\1", name) for name in header]
        found = [n for n, name in enumerate(names) if name.strip().casefold() == wanted.strip().casefold()]
        if len(found) == 1:
            return found[0]
    return None


@dataclass
class Roster:
    """`table` starts at the header. `out_of` is what the LMS takes as full marks, if the file says."""

    table: Table
    members: list[Member]
    column: int
    out_of: float | None = None
    delimiter: str = ","
    encoding: str = "utf-8"

    def match(self, handins: Iterable[HandIn]) -> dict[str, list[Member]]:
        """Each hand-in's rows: by id; by a login, address or name that only one row has; or by group."""
        by_id, by_text, by_group = defaultdict(list), defaultdict(list), defaultdict(list)
        for member in self.members:
            by_id[member.id].append(member)
            texts = [
                cell for cell in member.cells[: min(self.column, 5)] if _amount(cell) is None or len(cell) > 4
            ]
            texts += [cell.partition("@")[0] for cell in texts] + [" ".join(member.name.split(",")[::-1])]
            for text in set(map(_plain, texts)) - {""}:
                by_text[text].append(member)
            for cell in set(member.cells[2 : self.column]):
                by_group[cell.strip()].append(member)
        matches: dict[str, list[Member]] = {}
        guesses = {}
        for handin in handins:
            same = by_id.get(handin.student, [])
            # Moodle numbers groups and people alike, so the name decides.
            group = by_group.get(handin.name, []) if handin.name and handin.feedback.endswith("/") else []
            if same and (not group or _plain(same[0].name) == _plain(handin.name)):
                matches[handin.student] = same
            elif group:
                guesses[handin.student] = group
            elif not handin.feedback:  # An LMS's id that is not here is somebody else, whatever the name.
                bare = re.sub(r"(?i)lab[ _-]?\d+", "", handin.student)
                found = by_text.get(_plain(handin.student)) or by_text.get(_plain(bare)) or []
                guesses[handin.student] = found if len(found) == 1 else []
        taken = {id(member) for members in matches.values() for member in members}
        for student, members in guesses.items():
            if free := [member for member in members if id(member) not in taken]:
                matches[student] = free
                taken |= set(map(id, free))
        return matches

    def filled_in(self, scores: Mapping[str, float], max_score: float) -> bytes:
        """`scores` goes by member id. A row without one stays as it was."""
        numbers = (cell for row in self.table[1:] for cell in row[self.column :] if _amount(cell) is not None)
        point = "," if any("," in cell for cell in numbers) else "."
        for member in self.members:
            if member.id in scores:
                scaled = scores[member.id] * (self.out_of or max_score) / max_score
                member.cells[self.column] = number(scaled).replace(".", point)
        return to_csv(self.table, self.delimiter, self.encoding)


def _lab_number(name: str) -> int | None:
    found = re.search(r"(?i)\blab\D{0,8}?(\d{1,3})(?!\d)", name)
    return int(found[1]) if found else None


def _canvas_column(header: list[str], lab: Lab) -> int:
    """The assignment with the lab's number or title in its name, or else the only one."""
    names = {n: found[1] for n, name in enumerate(header) if (found := _ASSIGNMENT.fullmatch(name.strip()))}
    wanted, title = _lab_number(lab.name), _plain(lab.title)
    columns = [n for n, name in names.items() if _lab_number(name) == wanted or title in _plain(name)]
    if not columns and len(names) == 1:
        columns = [n for n, name in names.items() if _lab_number(name) is None]
    if len(columns) != 1:
        known = ", ".join(repr(header[n]) for n in columns or names)
        raise CourseError(f"it is not clear which column is {lab.name}'s. Name one with --column: {known}")
    return columns[0]


def _canvas(table: Table, lab: Lab, column: int | None) -> Roster | None:
    header = [name.strip().casefold() for name in table[0]]
    if not any(_ASSIGNMENT.fullmatch(name) for name in header):
        return None
    ids = header.index("id") if "id" in header else 1
    names = header.index("student") if "student" in header else 0
    column = _canvas_column(table[0], lab) if column is None else column
    rows = (row for row in table[1:] if row[ids].strip())
    members = [Member(re.sub(r"[.,]0+$", "", row[ids].strip()), row[names].strip(), row) for row in rows]
    # Above the students stand "Points Possible" and, with no label, how grades are posted.
    above = [row for row in table[1:4] if not row[ids].strip()]
    points = next(filter(None, (_amount(row[column]) for row in above)), None)
    stated = [row[column] for row in above if row[names].strip() and row[column].strip()]
    unread = [text for text in stated if _amount(text) is None]
    if points is None and unread:
        raise CourseError(
            f"the points possible for {table[0][column]!r} are {unread[0]!r}, which is no number"
        )
    return Roster(table, members, column, points)


def _most(values: list[_T | None]) -> _T | None:
    """The value in at least half of the places, if it is not empty. A teacher may have added a row of totals."""
    counts = Counter(filter(None, values)).most_common(1)
    return counts[0][0] if counts and 2 * counts[0][1] >= len(values) else None


def _moodle(table: Table, column: int | None) -> Roster | None:
    header, *rows = table
    ids = _named_column(header, "Identifier") or 0
    prefix = _most(
        [found[1] if (found := _PARTICIPANT.fullmatch(row[ids].strip())) else None for row in rows]
    )
    if len(header) < 6 or not prefix or _PARTICIPANT.fullmatch(header[ids].strip()):
        return None
    rows = [row for row in rows if row[ids].strip().removeprefix(prefix).isdecimal()]
    # The maximum follows the grade, and is the last column that has the same number in every row.
    amounts = {n: _most([_amount(row[n]) for row in rows]) for n in range(len(header))}
    constant = [n for n in amounts if n > 2 and len({row[n] for row in rows}) == 1 and amounts[n]]
    top = _named_column(header, "Maximum Grade") or max(constant, default=0)
    if not top and header[ids].strip().casefold() in _ID_HEADERS:
        return None
    if not top or not amounts[top]:
        raise CourseError(
            "its maximum grade is no number. In Moodle, the assignment's grade type must be Point"
        )
    if column is None:
        column = _named_column(header, "Grade") or top - 1
    names = _named_column(header, "Full name") or 1
    status = _named_column(header, "Status")
    statuses = slice(top) if status is None else slice(status, status + 1)
    members = [
        Member(
            row[ids].strip().removeprefix(prefix),
            row[names].strip(),
            row,
            any(map(_LATE.search, row[statuses])),
        )
        for row in rows
    ]
    return Roster(table, members, column, amounts[top])


def _class_list(table: Table, lab: Lab, column: int | None) -> Roster | None:
    header = [name.strip().casefold() for name in table[0]]
    ids = next((header.index(name) for name in _ID_HEADERS if name in header), None)
    if ids is None:
        return None
    if "sis login id" in header:
        raise CourseError(f"it has no assignment column. Publish {lab.name} in Canvas, then export again")
    if column is None and (column := _named_column(table[0], lab.name)) is None:
        column = len(header)
        for row in table:
            row.append(lab.name if row is table[0] else "")
    names = next((header.index(name) for name in ("name", "full name", "student") if name in header), ids)
    rows = (row for row in table[1:] if row[ids].strip())
    return Roster(
        table,
        [Member(row[ids].strip(), row[names].strip() if names != ids else "", row) for row in rows],
        column,
    )


def _recognise(text: str, lab: Lab, wanted: str | None) -> Roster:
    """Try each separator, widest table first, and each of the first rows as the header."""
    tables = {
        delimiter: [
            row
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            if "".join(row).strip()
        ]
        for delimiter in ",;\t|"
    }
    delimiter = max(
        tables, key=lambda one: sorted(map(len, tables[one][:20] or [[]]))[len(tables[one][:20]) // 2]
    )
    widest = max((sum(map(bool, row)) for row in tables[delimiter][:20]), default=0)
    for start in range(min(10, len(tables[delimiter]))):
        header, *rows = tables[delimiter][start:]
        if sum(map(bool, header)) <= widest / 2:
            continue  # A title.
        table = [row + [""] * (len(header) - len(row)) for row in (header, *rows)]
        column = _named_column(header, wanted) if wanted else None
        if wanted and column is None:
            continue
        if roster := _canvas(table, lab, column) or _moodle(table, column) or _class_list(table, lab, column):
            if not roster.members:
                raise CourseError("it lists no students")
            roster.delimiter = delimiter
            return roster
    if wanted:
        raise CourseError(f"it has no column {wanted!r}, or more than one")
    raise CourseError(
        "it is no Canvas gradebook export, Moodle grading worksheet, or list with a column named "
        "id, student, username or email"
    )


def read_roster(path: Path, lab: Lab, column: str | None = None) -> Roster:
    try:
        if path.stat().st_size > MAX_ROSTER_BYTES:
            raise CourseError(f"it is larger than {MAX_ROSTER_BYTES // 10**6} MB")
        data = path.read_bytes()
        if data.startswith((b"PK", b"\xd0\xcf")):
            raise CourseError('it is a workbook. Save it as "CSV UTF-8"')
        text = data.decode("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        roster = _recognise(text, lab, column)
    except UnicodeError:
        raise CourseError(f'Cannot use {path}: it is not in UTF-8. Save it as "CSV UTF-8".') from None
    except (CourseError, csv.Error, OSError) as error:
        raise CourseError(f"Cannot use {path}: {getattr(error, 'strerror', None) or error}.") from None
    roster.encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    return roster
