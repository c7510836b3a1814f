"""`course start`, `progress`, `reset` and `restore` never lose a learner's work."""

import errno
import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import filled_in, save, solved

from labkit.cli import main
from labkit.commands import start
from labkit.content import ROOT, CourseError, lab_path
from labkit.workspace import backup
from labkit.workspace.layout import lay_out
from labkit.workspace.outline import standings
from labkit.workspace.progress import progress_path, verdicts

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
    assert f"Your progress in {work}" in said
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
        ("--framework sdk mine --port 1", "mine", "--port 1"),
        ("--framework=sdk mine", "mine", ""),
        ("mine --no-browser", "mine", "--no-browser"),
        ("--no-browser mine --ip=::1", "mine", "--no-browser --ip=::1"),
    ],
)
def test_unknown_options_go_to_jupyterlab(words, folder, passed_on):
    parser = ArgumentParser()
    start.arguments(parser)
    args, theirs = start.split(parser, words.split())
    assert (args.folder, theirs) == (Path(folder), passed_on.split())


def note_progress(work, **exercises):
    save({"format": 1, "exercises": exercises}, progress_path(work, "lab01"))


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("then", [{}, {"agno": "wrong"}, {"agno": "passed"}])
def test_an_older_backup_unsolves_nothing(work, then):
    LAB.write_bytes(b"first try")
    if then:
        note_progress(work, **then)
    older = backup.pack(work)
    mine = solve()
    note_progress(work, agno="passed", sdk="passed")
    for _ in range(2):
        assert "Kept your labs/lab01/lab01.ipynb" in backup.restore(work, io.BytesIO(older))
    files = {path.name: path.read_bytes() for path in LAB.parent.iterdir()}
    assert files == {"lab01.ipynb": mine, "lab01-backup-1.ipynb": b"first try"}
    assert standings(work)[0].score == 10


def test_a_backup_that_is_further_on_takes_the_labs_place(work):
    mine = solve()
    note_progress(work, agno="passed", sdk="passed")
    further = backup.pack(work)
    LAB.write_bytes(b"first try")
    note_progress(work, agno="wrong")
    backup.restore(work, io.BytesIO(further))
    assert (LAB.read_bytes(), LAB.with_stem("lab01-mine-1").read_bytes()) == (mine, b"first try")
    assert standings(work)[0].score == 10


def test_a_backup_at_both_limits_is_restored_even_if_zipped_again(work, monkeypatch):
    monkeypatch.setattr(backup, "MAX_FILES", 2)
    monkeypatch.setattr(backup, "MAX_BYTES", 8)
    for name in "ab":
        (work / name).write_bytes(b"1234")
    packed = zipfile.ZipFile(io.BytesIO(backup.pack(work)))
    again = zipped(**{"top/": ""}, **{f"top/{name}": packed.read(name) for name in packed.namelist()})
    assert backup.restore(work, again) == "Restored a\nRestored b"
    (work / "a").write_bytes(b"12345")
    with pytest.raises(CourseError, match="may hold"):
        backup.pack(work)


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        (
            ".course/files.json",
            ["start --no-launch", "start --no-launch --framework sdk", "progress", "reset 1"],
        ),
        (".course/progress/lab01.json", ["progress", "reset 1", "restore old.zip", f"check {LAB}"]),
    ],
)
def test_a_newer_format_is_named_and_left_alone(work, capsys, name, commands):
    solve()
    Path("old.zip").write_bytes(backup.pack(work))
    save({"format": 2}, work / name)
    before = everything_in(work)
    for command in commands:
        main(command.split())
        assert f"{Path(name)} is in format 2" in "".join(capsys.readouterr())
    assert everything_in(work) == before


@pytest.mark.parametrize(("stamp", "progress"), [("2\n", "{}"), ("1", '{"format": 2}')])
def test_a_newer_backup_is_named_and_not_unpacked(work, stamp, progress):
    files = {"notes": "", ".course/backup-format": stamp, ".course/progress/lab01.json": progress}
    with pytest.raises(CourseError, match="is in format 2"):
        backup.restore(work, zipped(**files))
    assert not (work / "notes").exists()


