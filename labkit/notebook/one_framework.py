"""A lab for those who use one framework, and the way back to both."""

import re
from copy import deepcopy

from nbformat import NotebookNode, v4

_HEADINGS = {"agno": r"\bAgno\b", "sdk": r"\bSDK\b"}


def _checked_points(notebook: NotebookNode) -> int:
    return sum(cell.metadata.nbgrader.points for cell in notebook.cells if cell.id.endswith("-test"))


def only_framework(notebook: NotebookNode, framework: str) -> NotebookNode:
    """A copy of a solution or a released lab without the other framework's section and cells."""
    other = "sdk" if framework == "agno" else "agno"
    notebook = deepcopy(notebook)
    notebook.metadata["course"]["framework"] = framework
    kept, skipping = [], False
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and "nbgrader" not in cell.metadata:
            sections = []
            for section in re.split(r"^(?=## )", cell.source, flags=re.M):
                if section.startswith("## "):
                    heading = section.partition("\n")[0]
                    skipping = [name for name, word in _HEADINGS.items() if re.search(word, heading)] == [
                        other
                    ]
                sections.append("" if skipping else section)
            cell.source = "".join(sections).rstrip()
        theirs = cell.id in (other, f"{other}-starter", f"{other}-test") or cell.source == f'show("{other}")'
        if cell.source and not theirs and not (skipping and cell.id.startswith("given")):
            kept.append(cell)
    whole, notebook.cells = _checked_points(notebook), kept
    kept[0].source = re.sub(
        rf"\b{whole} points", f"{_checked_points(notebook)} points", kept[0].source, count=1
    )
    return notebook


def _serialised(notebook: NotebookNode) -> bytes:
    return f"{v4.writes(notebook)}\n".encode(errors="replace")


def narrowed(released: bytes, framework: str) -> bytes:
    return _serialised(only_framework(v4.reads(released), framework))


def widened(mine: bytes, released: bytes) -> bytes:
    """A learner's one-framework lab, with what it lacks of the released one. Nothing that they wrote changes."""
    notebook, whole = v4.reads(mine), v4.reads(released)
    half = {cell.id: cell for cell in only_framework(whole, notebook.metadata.course.pop("framework")).cells}
    cells, place = notebook.cells, len(notebook.cells)
    for cell in reversed(whole.cells):
        given = half.get(cell.id)
        ids = [one.get("id") for one in cells]
        if given and cell.id in ids:
            place = ids.index(cell.id)
            if cells[place].source == given.source:
                cells[place].source = cell.source
                continue
        if not given or given.source != cell.source:
            if cell.id in ids:
                cell.id = v4.new_raw_cell().id
            cells.insert(place, cell)
    return _serialised(notebook)
