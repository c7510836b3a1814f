"""Which of a student's hand-ins stands: the one in this download, or the one that is stored."""

from dataclasses import dataclass, field, replace

from ...content import CourseError
from ..intake.handins import HandIn
from ..intake.members import Roster
from .folder import CourseFolder
from .records import Record, Records
from .versions import Versions


@dataclass
class Arrivals:
    """`remarks` says, by student, what became of a hand-in. `restored` are those brought back by the teacher."""

    folder: CourseFolder
    records: Records
    remarks: dict[str, str] = field(default_factory=dict)
    restored: set[str] = field(default_factory=set)
    older: list[tuple[Record, HandIn]] = field(default_factory=list)

    def _replaces(self, record: Record, handin: HandIn) -> bool:
        stands = record.latest
        if handin.status == "missing" or (self.folder.in_place and self.folder.holds_copy_of(record)):
            return False
        older = 0 < handin.order < stands.order
        if handin.same_work(stands):
            return not older
        versions = Versions(self.folder, record)
        known, newer = versions.find(handin), handin.order > stands.order > 0
        if older:
            self.older.append((record, handin))
            self.remarks[handin.student] = "This download has an older hand-in; the newer one stands."
            return False
        if known and not newer:
            if known.number in record.declined or (handin.status != "graded" and stands.status == "graded"):
                self.remarks[handin.student] = (
                    f"This download has version {known.number}, which was put aside."
                )
                return False
            if known.number < record.number:
                self.remarks[handin.student] = (
                    f"This is version {known.number} again. If the download is an old one, run `course undo`."
                )
        return True

    def whole_class(self, handins: list[HandIn]) -> dict[str, HandIn]:
        """Students of earlier runs stay, so that a late batch adds to the class and a new seed reaches all."""
        everyone = {record.handin.student: record.latest for record in self.records}
        for handin in handins:
            record = self.records.get(handin.student)
            if not record or self._replaces(record, handin):
                everyone[handin.student] = handin
        return everyone

    def restore(self, wanted: str) -> HandIn:
        """`wanted` is a student's id, with or without =VERSION."""
        student, _, number = (wanted, "", "") if self.records.get(wanted) else wanted.rpartition("=")
        if not (record := self.records.get(student)):
            raise CourseError(f"There is no student {student or wanted!r}. Use the ids in grades.csv.")
        versions = Versions(self.folder, record)
        graded = {str(one.number): one for one in versions.kept if one.handin.status == "graded"}
        if not number and record.declined and record.number not in record.declined and record.verdicts:
            number = (
                str(record.number) if record.number < max(record.declined) else ""
            )  # The command, repeated.
        if not (version := graded.get(number) if number else versions.last_graded()):
            have = f"These can be restored: {', '.join(graded)}." if graded else "No other can be graded."
            raise CourseError(f"{student} has no such version of {self.records.lab}. {have}")
        self.restored.add(student)
        self.remarks[student] = f"Restored version {version.number}."
        return replace(version.handin, order=max(version.handin.order, record.latest.order))

    def phantoms(self, handins: list[HandIn], roster: Roster | None) -> list[Record]:
        """Records of nobody: a name that was misread, or what another assignment's download left behind."""
        students, files = {one.student for one in handins}, {one.file for one in handins} - {""}
        names = {one.name for one in handins if one.lms == "moodle"}
        numbers = {one.id for one in roster.members} if roster else set()

        def is_phantom(one: HandIn) -> bool:
            renumbered = one.name in names or bool(numbers & students and one.number not in numbers)
            return one.file in files or (one.lms == "moodle" and one.status == "wrong-lab" and renumbered)

        return [one for one in self.records if one.handin.student not in students and is_phantom(one.handin)]
