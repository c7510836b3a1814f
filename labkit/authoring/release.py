"""From a solution to the lab that learners get. `nbgrader generate_assignment` runs the same steps."""

from copy import deepcopy
from typing import Any

from nbformat import NotebookNode
from nbgrader import preprocessors as stock

from ..notebook.source import fingerprint
from .stamp import STARTER


class UseStarters(stock.NbGraderPreprocessor):
    """Put each starter into its answer cell, and drop whatever gives a repair away."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        starters: dict[str, str] = {}
        kept: list[NotebookNode] = []
        for cell in nb.cells:
            tags = cell.metadata.get("tags", [])
            if starter := STARTER.match(cell.source) if "starter" in tags else None:
                starters[starter[1]] = cell.source.replace("# starter:", "# answer:", 1)
            elif "debrief" in tags:  # A check shows it on passing.
                test = next(one for one in reversed(kept) if one.id.endswith("-test"))
                test.metadata["debrief"] = cell.source
            elif "solution-only" not in tags:
                if "written" in tags:
                    cell.source = "YOUR ANSWER HERE"
                elif cell.id in starters:
                    cell.source = starters[cell.id]
                    cell.metadata["starter"] = fingerprint(cell.source)
                kept.append(cell)
        nb.cells = kept
        return nb, resources


STEPS = [
    UseStarters,
    stock.LockCells,
    stock.ClearOutput,
    stock.CheckCellMetadata,
    stock.ComputeChecksums,
    stock.SaveCells,
]


def release(solution: NotebookNode) -> NotebookNode:
    """The released lab. No gradebook is written."""
    notebook = deepcopy(solution)
    for step in STEPS:
        if step is not stock.SaveCells:
            notebook, _ = step().preprocess(notebook, {})
    return notebook
