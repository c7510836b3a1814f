"""Stock nbgrader commands, on a copy of the course with this repository's nbgrader_config.py."""

import csv
import shutil

import pytest
from support import filled_in, run_module, save, solved

from labkit.content import ROOT, lab_names, lab_path, solution_path


def pytest_generate_tests(metafunc):
    metafunc.parametrize("name", lab_names() if metafunc.config.getoption("--every-lab") else ["lab01"])


@pytest.fixture
def nbgrader(tmp_path, name):
    shutil.copy(ROOT / "nbgrader_config.py", tmp_path)
    shutil.copytree(solution_path(name).parent, tmp_path / "solutions" / name)

    def run(*args):
        done = run_module("nbgrader", *args, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.thorough
def test_release_autograde_and_export(nbgrader, tmp_path, name):
    nbgrader("generate_assignment", name)
    assert lab_path(name, tmp_path).read_text("utf-8") == lab_path(name).read_text("utf-8")
    right = {cell: answer.source for cell, answer in solved(name).items()}
    full = 30 if name == "lab21" else 10
    class_ = {"untouched": (filled_in(name), 0), "solved": (filled_in(name, **right), full)}
    if name == "lab01":
        unmarked_and_noisy = right["sdk"].partition("\n")[2] + "\nimport warnings; warnings.warn('old')"
        class_["exits"] = (filled_in(name, agno="import os; os._exit(1)", sdk=unmarked_and_noisy), 5)
    for student, (notebook, _) in class_.items():
        save(notebook, tmp_path / "submitted" / student / name / f"{name}.ipynb")
    nbgrader("autograde", name)
    nbgrader("export")
    with (tmp_path / "grades.csv").open(encoding="utf-8") as file:
        scores = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert scores == {student: score for student, (_, score) in class_.items()}


@pytest.mark.thorough
def test_validate(nbgrader, name):
    said = nbgrader("validate", solution_path(name), lab_path(name))
    assert said.startswith("Success! Your notebook passes all the tests.")
    assert "VALIDATION FAILED" in said
