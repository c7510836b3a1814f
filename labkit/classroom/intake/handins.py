"""From a student's files to one hand-in: the answers to grade, or the reason that there are none."""

import re
import warnings
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from ...content import lab_names
from ...judge.labs import Lab
from ...notebook.answers import WRITTEN, Answers, find_answers, which_lab
from ...notebook.reading import MAX_NOTEBOOK_BYTES, Notebook, Unreadable, parse_notebook
from .archives import unpacked
from .files import MAX_NESTING, Allowance, Entry
from .lms import Student, is_lms_download

Status = Literal["graded", "missing", "unreadable", "wrong-lab", "unjudged"]
_labs = cache(lambda: frozenset(lab_names()))
RECEIPTS = ("timestamp.txt", "submission_secret.txt")
_OFFICE = ("[Content_Types].xml", "mimetype")  # Word's and LibreOffice's files are zips that hold these.
_KINDS = {
    r"\.pdf": "a PDF",
    r"(onlinetext|_text)\.html": "text typed into the LMS",
    r"_link\.html|\.(url|webloc|lnk)": "a link",
    r"\.html?": "a web page",
    r"\.py": "a Python script",
    r"\.(docx?|odt|rtf|pages)": "a text document",
    r"\.(png|jpe?g|heic)": "a picture",
}


@dataclass
class HandIn:
    """`receipts` are the files with which nbgrader's exchange dates a hand-in and returns its feedback.

    `order` grows with each upload, if the LMS's names give it. `upload` is the name of the file in Canvas.
    """

    student: str
    status: Status
    name: str = ""
    late: bool = False
    file: str = ""
    feedback: str = ""
    framework: str = ""
    answers: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    receipts: dict[str, str] = field(default_factory=dict)
    order: int = 0
    upload: str = ""
    other_lab: str = ""

    @property
    def lms(self) -> Literal["moodle", "canvas", ""]:
        """The LMS that takes its feedback back."""
        return "moodle" if self.feedback.endswith("/") else "canvas" if self.feedback else ""

    @property
    def number(self) -> str:
        """Moodle's number for it, which is a participant's or a group's."""
        return self.student.rpartition("_")[2]

    def same_work(self, other: "HandIn") -> bool:
        return (self.status, self.answers or self.notes) == (other.status, other.answers or other.notes)


@dataclass
class _Candidate:
    entry: Entry
    answers: Answers
    framework: str

    def rank(self) -> tuple[bool, bool, int, int, float, list[int]]:
        folders = self.entry.parts[:-1]
        copy = [int(number) for number in re.findall(r"\((\d{1,6})\)", self.entry.path)]
        own = "solutions" not in folders or not any(_SOLUTION in note for note in self.answers.notes)
        saved, edited = ".ipynb_checkpoints" not in folders, len(self.answers.edited)
        return own, saved, self.entry.attempt if edited else 0, edited, self.entry.modified, copy


_SOLUTION = "It is a copy of the course's solution notebook, not of the released lab."


def _read(entry: Entry) -> Notebook:
    name = entry.parts[-1].lower()
    if entry.size > MAX_NOTEBOOK_BYTES and name.endswith(".ipynb"):
        raise Unreadable(
            f"it is larger than {MAX_NOTEBOOK_BYTES // 10**6} MB; clear its outputs and save it again"
        )
    if not name.endswith(".ipynb") and not entry.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        if entry.read(4) in (b"Rar!", b"7z\xbc\xaf"):
            raise Unreadable("it is an archive of a kind that can't be opened here; zip and tar can")
        kind = next((kind for ending, kind in _KINDS.items() if re.search(f"({ending})$", name)), "")
        raise Unreadable(f"it is {kind}, not a notebook" if kind else "it is not a notebook")
    return parse_notebook(entry.read(MAX_NOTEBOOK_BYTES + 1))


