"""What one kernel knows of the lab that it has open."""

import os
from collections import Counter
from pathlib import Path

from ..content import CourseError
from ..judge.judging import judge
from ..judge.labs import Exercise, Lab
from ..judge.results import Result
from ..notebook.source import Cell
from ..workspace import progress
from .sources import Sources, under_nbgrader


class Sitting:
    def __init__(self) -> None:
        self._sources: Sources | None = None
        self._folder = Path()
        self._hints: Counter[tuple[str, str]] = Counter()
        self._verdicts: dict[tuple[str, ...], Result] = {}

    def open(self, lab: Lab) -> None:
        if self._sources is None:
            self._folder = Path.cwd()  # A cell may change the directory later.
            self._sources = Sources(lab, self._folder)
        self._sources.lab = lab

    @property
    def sources(self) -> Sources:
        if self._sources is None:
            raise CourseError("Run the lab's first code cell first: it calls start_lab().")
        return self._sources

    @property
    def lab(self) -> Lab:
        return self.sources.lab

    def verdict(self, exercise: Exercise, answers: dict[str, Cell], *, reuse: bool = False) -> Result:
        """With `reuse`, a verdict reached for the same source stands."""
        sources = (answers[name].source if name in answers else "" for name in exercise.cells)
        key = (self.lab.name, exercise.id, os.environ.get("COURSE_SEED", ""), *sources)
        if not reuse or key not in self._verdicts or self._verdicts[key].score is None:
            self._verdicts[key] = judge(self.lab, exercise, answers)
        return self._verdicts[key]

    def record(self, results: list[Result]) -> list[str]:
        """Returns what went wrong. An answer that this kernel has not seen keeps its earlier verdict."""
        seen = [result for result in results if result.status != "missing"]
        return [] if under_nbgrader() else progress.record(self._folder, self.lab.name, seen)

    def hints(self, exercise_id: str) -> int:
        stored = progress.hints_earned(self._folder, self.lab.name, exercise_id)
        return max(self._hints[self.lab.name, exercise_id], stored)

    def earn_hints(self, exercise_id: str, count: int) -> None:
        self._hints[self.lab.name, exercise_id] = count
        if not under_nbgrader():
            progress.record_hints(self._folder, self.lab.name, exercise_id, count)
