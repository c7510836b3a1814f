"""The teacher's own export from Canvas or Moodle, or a plain class list, as it was saved."""

import codecs
import csv
import io
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ...content import CourseError
from ...judge.labs import Lab
from .columns import Wanted, canvas, class_list, moodle, named_column
from .members import Roster, Table

MAX_ROSTER_BYTES = 20 * 10**6


@dataclass(frozen=True)
class RosterFile:
    """A roster, and the options that name its columns."""

    path: Path
    column: str | None = None
    id_column: str | None = None

    def read(self, lab: Lab | None, clues: Collection[str] = ()) -> Roster:
        """`clues` are pieces of the hand-ins' names. Without a lab, only the people are of use."""
        try:
            if self.path.stat().st_size > MAX_ROSTER_BYTES:
                raise CourseError(f"it is larger than {MAX_ROSTER_BYTES // 10**6} MB")
            data = self.path.read_bytes()
            if data.startswith((b"PK\3", b"\xd0\xcf")):
                raise CourseError('it is a workbook. Save it as "CSV UTF-8"')
            text = data.decode("utf-8-sig")
            if "\0" in text:
                raise UnicodeError
            roster = self._recognise(text, Wanted(lab, clues))
        except UnicodeError:
            raise CourseError(
                f'Cannot use {self.path}: it is not in UTF-8. Save it as "CSV UTF-8".'
            ) from None
        except (CourseError, csv.Error, OSError) as error:
            raise CourseError(
                f"Cannot use {self.path}: {getattr(error, 'strerror', None) or error}."
            ) from None
        roster.encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
        return roster

    def _recognise(self, text: str, wanted: Wanted) -> Roster:
        """Try each of the first rows as the header."""
        delimiter, lines = _widest_table(text)
        widest = max((sum(map(bool, row)) for row in lines[:20]), default=0)
        options = [name for name in (self.column, self.id_column) if name]
        absent = options
        for start in range(min(10, len(lines))):
            header, *rows = lines[start:]
            if sum(map(bool, header)) <= widest / 2:
                continue  # A title.
            if lacking := [name for name in options if named_column(header, name) is None]:
                absent = min(absent, lacking, key=len)
                continue
            absent, table = [], [row + [""] * (len(header) - len(row)) for row in (header, *rows)]
            grades, ids = (
                named_column(header, name) if name else None for name in (self.column, self.id_column)
            )
            wanted = replace(wanted, grades=grades, ids=ids)
            if roster := canvas(table, wanted) or moodle(table, wanted) or class_list(table, wanted):
                if not roster.members:
                    raise CourseError("it lists no students")
                roster.delimiter = delimiter
                return roster
        if absent:
            raise CourseError(f"it has no column {absent[0]!r}, or more than one")
        raise CourseError(
            "it is no Canvas gradebook export or Moodle grading worksheet, and no column is headed id, student, "
            "username or email, or matches the hand-ins' names. Name the column of ids with --id-column"
        )


def _widest_table(text: str) -> tuple[str, Table]:
    csv.field_size_limit(MAX_ROSTER_BYTES)  # Moodle puts a student's whole online text in one cell.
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
    return delimiter, tables[delimiter]