class _Sorting:
    """A student's files, sorted into copies of the lab, other notebooks and the rest."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.candidates: list[_Candidate] = []
        self.other_labs: list[str] = []
        self.other_lab = ""
        self.damaged: list[str] = []
        self.other_files: list[str] = []

    def add(self, entry: Entry, allowance: Allowance, depth: int = 1) -> None:
        try:
            if not entry.is_archive:
                return self._add_notebook(entry, _read(entry))
            if depth > MAX_NESTING:
                raise Unreadable(f"it is an archive nested more than {MAX_NESTING} deep")
            with ExitStack() as stack:
                members = [member for member in unpacked(entry, allowance, stack) if member.opener]
                if not members:
                    raise Unreadable("it is an empty archive")
                if any(one.parts[len(entry.parts)] in _OFFICE for one in members):
                    return self.other_files.append(
                        f"Cannot read {entry.path}: it is a document, not a notebook."
                    )
                if is_lms_download(
                    [Entry(one.parts[len(entry.parts) :], opener=one.opener) for one in members]
                ):
                    raise Unreadable("it is a whole class's download; give it as HANDINS by itself")
                for member in members:
                    self.add(member, allowance, depth + 1)
        except Unreadable as error:
            meant = entry.is_archive or entry.parts[-1].lower().endswith(".ipynb")
            meant &= ".ipynb_checkpoints" not in entry.parts
            (self.damaged if meant else self.other_files).append(f"Cannot read {entry.path}: {error}.")

    def _add_notebook(self, entry: Entry, notebook: Notebook) -> None:
        name = which_lab(notebook, self.lab.name)
        if name not in (self.lab.name, None):
            self.other_lab = name[:40]
            return self.other_labs.append(f"{entry.path} is {name[:40]}, not {self.lab.name}.")
        with warnings.catch_warnings(action="ignore"):  # Parsing a student's code may warn.
            answers = find_answers(self.lab, notebook)
        if name is None:
            lesson = any(
                re.search(r"^\w* ?=? ?(labkit\.)?start\(", cell.source, re.M) for cell in notebook.cells
            )
            if lesson or not answers.sources.keys() - {WRITTEN}:
                return self.other_labs.append(f"{entry.path} is a notebook, but no lab of this course.")
            answers.notes.append(f"Nothing in it says which lab it is; graded it as {self.lab.name}.")
        if not answers.sources:
            raise Unreadable("every answer cell is gone or empty")
        if any(cell.id.endswith("-starter") for cell in notebook.cells):
            answers.notes.append(_SOLUTION)
        course = notebook.metadata.get("course")
        framework = course.get("framework") if isinstance(course, dict) else ""
        self.candidates.append(_Candidate(entry, answers, framework if framework in ("agno", "sdk") else ""))


def _choice(best: _Candidate, others: list[_Candidate]) -> list[str]:
    if ".ipynb_checkpoints" in best.entry.parts:
        return [f"Graded {best.entry.path}, an autosaved copy that may be out of date."]
    rivals = [
        other
        for other in others
        if other.answers.sources != best.answers.sources
        and (other.rank()[1] or other.rank()[3] > best.rank()[3])
    ]
    if not rivals:
        return []
    reasons = (
        "it is not the course's solution",
        "it is not an autosave",
        "it was handed in later",
        "it has more answers changed",
        "it is newer",
    )
    differences = zip(reasons, best.rank(), rivals[0].rank(), strict=False)
    why = next((reason for reason, ours, theirs in differences if ours != theirs), "its name comes last")
    names = ", ".join(other.entry.path for other in rivals[:3]) + (" and others" if len(rivals) > 3 else "")
    return [f"Chose {best.entry.path} over {names}: {why}."]


def _receipts(files: list[Entry], lab: str) -> dict[str, str]:
    receipts: dict[str, str] = {}
    for entry in files:
        if entry.parts[-1] in RECEIPTS and entry.parts[-2:-1] == (lab,):
            with suppress(Unreadable):
                receipts.setdefault(entry.parts[-1], entry.read(1000).decode(errors="replace"))
    return receipts


def read_handin(student: Student, lab: Lab, *, collected: bool = False) -> HandIn:
    """`collected` says that the files are in nbgrader's `submitted/`, which has a folder for each lab."""
    files = sorted((entry for entry in student.files if entry.opener), key=lambda entry: len(entry.parts))
    if collected:
        others = _labs() - {lab.name}
        own = [entry for entry in files if entry.parts[1] == lab.name]
        files = own or [entry for entry in files if entry.parts[1] not in others]
    handin = HandIn(student.id, "missing", student.name, student.late, feedback=student.feedback)
    handin.order = student.order
    handin.receipts = _receipts(files, lab.name)
    sorting, allowance = _Sorting(lab), Allowance()
    for entry in files:
        if entry.parts[-1] not in RECEIPTS:
            sorting.add(entry, allowance)
    ranked = sorted(sorting.candidates, key=_Candidate.rank)[::-1]
    # An untouched lab beside a damaged file is not the student's work, and its 0 would look earned.
    if ranked and (ranked[0].answers.edited or not sorting.damaged):
        best = ranked[0]
        handin.status, handin.file = "graded", best.entry.path
        handin.answers, handin.framework = best.answers.sources, best.framework
        unread = sorting.damaged if best.answers.edited else sorting.other_files
        handin.notes = _choice(best, ranked[1:]) + best.answers.notes + unread[:3]
    elif sorting.damaged or (sorting.other_files and not sorting.other_labs):
        handin.status, handin.notes = "unreadable", (sorting.damaged + sorting.other_files)[:3]
        handin.notes += [f"{one.entry.path} is the lab with no answer changed." for one in ranked[:1]]
    elif sorting.other_labs:
        handin.status, handin.notes, handin.other_lab = "wrong-lab", sorting.other_labs[:3], sorting.other_lab
    else:
        handin.notes = [f"Nothing was handed in for {lab.name}."]
    handin.notes += student.notes
    handin.feedback, handin.upload = student.upload_of(handin.file or (files[0].path if files else ""))
    return handin
