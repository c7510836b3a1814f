"""Where each person stands over all the labs that have been graded."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ..gradebook.class_list import ClassList
from ..gradebook.folder import CourseFolder
from ..gradebook.marks import Book
from ..gradebook.mending import mend
from ..gradebook.records import Records
from .people import Person, people_in
from .rows import Row, lab_rows
from .sheets import number, to_csv

_LACKING = ("missing", "unreadable", "wrong-lab")


@dataclass
class Term:
    """`labs` has each lab's rows, and `points` its maximum."""

    labs: dict[str, list[Row]]
    points: dict[str, float]
    messages: list[str]

    @cached_property
    def people(self) -> list[Person]:
        return people_in(self.labs)

    @cached_property
    def _open_labs(self) -> set[str]:
        """Labs with no roster, and no work that might be anybody's: there, whoever has no entry is missing."""
        entries = [entry for person in self.people for entry in person.entries.values()]
        return self.labs.keys() - {entry.lab for entry in entries if entry.member or not entry.keys}

    def cell(self, person: Person, lab: str) -> str:
        """Blank where nothing is known, as before somebody joined the class."""
        if entry := person.entries.get(lab):
            return "excused" if entry.excused else entry.row.grade
        return "missing" if person.joinable and lab in self._open_labs else ""

    def _scores(self, person: Person) -> dict[str, float]:
        return {
            lab: one.row.marks.score
            for lab, one in person.entries.items()
            if one.row.marks and not one.excused
        }

    def total(self, person: Person) -> str:
        scores = self._scores(person)
        return number(sum(scores.values())) if scores else ""

    def behind(self, person: Person) -> str:
        """Why, if they are: no usable work for the newest lab or for two, or under half of the points."""
        lacking = {lab: cell for lab in self.labs if (cell := self.cell(person, lab)) in _LACKING}
        final = {
            lab: score for lab, score in self._scores(person).items() if not person.entries[lab].row.held
        }
        got, possible = sum(final.values()), sum(self.points[lab] for lab in final)
        low = [f"{number(got)} of {number(possible)} points in what was graded"] if got < possible / 2 else []
        if low or len(lacking) > 1 or max(self.labs) in lacking:
            return "; ".join([*(f"{lab} {cell}" for lab, cell in lacking.items()), *low])
        return ""

    def broken(self) -> list[tuple[str, str, int, int]]:
        """Each lab and requirement, with how many hand-ins broke it and of how many. Starters don't count."""
        counts: Counter[tuple[str, str]] = Counter()
        for lab, rows in self.labs.items():
            for row in rows:
                tried = (one.sentence for one in row.failures if one.sentence and one.status != "unchanged")
                counts.update((lab, sentence) for sentence in dict.fromkeys(tried))
        graded = {lab: sum(bool(row.marks) for row in rows) for lab, rows in self.labs.items()}
        ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        return [(lab, sentence, n, graded[lab]) for (lab, sentence), n in ranked[:15]]

    def remarks(self) -> list[str]:
        alone = Counter(lab for person in self.people if not person.joinable for lab in person.entries)
        if len(self.labs) < 2 or not alone:
            return self.messages
        counts = ", ".join(f"{n} of {lab}" for lab, n in sorted(alone.items()))
        return self.messages + [
            f"Rows of the term that could not be joined to other labs: {counts}. "
            "Grade that lab again with a --roster that has their addresses or ids."
        ]

    def sheet(self) -> bytes:
        lines = [
            [person.student, person.name, *(self.cell(person, lab) for lab in self.labs), self.total(person)]
            for person in self.people
        ]
        return to_csv([["student", "name", *self.labs, "total"], *lines], encoding="utf-8-sig")


def read_term(folder: CourseFolder, book: Book, rows: list[Row]) -> Term:
    """`rows` are those of the folder's own lab. The others' are read afresh, so a marker's new marks are in."""
    labs, messages = {folder.lab: rows}, []
    for lab in {path.parent.name for path in folder.root.glob("records/*/*.json")} - {folder.lab}:
        records = Records(folder.journal, lab)
        messages += mend(records, folder.for_lab(lab), book)
        labs[lab] = lab_rows(records, book.marks[lab], ClassList.load(folder.root, records))
    points = {lab: sum(book.points[lab].values()) for lab in labs}
    return Term(dict(sorted(labs.items())), points, sorted(messages))
