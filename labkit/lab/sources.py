"""Which code a check in a notebook judges.

The course's JupyterLab sends the notebook with each cell that it runs, so there it is the code on the screen.
Any other editor says nothing. There it is the version that was run last, unless another has been saved since.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from IPython import get_ipython

from ..content import CourseError
from ..judge.labs import Exercise, Lab
from ..notebook.answers import cell_names, find_answers
from ..notebook.reading import Notebook, Unreadable, marker, parse_notebook, read_notebook
from ..notebook.source import Cell, fingerprint
from ..workspace.jupyter import SCREEN
from ..workspace.layout import framework_of


class CheckFailed(CourseError):
    """nbgrader gives a test cell its points unless the cell raises."""


def under_nbgrader() -> bool:
    return "NBGRADER_EXECUTION" in os.environ or "NBGRADER_VALIDATING" in os.environ


@dataclass(frozen=True)
class Found:
    """Answers by cell id. They are `certain` if they can't differ from what the notebook shows."""

    cells: dict[str, Cell]
    certain: bool
    framework: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return " and ".join(cell.label for cell in self.cells.values())


class Sources:
    def __init__(self, lab: Lab, folder: Path) -> None:
        self.lab, self._folder, self._shell = lab, folder, get_ipython()
        self._cell_ids: dict[str, str] = {}
        self._saved_when_run: dict[str, int] = {}
        if self._shell:
            self._shell.events.register("pre_run_cell", self._note_cell)
            if under_nbgrader():
                self._shell.input_transformers_cleanup.insert(0, self._skip_answer)

    def _note_cell(self, info: Any) -> None:
        """An editor may say which cell it runs, so an answer counts even if its first line was deleted."""
        source = info.raw_cell.rstrip("\n")
        self._cell_ids[source], self._saved_when_run[source] = info.cell_id, self._saved_at()

    def _skip_answer(self, lines: list[str]) -> list[str]:
        """Under nbgrader an answer runs only in its own process, where it can't take the kernel down."""
        source = "".join(lines)
        saved = {cell.source.strip() for cell in self._handed_in().values()}
        return [] if marker(source) or source.strip() in saved else lines

    def _handed_in(self) -> dict[str, Cell]:
        """Autograding runs no front end to name the cells, but it runs beside the notebook's file."""
        if os.environ.get("NBGRADER_EXECUTION") == "autograde":
            with suppress(Unreadable):
                return find_answers(self.lab, read_notebook(self._folder / f"{self.lab.name}.ipynb")).cells
        return {}

    def _file(self) -> Path:
        """The notebook, by the name that VS Code or Jupyter gave when the kernel started."""
        names = self._shell.user_ns if self._shell else {}
        named = names.get("__vsc_ipynb_file__") or names.get("__session__") or f"{self.lab.name}.ipynb"
        return self._folder / Path(str(named)).name

    def _saved_at(self) -> int:
        with suppress(OSError):
            return self._file().stat().st_mtime_ns
        return 0

    def _screen(self) -> Notebook | None:
        if self._shell is None:
            raise CourseError("This works in a notebook. From a terminal, use `course check NOTEBOOK`.")
        kernel = getattr(self._shell, "kernel", None)
        sent = kernel.get_parent().get("metadata", {}).get(SCREEN) if kernel else None
        return parse_notebook(json.dumps(sent).encode()) if sent else None

    def _run_last(self, names: list[str]) -> dict[str, Cell]:
        found = {}
        for number, source in enumerate(self._shell.history_manager.input_hist_raw if self._shell else ()):
            if (name := self._cell_ids.get(source)) in names or (name := marker(source)) in names:
                found[str(name)] = Cell(f"In[{number}]", source)
        return found

    def _require_as_saved(self, cells: dict[str, Cell], notebook: Notebook) -> None:
        saved = find_answers(self.lab, notebook).sources
        for name, cell in cells.items():
            saved_since = self._saved_when_run.get(cell.source, self._saved_at()) != self._saved_at()
            if saved_since and fingerprint(saved.get(name, "")) != fingerprint(cell.source):
                raise CheckFailed(
                    f"The `{name}` cell has changed since you ran it as {cell.label}. "
                    "Run it, then run this cell again. Nothing was recorded."
                )

    def _off_screen(self, names: list[str]) -> Found:
        cells = self._run_last(names)
        if under_nbgrader():
            return Found(
                cells | {n: cell for n, cell in self._handed_in().items() if n in names}, certain=True
            )
        with suppress(Unreadable):  # It may have been renamed.
            if (saved := read_notebook(self._file())).lab_name() == self.lab.name:
                self._require_as_saved(cells, saved)
                return Found(cells, False, framework_of(saved))
        return Found(cells, certain=False)

    def _find(self, names: list[str]) -> Found:
        try:
            if not (screen := self._screen()):
                return self._off_screen(names)
            answers = find_answers(self.lab, screen)
        except Unreadable as error:
            raise CheckFailed(f"This notebook can't be checked: {error}.") from None
        cells = {name: answers.cells[name] for name in names if name in answers.cells}
        notes = [note for note in answers.notes if any(f"{name}`" in note for name in cells)]
        return Found(cells, True, framework_of(screen), notes)

    def of_lab(self) -> Found:
        """Whichever answers there are."""
        return self._find(cell_names(self.lab))

    def of(self, exercise: Exercise) -> Found:
        found = self._find(list(exercise.cells))
        for name in exercise.cells:
            if name not in found.cells:
                opening = f"cell that starts with `# answer: {name}`"
                raise CheckFailed(f"There is no {opening}." if found.certain else f"Run the {opening} first.")
        return found
