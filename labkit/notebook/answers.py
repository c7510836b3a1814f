"""Finding a learner's answers in a notebook, whatever has happened to its cells."""

from __future__ import annotations

import ast
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .reading import Notebook, NotebookCell, Unreadable, marker
from .source import Cell, parse

if TYPE_CHECKING:
    from ..judge.labs import Lab

WRITTEN = "written"
MAX_ANSWER_CHARACTERS = 100_000
MAX_ANSWER_LINES = 2000
MAX_VERSIONS = 30
_IMPORTS = {"agno": "agno", "sdk": "agents"}
_MARKER_LINE = re.compile(r"^(?=[ \t]*#[ \t]*answer[ \t]*:)", re.I | re.M)


@dataclass
class Answers:
    """Each answer's text by cell id, the ids of those that are not the starter, and what had to be chosen."""

    sources: dict[str, str] = field(default_factory=dict)
    edited: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def cells(self) -> dict[str, Cell]:
        """The code, ready to be judged."""
        return {
            name: Cell(f"the {name} cell", text) for name, text in self.sources.items() if name != WRITTEN
        }


def cell_names(lab: Lab) -> list[str]:
    return list(dict.fromkeys(name for exercise in lab.exercises for name in exercise.cells))


def which_lab(notebook: Notebook, expected: str = "") -> str | None:
    """The set-up cell, the metadata and the title vote, so that damage to one of them can't matter."""
    titles = (re.match(r"\s*#+ *Lab (\d\d)\b", cell.source) for cell in notebook.cells[:5])
    votes = Counter([f"lab{title[1]}" for title in titles if title][:1])
    votes.update(
        filter(None, [Notebook(notebook.cells, {}).lab_name(), Notebook([], notebook.metadata).lab_name()])
    )
    return max(votes, key=lambda name: (votes[name], name == expected), default=None)


def _too_long(source: str) -> bool:
    return len(source) > MAX_ANSWER_CHARACTERS or source.count("\n") > MAX_ANSWER_LINES


def _defined(source: str) -> set[str]:
    return set(re.findall(r"^(?:(?:async +)?def +|class +|(?=\w+ *=))(\w+)", source, re.M))


def _parses(source: str) -> bool:
    try:
        return not _too_long(source) and isinstance(parse(source, "")[0], ast.Module)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


