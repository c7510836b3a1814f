"""Reading nbgrader's gradebook, in plain SQL: importing nbgrader takes longer than a run that changes nothing."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ...content import CourseError

SQLITE = "sqlite:///"
_ENTRIES = """FROM submitted_assignment s JOIN assignment a ON a.id = s.assignment_id
    JOIN submitted_notebook n ON n.assignment_id = s.id"""
_CELLS = "JOIN {} x ON x.notebook_id = n.id JOIN base_cell c ON c.id = x.cell_id"
_POINTS = """SELECT a.name, c.name, g.max_score FROM grade_cells g JOIN base_cell c ON c.id = g.id
    JOIN notebook n ON n.id = c.notebook_id JOIN assignment a ON a.id = n.assignment_id"""


@dataclass
class Marks:
    """A student's entry for one lab, by cell id. `by_hand` has a marker's score and extra credit."""

    scores: dict[str, float] = field(default_factory=dict)
    by_hand: dict[str, list[float | None]] = field(default_factory=dict)
    waiting: set[str] = field(default_factory=set)
    comments: dict[str, str] = field(default_factory=dict)
    penalty: float = 0
    late: bool = False

    @property
    def score(self) -> float:
        return max(0, sum(self.scores.values()) - self.penalty)

    @property
    def stale(self) -> list[str]:
        """The cells whose answer changed after they were marked by hand."""
        return sorted(self.waiting & self.by_hand.keys())


@dataclass
class Book:
    """`marks` go by lab and student, `points` by lab and cell, and `names` by student."""

    marks: dict[str, dict[str, Marks]] = field(default_factory=lambda: defaultdict(dict))
    points: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    names: dict[str, str] = field(default_factory=dict)


@contextmanager
def _queries(url: str) -> Iterator[Callable[[str], Iterable[Any]] | None]:
    """None if there is no gradebook yet."""
    if not url.startswith(SQLITE):
        from sqlalchemy import create_engine, exc, inspect

        try:
            with create_engine(url).connect() as server:
                yield server.exec_driver_sql if inspect(server).has_table("grade") else None
        except exc.SQLAlchemyError as error:
            raise CourseError(f"Cannot use the gradebook: {getattr(error, 'orig', error)}") from None
    elif (path := Path(url.removeprefix(SQLITE))).exists():
        try:
            with closing(sqlite3.connect(path, timeout=30)) as file:
                yield file.execute if file.execute("PRAGMA table_info(grade)").fetchall() else None
        except sqlite3.Error as error:
            raise CourseError(f"Cannot use the gradebook in {path.parent}: {error}") from None
    else:
        yield None


def _moment(value: object) -> datetime:
    return datetime.fromisoformat(str(value))


def _span(value: object) -> timedelta:
    """A database without intervals holds one as a moment of 1970."""
    return value if isinstance(value, timedelta) else _moment(value or "1970-01-01") - datetime(1970, 1, 1)


def read_book(url: str) -> Book:
    book = Book()
    with _queries(url) as query:
        if not query:
            return book
        columns = "a.duedate, s.timestamp, s.extension, n.late_submission_penalty"
        for lab, key, due, stamp, extension, penalty in query(
            f"SELECT a.name, s.student_id, {columns} {_ENTRIES}"
        ):
            late = bool(stamp and due and _moment(stamp) > _moment(due) + _span(extension))
            book.marks[lab][key] = Marks(penalty=penalty or 0, late=late)
        cells = "SELECT a.name, s.student_id, c.name, {} " + f"{_ENTRIES} {_CELLS}"
        columns = "x.auto_score, x.manual_score, x.extra_credit, x.needs_manual_grade"
        for lab, key, cell, auto, manual, extra, waiting in query(cells.format(columns, "grade")):
            marks, score = book.marks[lab][key], auto if manual is None else manual
            marks.scores[cell] = 0 if score is None else score + (extra or 0)
            marks.by_hand |= {} if manual is None and extra is None else {cell: [manual, extra]}
            marks.waiting |= {cell} if waiting else set()
        for lab, key, cell, text in query(
            cells.format("x.manual_comment", "comment") + " WHERE x.manual_comment > ''"
        ):
            book.marks[lab][key].comments[cell] = text
        for lab, cell, points in query(_POINTS):
            book.points[lab][cell] = points
        for key, *names in query("SELECT id, last_name, first_name FROM student"):
            book.names[key] = ", ".join(filter(None, names))
    return book
