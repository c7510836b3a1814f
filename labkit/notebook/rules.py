"""The requirements in a lab's text. A comment such as `<!-- rule: apart -->` ends each one, and names it."""

import re

from .reading import Notebook

_MARK = re.compile(r"<!-- rule: ([\w-]+) -->")
_BLOCK = re.compile(r"\n\s*\n|^ *(?:[-*]|\d+\.) |^(?=\|)", re.M)


def rules_in(notebook: Notebook) -> list[tuple[str, str]]:
    """Each name and its words: back to the mark before it, or the start of its bullet, row or paragraph."""
    found = []
    for cell in notebook.cells:
        for block in _BLOCK.split(cell.source) if cell.kind == "markdown" else ():
            pieces = _MARK.split(block)
            for words, name in zip(pieces[::2], pieces[1::2], strict=False):
                found.append(
                    (name, " ".join(words.strip("| \n").replace(" | ", ": ").replace("**", "").split()))
                )
    return found