class _Search:
    """The search for one answer. A version of it is a list of cells: more than one if a cell was split."""

    def __init__(self, lab: Lab, notebook: Notebook, name: str) -> None:
        self.lab, self.name, self.notes = lab, name, list[str]()
        starter = lab.released.cell(name)
        called = {defined for one in lab.exercises if name in one.cells for defined in one.defines}
        defined = _defined(starter.source) if starter else called
        self._wanted = defined & called or defined
        self._others = {cell.id for cell in lab.released.cells if "nbgrader" in cell.metadata} - {name}
        supplied = {cell.source.strip() for cell in lab.released.cells if cell.id != name}
        self._cells = [
            cell
            for cell in notebook.cells
            if (cell.kind == "code" or cell.id == name or marker(cell.source) == name)
            and cell.source.strip() not in ("", *supplied)
            and not cell.id.endswith("-starter")
        ]

    def _is_free(self, cell: NotebookCell) -> bool:
        return not marker(cell.source) and cell.id not in self._others

    def _continues(self, version: list[NotebookCell], cell: NotebookCell) -> bool:
        if not self._is_free(cell) or len(version) >= 20:
            return False
        so_far = _joined(version)
        unfinished = not self._wanted <= _defined(so_far) and self._wanted & _defined(cell.source)
        indented = cell.source.lstrip("\r\n")[0] in " \t"
        mended = not _parses(so_far) and _parses(f"{so_far}\n{cell.source}")
        return cell.id == self.name or bool(unfinished) or indented or mended

    def _marked(self) -> list[list[NotebookCell]]:
        versions: list[list[NotebookCell]] = []
        open_ended = False
        for cell in self._cells:
            if open_ended and self._continues(versions[-1], cell):
                versions[-1].append(cell)
            elif open_ended := self.name in (cell.id, marker(cell.source)):
                versions.append([cell])
        return versions

    def _unmarked(self) -> list[NotebookCell]:
        """Cells that define what the check calls, with the right framework."""
        package = _IMPORTS.get(self.name)
        return [
            cell
            for cell in self._cells
            if self._is_free(cell)
            and self._wanted <= _defined(cell.source)
            and (not package or re.search(rf"^(from|import) {package}\b", cell.source, re.M))
        ]

    def _merged(self) -> list[NotebookCell]:
        pieces = (piece for cell in self._cells for piece in _MARKER_LINE.split(cell.source))
        return [NotebookCell("", "code", piece) for piece in pieces if marker(piece) == self.name]

    def is_edited(self, source: str) -> bool:
        if _too_long(source):
            limits = f"{MAX_ANSWER_CHARACTERS:,} characters or {MAX_ANSWER_LINES:,} lines"
            raise Unreadable(f"its `{self.name}` answer is longer than {limits}")
        return not self.lab.is_starter(self.name, source)

    def best(self) -> str | None:
        name, versions = self.name, self._marked()
        if not versions and (found := self._merged() or self._unmarked()):
            versions = [[cell] for cell in found]
            self.notes.append(f"No cell starts with `# answer: {name}`; took the code that looks like it.")
        if not versions:
            self.notes.append(f"There is no `{name}` answer: its cell is gone or empty.")
            return None

        if len(versions) > MAX_VERSIONS:
            raise Unreadable(f"it has more than {MAX_VERSIONS} versions of the `{name}` cell")

        def rank(number: int) -> tuple[bool, int, bool, int]:
            """As in the notebook, the cell that was run last counts; failing that, the one with the answer's id."""
            version = versions[number]
            own = any(cell.id == name for cell in version)
            ran = max(cell.execution_count for cell in version)
            return self.is_edited(_joined(version)), ran, own, -number if own else number

        number = max(range(len(versions)), key=rank)
        chosen, (edited, ran, _, _) = versions[number], rank(number)
        if len({_joined(version) for version in versions}) > 1:
            rivals = [other for other in range(len(versions)) if other != number and rank(other)[0]]
            last = rivals and ran > max(rank(other)[1] for other in rivals)
            why = ", the one run last" if last else ", the only one changed" if edited and not rivals else ""
            self.notes.append(
                f"There are {len(versions)} versions of the `{name}` cell; chose number {number + 1} from the top{why}."
            )
        if len(chosen) > 1:
            self.notes.append(f"The `{name}` cell was split; joined its {len(chosen)} parts.")
        if any(cell.kind != "code" for cell in chosen):
            self.notes.append(f"The `{name}` cell had become a text cell; ran it as code.")
        if not edited and any(
            self._wanted <= _defined(cell.source)
            for cell in self._cells
            if self._is_free(cell) and cell.id != name
        ):
            self.notes.append(
                f"The `{name}` cell is unchanged. Similar code in a cell with no `# answer:` line was not graded."
            )
        return _joined(chosen)


def _joined(cells: list[NotebookCell], between: str = "\n") -> str:
    return between.join(cell.source for cell in cells)


def _written(lab: Lab, notebook: Notebook, answers: Answers) -> None:
    """The marked cell and the text cells added below it. If those say nothing, any text that was added."""
    blank = lab.released.cell(WRITTEN)
    if not blank:
        return
    ids = {cell.id for cell in lab.released.cells} - {WRITTEN}
    texts = {cell.source.strip() for cell in lab.released.cells}
    question = lab.released.cells[lab.released.cells.index(blank) - 1].source.strip()
    own, added, within = list[str](), list[str](), False
    for cell in notebook.cells:
        text = cell.source.strip()
        if cell.id == WRITTEN or text.startswith(blank.source) or text == question:
            within = True
        elif cell.kind != "code" and text.startswith(question):  # Typed into the question's cell.
            within, text = True, text.removeprefix(question).strip()
        elif cell.id in ids or text in texts:
            within = False
            continue
        if text not in ("", *texts) and (cell.kind != "code" or cell.id == WRITTEN):
            (own if within else added).append(text)
    if own or added:
        answers.sources[WRITTEN] = "\n\n".join(own or added)[:MAX_ANSWER_CHARACTERS]
        answers.edited.add(WRITTEN)
    if added and not own:
        answers.notes.append("The written answer's cell is unused; took the text that was added elsewhere.")


def find_answers(lab: Lab, notebook: Notebook) -> Answers:
    answers = Answers()
    for name in cell_names(lab):
        search = _Search(lab, notebook, name)
        if (source := search.best()) is not None:
            answers.sources[name] = source
            answers.edited |= {name} if search.is_edited(source) else set()
        answers.notes += search.notes
    _written(lab, notebook, answers)
    return answers
