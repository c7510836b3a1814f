"""Whose files are whose, by the names that an LMS or a teacher gave them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .files import Entry
from .lms import Namer, Student
from .names import agree

# Words in a name that say nothing about whose work it is.
_IMPERSONAL = re.compile(
    r"^\d\d-.*|labs?[ _-]?\d*|copy( of)?|final|untitled|solutions?|solved|notebooks?|work|mine|old|new|"
    r"checkpoints?|ipynb|assets|docs|my|\bv\d+|\(\d+\)|(?<=\D)\d+|[\W_]",
    re.I,
)
_COLLECTIONS = re.compile(r"submitted|submissions|hand-?ins", re.I)
_PAPERWORK = re.compile(r"(readme.*|index\.html|.*\.(csv|tsv|xlsx?|ya?ml|log|db))$", re.I)


def _stem(name: str) -> str:
    return re.sub(r"(?<=.)(\.(ipynb|tar|zip)(-\d+)?)?\.(ipynb|[a-z]{2,4}|7z|bz2)$", "", name, flags=re.I)


def is_personal(name: str) -> bool:
    return bool(_IMPERSONAL.sub("", name))


def _looks_like_work(entry: Entry) -> bool:
    name = entry.parts[-1]
    return ".ipynb" in name.lower() or (not _PAPERWORK.match(name) and entry.is_archive)


def _names_at(entries: list[Entry], depth: int) -> tuple[set[str], set[str]]:
    """The folders, and the notebooks and archives, at one level."""
    level = [entry for entry in entries if len(entry.parts) > depth]
    folders = {entry.parts[depth] for entry in level if len(entry.parts) > depth + 1 or not entry.opener}
    files = {
        entry.parts[depth] for entry in level if len(entry.parts) == depth + 1 and _looks_like_work(entry)
    }
    return folders - {".ipynb_checkpoints"}, {_stem(name) for name in files - folders}


def _are_sections(entries: list[Entry], level: int) -> bool:
    """Whether each folder at this level holds several people's folders, and no name comes twice."""
    inner: dict[str, set[str]] = defaultdict(set)
    for entry in filter(_looks_like_work, entries):
        if len(entry.parts) > level + 1:
            inner[entry.parts[level]].add(entry.parts[level + 1] if len(entry.parts) > level + 2 else "")
    names = [name for below in inner.values() for name in below]
    several = len(inner) > 1 and all(len(below) > 1 for below in inner.values())
    return several and len(set(names)) == len(names) and all(map(is_personal, names))


def _wrappers(entries: list[Entry]) -> int:
    """How many levels of folders stand above the students."""
    depth = 0
    for level in range(8):
        folders, files = _names_at(entries, level)
        if not files and _are_sections(entries, level):
            return level + 1
        personal = sum(map(is_personal, folders | files))
        if personal > max(1, len(folders | files) / 2):
            return level
        if len(folders) != 1 or files:
            break
        (name,) = folders
        if _COLLECTIONS.search(name) or (not is_personal(name) and _names_at(entries, level + 1)[0]):
            depth = level + 1
    return depth


def _lms_students(entries: list[Entry], enrolled: Mapping[str, str]) -> list[Student | None]:
    namer = Namer(entries, enrolled)
    named = [namer.student(entry) for entry in entries]
    names, folders = defaultdict(set), defaultdict(set)
    for entry, student in zip(entries, named, strict=True):
        if student:
            names[student.id].add(student.name.casefold())
            folders[entry.parts[0]].add(student.id)
    alone = len({entry.parts[0] for entry in entries if len(entry.parts) > 1}) == 1

    def believed(entry: Entry, student: Student) -> bool:
        if student.feedback.endswith("/"):
            return True
        at_top = namer.student(replace(entry, parts=entry.parts[:1])) is not None
        # Not a student's own "lab_1_2_final.ipynb", nor a number that several people put in a name.
        in_download = at_top or len(folders[entry.parts[0]]) > 1 or (alone and is_personal(student.name))
        return in_download and len(names[student.id]) == 1

    return [one if one and believed(entry, one) else None for entry, one in zip(entries, named, strict=True)]


def _gathered(named: Sequence[Student | None], earlier: Mapping[str, str]) -> dict[str, Student]:
    """Moodle gives one number to a group and to a person, so a number that another name has is not enough."""
    students: dict[str, Student] = {}
    holders = dict(earlier)
    for student in filter(None, named):
        if student.feedback.endswith("/") and not agree(
            holders.setdefault(student.id, student.name), student.name
        ):
            student.id = f"{student.name}_{student.id}"
        known = students.setdefault(student.id, replace(student, files=[]))
        known.files += student.files
        known.uploads |= student.uploads
        known.late |= student.late
        known.order = max(known.order, student.order)
    return students


def find_students(
    entries: list[Entry],
    enrolled: Mapping[str, str],
    earlier: Mapping[str, str],
    *,
    folders_only: bool = False,
) -> tuple[list[Student], list[Entry]]:
    """The students, and the files that belong to nobody. With `folders_only`, each top folder is one.

    `enrolled` and `earlier` have names by id: the roster's, and those of this lab's earlier hand-ins.
    """
    strays = [entry for entry in entries if ".." in entry.parts and entry.opener]
    entries = [entry for entry in entries if ".." not in entry.parts]
    named = [None] * len(entries) if folders_only else _lms_students(entries, enrolled)
    students = _gathered(named, earlier)
    lms_tops = {entry.parts[0] for entry, student in zip(entries, named, strict=True) if student}
    rest = [entry for entry, student in zip(entries, named, strict=True) if not student]
    if students:  # What else is in the download's own folder has a name that the teacher gave it.
        rest = [entry for entry in rest if entry.opener or entry.parts[0] not in lms_tops]
    depth = 0 if folders_only or students else _wrappers(entries)
    folders, notebooks = _names_at(entries, depth)
    loose = not students and bool(notebooks or not folders)  # Then a PDF beside them is a hand-in too.
    for entry in rest:
        below = entry.parts[depth + (entry.parts[0] in lms_tops and len(entry.parts) > 1) :]
        if not below or below[0] == ".ipynb_checkpoints":
            strays += [entry] if entry.opener and not below else []
            continue
        name = below[0]
        if len(below) == 1 and entry.opener:
            if folders_only or _PAPERWORK.match(name) or not (loose or _looks_like_work(entry)):
                strays.append(entry)
                continue
            # "ana (1)" is Ana's second try, but "lab01 (1)" is just the second download.
            name = re.sub(r" ?\(\d+\)$", "", _stem(name)) if is_personal(_stem(name)) else _stem(name)
        students.setdefault(name, Student(name)).files.append(entry)
    return list(students.values()), strays
