"""Which grades a run changed. Each is also added to `history/grades.csv`, which nothing takes back."""

from dataclasses import dataclass
from datetime import datetime

from ..gradebook.journal import HISTORY, Journal
from .rows import Row
from .sheets import to_csv

_HEADER = ["when", "lab", "student", "name", "from", "to", "version", "file", "by"]


def grades_of(rows: list[Row]) -> dict[str, str]:
    """By hand-in: its score, or else its status."""
    return {row.handin.student: row.grade for row in rows if row.handin.status != "missing"}


@dataclass
class Change:
    student: str
    old: str
    new: str
    row: Row | None

    @property
    def text(self) -> str:
        return f"{self.row.who if self.row else self.student}: from {self.old} to {self.new}"


def changes(before: dict[str, str], rows: list[Row]) -> list[Change]:
    """A first grade has no `old`."""
    after, by_id = (
        grades_of(rows),
        {row.handin.student: row for row in rows if row.handin.status != "missing"},
    )
    found = [
        Change(one, before.get(one, ""), after.get(one, "nothing"), by_id.get(one)) for one in after | before
    ]
    return [change for change in found if change.old != change.new]


def log(journal: Journal, lab: str, found: list[Change], command: str) -> None:
    if not found:
        return
    path, when = journal.root / HISTORY / "grades.csv", f"{datetime.now():%Y-%m-%d %H:%M:%S}"
    lines = []
    for change in found:
        row = change.row
        name, version, file = (
            (row.handin.name, str(row.record.number), row.handin.file) if row else ("", "", "")
        )
        lines.append([when, lab, change.student, name, change.old, change.new, version, file, command])
    so_far = path.read_bytes() if path.exists() else to_csv([_HEADER], encoding="utf-8-sig")
    journal.keep(path, so_far + to_csv(lines))
