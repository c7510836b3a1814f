"""Links lead somewhere, and the manual covers what is public."""

import re
from urllib.parse import unquote

import pytest

import labkit
from labkit import cli, grading, views
from labkit.content import ROOT, lesson_paths
from labkit.runner.notebooks import read_notebook

PAGES = [
    path
    for pattern in ("*.md", "docs/*.md", "notebooks/*.ipynb", "labs/*/*.ipynb")
    for path in ROOT.glob(pattern)
]


def prose_of(path):
    if path.suffix == ".md":
        return re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.S)
    return "\n".join(cell.source for cell in read_notebook(path).cells if cell.kind == "markdown")


@pytest.mark.parametrize("path", sorted(PAGES), ids=lambda path: path.name)
def test_links_and_figures_exist(path):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose_of(path))
    assert [target for target in targets if not (path.parent / unquote(target)).exists()] == []


@pytest.mark.parametrize("path", lesson_paths(), ids=lambda path: path.name)
def test_folded_answers_hold_no_backticks(path):
    """Jupyter does not read Markdown inside an HTML block."""
    assert [fold for fold in re.findall(r"<details>.*?</details>", prose_of(path), re.S) if "`" in fold] == []


def test_every_public_name_and_command_is_documented():
    manual = "\n".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md"))
    names = [*labkit.__all__, *views.__all__, *grading.__all__, *(f"course {name}" for name in cli._COMMANDS)]
    assert [name for name in names if f"`{name}" not in manual] == []


def test_the_symptom_index_reaches_every_lesson():
    index = (ROOT / "docs/symptoms.md").read_text("utf-8")
    assert [path.name for path in lesson_paths()[1:] if path.name not in index] == []