@pytest.mark.parametrize("damage", [b"", b"[1]", b"\xff", b"[" * 100_000], ids=len)
def test_damaged_records_are_survived(work, capsys, damage):
    note_progress(work)
    for path in (progress_path(work, "lab01"), work / ".course/files.json"):
        path.write_bytes(damage)
    assert (main(["progress"]), main(["start", "--no-launch"])) == (0, 0)
    assert "lab01.json is damaged" in capsys.readouterr().out


def test_a_backup_with_any_byte_damaged_is_restored_or_refused(tmp_path):
    (tmp_path / "notes").write_bytes(b"notes " * 20)
    whole = backup.pack(tmp_path)

    @given(st.integers(0, len(whole) - 1), st.binary(max_size=1))
    def restore(place, byte):
        with suppress(CourseError):
            backup.restore(tmp_path, io.BytesIO(whole[:place] + byte + whole[place + 1 :]))
        assert (tmp_path / "notes").read_bytes() == b"notes " * 20

    restore()


@pytest.mark.parametrize("command", ["reset 1", "restore old.zip", "start new --no-launch", f"check {LAB}"])
def test_a_full_disk_is_named_and_leaves_nothing_behind(work, monkeypatch, capsys, command):
    def write_nothing(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    LAB.write_bytes(b"first try")
    Path("old.zip").write_bytes(backup.pack(work))
    solve()
    before = everything_in(work.parent)
    monkeypatch.setattr(Path, "write_bytes", write_nothing)
    main(command.split())
    assert "No space left" in capsys.readouterr().err
    assert everything_in(work.parent) == before


@pytest.mark.parametrize(("first", "second"), [("agno", "sdk"), ("sdk", "agno")])
def test_one_framework_now_and_the_other_later(tmp_path, monkeypatch, capsys, first, second):
    monkeypatch.chdir(tmp_path)
    main(["start", "--no-launch", "--framework", first])
    notebook = nbformat.read(LAB, 4)
    assert second not in [cell.id for cell in notebook.cells] and " 5 points." in notebook.cells[0].source
    next(cell for cell in notebook.cells if cell.id == first).source = solved("lab01")[first].source
    notebook.cells.insert(3, note := nbformat.v4.new_markdown_cell("My note"))
    nbformat.write(notebook, LAB)
    half = LAB.read_bytes()
    assert main(["check", str(LAB)]) == 0
    main(["start", "--no-launch"])
    main(["progress"])
    assert "lab01   5/5  solved" in capsys.readouterr().out

    main(["start", "--no-launch", "--framework", second])
    main(["progress"])
    said = capsys.readouterr().out
    assert "lab01   5/10  started" in said and "newer version" not in said
    whole = [(cell.id, cell.source) for cell in nbformat.read(LAB, 4).cells if cell != note]
    expected = filled_in("lab01", **{first: solved("lab01")[first].source})["cells"]
    assert whole == [(cell["id"], "".join(cell["source"])) for cell in expected]
    assert b"My note" in LAB.read_bytes() and LAB.with_stem("lab01-mine-1").read_bytes() == half
    assert lab_path("lab02", Path("work")).read_bytes() == lab_path("lab02").read_bytes()


def test_choosing_a_framework_late_keeps_edited_labs_and_their_points(work, capsys):
    mine = solve()
    note_progress(work, agno="passed", sdk="passed")
    main(["start", "--no-launch", "--framework", "sdk"])
    assert LAB.read_bytes() == mine and "newer version" not in capsys.readouterr().out
    assert [(one.score, one.max_score) for one in standings(work)[:2]] == [(10, 10), (0, 5)]
    main(["reset", "1"])
    assert b"# answer: agno" not in LAB.read_bytes()


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform == "win32", reason="Binder runs Linux")
def test_binder_keeps_its_own_rule_for_idle_kernels(tmp_path):
    script = (ROOT / "binder/postBuild").read_text("utf-8").replace("python -m pip", "# ")
    subprocess.run(["bash", "-c", script], cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)}, check=True)
    settings = (tmp_path / ".jupyter/jupyter_server_config.json").read_text("utf-8")
    assert "labkit.workspace.download" in settings and "cull" not in settings
