"""Whose files are whose, by the names that an LMS or a teacher gave them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from .archives import Entry

_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_|$)")
_CANVAS = re.compile(
    r"(?P<stem>(?:(?P<name>.*?)_)??(?P<late>(?i:late)_)?(?P<id>\d+|anon_[^\W_]+)_(?P<upload>\d+(?=_)|(?=link|text)))"
    r"(?:_.+|(?:link|text)\.html)$"
)
_BLACKBOARD = re.compile(r".+?_(?P<id>[^_]+)_attempt_(?P<upload>\d{4}(?:-\d\d){5})")
_BRIGHTSPACE = re.compile(r"(?P<id>\d+)-\d+ ?- (?P<name>.+?) ?- ")
_DATED = re.compile(r"(?:19|20)\d\d_\d\d?_\d|(?<!\d)20\d{6}_\d{4,6}(?!\d)")
# Words in a name that say nothing about whose work it is.
_IMPERSONAL = re.compile(
    r"^\d\d-.*|labs?[ _-]?\d*|copy( of)?|final|untitled|solutions?|solved|notebooks?|work|mine|old|new|"
    r"checkpoints?|ipynb|assets|docs|my|\bv\d+|\(\d+\)|(?<=\D)\d+|[\W_]",
    re.I,
)
_COLLECTIONS = re.compile(r"submitted|submissions|hand-?ins", re.I)
_PAPERWORK = re.compile(r"(readme.*|index\.html|.*\.(csv|tsv|xlsx?|ya?ml|log|db))$", re.I)


@dataclass
class Student:
    """`feedback` is the start of the path under which the LMS takes a feedback file back."""

    id: str
    name: str = ""
    late: bool = False
    feedback: str = ""
    files: list[Entry] = field(default_factory=list)


def _named_by_lms(entry: Entry) -> Student | None:
    for part in entry.parts:
        if found := _MOODLE.match(part):
            folder = f"{found['name']}_{found['id']}_assignsubmission_file_/"
            return Student(found["id"], found["name"], feedback=folder, files=[entry])
        if found := _BLACKBOARD.match(part):
            newest = replace(entry, modified=int(found["upload"].replace("-", "")))
            return Student(found["id"], files=[newest])
        if found := _BRIGHTSPACE.match(part):
            return Student(found["id"], found["name"], files=[entry])
    for part in entry.parts if entry.opener else ():  # A teacher may have unzipped a student's zip in place.
        if (found := _CANVAS.match(part)) and not _DATED.search(part[: found.end("stem") + 2]):
            newest = replace(entry, modified=int(found["upload"] or 0))  # Canvas numbers uploads in order.
            return Student(
                found["id"], found["name"] or "", bool(found["late"]), f"{found['stem']}_", [newest]
            )
    return None


def is_lms_download(entries: list[Entry]) -> bool:
    return len({student.id for entry in entries if (student := _named_by_lms(entry))}) > 1


def _stem(name: str) -> str:
    return re.sub(r"(?<=.)(\.(ipynb|tar))?\.(ipynb|[a-z]{2,4}|7z|bz2)$", "", name, flags=re.I)


def _is_personal(name: str) -> bool:
    return bool(_IMPERSONAL.sub("", name))


def _looks_like_work(entry: Entry) -> bool:
    return entry.is_archive or ".ipynb" in entry.parts[-1].lower()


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
    return several and len(set(names)) == len(names) and all(map(_is_personal, names))


def _wrappers(entries: list[Entry]) -> int:
    """How many levels of folders stand above the students."""
    depth = 0
    for level in range(8):
        folders, files = _names_at(entries, level)
        if not files and _are_sections(entries, level):
            return level + 1
        personal = sum(map(_is_personal, folders | files))
        if personal > max(1, len(folders | files) / 2):
            return level
        if len(folders) != 1 or files:
            break
        (name,) = folders
        if _COLLECTIONS.search(name) or (not _is_personal(name) and _names_at(entries, level + 1)[0]):
            depth = level + 1
    return depth


def _lms_students(entries: list[Entry]) -> list[Student | None]:
    named = [_named_by_lms(entry) for entry in entries]
    names, folders = defaultdict(set), defaultdict(set)
    for entry, student in zip(entries, named, strict=True):
        if student:
            names[student.id].add(student.name.casefold())
            folders[entry.parts[0]].add(student.id)
    alone = len({entry.parts[0] for entry in entries if len(entry.parts) > 1}) == 1

    def believed(entry: Entry, student: Student) -> bool:
        if student.feedback.endswith("/"):
            return True
        at_top = _named_by_lms(replace(entry, parts=entry.parts[:1])) is not None
        # Not a student's own "lab_1_2_final.ipynb", nor a number that several people put in a name.
        in_download = at_top or len(folders[entry.parts[0]]) > 1 or (alone and _is_personal(student.name))
        return in_download and len(names[student.id]) == 1

    return [one if one and believed(entry, one) else None for entry, one in zip(entries, named, strict=True)]


def find_students(entries: list[Entry], *, folders_only: bool = False) -> tuple[list[Student], list[Entry]]:
    """The students, and the files that belong to nobody. With `folders_only`, each top folder is one."""
    strays = [entry for entry in entries if ".." in entry.parts and entry.opener]
    entries = [entry for entry in entries if ".." not in entry.parts]
    named = [None] * len(entries) if folders_only else _lms_students(entries)
    students: dict[str, Student] = {}
    for student in filter(None, named):
        known = students.setdefault(student.id, replace(student, files=[]))
        known.files += student.files
        known.late |= student.late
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
            name = re.sub(r" ?\(\d+\)$", "", _stem(name)) if _is_personal(_stem(name)) else _stem(name)
        students.setdefault(name, Student(name)).files.append(entry)
    return list(students.values()), strays
