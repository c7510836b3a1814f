"""Links lead somewhere, and the manual covers what is public."""

import re
from urllib.parse import unquote

import pytest

import labkit
from labkit import cli, grading, views
from labkit.content import ROOT, lesson_paths, units
from labkit.notebook.reading import read_notebook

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


def test_the_units_hold_every_lesson_once():
    numbers = [number for listed in units().values() for number in listed]
    assert sorted(numbers) == [path.name[:2] for path in lesson_paths()]


def test_the_readme_has_a_row_for_each_unit():
    rows = re.findall(r"^\| \*\*(.+?)\*\*(.*)", prose_of(ROOT / "README.md"), re.M)
    listed = [(unit, re.findall(r"\(notebooks/(\d\d)", row)) for unit, row in rows]
    assert listed == list(units().items())[1:]


def test_the_syllabus_follows_the_units():
    weeks = re.findall(r"^\| \d+ \| (.+?) \| (.+?) \|", prose_of(ROOT / "docs/teaching.md"), re.M)
    taught = [(number, title) for title, row in weeks for number in re.findall(r"(?:^|, )(\d\d) ", row)]
    listed = [(number, unit) for unit, numbers in units().items() for number in numbers]
    assert [number for number, _ in taught] == [number for number, _ in listed]
    assert [
        unit for (_, unit), (_, title) in zip(listed[1:], taught[1:], strict=True) if unit not in title
    ] == []
