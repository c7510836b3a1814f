"""Which column of a roster holds what. Moodle translates its headers, so they are also told by what they hold."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeVar

from ...content import CourseError
from ...judge.labs import Lab
from .members import Kind, Member, Roster, Table, amount, as_id
from .names import is_small_number, plain
from .statuses import is_status

_ASSIGNMENT = re.compile(r"(.+)\s[(（](\d+)[)）]")
_PARTICIPANT = re.compile(r"([^\W\d_][^\d@]*)\d+")
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")
_IDS = ("id", "student id", "学号", "學號", "student number", "username", "user", "login", "student", "email")
_NAMES = (
    "full name",
    "name",
    "student name",
    "姓名",
    "全名",
    "氏名",
    "vollständiger name",
    "nom complet",
    "student",
)
_NAME_PARTS = ("last name", "surname", "first name")
_KEYS = (*_IDS[1:-2], "sis user id", "sis login id", "id number", "matrikelnummer")
_CANVAS_PEOPLE = ("student", "last name", "first name", "id", "sis user id", "sis login id", "integration id")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Wanted:
    """`grades` and `ids` are the columns that the teacher named."""

    lab: Lab | None
    clues: Collection[str]
    grades: int | None = None
    ids: int | None = None


def named_column(header: list[str], wanted: str) -> int | None:
    for names in (header, [_ASSIGNMENT.sub(r"\1", name) for name in header]):
        found = [n for n, name in enumerate(names) if name.strip().casefold() == wanted.strip().casefold()]
        if len(found) == 1:
            return found[0]
    return None


def _headed(header: list[str], *names: str) -> list[int]:
    """The columns with these headers, in the order of the names."""
    return [n for name in names for n, text in enumerate(header) if plain(text) == plain(name)]


def _first(*columns: int | None) -> int | None:
    return next((column for column in columns if column is not None), None)


def _most(values: list[_T | None]) -> _T | None:
    """The value in at least half of the places, if it is not empty. A teacher may have added a row of totals."""
    counts = Counter(filter(None, values)).most_common(1)
    return counts[0][0] if counts and 2 * counts[0][1] >= len(values) else None


def _names(header: list[str]) -> list[int]:
    return _headed(header, *_NAMES)[:1] or _headed(header, *_NAME_PARTS)


def _member(kind: Kind, table: Table, line: int, ident: str, names: list[int], grades: int) -> Member:
    header, row = table[0], [cell.strip() for cell in table[line]]
    cells = {
        n: cell
        for n, cell in enumerate(row[: len(header)])
        if 0 < len(cell) < 200 and n not in (grades, *names)
    }
    keyed = _headed(header, *_KEYS)
    keys = [cell for n, cell in cells.items() if n in keyed or _ADDRESS.fullmatch(cell)]
    labels = [cell for n, cell in cells.items() if cell not in keys and not _ASSIGNMENT.fullmatch(header[n])]
    name = ", ".join(filter(None, (row[n] for n in names)))
    return Member(kind, as_id(ident), name, keys, labels, mark=row[grades], line=line)


def _lab_number(name: str) -> int | None:
    found = re.search(r"(?i)\blab\D{0,8}?(\d{1,3})(?!\d)", name)
    return int(found[1]) if found else None


def _canvas_column(header: list[str], names: dict[int, str], lab: Lab | None) -> int:
    """The assignment with the lab's number or title in its name, or else the only one."""
    if not lab:
        return min(names)
    wanted, title = _lab_number(lab.name), plain(lab.title)
    columns = [n for n, name in names.items() if _lab_number(name) == wanted or title in plain(name)]
    if not columns and len(names) == 1:
        columns = [n for n, name in names.items() if _lab_number(name) is None]
    if len(columns) != 1:
        known = ", ".join(repr(header[n]) for n in columns or names)
        raise CourseError(f"it is not clear which column is {lab.name}'s. Name one with --column: {known}")
    return columns[0]


def canvas(table: Table, wanted: Wanted) -> Roster | None:
    header = table[0]
    work = {n: found[1] for n, name in enumerate(header) if (found := _ASSIGNMENT.fullmatch(name.strip()))}
    others = [n for n in range(len(header)) if n not in work]
    if not work or len(others) < 2:
        return None
    ids = _first(wanted.ids, *_headed(header, "id"), others[1]) or 0
    names = _headed(header, "student") or _names(header) or others[:1]
    column = _canvas_column(header, work, wanted.lab) if wanted.grades is None else wanted.grades
    lines = [n for n in range(1, len(table)) if table[n][ids].strip()]
    members = [_member("canvas", table, n, table[n][ids].strip(), names, column) for n in lines]
    # Above the students stand "Points Possible" and, with no label, how grades are posted.
    above = [row for row in table[1:] if not row[ids].strip()][:3]
    above = [row for row in above if row in table[1:4] or "points possible" in row[names[0]].casefold()]
    points = next(filter(None, (amount(row[column]) for row in above)), None)
    stated = [row[column] for row in above if row[names[0]].strip() and row[column].strip()]
    if wanted.lab and points is None and (unread := [text for text in stated if amount(text) is None]):
        raise CourseError(f"the points possible for {header[column]!r} are {unread[0]!r}, which is no number")
    people = _headed(header, *_CANVAS_PEOPLE, "root account", "section")
    if not {ids, *names} <= set(people):
        people = [n for n in others if n < min(work)] or others
    return Roster(table, members, column, [*(n for n in people if n != column), column], points)


