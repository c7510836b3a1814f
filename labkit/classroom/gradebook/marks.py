"""nbgrader's gradebook, which is the record. Only auto-graded scores are written; a marker's work stays."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from unittest.mock import patch

from alembic.script import ScriptDirectory
from nbgrader import api, dbutil, preprocessors, utils
from sqlalchemy.exc import SQLAlchemyError

from ...content import CourseError
from ...notebook.answers import WRITTEN
from .folder import CourseFolder
from .records import Record


@dataclass
class Marks:
    """A student's entry for one lab. `scores` and `comments` go by cell id, and include a marker's."""

    scores: dict[str, float] = field(default_factory=dict)
    by_hand: set[str] = field(default_factory=set)
    waiting: set[str] = field(default_factory=set)
    comments: dict[str, str] = field(default_factory=dict)
    auto_score: float = 0
    penalty: float = 0
    late: bool = False

    @property
    def score(self) -> float:
        return max(0, sum(self.scores.values()) - self.penalty)


def _timestamp(record: Record) -> datetime | None:
    with suppress(ValueError, OverflowError):
        stamp: datetime = utils.parse_utc(record.handin.receipts.get("timestamp.txt", "").strip())
        return stamp
    return None


def _names(name: str) -> dict[str, str]:
    """nbgrader's export quotes nothing and Formgrader escapes little, so only letters and the like go in."""
    last, _, first = name.partition(",")
    plain = (re.sub(r"^\W+|[^\w .'-]", "", part)[:128].strip() for part in (last, first))
    return {column: text for column, text in zip(("last_name", "first_name"), plain, strict=True) if text}


def _marked_by_hand(entry: Any) -> bool:
    marks = [(grade.manual_score, grade.extra_credit) != (None, None) for grade in entry.grades]
    return any(marks) or any(comment.manual_comment for comment in entry.comments)


