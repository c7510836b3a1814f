"""Reading everything that a class handed in."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ...content import CourseError, lab_names
from ..scoring.rubric import Checks
from .archives import listing
from .handins import HandIn, read_handin
from .members import Roster
from .names import pieces
from .roster import RosterFile
from .students import find_students


@dataclass
class Intake:
    handins: list[HandIn]
    messages: list[str]
    roster: Roster | None = None


def locate(handins: Path, out: Path) -> Path:
    """The hand-ins' own folder, if `handins` is a whole nbgrader course."""
    if not handins.exists():
        raise CourseError(f"There is no {handins}.")
    is_course = any((handins / name).exists() for name in ("nbgrader_config.py", "gradebook.db"))
    if handins.resolve() == out.resolve() and not (is_course and (handins / "submitted").is_dir()):
        raise CourseError("--out must not be the folder of hand-ins, which is never changed.")
    return handins / "submitted" if is_course and (handins / "submitted").is_dir() else handins


def refuse_another_labs(handins: list[HandIn], lab: str, earlier: Mapping[str, HandIn]) -> None:
    """One student may hand in the wrong file. If most did, the teacher has given the wrong download."""
    usable = sum(one.status == "graded" for one in handins)
    present = [one for one in handins if one.status != "missing"]
    for other, count in Counter(one.other_lab for one in handins if one.other_lab).most_common(1):
        if count > usable and (count > 1 or not any(one.student in earlier for one in present)):
            raise CourseError(
                f"This is a download of {other}, not of {lab}: so say {count} of its {len(present)} hand-ins. "
                "Nothing was changed."
            )
    if not usable and len(present) > 2 and any(one.status == "graded" for one in earlier.values()):
        raise CourseError(
            f"None of these {len(present)} hand-ins holds {lab}, so this is another assignment's download. "
            "Nothing was changed."
        )


def read_class(
    path: Path,
    out: Path,
    checks: Checks,
    roster_file: RosterFile | None = None,
    earlier: Mapping[str, HandIn] | None = None,
    encoding: str = "utf-8",
) -> Intake:
    """`earlier` has the hand-ins of this lab that are stored."""
    lab, names = checks.lab, {student: one.name for student, one in (earlier or {}).items()}
    with listing(path, out, encoding) as entries:
        parts = {part for entry in entries for part in entry.parts[:4]} | set(names)
        roster = roster_file.read(lab, set().union(*map(pieces, parts))) if roster_file else None
        if entries and all(entry.parts[0] == "submitted" for entry in entries):
            entries = [replace(entry, parts=entry.parts[1:]) for entry in entries if entry.parts[1:]]
            path = path / "submitted"
        labs, tops = set(lab_names()), {entry.parts[0] for entry in entries if len(entry.parts) > 1}
        if lab.name in tops and tops <= labs:  # A folder for each lab, with the students below it.
            entries = [entry for entry in entries if entry.parts[0] not in tops - {lab.name}]
        by_lab = any(len(entry.parts) > 2 and entry.parts[1] in labs for entry in entries)
        dated = any(entry.parts[2:] == ("timestamp.txt",) for entry in entries)
        collected = by_lab and (dated or path.resolve().name == "submitted")
        students, strays = find_students(
            entries, roster.enrolled() if roster else {}, names, folders_only=collected
        )
        handins = [read_handin(student, lab, collected=collected) for student in students]
    if not handins:
        raise CourseError(f"Found no hand-ins in {path}.")
    messages = []
    if strays:
        some = ", ".join(entry.path for entry in strays[:5]) + (" and more" if len(strays) > 5 else "")
        messages.append(f"Left out as nobody's hand-in: {some}.")
    for framework in ("agno", "sdk"):
        others = [one for one in handins if one.framework == framework != checks.framework]
        if others and any(exercise.framework not in (None, framework) for exercise in lab.exercises):
            for handin in others:
                handin.notes.insert(0, f"It comes from a handout with only `{framework}`.")
            messages.append(
                f"Hand-ins from a handout with only `{framework}`: {len(others)}. They lose the other framework's "
                f"points. If that is your handout, run this again with --framework {framework}."
            )
    return Intake(handins, messages, roster)
