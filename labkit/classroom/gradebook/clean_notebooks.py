"""Clean copies of a lab with a student's answers in them, as nbgrader expects to find them."""

import html
import json
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ...notebook.answers import WRITTEN
from ...notebook.reading import Unreadable, read_notebook
from ...views.report import VERDICTS
from ..scoring.rubric import Verdict

# Formgrader runs any HTML in a Markdown cell, with the marker's access to Jupyter.
_AS_TEXT = '<pre class="tex2jax_ignore" style="white-space:pre-wrap;word-break:normal;font:inherit">{}</pre>'


def variant(path: Path, framework: str | None) -> Any:
    """A NotebookNode. nbformat is slow to import, and most runs that change nothing need none."""
    import nbformat

    from ...notebook.one_framework import only_framework

    notebook = nbformat.reads(path.read_text("utf-8"), as_version=4)
    return only_framework(notebook, framework) if framework else notebook


def answers_in(path: Path) -> dict[str, str]:
    """The answers that `filled_in` put into a clean copy, or none if that can't be read."""
    try:
        cells = [
            cell for cell in read_notebook(path).cells if cell.metadata.get("nbgrader", {}).get("solution")
        ]
    except Unreadable:
        return {}
    start, end = _AS_TEXT.split("{}")
    answers = {cell.id: cell.source for cell in cells if cell.source}
    if (written := answers.pop(WRITTEN, "")).startswith(start):
        answers[WRITTEN] = html.unescape(written.removeprefix(start).removesuffix(end))
    return answers


def serialised(notebook: dict[str, Any]) -> bytes:
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"


def _outputs(verdict: Verdict) -> list[dict[str, Any]]:
    label = f"{VERDICTS[verdict.status]}. {verdict.story}".strip()
    data = {"text/html": verdict.html, "text/plain": label}
    outputs: list[dict[str, Any]] = [{"output_type": "display_data", "data": data, "metadata": {}}]
    if verdict.status != "passed":  # To nbgrader, a test cell without an error has passed.
        outputs.append(
            {"output_type": "error", "ename": "CheckFailed", "evalue": "", "traceback": ["0 points."]}
        )
    return outputs


def filled_in(released: Any, answers: dict[str, str], verdicts: list[Verdict]) -> bytes:
    """The released lab with the answers in their cells, and each verdict below its test cell."""
    outputs = {f"{verdict.id}-test": _outputs(verdict) for verdict in verdicts}
    cells = [dict(cell) for cell in released.cells]
    for cell in cells:
        if cell["id"] == WRITTEN and WRITTEN in answers:
            cell["source"] = str(Markup(_AS_TEXT).format(answers[WRITTEN]))
        elif cell["id"] in outputs:
            cell["outputs"] = outputs[cell["id"]]
        elif cell["cell_type"] == "code" and cell["metadata"].get("nbgrader", {}).get("solution"):
            cell["source"] = answers.get(cell["id"], "")
    return serialised({**released, "cells": cells})
