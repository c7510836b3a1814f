"""A record that is damaged or gone is made again from the gradebook, the clean copy and the last table of grades."""

import csv
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..intake.handins import RECEIPTS, HandIn
from ..intake.lms import named_in
from .clean_notebooks import answers_in
from .folder import CourseFolder
from .marks import Book
from .records import Record, Records, safe_id
from .versions import Versions


def _listed(path: Path) -> dict[str, dict[str, Any]]:
    with (
        suppress(OSError, ValueError, KeyError, csv.Error),
        path.open(encoding="utf-8-sig", newline="") as file,
    ):
        return {row["student"]: row for row in csv.DictReader(file) if row["status"] != "missing"}
    return {}


def _rebuilt(folder: CourseFolder, student: str, key: str, row: dict[str, Any], graded: bool) -> Record:
    handin = HandIn(
        student, "unreadable", row.get("name") or "", row.get("late") == "yes", row.get("file") or ""
    )
    if (named := named_in(handin.file)) and named.id == student:
        handin = replace(handin, name=named.name, order=named.order)
        handin.feedback, handin.upload = named.upload_of(handin.file)
    notebook = folder.notebook("autograded", key)
    if graded and (answers := answers_in(notebook) or answers_in(folder.notebook("submitted", key))):
        handin.status, handin.answers = "graded", answers
        receipts = (notebook.with_name(name) for name in RECEIPTS)
        handin.receipts = {path.name: path.read_text("utf-8") for path in receipts if path.exists()}
    else:
        handin.status = "wrong-lab" if row.get("status") == "wrong-lab" else "unreadable"
        handin.notes = ["Its record was damaged. Grade a download that has it."]
    record = Record(key, handin, number=0)
    versions = Versions(folder, record)
    known = versions.find(handin)
    record.number = known.number if known else len(versions.kept) + 1
    return record


def mend(records: Records, folder: CourseFolder, book: Book) -> list[str]:
    """Returns what to tell the teacher. A mended record has no verdicts, so its answers are judged again."""
    marks, keys = book.marks[records.lab], {record.key for record in records}
    if not records.damaged and marks.keys() <= keys:
        return []
    listed = _listed(folder.root / "reports" / records.lab / "grades.csv")
    for label, row in list(listed.items()):  # The table may have put a name before the id.
        named = named_in(row.get("file") or "")
        if named and label == f"{named.name}_{named.id}" and safe_id(label) not in marks:
            listed[named.id] = listed.pop(label)
    mended = []
    for student in dict.fromkeys([*listed, *marks]):
        key = student if student in marks else safe_id(student)
        lost = records.path(student) in records.damaged or (student in listed and key in marks)
        if lost and key not in keys and not records.get(student):
            records.hold(
                _rebuilt(
                    folder, student, key, listed.get(student, {"name": book.names.get(key)}), key in marks
                )
            )
            keys.add(key)
            mended.append(student)
    messages = (
        [f"Damaged records of {records.lab}, made again from the gradebook: {', '.join(mended)}."]
        if mended
        else []
    )
    unknown = set(records.damaged) - set(map(records.path, mended))
    return messages + [
        f"{path} is damaged, and held no grade. It can be deleted." for path in sorted(unknown)
    ]
