"""Every lesson runs from top to bottom, says what its saved outputs say, and reads well before it is run."""

import json
import re

import pytest

from labkit.authoring.build import build_lesson
from labkit.content import lesson_paths

every_lesson = pytest.mark.parametrize("path", lesson_paths(), ids=lambda path: f"lesson{path.name[:2]}")


@every_lesson
def test_lesson_runs_and_its_outputs_are_fresh(path):
    stale = build_lesson(path, write=False)
    assert not stale, f"Run `course build {path.name[:2]}`.\n{stale[0]}"


@every_lesson
def test_lesson_has_a_figure_and_clean_outputs(path):
    cells = json.loads(path.read_bytes())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert any("](../assets/figures/" in "".join(cell["source"]) for cell in cells)
    assert not [output for output in outputs if output.get("name") == "stderr" or "traceback" in output]
    assert not re.search(r"/tmp/|/home/|/root/|site-packages|widget-view|<style", json.dumps(outputs))