class Gradebook:
    def __init__(self, book: api.Gradebook, folder: CourseFolder, lab: str) -> None:
        self._book, self._folder, self._lab = book, folder, lab
        self._log = logging.Logger("nbgrader", logging.ERROR)

    def _resources(self, key: str = "") -> dict[str, Any]:
        names = {"notebook": self._lab, "assignment": self._lab, "student": key}
        return {"nbgrader": names | {"db_url": self._folder.database}}

    def has_same_cells(self) -> bool:
        """Whether the lab's cells are those that the gradebook knows, if it knows any."""
        with suppress(api.MissingEntry):
            known = {cell.name for cell in self._book.find_notebook(self._lab, self._lab).source_cells}
            return known == {cell.id for cell in self._folder.released.cells if "nbgrader" in cell.metadata}
        return True

    def add_lab(self) -> None:
        self._book.update_or_create_assignment(self._lab)
        with suppress(api.MissingEntry), self._book.db.no_autoflush:
            self._match_cells(self._book.find_notebook(self._lab, self._lab))
        preprocessors.SaveCells(log=self._log).preprocess(self._folder.released, self._resources())
        self._book.db.expire_all()

    def _match_cells(self, notebook: api.Notebook) -> None:
        """nbgrader refuses to add or drop cells once there are grades, as a change of --framework must."""
        book, lab = self._book, self._lab
        cells = {cell.id: cell for cell in self._folder.released.cells if "nbgrader" in cell.metadata}
        known = {cell.name for cell in notebook.source_cells}
        for cell in [*notebook.grade_cells, *notebook.solution_cells]:
            if cell.name not in cells:
                if _marked_by_hand(cell):
                    raise CourseError(
                        f"The gradebook has marks or comments for {lab}'s `{cell.name}` cell, which this run "
                        "leaves out. Use the same --framework as before, or another --out."
                    )
                for row in [*cell.grades, *cell.comments, cell]:
                    book.db.delete(row)
        for cell in notebook.source_cells:
            if cell.name not in cells:
                book.db.delete(cell)
        for name in cells.keys() - known:
            cell = cells[name]
            book.db.add(api.SourceCell(name=name, notebook=notebook, cell_type=cell.cell_type))
            if utils.is_grade(cell):
                points = cell.metadata.nbgrader.points
                graded = api.GradeCell(
                    name=name, notebook=notebook, max_score=points, cell_type=cell.cell_type
                )
                book.db.add_all(
                    [graded, *(api.Grade(cell=graded, notebook=one) for one in notebook.submissions)]
                )
            if utils.is_solution(cell):
                answer = api.SolutionCell(name=name, notebook=notebook)
                book.db.add_all(
                    [answer, *(api.Comment(cell=answer, notebook=one) for one in notebook.submissions)]
                )
        book.db.commit()

    def students(self) -> dict[str, str]:
        rows = self._book.db.query(api.Student.id, api.Student.last_name, api.Student.first_name)
        return {key: ", ".join(filter(None, names)) for key, *names in rows}

    def save(self, record: Record, changed: set[str]) -> None:
        """`changed` names the grade cells whose answer is not the one that was graded before."""
        book, lab, handin = self._book, self._lab, record.handin
        if handin.status != "graded":
            return self._withdraw(record.key)
        if not book.db.query(api.Student.id).filter_by(id=record.key).first():
            book.db.add(api.Student(id=record.key, **_names(handin.name)))
        stamp = {"timestamp": stamp} if (stamp := _timestamp(record)) else {}
        book.db.flush()
        with book.db.no_autoflush:  # Or SQLAlchemy warns about the order in which nbgrader adds its rows.
            submission = book.update_or_create_submission(lab, record.key, **stamp)
        entry = book.find_submission_notebook(lab, lab, record.key)
        scores: dict[str, float | None] = {f"{verdict.id}-test": verdict.score for verdict in record.verdicts}
        scores[WRITTEN] = None if WRITTEN in handin.answers else 0
        for grade in entry.grades:
            score = scores[grade.name]
            if grade.manual_score is None:
                grade.needs_manual_grade = score is None
            elif grade.name in changed or grade.auto_score != score:
                grade.needs_manual_grade = True
            grade.auto_score = score
        for comment in entry.comments:
            comment.auto_comment = None if comment.name in handin.answers else "No response."
        entry.late_submission_penalty = None
        late = submission.total_seconds_late > 0
        book.db.commit()
        if late:
            self._penalise(record.key)

    def _penalise(self, key: str) -> None:
        step = preprocessors.AssignLatePenalties(config=self._folder.config, log=self._log)
        step.preprocess(self._folder.released, self._resources(key))

    def _withdraw(self, key: str) -> None:
        """An earlier score must not stand for a hand-in that could not be graded."""
        with suppress(api.MissingEntry):
            entry = self._book.find_submission_notebook(self._lab, self._lab, key)
            if not _marked_by_hand(entry):
                self._book.remove_submission(self._lab, key)
                return
            for grade in entry.grades:
                grade.auto_score, grade.needs_manual_grade = None, True
            self._book.db.commit()

    def marks(self) -> dict[str, Marks]:
        """Every student's entry, in three queries: the ORM's own totals cost a subquery for each row."""
        submission, entry = api.SubmittedAssignment, api.SubmittedNotebook
        grade, comment = api.Grade, api.Comment
        assignment = self._book.find_assignment(self._lab)

        def rows(*columns: Any) -> Any:
            query = self._book.db.query(submission.student_id, *columns).select_from(submission)
            return query.join(entry, entry.assignment_id == submission.id).filter(
                submission.assignment_id == assignment.id
            )

        def cells(table: Any, *columns: Any) -> Any:
            query = rows(api.BaseCell.name, *columns).join(table, table.notebook_id == entry.id)
            return query.join(api.BaseCell, api.BaseCell.id == table.cell_id)

        marks: dict[str, Marks] = defaultdict(Marks)
        for key, stamp, extension, penalty in rows(
            submission.timestamp, submission.extension, entry.late_submission_penalty
        ):
            due = assignment.duedate and assignment.duedate + (extension or timedelta())
            marks[key].late, marks[key].penalty = bool(stamp and due and stamp > due), penalty or 0
        columns = (grade.score, grade.auto_score, grade.manual_score, grade.needs_manual_grade)
        for key, name, score, auto_score, manual_score, waiting in cells(grade, *columns):
            marks[key].scores[name] = score
            marks[key].auto_score += auto_score or 0
            marks[key].by_hand |= {name} if manual_score is not None else set()
            marks[key].waiting |= {name} if waiting else set()
        for key, name, text in cells(comment, comment.manual_comment):
            marks[key].comments |= {name: text} if text else {}
        return dict(marks)


@contextmanager
def open_gradebook(folder: CourseFolder, lab: str) -> Iterator[Gradebook]:
    # nbgrader asks the `alembic` command for this, which is on the PATH only in an activated environment.
    head = ScriptDirectory(dbutil.ALEMBIC_DIR).get_current_head
    try:
        with (
            patch.object(api, "get_alembic_version", head),
            api.Gradebook(folder.database, folder.course.course_id or "default_course") as book,
        ):
            yield Gradebook(book, folder, lab)
    except (SQLAlchemyError, api.InvalidEntry) as error:
        cause = getattr(error, "orig", error)
        raise CourseError(f"Cannot use the gradebook in {folder.root}: {cause}") from None
