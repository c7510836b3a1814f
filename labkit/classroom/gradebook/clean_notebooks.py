"""Clean copies of a lab with a student's answers in them, as nbgrader expects to find them."""

import json
from pathlib import Path
from typing import Any

import nbformat
from markupsafe import Markup

from ...notebook.answers import WRITTEN
from ...notebook.one_framework import only_framework
from ...views.report import VERDICTS
from ..scoring.rubric import Verdict

# Formgrader runs any HTML in a Markdown cell, with the marker's access to Jupyter.
_AS_TEXT = '<pre class="tex2jax_ignore" style="white-space:pre-wrap;word-break:normal;font:inherit">{}</pre>'


def variant(path: Path, framework: str | None) -> nbformat.NotebookNode:
    notebook = nbformat.reads(path.read_text("utf-8"), as_version=4)
    return only_framework(notebook, framework) if framework else notebook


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


def filled_in(released: nbformat.NotebookNode, answers: dict[str, str], verdicts: list[Verdict]) -> bytes:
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
