"""The course in order, with a learner's standing in it."""

from dataclasses import dataclass
from pathlib import Path

from ..content import lab_names, lesson_paths, units
from ..judge.labs import load_lab
from .progress import verdicts


@dataclass(frozen=True)
class Standing:
    unit: str
    lab: str
    title: str
    lesson: str
    score: int
    max_score: int
    started: bool

    @property
    def status(self) -> str:
        return "solved" if self.score == self.max_score else "started" if self.started else ""


def standings(workspace: Path) -> list[Standing]:
    """`lesson` is the file name of the lesson with the lab's number."""
    lessons = {f"lab{path.name[:2]}": path.name for path in lesson_paths()}
    found = []
    listed = {f"lab{number}": unit for unit, numbers in units().items() for number in numbers}
    names = lab_names()
    for name in [name for name in listed if name in names] + [name for name in names if name not in listed]:
        lab, said = load_lab(name), verdicts(workspace, name)
        score = sum(exercise.points for exercise in lab.exercises if said.get(exercise.id) == "passed")
        unit, lesson = listed.get(name, "More"), lessons.get(name, "")
        found.append(Standing(unit, name, lab.title, lesson, score, lab.max_score, bool(said)))
    return found


def next_up(standings: list[Standing]) -> Standing | None:
    return next((standing for standing in standings if standing.status != "solved"), None)
