"""`course undo`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..classroom.gradebook.class_list import ClassList
from ..classroom.gradebook.folder import CourseFolder
from ..classroom.gradebook.journal import Journal, last_run
from ..classroom.gradebook.lock import full_disk_explained, locked
from ..classroom.gradebook.records import Records
from ..classroom.gradebook.undo import undo
from ..classroom.reports.changes import changes, grades_of, log
from ..classroom.reports.console import say, say_changes
from ..classroom.reports.rows import Row, lab_rows
from ..content import CourseError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder that you graded into"
    )


def _rows(journal: Journal, lab: str) -> list[Row]:
    records = Records(journal, lab)
    marks = CourseFolder(journal, lab).read_book().marks[lab]
    return lab_rows(records, marks, ClassList.load(journal.root, records))


def run(args: Namespace) -> int:
    root = args.out.resolve()
    nothing = CourseError(f"There is no run of `course grade` to undo in {args.out}.")
    if not last_run(root):
        raise nothing
    with full_disk_explained(root), locked(root):
        if not (last := last_run(root)):
            raise nothing
        journal = Journal(root, last.lab)
        before = grades_of(_rows(journal, last.lab))
        undo(root, last)
        found = changes(before, _rows(journal, last.lab))
        log(journal, last.lab, found, "undo")
    say(f"Undid the last run of {last.lab}. Its hand-ins are kept in {args.out / 'history'}.")
    say_changes(found)
    say("The reports are as they were before it. Marks given by hand stay; nothing was changed in your LMS.")
    return 0
