"""The build notices stale files. test_labs.py and test_lessons.py apply it to the course."""

from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from labkit.authoring import build
from labkit.authoring.lessons import drift
from labkit.authoring.stamp import stamp_lesson, stamp_solution
from labkit.content import CourseError, lab_names, lab_path, solution_path
from labkit.judge.labs import load_lab
from labkit.notebook.reading import read_notebook


def printing(text):
    return stamp_lesson(new_notebook(cells=[new_code_cell("x", outputs=[new_output("stream", text=text)])]))


def test_a_changed_output_is_drift_and_a_changed_id_is_not():
    assert "+4 runs" in drift(printing("3 runs"), printing("4 runs"))
    assert not drift(printing("resp_0123456789abcdef"), printing("resp_fedcba9876543210"))


def test_the_order_of_an_outputs_formats_is_not_drift():
    def showing(*formats):
        output = new_output("display_data", data={kind: kind for kind in formats})
        return stamp_lesson(new_notebook(cells=[new_code_cell("x", outputs=[output])]))

    assert not drift(showing("text/html", "text/plain"), showing("text/plain", "text/html"))


def test_an_edited_release_is_stale(tmp_path, monkeypatch):
    edited = tmp_path / "lab01.ipynb"
    edited.write_bytes(lab_path("lab01").read_bytes().replace(b"overnight", b"at night"))
    monkeypatch.setattr(build, "ROOT", tmp_path)
    monkeypatch.setattr(build, "lab_path", lambda name: edited)
    assert build.build_lab("lab01", write=False) == ["lab01.ipynb"]
    assert build.build_lab("lab01", write=True) == ["lab01.ipynb"]
    assert edited.read_bytes() == lab_path("lab01").read_bytes()


@pytest.mark.thorough
def test_a_lesson_is_built_in_a_stock_kernel_that_leaves_no_folder(tmp_path, monkeypatch):
    path = tmp_path / "00-lesson.ipynb"
    nbformat.write(new_notebook(cells=[new_code_cell("import labkit; print(labkit.scratch())")]), path)
    monkeypatch.setattr(build, "ROOT", tmp_path)
    assert build.build_lesson(path, write=True) == [path.name]
    folder = Path(nbformat.read(path, 4).cells[0].outputs[0].text.strip())
    assert folder.is_absolute() and not folder.parent.exists()


def test_a_solution_without_its_starter_is_refused():
    notebook = nbformat.read(solution_path("lab01"), 4)
    notebook.cells = [cell for cell in notebook.cells if cell.id != "sdk-starter"]
    with pytest.raises(CourseError, match="sdk-starter"):
        stamp_solution(notebook, "lab01", load_lab("lab01"))


@pytest.mark.parametrize("name", lab_names())
def test_a_release_holds_no_answer_or_marking_guide(name):
    released = {cell.source for cell in load_lab(name).released.cells}
    for cell in read_notebook(solution_path(name)).cells:
        is_answer = cell.metadata.get("nbgrader", {}).get("solution")
        if is_answer or {"debrief", "solution-only"} & set(cell.metadata.get("tags", [])):
            assert cell.source not in released
