"""What a lab's cells call."""

import difflib
import os
import re
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.display import Markdown, display

from .content import CourseError, solution_path
from .judge.judging import judge
from .judge.labs import Exercise, Lab, load_lab
from .judge.results import Result
from .lesson import start
from .notebook.answers import find_answers
from .notebook.reading import Unreadable, marker, read_notebook
from .notebook.source import Cell
from .process.launcher import default_launcher
from .views import column, note
from .views.report import printed, report, scene
from .views.scorecard import draw_scorecard
from .workspace.progress import record

_HINT_STAGES = ("where to look", "the idea", "the API")


class CheckFailed(CourseError):
    """nbgrader gives a test cell its points unless the cell raises."""


def _under_nbgrader() -> bool:
    return "NBGRADER_EXECUTION" in os.environ or "NBGRADER_VALIDATING" in os.environ


class _Sitting:
    """One kernel's work on one lab."""

    def __init__(self) -> None:
        self.open_lab: Lab | None = None
        self.hints: Counter[str] = Counter()
        self._cell_ids: dict[str, str] = {}
        self._verdicts: dict[tuple[str, ...], Result] = {}

    @property
    def lab(self) -> Lab:
        if self.open_lab is None:
            raise CourseError("Run the lab's first code cell first: it calls start_lab().")
        return self.open_lab

    def note_cell(self, info: Any) -> None:
        """JupyterLab says which cell it runs, so an answer counts even if its first line was deleted."""
        self._cell_ids[info.raw_cell.rstrip("\n")] = info.cell_id

    def skip_answer(self, lines: list[str]) -> list[str]:
        """Under nbgrader an answer runs only in its own process, where it can't take the kernel down."""
        source = "".join(lines)
        saved = {cell.source.strip() for cell in self._saved_answers().values()}
        return [] if marker(source) or source.strip() in saved else lines

    def _saved_answers(self) -> dict[str, Cell]:
        """Autograding runs no front end to name the cells, but it runs beside the notebook's file."""
        if os.environ.get("NBGRADER_EXECUTION") == "autograde":
            with suppress(Unreadable):
                return find_answers(self.lab, read_notebook(Path(f"{self.lab.name}.ipynb"))).cells
        return {}

    def answers(self) -> dict[str, Cell]:
        """The newest version of each answer cell that this kernel has run."""
        shell = get_ipython()
        if shell is None:
            raise CourseError("This works in a notebook. From a terminal, use `course check NOTEBOOK`.")
        names = {name for exercise in self.lab.exercises for name in exercise.cells}
        found = {}
        for number, source in enumerate(shell.history_manager.input_hist_raw):
            if (name := self._cell_ids.get(source)) in names or (name := marker(source)) in names:
                found[str(name)] = Cell(f"In[{number}]", source)
        return found | self._saved_answers()

    def answers_for(self, exercise: Exercise) -> tuple[dict[str, Cell], str]:
        """The answers, and a label for the cells that the exercise uses."""
        answers = self.answers()
        for name in exercise.cells:
            if name not in answers:
                raise CheckFailed(f"Run the cell that starts with `# answer: {name}` first.")
        return answers, " and ".join(answers[name].label for name in exercise.cells)

    def verdict(self, exercise: Exercise, answers: dict[str, Cell], *, reuse: bool = False) -> Result:
        """Judge an exercise and record it. With `reuse`, a verdict reached for the same source stands."""
        sources = (answers[name].source if name in answers else "" for name in exercise.cells)
        key = (self.lab.name, exercise.id, os.environ.get("COURSE_SEED", ""), *sources)
        if not reuse or key not in self._verdicts:
            self._verdicts[key] = judge(self.lab, exercise, answers)
            if not _under_nbgrader():
                record(Path.cwd(), self.lab.name, [self._verdicts[key]])
        return self._verdicts[key]


_sitting = _Sitting()


