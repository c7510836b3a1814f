"""A lab for a class that uses one framework."""

import re
from copy import deepcopy

from nbformat import NotebookNode

_HEADINGS = {"agno": r"\bAgno\b", "sdk": r"\bSDK\b"}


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
    notebook.cells = kept
    return notebook
