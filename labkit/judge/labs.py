"""What a lab is, and how one is found by name."""

import importlib
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from types import ModuleType

from ..content import ROOT, CourseError, lab_names, lab_path
from ..notebook.reading import Notebook, read_notebook
from ..notebook.rules import rules_in
from ..notebook.source import Cell, fingerprint
from .results import Fault
from .trial import Trial

GRADERS = "_course_graders"
Scenario = Callable[[Trial], None]


@dataclass(frozen=True)
class Exercise:
    """One test cell: all of its points or none.

    `check` passes by returning. `symptom` is the scenario that `show` draws. `defines` names what they call
    in the answer. `cell` is the answer cell, if it is not named like the exercise, and `after` names answer
    cells that load before it. `also` holds more scenarios that must pass. Each has a trial of its own, so
    they can run at the same time as `check`.
    """

    id: str
    points: int
    check: Scenario
    hints: tuple[str, str, str]
    defines: tuple[str, ...]
    symptom: Scenario | None = None
    cell: str = ""
    after: tuple[str, ...] = ()
    also: tuple[Scenario, ...] = ()

    @property
    def cells(self) -> tuple[str, ...]:
        return (*self.after, self.cell or self.id)

    @property
    def framework(self) -> str | None:
        return self.cells[-1] if self.cells[-1] in ("agno", "sdk") else None


@dataclass(frozen=True)
class Lab:
    """A grader module's `LAB`. `written` is the points of the question that an instructor marks.

    `imports` names slow modules that its answers need. Where processes fork, each is imported once.
    """

    exercises: list[Exercise]
    written: int = 0
    imports: tuple[str, ...] = field(default=(), kw_only=True)
    name: str = field(default="", kw_only=True)

    @cached_property
    def released(self) -> Notebook:
        return read_notebook(lab_path(self.name))

    @cached_property
    def rules(self) -> dict[str, str]:
        """The requirements in the lab's text, by name."""
        return dict(rules_in(self.released))

    @property
    def title(self) -> str:
        heading = re.search(r"^# (?:Lab \w+: )?(.*)", "\n".join(c.source for c in self.released.cells), re.M)
        return heading[1] if heading else self.name

    @property
    def max_score(self) -> int:
        return sum(exercise.points for exercise in self.exercises)

    def only(self, framework: str | None) -> "Lab":
        """The lab without the other framework's exercises."""
        wanted = (None, framework)
        return replace(
            self, exercises=[one for one in self.exercises if not framework or one.framework in wanted]
        )

    def exercise(self, exercise_id: str) -> Exercise:
        for exercise in self.exercises:
            if exercise.id == exercise_id:
                return exercise
        known = ", ".join(exercise.id for exercise in self.exercises)
        raise CourseError(f"{self.name} has no exercise {exercise_id!r}. It has: {known}.")

    def given(self) -> list[Cell]:
        """The supplied code, from the course's own copy, so that a learner's edits to it can't matter."""
        cells = (cell for cell in self.released.cells if "given" in cell.metadata.get("tags", []))
        return [Cell(f"the {cell.id} cell", cell.source) for cell in cells]

    def is_starter(self, name: str, source: str) -> bool:
        """Goes by the release's fingerprint, since a learner may be editing the released file itself."""
        cell = self.released.cell(name)
        return cell is not None and fingerprint(source) == cell.metadata.get(
            "starter", fingerprint(cell.source)
        )


def grader_module(name: str) -> ModuleType:
    """Import a module of graders/ by path. They import each other relatively."""
    if GRADERS not in sys.modules:
        package = sys.modules[GRADERS] = ModuleType(GRADERS)
        package.__path__ = [str(ROOT / "graders")]
    try:
        return importlib.import_module(f"{GRADERS}.{name}")
    except Exception as error:
        raise CourseError(f"The checks of {name} do not load. {Fault.of(error).evidence.text()}") from error


@cache
def load_lab(name: str) -> Lab:
    """The lab as this copy of the course releases it: a handout may hold only some exercises."""
    if name not in lab_names():
        raise CourseError(f"There is no lab {name!r}. The labs are: {', '.join(lab_names())}.")
    lab: Lab = replace(grader_module(name).LAB, name=name)
    return lab.only(lab.released.metadata.get("course", {}).get("framework"))
