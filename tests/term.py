"""A teacher at a term folder, whose hand-ins are judged by `FakeWorkers`."""

import io
import zipfile
from contextlib import redirect_stderr, redirect_stdout

from classroom import FakeWorkers, contents, grade, read_csv, zipped
from nbgrader.api import Gradebook

from labkit.cli import main


class Teacher:
    """`printed` and `rows` are those of the last command."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.out = folder, folder / "term"
        monkeypatch.setattr("labkit.commands.grade.Workers", FakeWorkers)
        monkeypatch.setattr("labkit.commands.grade.why_no_sandbox", lambda: "")
        monkeypatch.setattr(FakeWorkers, "judged", [])

    def _inputs(self, files, roster):
        (self.folder / "submissions.zip").write_bytes(zipped(files))
        (self.folder / "roster.csv").write_text(roster or "", "utf-8")
        return self.folder / "submissions.zip", ["--roster", self.folder / "roster.csv"] if roster else []

    def grade(self, lab, files, roster=None, *options, code=0):
        download, given = self._inputs(files, roster)
        self.printed, self.rows = grade(lab, download, self.out, *given, *options, code=code)
        return {student: row["score"] or row["status"] for student, row in self.rows.items()}

    def _run(self, *arguments):
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
            code = main([*map(str, arguments), "--out", str(self.out)])
        self.printed = printed.getvalue()
        return code

    def changes_nothing(self, lab, files, roster=None, *options):
        """Returns the exit code."""
        before, (download, given) = contents(self.out), self._inputs(files, roster)
        code = self._run("grade", lab, download, *given, *options)
        assert contents(self.out) == before
        return code

    def undo(self):
        return self._run("undo")

    def book(self):
        return Gradebook(f"sqlite:///{self.out / 'gradebook.db'}")

    def mark(self, lab, student, cell, score, comment=None):
        """As Formgrader does."""
        with self.book() as book:
            mark = book.find_grade(cell, lab, lab, student)
            mark.manual_score, mark.needs_manual_grade = score, False
            if comment:
                book.find_comment(cell.removesuffix("-test"), lab, lab, student).manual_comment = comment
            book.db.commit()

    def text(self, path):
        return (self.out / path).read_text("utf-8-sig")

    def upload(self, lab):
        return self.text(f"reports/{lab}/upload.csv").splitlines()

    def feedback(self, lab):
        with zipfile.ZipFile(self.out / f"reports/{lab}/feedback.zip") as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def standing(self):
        return [list(row.values()) for row in read_csv(self.out / "term.csv")]


def worksheet(*people, top=10):
    """Each person is a number, a name, and perhaps a group and a status."""
    lines = [
        "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Last modified (grade),Feedback comments"
    ]
    for number, name, group, status in ([*person, "", ""][:4] for person in people):
        address = f"{name.split()[0].lower()}@example.edu"
        lines.append(f"Participant {number},{name},{address},{status or 'Submitted'},{group},,{top},-,old")
    return "\n".join(lines)


def moodle(**files):
    return {f"{name}_assignsubmission_file/lab.ipynb": data for name, data in files.items()}
