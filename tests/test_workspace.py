"""`course start`, `progress`, `reset` and `restore` never lose a learner's work."""

import hashlib
import io
import json
import zipfile
from argparse import ArgumentParser
from pathlib import Path

import pytest
from support import filled_in, save, solved

from labkit.cli import main
from labkit.commands import start
from labkit.content import CourseError, lab_path
from labkit.workspace import backup
from labkit.workspace.layout import lay_out
from labkit.workspace.progress import verdicts

LAB = Path("work/labs/lab01/lab01.ipynb")


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["start", "--no-launch"]) == 0
    return tmp_path / "work"


def solve():
    save(filled_in("lab01", **{name: cell.source for name, cell in solved("lab01").items()}), LAB)
    return LAB.read_bytes()


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer


def test_starting_again_refreshes_untouched_files_and_keeps_edited_ones(work, capsys):
    lesson, manifest = "notebooks/00-orientation.ipynb", work / ".course/files.json"
    newest = (work / lesson).read_bytes()
    (work / lesson).write_bytes(b"older")
    mine = solve()
    older = hashlib.sha256(b"older").hexdigest()
    manifest.write_text(
        json.dumps({"format": 1, "files": {lesson: older, "labs/lab01/lab01.ipynb": older}}), "utf-8"
    )
    main(["start", "--no-launch"])
    assert ((work / lesson).read_bytes(), LAB.read_bytes()) == (newest, mine)
    assert "Kept your labs/lab01/lab01.ipynb" in capsys.readouterr().out
    assert not (work / "solutions").exists()


def test_progress_follows_checks_and_reset_keeps_every_version(work, capsys):
    mine = solve()
    main(["check", str(LAB)])
    main(["progress"])
    said = capsys.readouterr().out
    assert "lab01  10/10  solved" in said and "Next: lab02" in said
    assert main(["reset", "1"]) == 0
    LAB.write_bytes(b"second try")
    assert main(["reset", "LAB01"]) == 0
    assert LAB.read_bytes() == lab_path("lab01").read_bytes()
    assert [path.read_bytes() for path in sorted(LAB.parent.glob("*mine*"))] == [mine, b"second try"]
    assert verdicts(work, "lab01") == {}
    assert main(["reset", "lab77"]) == 2


def test_reset_adds_no_other_lab(tmp_path):
    lay_out(tmp_path, labs=["lab02"])
    assert main(["reset", "lab01", "--dir", str(tmp_path)]) == 0
    assert sorted(path.name for path in (tmp_path / "labs").iterdir()) == ["lab01", "lab02"]


def test_progress_in_format_1_opens(work):
    save({"format": 1, "exercises": {"agno": "passed"}}, work / ".course/progress/lab01.json")
    assert verdicts(work, "lab01") == {"agno": "passed"}


def test_a_backup_carries_work_and_progress_to_another_copy(work):
    mine = solve()
    (work / "笔记.txt").write_bytes(b"notes")
    main(["check", str(LAB)])
    Path("my-work.zip").write_bytes(backup.pack(work))
    assert len(zipfile.ZipFile("my-work.zip").namelist()) == 4
    main(["start", "later", "--no-launch"])
    Path("later/笔记.txt").write_bytes(b"newer notes")
    assert main(["restore", "my-work.zip", "--dir", "later"]) == 0
    assert [path.read_bytes() for path in Path("later/labs/lab01").iterdir()] == [mine]
    assert Path("later/笔记-mine-1.txt").read_bytes() == b"newer notes"
    assert verdicts(Path("later"), "lab01") == {"agno": "passed", "sdk": "passed"}


def test_a_backup_writes_nothing_outside_the_workspace_or_into_its_settings(work):
    names = [
        "../out.txt",
        "a/../../out.txt",
        "..\\out.txt",
        str(work.parent / "out.txt"),
        ".course/jupyter/out.txt",
    ]
    names += [".course/progress/../../../out.txt", "kept.txt", ".course/backup-format"]
    assert backup.restore(work, zipped(**dict.fromkeys(names, "1"))) == "Restored kept.txt"
    assert not list(work.parent.rglob("*out.txt"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (io.BytesIO(b"hello"), "not a readable zip"),
        (zipped(other="1"), "not a my-work.zip"),
        (zipped(**{str(n): "" for n in range(5001)}), "up to 5,000 files"),
    ],
)
def test_a_file_that_is_no_backup_is_refused(work, source, cause):
    with pytest.raises(CourseError, match=cause):
        backup.restore(work, source)


@pytest.mark.parametrize(
    ("words", "folder", "passed_on"),
    [
        ("--port 8899", "work", "--port 8899"),
        ("mine --no-browser", "mine", "--no-browser"),
        ("--no-browser mine --ip=::1", "mine", "--no-browser --ip=::1"),
    ],
)
def test_unknown_options_go_to_jupyterlab(words, folder, passed_on):
    parser = ArgumentParser()
    start.arguments(parser)
    args, theirs = start.split(parser, words.split())
    assert (args.folder, theirs) == (Path(folder), passed_on.split())
