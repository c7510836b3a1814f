"""Reading everything that a class handed in."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...content import CourseError, lab_names
from ..scoring.rubric import Checks
from .archives import listing
from .handins import HandIn, read_handin
from .students import find_students


@dataclass
class Intake:
    handins: list[HandIn]
    messages: list[str]


def locate(handins: Path, out: Path) -> Path:
    """The hand-ins' own folder, if `handins` is a whole nbgrader course."""
    if not handins.exists():
        raise CourseError(f"There is no {handins}.")
    is_course = any((handins / name).exists() for name in ("nbgrader_config.py", "gradebook.db"))
    if handins.resolve() == out.resolve() and not (is_course and (handins / "submitted").is_dir()):
        raise CourseError("--out must not be the folder of hand-ins, which is never changed.")
    return handins / "submitted" if is_course and (handins / "submitted").is_dir() else handins


def read_class(path: Path, out: Path, checks: Checks) -> Intake:
    lab = checks.lab
    with listing(path, skip=out) as entries:
        if entries and all(entry.parts[0] == "submitted" for entry in entries):
            entries = [replace(entry, parts=entry.parts[1:]) for entry in entries if entry.parts[1:]]
            path = path / "submitted"
        labs, tops = set(lab_names()), {entry.parts[0] for entry in entries if len(entry.parts) > 1}
        if lab.name in tops and tops <= labs:  # A folder for each lab, with the students below it.
            entries = [entry for entry in entries if entry.parts[0] not in tops - {lab.name}]
        by_lab = any(len(entry.parts) > 2 and entry.parts[1] in labs for entry in entries)
        dated = any(entry.parts[2:] == ("timestamp.txt",) for entry in entries)
        collected = by_lab and (dated or path.resolve().name == "submitted")
        students, strays = find_students(entries, folders_only=collected)
        handins = [read_handin(student, lab, collected=collected) for student in students]
    if not handins:
        raise CourseError(f"Found no hand-ins in {path}.")
    messages = []
    if strays:
        names = ", ".join(entry.path for entry in strays[:5]) + (" and more" if len(strays) > 5 else "")
        messages.append(f"Left out as nobody's hand-in: {names}.")
    for framework in ("agno", "sdk"):
        others = [one for one in handins if one.framework == framework != checks.framework]
        if others and any(exercise.framework not in (None, framework) for exercise in lab.exercises):
            for handin in others:
                handin.notes.insert(0, f"It comes from a handout with only `{framework}`.")
            messages.append(
                f"Hand-ins from a handout with only `{framework}`: {len(others)}. They lose the other framework's "
                f"points. If that is your handout, run this again with --framework {framework}."
            )
    return Intake(handins, messages)
