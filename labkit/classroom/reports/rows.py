"""A line for each student: what was handed in, and what the gradebook now says."""

from dataclasses import dataclass, field

from ...notebook.answers import WRITTEN
from ..gradebook.marks import Marks
from ..intake.handins import HandIn


@dataclass
class Row:
    """`marks` is None unless the hand-in was graded. `stories` says how each failed exercise failed."""

    key: str
    handin: HandIn
    marks: Marks | None = None
    remarks: list[str] = field(default_factory=list)
    stories: dict[str, str] = field(default_factory=dict)

    @property
    def who(self) -> str:
        return f"{self.handin.name} ({self.handin.student})" if self.handin.name else self.handin.student

    @property
    def late(self) -> bool:
        return self.handin.late or bool(self.marks and self.marks.late)

    @property
    def unmarked(self) -> bool:
        return bool(self.marks and WRITTEN in self.marks.waiting - self.marks.by_hand)

    @property
    def final_score(self) -> float | None:
        return self.marks.score if self.marks and not self.unmarked else None

    @property
    def note(self) -> str:
        notes = (["Late."] if self.late else []) + self.handin.notes + self.remarks
        notes += ["The written answer is not marked yet."] if self.unmarked else []
        if self.marks:
            notes += [f"Late penalty: {self.marks.penalty:g}."] if self.marks.penalty else []
            stale = sorted(self.marks.waiting & self.marks.by_hand)
            notes += [f"`{name}` changed after it was marked by hand; the mark stands." for name in stale]
        return " ".join(notes)
