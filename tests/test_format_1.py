"""What users stored with the first release opens whole. The files in data/format-1 were made by commit 19daea0."""

import json
import re
import zipfile
from pathlib import Path

import pytest
from classroom import FakeWorkers, contents, grade, lay_out, read_csv, right, work
from traitlets.config import PyFileConfigLoader

from labkit.authoring.release import STEPS
from labkit.cli import main
from labkit.content import ROOT, lab_path
from labkit.workspace.outline import standings

DATA = Path(__file__).parent / "data" / "format-1"
WORK = ("labs/lab01/lab01.ipynb", "labs/lab02/lab02.ipynb", "notes.md")


def unpacked(name, folder):
    with zipfile.ZipFile(DATA / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder


def scores(workspace):
    return {one.lab: one.score for one in standings(workspace) if one.score}


def test_a_workspace_keeps_its_answers_and_progress(tmp_path, capsys):
    work = unpacked("workspace", tmp_path) / "work"
    before = contents(work)
    assert main(["start", str(work), "--no-launch"]) == 0
    assert [name for name in WORK if (work / name).read_bytes() != before[work / name]] == []
    assert lab_path("lab12", work).read_bytes() == lab_path("lab12").read_bytes()
    assert scores(work) == {"lab01": 10, "lab02": 5}
    capsys.readouterr()
    main(["check", *(str(work / name) for name in WORK[:2]), "--json"])
    assert [one["score"] for one in json.loads(capsys.readouterr().out)] == [10, 5]


def test_a_backup_is_restored_whole(tmp_path):
    old, work = unpacked("workspace", tmp_path) / "work", tmp_path / "new"
    assert main(["start", str(work), "--no-launch"]) == 0
    assert main(["restore", str(DATA / "backup.zip"), "--dir", str(work)]) == 0
    assert [name for name in WORK if (work / name).read_bytes() != (old / name).read_bytes()] == []
    assert scores(work) == {"lab01": 10, "lab02": 5}


@pytest.mark.thorough
def test_a_term_keeps_its_grades_and_its_marked_answer(tmp_path):
    term, downloads = unpacked("term", tmp_path) / "term", tmp_path / "downloads"
    first_lab = read_csv(term / "reports/lab01/grades.csv")
    _, rows = grade(
        "lab12", downloads / "lab12.zip", term, "--roster", downloads / "lab12.csv", "--jobs", "1"
    )
    assert {row["name"]: row["score"] for row in rows.values()} == {
        "Ana Ruiz": "14",
        "Bo Chen": "5",
        "Cy Dow": "",
    }
    assert rows["22"]["written"] == "4"
    assert "say who makes the key" in (term / "feedback/22/lab12/lab12.html").read_text("utf-8")
    assert read_csv(term / "reports/lab01/grades.csv") == first_lab


def test_a_term_carries_on_with_its_students_joined(tmp_path, monkeypatch):
    monkeypatch.setattr("labkit.commands.grade.Workers", FakeWorkers)
    term = unpacked("term", tmp_path) / "term"
    sheet = (tmp_path / "downloads/lab01.csv").read_bytes().replace(b"Participant 1", b"Participant 3")
    lay_out(tmp_path, {"lab02.csv": sheet, "in/Cy Dow_33_assignsubmission_file/a.ipynb": work("lab02")})
    next(term.glob("records/lab12/*.json")).write_bytes(b"{")
    grade("lab02", tmp_path / "in", term, "--roster", tmp_path / "lab02.csv")
    assert [list(row.values()) for row in read_csv(term / "term.csv")] == [
        ["ana@example.edu", "Ana Ruiz", "10", "missing", "14", "24"],
        ["bo@example.edu", "Bo Chen", "5", "missing", "5", "10"],
        ["cy@example.edu", "Cy Dow", "missing", "10", "missing", "10"],
    ]


def test_a_terms_nbgrader_settings_still_load(tmp_path):
    config = PyFileConfigLoader("nbgrader_config.py", str(unpacked("term", tmp_path) / "term")).load_config()
    assert config.GenerateAssignment.preprocessors == STEPS


@pytest.mark.thorough
@pytest.mark.parametrize("manual", ["first", "today's"])
def test_the_manuals_private_checks_run(tmp_path, manual):
    page = (unpacked("workspace", tmp_path) / "work" if manual == "first" else ROOT) / "docs/grading.md"
    (example,) = [
        code for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S) if "CHECKS" in code
    ]
    lay_out(tmp_path, {"private.py": example.encode(), "in/ana/lab01.ipynb": right()})
    _, rows = grade(
        "lab01", tmp_path / "in", tmp_path / "out", "--checks", tmp_path / "private.py", "--jobs", "1"
    )
    assert rows["ana"]["score"] == "10"
