"""Bringing the gradebook up to date with a class's hand-ins."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from ...content import CourseError
from ...judge.labs import Lab
from ...notebook.answers import WRITTEN, cell_names
from ..intake.handins import HandIn
from ..scoring.rubric import Checks, Verdict
from ..scoring.workers import Outcome, Workers
from .arrivals import Arrivals
from .folder import CourseFolder
from .marks import Marks
from .records import Record, Records, safe_id
from .versions import Versions

if TYPE_CHECKING:
    from .entries import Gradebook


def changed_cells(lab: Lab, old: HandIn, new: HandIn) -> set[str]:
    """The grade cells whose answer is not the same."""
    edited = {name for name in {*old.answers, *new.answers} if old.answers.get(name) != new.answers.get(name)}
    return {f"{one.id}-test" for one in lab.exercises if edited & set(one.cells)} | edited & {WRITTEN}


@dataclass
class Grading:
    """`marks` are those from before the run. `stack` closes the gradebook, if it had to be opened."""

    checks: Checks
    folder: CourseFolder
    records: Records
    marks: dict[str, Marks]
    arrivals: Arrivals
    stack: ExitStack
    outdated: int = 0
    began: float = field(default_factory=time.time)

    @cached_property
    def gradebook(self) -> Gradebook:
        gradebook = self.stack.enter_context(self.folder.open_gradebook())
        gradebook.add_lab()
        self.folder.add_lab()
        return gradebook

    def _code(self, handin: HandIn) -> dict[str, str]:
        return {name: handin.answers[name] for name in cell_names(self.checks.lab) if name in handin.answers}

    def _before(self, handin: HandIn) -> Record:
        key = handin.student if self.folder.in_place else safe_id(handin.student)
        return self.records.get(handin.student) or Record(key, HandIn(handin.student, "missing", handin.name))

    def _score(self, record: Record) -> float | None:
        marks = self.marks.get(record.key) if record.handin.status == "graded" else None
        return marks.score if marks else None

    def _succeeding(self, before: Record, handin: HandIn) -> Record:
        """The record for another hand-in. The one that it replaces is kept first."""
        versions = Versions(self.folder, before)
        versions.keep(before.handin, self._score(before))
        if before.pending and not before.pending.same_work(handin):
            versions.keep(before.pending)
        record = replace(before, number=versions.number_for(handin), received=self.began, remark="")
        if handin.student in self.arrivals.restored:
            record.declined = sorted({one.number for one in versions.kept} - {record.number})
        comments = self.marks[before.key].comments if before.key in self.marks else {}
        record.commented = {
            cell: before.commented[cell]
            if before.commented.get(cell, [""])[0] == text
            else [text, before.number]
            for cell, text in comments.items()
        }
        graded = [one for one in versions.kept if one.score is not None]
        if graded and handin.status != "graded":
            record.remark = (
                f"An earlier hand-in scored {graded[-1].score:g}. To count it, add --restore {handin.student}"
                f"={graded[-1].number}."
            )
        return record

    def _save(self, handin: HandIn, verdicts: list[Verdict]) -> None:
        before, first_time = self._before(handin), not self.records.get(handin.student)
        record = before if handin.same_work(before.handin) else self._succeeding(before, handin)
        record = replace(
            record, handin=handin, version=self.checks.version, verdicts=verdicts, pending=None, fault=""
        )
        if handin.status != "missing":
            gradebook = self.gradebook
            self.folder.save(record, first_time or before.handin.status == "missing")
            known = before.handin.status != "missing"
            gradebook.save(record, changed_cells(self.checks.lab, before.handin, handin) if known else set())
        self.records.save(record)

    def remove(self, record: Record) -> None:
        gone = replace(record, handin=HandIn(record.handin.student, "missing"), verdicts=[])
        Versions(self.folder, record).keep_current(self._score(record))
        self.folder.save(gone, first_time=False)
        self.folder.journal.write(self.folder.feedback_page(record.key), None)
        self.gradebook.save(gone, set())
        self.records.remove(record.handin.student)

    def to_judge(self, handins: Iterable[HandIn], force: bool) -> list[HandIn]:
        wanted = []
        for handin in (one for one in handins if one.status == "graded"):
            before = self._before(handin)
            judged = before.verdicts and before.key in self.marks and not before.pending
            same = (before.version, self._code(before.handin)) == (self.checks.version, self._code(handin))
            if force or not (judged and same):
                wanted.append(handin)
                self.outdated += bool(before.verdicts and before.version != self.checks.version)
        return wanted

    def settle(self, handins: Iterable[HandIn]) -> None:
        """Save hand-ins that need no judging."""
        for record, older in self.arrivals.older:
            Versions(self.folder, record).keep(older)
        for handin in handins:
            before = self.records.get(handin.student)
            marks = self.marks.get(before.key) if before and handin.status == "graded" else None
            dated = marks and (marks.late or marks.penalty)  # A due date or an extension may have changed.
            if not before or not before.version or before.handin != handin or before.pending or dated:
                self._save(handin, before.verdicts if before and marks else [])

    def _require_full_marks(self, outcome: Outcome) -> None:
        faults = (
            [outcome]
            if isinstance(outcome, str)
            else [f"{one.id}: {one.story}" for one in outcome if one.story]
        )
        if faults:
            causes = "The fault is in the extra checks or in" if self.checks.extra else "The fault is in"
            raise CourseError(
                "The course's own solution did not get full marks, so nobody was graded. "
                f"{causes} this machine's set-up, not in the hand-ins.\n" + "\n".join(faults)
            )

    def _take(self, handin: HandIn, outcome: Outcome) -> int | None:
        """Returns the score. Without a verdict on every exercise, the stored grade is left as it is."""
        faults = [outcome] if isinstance(outcome, str) else [one.fault for one in outcome if one.fault]
        if isinstance(outcome, list) and not faults:
            self._save(handin, outcome)
            return sum(one.score for one in outcome)
        before = self._before(handin)
        if before.pending and not before.pending.same_work(handin):
            Versions(self.folder, before).keep(before.pending)
        self.records.save(replace(before, pending=handin, fault=" ".join(faults)[:600]))
        return None

    def judge(
        self, handins: list[HandIn], workers: Workers, done: Callable[[HandIn, int | None], None]
    ) -> None:
        """The solution goes first, as a control. No grade is saved until it has passed."""
        waiting = {handin.student: handin for handin in handins}
        jobs = [("", self.checks.solution()), *((one.student, self._code(one)) for one in handins)]
        held: list[tuple[str, Outcome]] = []
        controlled = False
        for student, outcome in workers.judge(jobs, meanwhile=self.folder.load_nbgrader):
            if student:
                held.append((student, outcome))
            else:
                self._require_full_marks(outcome)
                controlled = True
            while controlled and held:
                student, outcome = held.pop(0)
                done(waiting[student], self._take(waiting[student], outcome))
