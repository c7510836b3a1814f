"""Writing to nbgrader's gradebook, which is the record. Only auto-graded scores are written; a marker's work stays."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from alembic.script import ScriptDirectory
from nbgrader import api, dbutil, preprocessors, utils
from sqlalchemy.exc import SQLAlchemyError

from ...content import CourseError
from ...notebook.answers import WRITTEN
from ..intake.names import agree
from .records import Record

if TYPE_CHECKING:
    from .folder import CourseFolder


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

    def _enrol(self, record: Record) -> None:
        """Moodle may give a number to another person in another lab. Then the number has no name here."""
        handin = record.handin
        if not (student := self._book.db.query(api.Student).filter_by(id=record.key).first()):
            self._book.db.add(api.Student(id=record.key, **_names(handin.name)))
        elif handin.lms == "moodle" and not agree(
            f"{student.last_name or ''} {student.first_name or ''}".strip(), handin.name
        ):
            student.last_name = student.first_name = None

    def save(
        self, record: Record, changed: set[str], as_before: Mapping[str, list[Any]] | None = None
    ) -> None:
        """`changed` names the grade cells whose answer is not the one that was graded before.

        `as_before` has marks by hand, each with whether it was in question. If it is still there, so it is again.
        """
        book, lab, handin = self._book, self._lab, record.handin
        if handin.status != "graded":
            return self._withdraw(record.key)
        self._enrol(record)
        stamp = {"timestamp": stamp} if (stamp := _timestamp(record)) else {}
        book.db.flush()
        with book.db.no_autoflush:  # Or SQLAlchemy warns about the order in which nbgrader adds its rows.
            submission = book.update_or_create_submission(lab, record.key, **stamp)
        entry = book.find_submission_notebook(lab, lab, record.key)
        scores: dict[str, float | None] = {f"{verdict.id}-test": verdict.score for verdict in record.verdicts}
        scores[WRITTEN] = None if WRITTEN in handin.answers else 0
        for grade in entry.grades:
            score, by_hand = scores.get(grade.name), [grade.manual_score, grade.extra_credit]
            if by_hand == [None, None]:
                grade.needs_manual_grade = score is None
            elif as_before and as_before.get(grade.name, [])[:2] == by_hand:
                grade.needs_manual_grade = as_before[grade.name][2]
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
            if not _marked_by_hand(entry) and not entry.assignment.extension:
                self._book.remove_submission(self._lab, key)
                return
            for grade in entry.grades:
                grade.auto_score, grade.needs_manual_grade = None, True
            self._book.db.commit()


@contextmanager
def open_gradebook(folder: CourseFolder) -> Iterator[Gradebook]:
    # nbgrader asks the `alembic` command for this, which is on the PATH only in an activated environment.
    head = ScriptDirectory(dbutil.ALEMBIC_DIR).get_current_head
    try:
        with (
            patch.object(api, "get_alembic_version", head),
            patch.object(api, "app_log"),  # It would log a traceback for an error that is explained below.
            api.Gradebook(folder.database, folder.course_id) as book,
        ):
            yield Gradebook(book, folder, folder.lab)
    except (SQLAlchemyError, api.InvalidEntry) as error:
        cause = getattr(error, "orig", None) or error
        raise CourseError(f"Cannot use the gradebook in {folder.root}: {cause}") from None
