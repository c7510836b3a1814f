"""The course in order, with a learner's standing in it."""

from dataclasses import dataclass
from pathlib import Path

from ..content import lab_names, lesson_paths
from ..runner.labs import load_lab
from .progress import verdicts


@dataclass(frozen=True)
class Standing:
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
    for name in lab_names():
        lab, said = load_lab(name), verdicts(workspace, name)
        score = sum(exercise.points for exercise in lab.exercises if said.get(exercise.id) == "passed")
        found.append(Standing(name, lab.title, lessons.get(name, ""), score, lab.max_score, bool(said)))
    return found


def next_up(standings: list[Standing]) -> Standing | None:
    return next((standing for standing in standings if standing.status != "solved"), None)
