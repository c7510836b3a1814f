"""`course check`, on notebooks as people save them."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support import filled_in, save, solved

from labkit.cli import main

RIGHT = {name: cell.source for name, cell in solved("lab01").items()}
WHOLE = json.dumps(filled_in("lab01", **RIGHT)).encode()


def scores(capsys, *paths):
    code = main(["check", *map(str, paths), "--json"])
    return code, json.loads(capsys.readouterr().out)


def test_one_broken_answer_costs_that_exercise_alone(tmp_path, capsys):
    path = save(filled_in("lab01", agno="import os; os._exit(0)", sdk=RIGHT["sdk"]), tmp_path / "a.ipynb")
    exercises = [
        {"id": "agno", "score": 0, "max_score": 5, "status": "crashed"},
        {"id": "sdk", "score": 5, "max_score": 5, "status": "passed"},
    ]
    assert scores(capsys, path) == (
        1,
        [{"lab": "lab01", "score": 5, "max_score": 10, "exercises": exercises}],
    )


def test_a_bom_another_name_and_stripped_metadata_change_nothing(tmp_path, capsys):
    notebook = json.loads(WHOLE) | {"metadata": {}}
    for cell in notebook["cells"]:
        cell["metadata"] = {}
        del cell["id"]
    path = tmp_path / "LAB01 (1).IPYNB"
    path.write_text(json.dumps(notebook, ensure_ascii=False), encoding="utf-8-sig", newline="\r\n")
    code, (result,) = scores(capsys, path)
    assert (code, result["score"]) == (0, 10)


def test_an_answer_in_a_new_cell_beats_the_untouched_starter(tmp_path, capsys):
    notebook = filled_in("lab01")
    notebook["cells"].append({"cell_type": "code", "source": "%%time\n" + RIGHT["sdk"]})
    assert scores(capsys, save(notebook, tmp_path / "a.ipynb"))[1][0]["score"] == 5


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (WHOLE[:900], "cut short"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"%PDF-1.7\n\xe2\xe3", "PDF"),
        (b"print('hi')", "script"),
        (b"{\n<<<<<<< HEAD\n", "conflict markers"),
        (b"[1]", "no list of cells"),
        (b"[" * 200_000, "nested too deeply"),
        ('{"cells": ["玩具"]}'.encode("gbk"), "UTF-8"),
        (b'{"cells": [null, 3]}', "no lab of this course"),
        (WHOLE.replace(b"lab01", b"lab99"), "no lab 'lab99'"),
        (None, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_notebook_names_the_cause(tmp_path, capsys, data, cause):
    path = tmp_path / "lab01.ipynb"
    if data is not None:
        path.write_bytes(data)
    assert main(["check", str(path)]) == 2
    assert cause in capsys.readouterr().err


def test_an_oversized_notebook_is_refused(tmp_path, capsys):
    with (tmp_path / "big.ipynb").open("wb") as file:
        file.truncate(51 * 10**6)
    assert main(["check", file.name]) == 2
    assert "larger than 50 MB" in capsys.readouterr().err


def test_a_lab_in_a_newer_format_is_named(tmp_path, capsys):
    notebook = json.loads(WHOLE)
    notebook["metadata"]["course"]["format"] = 2
    assert main(["check", str(save(notebook, tmp_path / "a.ipynb"))]) == 2
    assert "is in format 2" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe otherwise")
def test_a_reader_that_has_gone_gets_no_traceback(tmp_path):
    main(["start", str(tmp_path), "--no-launch"])
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "labkit", "progress", "--dir", tmp_path]
    env = os.environ | {"PYTHONUNBUFFERED": ""}
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=env).stderr == b""
    os.close(writer)


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no hang-up signal")
def test_closing_the_terminal_leaves_no_traceback_and_no_folder(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    os.mkfifo(running := tmp_path / "running")
    answer = f"import time\nopen({str(running)!r}, 'w').close()\ntime.sleep(600)"
    command = [
        sys.executable,
        "-m",
        "labkit",
        "check",
        save(filled_in("lab01", agno=answer), tmp_path / "a.ipynb"),
    ]
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(temporary)}, stderr=subprocess.PIPE
    ) as check:
        running.read_bytes()
        check.send_signal(signal.SIGHUP)
        assert check.communicate()[1] == b""
    assert list(temporary.iterdir()) == []
