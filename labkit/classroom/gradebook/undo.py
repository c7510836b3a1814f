"""Taking back the last run. Files are put back as they were; in the gradebook, a marker's work stays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...judge.labs import load_lab
from ...notebook.answers import WRITTEN
from ..intake.handins import HandIn
from .folder import CourseFolder
from .journal import Journal, Run
from .marks import Book
from .records import Records, read_record
from .update import changed_cells
from .versions import Versions


def framework_in(book: Book, lab: str) -> str | None:
    """The --framework that the gradebook's cells came from."""
    cells, full = book.points[lab].keys() - {WRITTEN}, load_lab(lab)
    options = (None, "agno", "sdk")
    return next(
        (one for one in options if {f"{each.id}-test" for each in full.only(one).exercises} == cells), None
    )


def facts_of(book: Book, lab: str) -> dict[str, Any]:
    """What a run can change in the gradebook, and its records don't say."""
    marks = {
        key: {cell: [*given, cell in marks.waiting] for cell, given in marks.by_hand.items()}
        for key, marks in book.marks[lab].items()
    }
    return {"framework": framework_in(book, lab), "by_hand": marks}


def undo(root: Path, run: Run) -> None:
    """The files go back last, so that an undo that was cut short can be repeated."""
    facts, journal = run.facts, Journal(root, run.lab)
    folder = CourseFolder(journal, run.lab, facts["framework"])
    book, records = folder.read_book(), Records(journal, run.lab)
    touched = {path: kept for path, kept in run.kept().items() if path.parent == records.folder}
    reframed = framework_in(book, run.lab) != facts["framework"]
    standing = {records.path(one.handin.student): one for one in records}
    with folder.open_gradebook() as gradebook:
        if reframed and facts["by_hand"]:
            gradebook.add_lab()
            touched = {path: path for path in standing} | touched
        for path, kept in touched.items():
            now, earlier = standing.get(path), kept and read_record(kept)
            if now:
                marks = book.marks[run.lab].get(now.key) if now.verdicts else None
                Versions(folder, now).keep_current(marks.score if marks else None)
            if now and not kept and now.key not in facts["by_hand"]:
                gradebook.save(replace(now, handin=HandIn(now.handin.student, "missing")), set())
            elif earlier:
                changed = changed_cells(load_lab(run.lab), earlier.handin, (now or earlier).handin)
                gradebook.save(earlier, changed, facts["by_hand"].get(earlier.key, {}))
    run.put_files_back()
    run.mark_undone()
