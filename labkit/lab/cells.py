"""What a lab's cells call."""

import difflib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from IPython.core.debugger import set_trace
from IPython.display import Markdown, display

from ..content import CourseError, solution_path
from ..judge.judging import judge
from ..judge.labs import Exercise, Lab, load_lab
from ..lesson import start
from ..notebook.answers import find_answers
from ..notebook.reading import read_notebook
from ..process.launcher import default_launcher
from ..views import View, column, note
from ..views.report import judged, printed, report, scene
from ..views.scorecard import draw_scorecard
from .sitting import Sitting
from .sources import CheckFailed, Found, under_nbgrader

_HINT_STAGES = ("where to look", "the idea", "the API")
_sitting = Sitting()


@contextmanager
def _interruptible() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise CourseError("Interrupted before it finished. Run the cell again when you are ready.") from None


def _footnotes(found: Found) -> list[View]:
    """What had to be chosen or went wrong, and the code itself if it may not be what is on the screen."""
    notes = [note(text) for text in found.notes]
    return notes if found.certain else [*notes, judged(found.cells.values())]


@_interruptible()
def start_lab(name: str) -> None:
    """Open a lab: warm up its checker, and start a mock for whatever you try in the notebook itself."""
    _sitting.open(load_lab(name))
    launcher = default_launcher()
    start(allow_live=False)
    if not under_nbgrader():
        launcher.hurry()
        sys.breakpointhook = set_trace  # A kernel ignores breakpoint() unless an editor's debugger is on.


@_interruptible()
def show(exercise_id: str) -> None:
    """Run your answer through the lab's story and draw what happened. Nothing is graded."""
    exercise = _sitting.lab.exercise(exercise_id)
    if under_nbgrader():
        return
    found = _sitting.sources.of(exercise)
    result = judge(_sitting.lab, exercise, found.cells, scenario=exercise.symptom)
    ending = report(result, found.label) if result.evidence else printed(result)
    display(column(*map(scene, result.scenes), ending, *_footnotes(found)))


@_interruptible()
def check(exercise_id: str) -> None:
    """Grade your answer. Raises unless it passes."""
    lab = _sitting.lab
    exercise = lab.exercise(exercise_id)
    found = _sitting.sources.of(exercise)
    result = _sitting.verdict(exercise, found.cells)
    problems = [note(text, "bad") for text in _sitting.record([result])]
    display(column(report(result, found.label), *problems, *_footnotes(found)))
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


@_interruptible()
def scorecard() -> None:
    """Draw every exercise's verdict. Unchanged answers are not judged again."""
    lab = _sitting.lab
    if under_nbgrader():
        return
    found = _sitting.sources.of_lab()
    exercises = lab.only(found.framework).exercises
    lines = [(_heading(lab, one), _sitting.verdict(one, found.cells, reuse=True)) for one in exercises]
    problems = [note(text, "bad") for text in _sitting.record([result for _, result in lines])]
    display(column(draw_scorecard(lab.title, lines), *problems, *_footnotes(found)))


def hint(exercise_id: str) -> None:
    """One more hint each time: where to look, the idea, the API."""
    hints = _sitting.lab.exercise(exercise_id).hints
    shown = min(_sitting.hints(exercise_id) + 1, len(hints))
    _sitting.earn_hints(exercise_id, shown)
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
    if _sitting.hints(exercise_id) < len(_HINT_STAGES):
        raise CourseError(f'Try the three hints first: hint("{exercise_id}").')
    versions = (lab.released, read_notebook(solution_path(lab.name)))
    before, after = (find_answers(lab, notebook).sources[name].splitlines() for notebook in versions)
    diff = "\n".join(difflib.unified_diff(before, after, "starter", "solution", lineterm=""))
    display(Markdown(f"````diff\n{diff}\n````"))