def start_lab(name: str) -> None:
    """Open a lab: warm up its checker, and start a mock for whatever you try in the notebook itself."""
    first_time = _sitting.open_lab is None
    _sitting.open_lab = load_lab(name)
    default_launcher()
    start(allow_live=False)
    if first_time and (shell := get_ipython()):
        shell.events.register("pre_run_cell", _sitting.note_cell)
        if _under_nbgrader():
            shell.input_transformers_cleanup.insert(0, _sitting.skip_answer)


def show(exercise_id: str) -> None:
    """Run your answer through the lab's story and draw what happened. Nothing is graded."""
    exercise = _sitting.lab.exercise(exercise_id)
    if _under_nbgrader():
        return
    answers, label = _sitting.answers_for(exercise)
    result = judge(_sitting.lab, exercise, answers, scenario=exercise.symptom)
    ending = report(result, label) if result.evidence else printed(result)
    display(column(*map(scene, result.scenes), ending))


def check(exercise_id: str) -> None:
    """Grade the answer that you ran last. Raises unless it passes."""
    lab = _sitting.lab
    exercise = lab.exercise(exercise_id)
    answers, label = _sitting.answers_for(exercise)
    result = _sitting.verdict(exercise, answers)
    display(report(result, label))
    if result.score is None:
        raise CourseError("Nothing was recorded. If this happens again, tell your instructor or the authors.")
    if result.status != "passed":
        raise CheckFailed(
            f'0 of {exercise.points} points. For a hint, run hint("{exercise.id}") in a new cell.'
        )
    test_cell = lab.released.cell(f"{exercise.id}-test")
    if test_cell and (debrief := test_cell.metadata.get("debrief")):
        display(Markdown(debrief))


def _heading(lab: Lab, exercise: Exercise) -> str:
    """The last Markdown heading above the exercise's test cell, without its points."""
    above = takewhile(lambda cell: cell.id != f"{exercise.id}-test", lab.released.cells)
    text = "\n".join(cell.source for cell in above if cell.kind == "markdown")
    return [exercise.id, *re.findall(r"^##+ (.+?)(?: \(\d+ points?\))?$", text, re.M)][-1]


def scorecard() -> None:
    """Draw every exercise's verdict for the answers that you ran last. Unchanged ones are not judged again."""
    lab = _sitting.lab
    if _under_nbgrader():
        return
    answers = _sitting.answers()
    lines = [(_heading(lab, one), _sitting.verdict(one, answers, reuse=True)) for one in lab.exercises]
    display(draw_scorecard(lab.title, lines))


def hint(exercise_id: str) -> None:
    """One more hint each time: where to look, the idea, the API."""
    hints = _sitting.lab.exercise(exercise_id).hints
    shown = _sitting.hints[exercise_id] = min(_sitting.hints[exercise_id] + 1, len(hints))
    views = [note(f"Hint {n + 1} of 3, {_HINT_STAGES[n]}: {hints[n]}") for n in range(shown)]
    if shown < len(hints):
        views.append(note("Run this cell again for the next hint."))
    elif solution_path(_sitting.lab.name).exists():
        views.append(note(f'Still stuck? `solution("{exercise_id}")` shows the repair.'))
    display(column(*views))


def solution(exercise_id: str) -> None:
    """After the third hint, show how the solution differs from the starter."""
    lab = _sitting.lab
    name = lab.exercise(exercise_id).cells[-1]
    if not solution_path(lab.name).exists():
        raise CourseError("This copy of the course comes without solutions.")
    if _sitting.hints[exercise_id] < len(_HINT_STAGES):
        raise CourseError(f'Try the three hints first: hint("{exercise_id}").')
    versions = (lab.released, read_notebook(solution_path(lab.name)))
    before, after = (find_answers(lab, notebook).sources[name].splitlines() for notebook in versions)
    diff = "\n".join(difflib.unified_diff(before, after, "starter", "solution", lineterm=""))
    display(Markdown(f"````diff\n{diff}\n````"))
