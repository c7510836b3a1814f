"""Every lesson says what its saved outputs say, however its cells are run, and reads well before it is run."""

import json
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from warm_kernels import WarmKernels

from labkit.authoring.lessons import drift, execute
from labkit.authoring.stamp import stamp_lesson
from labkit.content import lesson_paths

every_lesson = pytest.mark.parametrize("path", lesson_paths(), ids=lambda path: f"lesson{path.name[:2]}")

# Run in the kernel, on the panel that the last cell drew.
USE_THE_WIDGET = """
def _use(widget):
    for child in getattr(widget, "children", ()):
        _use(child)
    if hasattr(widget, "click"):
        widget.click()
    elif hasattr(widget, "options"):
        widget.index = ((widget.index or 0) + 1) % len(widget.options)
    elif hasattr(widget, "max"):
        widget.value = widget.max if widget.value == widget.min else widget.min
    elif isinstance(getattr(widget, "value", None), bool):
        widget.value = not widget.value

_use(Out[max(Out)].widget)
"""


def as_a_reader_runs(cells):
    """How and what: each cell twice, then back up to the top, then Run All with detours."""
    for cell in cells:
        yield "run once", cell
        yield "run twice in a row", cell
    for cell in reversed(cells[:-1]):
        yield "run again after the cells below it", cell
    for cell in cells:
        yield "run again mid-lesson", cells[0]
        yield "in a second Run All, after the first cell and any widget above were used again", cell
        if "Run this cell to use its controls" in json.dumps(cell.outputs):
            yield "using the widget", new_code_cell(USE_THE_WIDGET, id=cell.id)


def faults_when_run_again(lesson, path):
    steps = list(as_a_reader_runs([cell for cell in lesson.cells if cell.cell_type == "code"]))
    script = new_notebook(
        cells=[new_code_cell(cell.source, metadata={"tags": ["raises-exception"]}) for _, cell in steps]
    )
    faults = {}
    for (how, saved), ran in zip(steps, execute(script, path, WarmKernels).cells, strict=True):
        fresh = nbformat.from_dict({**saved, "outputs": ran.outputs})
        if difference := drift(*(nbformat.from_dict({"cells": [one]}) for one in (saved, fresh))):
            faults.setdefault(saved.id, f"{saved.id}, {how}:\n{difference}")
    return list(faults.values())


@every_lesson
def test_lesson_runs_and_its_outputs_are_fresh(path, request):
    if request.config.getoption("--thorough"):
        pytest.skip("test_any_cell_can_be_run_again includes this run")
    saved = nbformat.read(path, 4)
    stale = drift(saved, execute(saved, path, WarmKernels))
    assert not stale, f"Run `course build {path.name[:2]}`.\n{stale}"


@pytest.mark.thorough
@every_lesson
def test_any_cell_can_be_run_again(path):
    """A cell that fails needs its own folder, ids and counts, or uses a name that a later cell takes over."""
    if faults := faults_when_run_again(nbformat.read(path, 4), path):
        pytest.fail("\n\n".join(faults), pytrace=False)


@pytest.mark.thorough
def test_each_way_of_running_again_finds_its_fault(tmp_path):
    panel = "from labkit.views import explore, note; from ipywidgets import Checkbox\n"
    panel += "explore(lambda on: moved.append(on) or note('drawn'), on=Checkbox())"
    sources = ["rules = []", "name, seen, moved = 1, [], []", "seen.append(1); print(seen)", "print(name)"]
    sources += ["name = 2; rules[:] = [1]", "print(rules)", panel, "print(any(moved))"]
    lesson = stamp_lesson(new_notebook(cells=list(map(new_code_cell, sources))))
    for number, text in {2: "[1]\n", 3: "1\n", 5: "[1]\n", 7: "False\n"}.items():
        lesson.cells[number].outputs = [new_output("stream", text=text)]
    lesson.cells[6].outputs = [new_output("display_data", {"text/html": "Run this cell to use its controls"})]
    found = "\n".join(faults_when_run_again(lesson, tmp_path / "lesson.ipynb"))
    for fault in ("2, run twice", "3, run again after", "5, in a second", "7, in a second"):
        assert f"cell-{fault}" in found


@every_lesson
def test_lesson_is_saved_as_the_build_leaves_it(path):
    lesson = nbformat.read(path, 4)
    counts = [cell.execution_count for cell in lesson.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert path.read_bytes() == (nbformat.writes(stamp_lesson(lesson)) + "\n").encode()


@every_lesson
def test_lesson_has_a_figure_and_clean_outputs(path):
    cells = json.loads(path.read_bytes())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert any("](../assets/figures/" in "".join(cell["source"]) for cell in cells)
    assert not [output for output in outputs if output.get("name") == "stderr" or "traceback" in output]
    assert not re.search(r"/tmp/|/home/|/root/|site-packages|widget-view|<style", json.dumps(outputs))
