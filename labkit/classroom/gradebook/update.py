"""Bringing the gradebook up to date with a class's hand-ins."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ...content import CourseError
from ...notebook.answers import WRITTEN, cell_names
from ..intake.handins import HandIn
from ..scoring.rubric import Checks, Verdict
from ..scoring.workers import Outcome, Workers
from .folder import CourseFolder
from .marks import Gradebook
from .records import Record, Records, safe_id


@dataclass
class Grading:
    checks: Checks
    folder: CourseFolder
    records: Records
    gradebook: Gradebook
    outdated: int = 0

    def add_lab(self, whole_class: bool) -> None:
        if not self.gradebook.has_same_cells() and not whole_class:
            raise CourseError("The class was graded with another --framework. Change it without --student.")
        self.gradebook.add_lab()
        self.folder.add_lab()

    def whole_class(self, handins: list[HandIn]) -> dict[str, HandIn]:
        """Students of earlier runs stay, so that a late batch adds to the class and a new seed reaches all."""
        everyone, copies = {}, set()
        for record in self.records:
            everyone[record.handin.student] = record.handin
            if self.folder.in_place and self.folder.holds_copy_of(record):
                copies.add(record.key)
        for handin in handins:
            if handin.student not in copies and (
                handin.status != "missing" or handin.student not in everyone
            ):
                everyone[handin.student] = handin
        return everyone

    def _code(self, handin: HandIn) -> dict[str, str]:
        return {name: handin.answers[name] for name in cell_names(self.checks.lab) if name in handin.answers}

    def _save(self, handin: HandIn, verdicts: list[Verdict]) -> None:
        before = self.records.get(handin.student)
        key = handin.student if self.folder.in_place else safe_id(handin.student)
        record = Record(before.key if before else key, handin, self.checks.version, verdicts)
        record.copy = before.copy if before else ""
        old = before.handin.answers if before else handin.answers
        edited = {name for name in {*old, *handin.answers} if old.get(name) != handin.answers.get(name)}
        changed = {f"{one.id}-test" for one in self.checks.lab.exercises if edited & set(one.cells)}
        if handin.status != "missing":
            self.folder.save(record, first_time=not before)
            self.gradebook.save(record, changed | edited & {WRITTEN})
        self.records.save(record)

    def settle(self, handins: Iterable[HandIn], force: bool) -> list[HandIn]:
        """Save whatever needs no judging, and return the rest."""
        to_judge, marks = [], self.gradebook.marks()
        for handin in handins:
            before = self.records.get(handin.student)
            if handin.status != "graded":
                if not before or before.handin != handin:
                    self._save(handin, [])
            elif (
                force
                or not (before and before.verdicts and before.key in marks)
                or (before.version, self._code(before.handin)) != (self.checks.version, self._code(handin))
            ):
                to_judge.append(handin)
                self.outdated += bool(before and before.verdicts and before.version != self.checks.version)
            elif before.handin != handin or marks[before.key].late or marks[before.key].penalty:
                self._save(handin, before.verdicts)  # A due date or an extension may have changed, too.
        return to_judge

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

    def judge(
        self, handins: list[HandIn], workers: Workers, done: Callable[[HandIn, list[Verdict]], None]
    ) -> None:
        """The solution goes first, as a control. No grade is saved until it has passed."""
        waiting = {handin.student: handin for handin in handins}
        jobs = [("", self.checks.solution()), *((one.student, self._code(one)) for one in handins)]
        held: list[tuple[str, Outcome]] = []
        controlled = False
        for student, outcome in workers.judge(jobs):
            if student:
                held.append((student, outcome))
            else:
                self._require_full_marks(outcome)
                controlled = True
            while controlled and held:
                student, outcome = held.pop(0)
                handin = waiting[student]
                if isinstance(outcome, str):
                    note = f"Checking {handin.file} failed twice: {outcome[:300]}."
                    handin, outcome = replace(handin, status="unreadable", notes=[note]), []
                self._save(handin, outcome)
                done(handin, outcome)
