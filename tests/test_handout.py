"""`course handout`"""

import json
import shutil
from dataclasses import replace

import nbformat
import pytest
from support import course, filled_in, save, solved

from labkit.cli import main
from labkit.content import lab_names, lab_path
from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.notebook.one_framework import narrowed, only_framework, widened
from labkit.notebook.reading import parse_notebook


def test_a_handout_runs_alone_with_one_framework_and_holds_no_solution(tmp_path):
    folder = tmp_path / "week 1"
    assert main(["handout", str(folder), "--labs", "1", "--framework", "sdk"]) == 0
    assert [path.name for path in (folder / "labs").iterdir()] == ["lab01"]
    assert not [path for path in folder.rglob("*") if path.name in ("solutions", "tests", "lab02.py")]
    released = lab_path("lab01", folder).read_text("utf-8")
    assert "## Agno" not in released and "thread_id, folder" not in released
    assert "labs/lab02" not in (folder / "notebooks/02-whose-conversation.ipynb").read_text("utf-8")

    save(filled_in("lab01", sdk=solved("lab01")["sdk"].source), folder / "mine.ipynb")
    done = course("check", "mine.ipynb", "labs/lab01/lab01.ipynb", "--json", cwd=folder)
    assert [(one["score"], one["max_score"]) for one in json.loads(done.stdout)] == [(5, 5), (0, 5)]


def test_a_handout_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    assert main(["handout", str(tmp_path)]) == 2
    assert main(["handout", str(tmp_path / "new"), "--labs", "lab99"]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    assert "no lab 'lab99'" in capsys.readouterr().err


@pytest.mark.parametrize(("kept", "dropped"), [("agno", "sdk"), ("sdk", "agno")])
@pytest.mark.parametrize("name", lab_names())
def test_every_lab_can_drop_a_framework(name, kept, dropped):
    notebook = only_framework(nbformat.read(lab_path(name), 4), kept)
    tests = {cell.id for cell in notebook.cells if cell.id.endswith("-test")}
    assert tests == {f"{one.id}-test" for one in load_lab(name).exercises if one.framework != dropped}
    assert not [cell.source for cell in notebook.cells if f'("{dropped}")' in cell.source]
    released = lab_path(name).read_bytes()
    assert json.loads(widened(narrowed(released, kept), released)) == json.loads(released)


def test_a_handout_that_fails_leaves_nothing(tmp_path, monkeypatch):
    def disk_full(source, target):
        raise OSError("No space left on device")

    monkeypatch.setattr(shutil, "copyfile", disk_full)
    assert [main(["handout", str(folder), "--labs", "1"]) for folder in (tmp_path / "new", tmp_path)] == [
        2,
        2,
    ]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("name", "kept"), [("lab14", "agno"), ("lab20", "agno"), ("lab20", "sdk")])
def test_an_exercise_needs_no_supplied_code_from_the_other_frameworks_section(name, kept):
    whole, half = load_lab(name), replace(load_lab(name))
    vars(half)["released"] = parse_notebook(
        json.dumps(only_framework(nbformat.read(lab_path(name), 4), kept)).encode()
    )
    assert len(half.given()) < len(whole.given())
    assert judge(half, half.exercise(kept), solved(name)).status == "passed"
