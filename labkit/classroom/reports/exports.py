"""What an instructor takes away: the table of grades, feedback, the class report and the roster."""

import os
import zipfile
from pathlib import Path
from urllib.parse import quote

from ...judge.labs import Lab
from ...notebook.answers import WRITTEN
from ...views.report import VERDICTS
from ...workspace.writing import write_atomically
from ..gradebook.folder import CourseFolder
from ..gradebook.marks import Gradebook
from ..gradebook.records import Records, safe_id
from ..intake.handins import HandIn
from .pages import class_report, feedback_page
from .roster import Roster
from .rows import Row
from .sheets import number, to_csv


def _grades(lab: Lab, rows: list[Row]) -> bytes:
    parts = {one.id: f"{one.id}-test" for one in lab.exercises} | ({WRITTEN: WRITTEN} if lab.written else {})
    lines = [["lab", "student", "name", "score", "max_score", "status", "late", "note", "file", *parts]]
    for row in rows:
        handin, scores = row.handin, dict(row.marks.scores) if row.marks else {}
        if row.unmarked:
            del scores[WRITTEN]
        lines.append(
            [lab.name, handin.student, handin.name, number(row.marks.score) if row.marks else ""]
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

    def __init__(self, lab: Lab, folder: CourseFolder, records: Records, gradebook: Gradebook) -> None:
        self._lab, self._folder, self._records = lab, folder, records
        self.reports = folder.root / "reports" / lab.name
        self.messages: list[str] = []
        self.rows: list[Row] = []
        self._has_roster = False
        marks = gradebook.marks()
        for record in records:
            row = Row(record.key, record.handin, marks.get(record.key) if record.verdicts else None)
            if record.verdicts and not row.marks:
                row.handin.status, row.handin.notes = "missing", ["It was removed from the gradebook."]
            for verdict in record.verdicts if row.marks else ():
                if verdict.status != "passed":
                    story = "Still the starter." if verdict.status == "unchanged" else verdict.story
                    row.stories[verdict.id] = f"{VERDICTS[verdict.status]}. {story}"
            self.rows.append(row)
        if folder.in_place:
            seen = {row.key for row in self.rows}
            for key, name in gradebook.students().items():
                if key not in seen:
                    self._add_missing(key, name)

    def _add_missing(self, student: str, name: str) -> None:
        handin = HandIn(student, "missing", name, notes=[f"Nothing was handed in for {self._lab.name}."])
        self.rows.append(Row(safe_id(student), handin))

    def fill_roster(self, roster: Roster) -> None:
        self._has_roster = True
        matches = roster.match(row.handin for row in self.rows)
        scores, max_score = dict[str, float](), self._lab.max_score + self._lab.written
        for row in self.rows:
            members = matches.get(row.handin.student, [])
            if len(members) == 1 and members[0].id == row.handin.student or members and not row.handin.name:
                row.handin.name = members[0].name or row.handin.name
            row.handin.late |= row.handin.status != "missing" and any(member.late for member in members)
            if not members:
                row.remarks.append("Not on the roster, or not told apart there.")
            elif len(members) > 1:
                row.remarks.append(f"Counts for {'; '.join(member.name for member in members)}.")
            if row.final_score is not None:
                scores |= dict.fromkeys((member.id for member in members), row.final_score)
        if self.rows and not matches:
            self.messages.append(
                "No hand-in matches the roster. Is it the export for this class and assignment?"
            )
        found = {member.id for members in matches.values() for member in members}
        for student, name in {
            member.id: member.name for member in roster.members if member.id not in found
        }.items():
            self._add_missing(student, name)
        write_atomically(self.reports / "roster.csv", roster.filled_in(scores, max_score))
        filled = f"roster.csv has {len(scores)} of {len(roster.members)} grades in {roster.table[0][roster.column]!r}"
        scaled = (
            f", scaled to {number(roster.out_of)} points"
            if roster.out_of and roster.out_of != max_score
            else ""
        )
        self.messages.append(f"{filled}{scaled}. The other rows are as they were.")

    def _write_feedback(self) -> None:
        draft = self.reports / "feedback.zip.part"
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for row in self.rows:
                if row.handin.status != "missing" and (record := self._records.get(row.handin.student)):
                    page, path = (
                        feedback_page(self._lab, row, record.verdicts),
                        self._folder.feedback_page(row.key),
                    )
                    write_atomically(path, page)
                    self._folder.save_receipts(path.parent, row.handin.receipts)
                    prefix = row.handin.feedback or f"{safe_id(row.key)}/"
                    archive.writestr(f"{prefix}{self._lab.name}-feedback.html", page)
        os.replace(draft, self.reports / "feedback.zip")

    def _link(self, row: Row) -> str:
        path = Path(os.path.relpath(self._folder.feedback_page(row.key), self.reports))
        return "" if row.handin.status == "missing" else quote(path.as_posix())

    def write(self) -> None:
        self.rows.sort(key=lambda row: ((row.handin.name or row.handin.student).casefold(), row.key))
        if unmarked := sum(row.unmarked for row in self.rows):
            self.messages.append(
                f"Written answers to mark: {unmarked}. Their scores are not final, and stay out of the roster. "
                "Mark them in Formgrader, then run this command again."
            )
        write_atomically(
            self.reports / "report.html", class_report(self._lab, self.rows, self.messages, self._link)
        )
        self._write_feedback()
        if not self._has_roster:  # An earlier run's would be out of date, and could be uploaded by mistake.
            (self.reports / "roster.csv").unlink(missing_ok=True)
        for folder in (self.reports, self._folder.root):
            write_atomically(folder / "grades.csv", _grades(self._lab, self.rows))