def _moodle_modified(header: list[str], rows: Table, top: int) -> list[int]:
    """Moodle refuses a file without "Last modified (grade)". It is the last of the two columns of dates."""
    bracketed = [n for n, name in enumerate(header) if "(" in unicodedata.normalize("NFKC", name)]
    dated = [n for n in range(top, len(header)) if all(re.search(r"^-$|\d:\d\d", row[n]) for row in rows)]
    return _headed(header, "last modified (grade)") or bracketed[-1:] or dated[-1:]


def _moodle_names(header: list[str], rows: Table, ids: int, top: int) -> list[int]:
    """An anonymous worksheet has no names: the status, or the group, follows the identifier."""
    if (named := _names(header)) or _headed(header, "identifier") or top - ids < 4:
        return named
    cells = [row[ids + 1] for row in rows]
    odd = _headed(header, "status") == [ids + 1] or _most([is_status(cell) or "@" in cell for cell in cells])
    return [] if odd or 2 * len(set(cells)) <= len(cells) else [ids + 1]


def moodle(table: Table, wanted: Wanted) -> Roster | None:
    header, *rows = table
    ids = _first(wanted.ids, *_headed(header, "identifier")) or 0
    prefix = _most(
        [found[1] if (found := _PARTICIPANT.fullmatch(row[ids].strip())) else None for row in rows]
    )
    known = _headed(header, "identifier") and _headed(header, "maximum grade")
    if not prefix or _PARTICIPANT.fullmatch(header[ids].strip()) or (len(header) < 6 and not known):
        return None
    numbers = {n: row[ids].strip().removeprefix(prefix) for n, row in enumerate(table) if n}
    numbers = {n: text for n, text in numbers.items() if text.isdecimal()}
    rows = [table[n] for n in numbers]
    # The maximum follows the grade, and is the last column that has the same number in every row.
    amounts = {n: _most([amount(row[n]) for row in rows]) for n in range(len(header))}
    constant = [n for n in amounts if n > 2 and len({row[n] for row in rows}) == 1 and amounts[n]]
    top = _first(*_headed(header, "maximum grade"), *constant[::-1])
    if not known and (ids in _headed(header, *_IDS) or (top is None and plain(rows[0][ids]) in wanted.clues)):
        return None
    if top is None or not amounts[top]:
        raise CourseError(
            "its maximum grade is no number. In Moodle, the assignment's grade type must be Point"
        )
    column = _first(wanted.grades, *_headed(header, "grade"), top - 1) or 0
    names = _moodle_names(header, rows, ids, top)
    after = (n for n in range(ids + 1, column) if n not in names)
    unkeyed = [n for n in after if not any("@" in row[n] for row in rows) and any(row[n] for row in rows)]
    spoken = [n for n in unkeyed if any(is_status(row[n]) or " - " in row[n] for row in rows)]
    status = _first(*_headed(header, "status"), *spoken)
    groups = _headed(header, "group") or [n for n in unkeyed if n != status]
    members = [_member("moodle", table, n, number, names, column) for n, number in numbers.items()]
    for member in members:
        member.status = "" if status is None else table[member.line][status].strip()
        member.labels = [table[member.line][n].strip() for n in groups]
    needed = [ids, *names, column, *_moodle_modified(header, rows, top)]
    return Roster(table, members, column, needed, amounts[top])


def _matched_column(table: Table, clues: Collection[str], columns: Iterable[int]) -> int | None:
    """The column in which most hand-ins are found, and nobody twice. An id is preferred to a name."""
    ranks = {}
    for n in columns:
        cells = [plain(row[n]) for row in table[1:] if row[n].strip()]
        hits = [cell for cell in cells if cell in clues and not is_small_number(cell)]
        if hits and len(set(cells)) == len(cells):
            ranks[n] = (n not in _names(table[0]), any(map(str.isdecimal, "".join(hits))), len(hits))
    best = [n for n, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        rivals = " or ".join(repr(table[0][n]) for n in best)
        raise CourseError(f"the hand-ins' ids could be in {rivals}. Name one with --id-column")
    if best and plain(table[0][best[0]]) in clues:
        raise CourseError("its first row is a student. Add a row of headers above it, such as id,name")
    return best[0] if best else None


def class_list(table: Table, wanted: Wanted) -> Roster | None:
    header, lab = table[0], wanted.lab
    column = _first(wanted.grades, *(_headed(header, lab.name) if lab else [len(header) - 1]))
    ids = _first(wanted.ids, *_headed(header, *_IDS))
    if ids is None:
        ids = _matched_column(table, wanted.clues, (n for n in range(len(header)) if n != column))
    if ids is None:
        return None
    if lab and _headed(header, "sis login id"):
        raise CourseError(f"it has no assignment column. Publish {lab.name} in Canvas, then export again")
    if column == ids:
        raise CourseError(
            f"{header[ids]!r} holds the ids, so it can't take the grades. Give another --column"
        )
    if column is None:
        column = len(header)
        for row in table:
            row.insert(column, lab.name if lab and row is header else "")
    names = [n for n in _names(header) if n != ids]
    lines = [n for n in range(1, len(table)) if plain(table[n][ids])]
    members = [_member("list", table, n, table[n][ids].strip(), names, column) for n in lines]
    return Roster(table, members, column, [ids, *names, column])
