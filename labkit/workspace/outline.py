"""The course in order, with a learner's standing in it."""

from dataclasses import dataclass
from pathlib import Path

from ..content import lab_names, lesson_paths, units
from ..judge.labs import load_lab
from .formats import NewerFormat, read_record
from .layout import chosen_framework
from .progress import Progress, progress_path, read_progress


@dataclass(frozen=True)
class Standing:
    unit: str
    lab: str
    title: str
    lesson: str
    score: int
    max_score: int
    started: bool
    problem: str = ""

    @property
    def status(self) -> str:
        return "solved" if self.score == self.max_score else "started" if self.started else ""


def _progress(workspace: Path, lab: str) -> tuple[Progress, str]:
    """And why it could not be read, if so."""
    path = progress_path(workspace, lab)
    try:
        if path.exists() and "exercises" not in read_record(path):
            return Progress(), f"{path} is damaged. Check {lab} again to rebuild it."
        return read_progress(workspace, lab), ""
    except NewerFormat as error:
        return Progress(), str(error)


def standings(workspace: Path) -> list[Standing]:
    """`lesson` is the file name of the lesson with the lab's number.

    In a copy for one framework, the other's exercises count only where they have been passed.
    """
    lessons = {f"lab{path.name[:2]}": path.name for path in lesson_paths()}
    found = []
    listed = {f"lab{number}": unit for unit, numbers in units().items() for number in numbers}
    names, framework = lab_names(), chosen_framework(workspace)
    for name in [name for name in listed if name in names] + [name for name in names if name not in listed]:
        lab, (said, problem) = load_lab(name), _progress(workspace, name)
        score = sum(one.points for one in lab.exercises if one.id in said.passed)
        left = sum(one.points for one in lab.only(framework).exercises if one.id not in said.passed)
        unit, lesson = listed.get(name, "More"), lessons.get(name, "")
        found.append(
            Standing(unit, name, lab.title, lesson, score, score + left, bool(said.exercises), problem)
        )
    return found


def next_up(standings: list[Standing]) -> Standing | None:
    return next((standing for standing in standings if standing.status != "solved"), None)
