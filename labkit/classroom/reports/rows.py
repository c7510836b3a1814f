"""A line for each student: what was handed in, whom it counts for, and what the gradebook now says."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from ...notebook.answers import WRITTEN
from ..gradebook.class_list import ClassList
from ..gradebook.marks import Marks
from ..gradebook.records import Record, Records, safe_id
from ..intake.handins import HandIn
from ..intake.members import Member
from ..intake.names import agree
from ..intake.statuses import is_late, remarks
from ..scoring.rubric import Verdict
from .sheets import number


@dataclass
class Row:
    """`marks` is None unless there is a grade. `student` is the id to show, and `members` the roster's rows.

    If a person has two hand-ins, one is `outvoted`; if nothing says which, the other is `contested`.
    """

    record: Record
    handin: HandIn
    student: str
    marks: Marks | None = None
    members: list[Member] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    contested: bool = False
    outvoted: bool = False

    @property
    def who(self) -> str:
        return f"{self.handin.name} ({self.student})" if self.handin.name else self.student

    @property
    def late(self) -> bool:
        return self.handin.late or bool(self.marks and self.marks.late)

    @property
    def failures(self) -> list[Verdict]:
        return [one for one in self.record.verdicts if one.status != "passed"] if self.marks else []

    @property
    def unmarked(self) -> bool:
        return bool(self.marks and WRITTEN in self.marks.waiting - self.marks.by_hand.keys())

    @property
    def held(self) -> bool:
        """Whether there is a score that must not go out yet."""
        return bool(self.marks and (self.marks.waiting or self.record.pending or self.contested))

    @property
    def final_score(self) -> float | None:
        return self.marks.score if self.marks and not self.held else None

    @property
    def grade(self) -> str:
        """The score, or else why there is none."""
        return number(self.marks.score) if self.marks else self.handin.status

    @property
    def note(self) -> str:
        notes = (["Late."] if self.late else []) + self.handin.notes + self.remarks
        notes += ["The written answer is not marked yet."] if self.unmarked else []
        if self.marks:
            notes += [f"Late penalty: {self.marks.penalty:g}."] if self.marks.penalty else []
            notes += [
                f"`{name}` changed after it was marked by hand; held until the marker resolves it."
                for name in self.marks.stale
            ]
        return " ".join(notes)


def missing(lab: str, student: str, name: str) -> Row:
    handin = HandIn(student, "missing", name, notes=[f"Nothing was handed in for {lab}."])
    return Row(Record(safe_id(student), handin), handin, student)


def _row(record: Record, marks: dict[str, Marks]) -> Row:
    graded = record.handin.status == "graded"
    row = Row(
        record, replace(record.latest), record.handin.student, marks.get(record.key) if graded else None
    )
    if record.pending:
        kept = f"The earlier grade of {row.grade} is kept." if row.marks else "This is not a 0."
        fault = (
            f"Not judged, through a fault of the course or its set-up and not the student's: {record.fault}"
        )
        row.handin.status, row.handin.notes = "unjudged", [f"{fault.rstrip('.')}.", kept]
    elif graded and not row.marks:
        row.handin.status, row.handin.notes = "missing", ["It was removed from the gradebook."]
    elif record.remark:
        row.remarks.append(record.remark)
    return row


def _settle_rivals(member: Member, rows: list[Row], pinned: set[str]) -> None:
    """Of several hand-ins for one person, the teacher's choice counts, or else the graded one that came last."""

    def rank(row: Row) -> tuple[bool, bool, float]:
        return row.student in pinned, bool(row.marks), row.record.received

    best, *others = sorted(rows, key=rank, reverse=True)
    for row in others:
        row.members, row.outvoted = [one for one in row.members if one is not member], True
        row.remarks.append(f"For {member.who}, {best.student} counts instead.")
        if rank(row) == rank(best) and row.grade != best.grade:
            best.contested = True
            row.remarks[-1] = f"It is {member.who}'s, as is {best.student}."
            best.remarks.append(
                f"Held: {row.student} is {member.who}'s too. Choose with --match HANDIN={member.id}."
            )


def _describe(row: Row) -> None:
    """Add what the roster says."""
    handin, members = row.handin, row.members
    if len(members) == 1 and agree(handin.name, members[0].name):
        handin.name = members[0].name or handin.name
    elif members:
        row.remarks.append(f"Counts for {'; '.join(member.who for member in members)}.")
    if handin.status != "missing":
        handin.late |= any(is_late(member.status) for member in members)
        row.remarks += dict.fromkeys(remark for member in members for remark in remarks(member.status))


def lab_rows(records: Records, marks: dict[str, Marks], listed: ClassList) -> list[Row]:
    rows = [_row(record, marks) for record in records]
    matches = listed.matches([row.handin for row in rows]) if listed.members else {}
    claims = defaultdict(list)
    for row in rows if matches else ():
        match = matches[row.student]
        row.members = match.members
        for member in match.members:
            claims[id(member)].append(row)
        if not match.members:
            row.remarks.append(f"{match.doubt} If it is somebody's there, add --match '{row.student}=ID'.")
    for member in listed.members:
        if len(claims[id(member)]) > 1:
            _settle_rivals(member, claims[id(member)], set(listed.pinned))
    ids = {member.id for member in listed.members}
    for row in rows:
        _describe(row)
        own = len(row.members) == 1 and row.members[0].id == row.student
        if row.handin.feedback and row.student in ids and not own:  # On the roster, that is somebody else.
            row.student = f"{row.handin.name}_{row.student}"
    for member in listed.members:
        if not claims[id(member)]:
            rows.append(missing(records.lab, member.id, member.name))
            rows[-1].members = [member]
    for row in rows:
        row.remarks += [
            f"{one.who} is excused; the roster's {one.mark} stays." for one in row.members if one.excused
        ]
    return rows
