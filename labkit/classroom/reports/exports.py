"""What an instructor takes away: the tables of grades, feedback, the reports and the roster."""

import os
from pathlib import Path
from urllib.parse import quote

from ...judge.labs import Lab
from ...notebook.answers import WRITTEN
from ..gradebook.folder import CourseFolder
from ..gradebook.marks import Book
from ..intake.members import Roster
from .pages import class_report, feedback_page, term_page
from .returns import returned, zipped
from .rows import Row, missing
from .sheets import number, to_csv
from .term import read_term
from .uploads import Filled


def _grades(lab: Lab, rows: list[Row]) -> bytes:
    parts = {one.id: f"{one.id}-test" for one in lab.exercises} | ({WRITTEN: WRITTEN} if lab.written else {})
    lines = [["lab", "student", "name", "score", "max_score", "status", "late", "note", "file", *parts]]
    for row in rows:
        handin, scores = row.handin, dict(row.marks.scores) if row.marks else {}
        if row.unmarked:
            del scores[WRITTEN]
        lines.append(
            [lab.name, row.student, handin.name, number(row.marks.score) if row.marks else ""]
            + [
                str(lab.max_score + lab.written),
                handin.status,
                "yes" if row.late else "",
                row.note,
                handin.file,
            ]
            + [number(scores[cell]) if cell in scores else "" for cell in parts.values()]
        )
    return to_csv(lines, encoding="utf-8-sig")  # Without the mark, Excel garbles names.


class Exports:
    """Made afresh by every run, from the records and the gradebook."""

    def __init__(
        self, lab: Lab, folder: CourseFolder, book: Book, rows: list[Row], messages: list[str]
    ) -> None:
        self._lab, self._folder, self._book, self._write = lab, folder, book, folder.journal.write
        self.reports = folder.root / "reports" / lab.name
        self.rows, self.messages = rows, messages
        if folder.in_place:
            seen = {row.record.key for row in rows}
            rows += [missing(lab.name, key, name) for key, name in book.names.items() if key not in seen]
        rows.sort(key=lambda row: ((row.handin.name or row.student).casefold(), row.record.key))

    def _write_roster(self, roster: Roster | None) -> None:
        """Without one, an earlier run's would be out of date, and could be uploaded by mistake."""
        filled = roster and Filled(roster, self.rows, self._lab.max_score + self._lab.written)
        self._write(self.reports / "roster.csv", filled.whole() if filled else None)
        self._write(self.reports / "upload.csv", filled.upload() if filled else None)
        self.messages += filled.messages() if filled else []

    def _write_feedback(self) -> None:
        files, left_out = [], []
        has_roster = any(row.members for row in self.rows)
        for row in (one for one in self.rows if one.handin.status != "missing"):
            page, path = feedback_page(self._lab, row), self._folder.feedback_page(row.record.key)
            self._write(path, page)
            self._folder.save_receipts(path.parent, row.handin.receipts)
            files += (theirs := returned(row, self._lab.name, page, has_roster))
            left_out += [] if theirs else [row.who]
        self._write(self.reports / "feedback.zip", zipped(files))
        if left_out:
            self.messages.append(
                "Not in feedback.zip, since the LMS could give it to somebody else, or under a name that won't "
                f"open: {'; '.join(left_out)}. Their pages are in feedback/."
            )
        if not has_roster and any(row.handin.lms == "moodle" for row in self.rows):
            self.messages.append(
                "If this is group work, give the worksheet as --roster before you upload feedback.zip: "
                "Moodle takes a group's number for a participant's."
            )

    def _link(self, row: Row) -> str:
        path = Path(os.path.relpath(self._folder.feedback_page(row.record.key), self.reports))
        return "" if row.handin.status == "missing" else quote(path.as_posix())

    def _count_what_waits(self) -> None:
        waiting = {
            "Written answers to mark: {}. Their scores are not final, and stay out of the roster. "
            "Mark them in Formgrader, then run this command again.": [row.unmarked for row in self.rows],
            "Held, as the answer changed under a mark given by hand: {}. In Formgrader, change the mark or choose "
            "Resolve, then run this command again.": [
                bool(row.marks and row.marks.stale) for row in self.rows
            ],
            "Not judged, through no fault of the student: {}. Nobody got a 0 for it, and the next run tries "
            "again.": [bool(row.record.pending) for row in self.rows],
        }
        self.messages += [message.format(sum(flags)) for message, flags in waiting.items() if any(flags)]

    def write(self, roster: Roster | None) -> None:
        self._write_roster(roster)
        self._count_what_waits()
        self._write_feedback()
        self._write(
            self.reports / "report.html", class_report(self._lab, self.rows, self.messages, self._link)
        )
        grades = _grades(self._lab, self.rows)
        for folder in (self.reports, self._folder.root):
            self._write(folder / "grades.csv", grades)
        term = read_term(self._folder, self._book, self.rows)
        self._write(self._folder.root / "term.csv", term.sheet())
        self._write(self._folder.root / "term.html", term_page(term))
        self.messages += term.remarks()
