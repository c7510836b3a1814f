"""`course grade` from end to end. Each run costs seconds, so each test follows a stretch of a term."""

import os
import subprocess
import sys
import zipfile

import psutil
import pytest
from classroom import (
    AGNO,
    SDK,
    FakeWorkers,
    FragileChecks,
    contents,
    grade,
    lay_out,
    notebook,
    read_csv,
    right,
    zipped,
)
from nbgrader.api import Gradebook
from nbgrader.plugins import CsvExportPlugin
from support import run_module, solved

from labkit.classroom.scoring.workers import Workers
from labkit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")
ONE_CORE = ("--jobs", "1")
EXTRA = """
from .turns import say

def remembers_nothing_by_user(t):
    say(t, "mei", "one", "hello")
    if "PRIVATE" in t.program.call("reply", t.folder, "mei", "two", "hi").value:
        t.fail("It said the private word.")

CHECKS = {"sdk": [remembers_nothing_by_user]}
"""


def book(out):
    return Gradebook(f"sqlite:///{out / 'gradebook.db'}")


def scores(rows):
    return {student: (row["status"], row["score"]) for student, row in rows.items()}


@pytest.mark.thorough
def test_a_canvas_download_becomes_grades_feedback_and_a_roster(tmp_path):
    skipped = notebook()
    for cell in skipped["cells"]:
        cell["metadata"]["tags"] = ["skip-execution"]
    noisy = f"%pip install nothing\n{AGNO}\nimport logging\nlogging.warning('careful')"
    lay_out(
        tmp_path / "in",
        {
            "class.zip": zipped(
                {
                    "doejane_1_11_lab01.ipynb": right(agno=noisy),
                    "doejane_1_12_agents.py": b"raise SystemExit",
                    "roeal_LATE_2_13_x.ipynb": right(agno=AGNO.replace("_context=True", "_context=False")),
                    "=1+1<i>_3_14_x.ipynb": skipped,
                    "cut_4_15_x.ipynb": b'{"cells": [',
                    "other_5_16_lab01.ipynb": notebook("lab02"),
                }
            ),
            "roster.csv": b'Student,ID,Lab 01 (9)\n  Points Possible,,20\n"Doe, Jane",1,\nRoe,2,\nCut,4,\nAway,6,\n',
        },
    )
    before, out = contents(tmp_path / "in"), tmp_path / "out"
    printed, rows = grade("lab01", tmp_path / "in/class.zip", out, "--roster", tmp_path / "in/roster.csv")
    assert scores(rows) == {
        "1": ("graded", "10"),
        "2": ("graded", "5"),
        "3": ("graded", "0"),
        "4": ("unreadable", ""),
        "5": ("wrong-lab", ""),
        "6": ("missing", ""),
    }
    assert (rows["1"]["name"], rows["2"]["late"], rows["3"]["name"]) == ("Doe, Jane", "yes", "'=1+1<i>")
    assert "[3/3]" in printed
    assert contents(tmp_path / "in") == before
    reports = out / "reports/lab01"
    assert [row["Lab 01 (9)"] for row in read_csv(reports / "roster.csv")] == ["20", "20", "10", "", ""]
    report = (reports / "report.html").read_text("utf-8")
    assert "=1+1&lt;i&gt;" in report and "<i>" not in report
    with zipfile.ZipFile(reports / "feedback.zip") as feedback:
        assert "Not graded" in feedback.read("cut_4_15_lab01-feedback.ipynb").decode()
        page = feedback.read("roeal_LATE_2_13_lab01-feedback.ipynb").decode()
    assert "sdk: 5 of 5" in page and "agno: 0 of 5" in page and "Expected" in page

    # Stock nbgrader works in this folder, and gives the same score for the same hand-in.
    done = run_module("nbgrader", "autograde", "lab01", "--student=2", "--force", cwd=out)
    assert done.returncode == 0, done.stderr
    with book(out) as gradebook:
        CsvExportPlugin(to=str(out / "nbgrader-export.csv")).export(gradebook)
    exported = {row["student_id"]: float(row["score"]) for row in read_csv(out / "nbgrader-export.csv")}
    assert exported == {"1": 10, "2": 5, "3": 0}


def test_regrading_keeps_a_markers_work(tmp_path, monkeypatch):
    monkeypatch.setattr("labkit.commands.grade.Workers", FakeWorkers)
    answers = {name: cell.source for name, cell in solved("lab12").items()}
    work = notebook("lab12", agno=answers["agno"], sdk="", written="<script>1</script> The key.")
    handins, out = (
        lay_out(
            tmp_path / "in", {"ana/a.ipynb": work, "bo/a.ipynb": notebook("lab12", agno="1 / 0", sdk="")}
        ),
        tmp_path / "out",
    )
    _, rows = grade("lab12", handins, out, *ONE_CORE)
    assert (rows["ana"]["score"], rows["ana"]["written"], rows["ana"]["max_score"]) == ("5", "", "15")
    assert "not marked yet" in rows["ana"]["note"] and rows["bo"]["written"] == "0"
    assert b"<script>" not in (out / "autograded/ana/lab12/lab12.ipynb").read_bytes()
    with book(out) as gradebook:
        for student, points in (("ana", 4), ("bo", 1)):
            mark = gradebook.find_grade("written", "lab12", "lab12", student)
            mark.manual_score, mark.needs_manual_grade = points, False
        gradebook.find_comment("written", "lab12", "lab12", "ana").manual_comment = "Good <point>."
        gradebook.db.commit()

    # The handout had only Agno after all, Ana rewrote her answer, and Bo's new upload is empty.
    lay_out(
        handins, {"ana/a.ipynb": notebook("lab12", agno=answers["agno"], written="More."), "bo/a.ipynb": b""}
    )
    _, rows = grade("lab12", handins, out, "--framework", "agno", "--seed", "private", *ONE_CORE)
    assert scores(rows) == {"ana": ("graded", "9"), "bo": ("unreadable", "")}
    assert rows["ana"]["max_score"] == "10" and "changed after it was marked" in rows["ana"]["note"]
    assert "Good &lt;point&gt;." in (out / "feedback/ana/lab12/lab12.html").read_text("utf-8")
    assert not (out / "submitted/bo/lab12/lab12.ipynb").exists()
    with book(out) as gradebook:
        assert gradebook.find_submission("lab12", "ana").max_score == 10
        assert gradebook.find_grade("written", "lab12", "lab12", "bo").manual_score == 1


@pytest.mark.thorough
def test_a_killed_run_resumes_in_an_instructors_own_course(tmp_path):
    sly = SDK.replace("return result.final_output", "return result.final_output + ' PRIVATE'")
    files = {
        "nbgrader_config.py": b'c.LateSubmissionPlugin.penalty_method = "zero"\n',
        "extra.py": EXTRA.encode(),
    }
    for student, source, day in (("ana", SDK, 1), ("bo", sly, 1), ("cy", SDK, 9)):
        files[f"submitted/{student}/lab01/lab01.ipynb"] = notebook(sdk=source)
        files[f"submitted/{student}/lab01/timestamp.txt"] = f"2026-10-0{day} 09:00:00 UTC".encode()
        files[f"submitted/{student}/lab01/submission_secret.txt"] = student.encode()
    root = lay_out(tmp_path, files)
    before = contents(root / "submitted")
    options = ["--framework", "sdk", "--checks", root / "extra.py", "--no-sandbox", *ONE_CORE]
    command = [sys.executable, "-m", "labkit", "grade", "lab01", root / "submitted", "--out", root, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as run:
        assert run.stdout.readline().startswith("No sandbox")
        next(line for line in run.stdout if line.startswith("[1/3]"))
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    with book(root) as gradebook:
        assert gradebook.find_submission("lab01", "ana").score == 5
        gradebook.update_or_create_assignment("lab01", duedate="2026-10-02 00:00:00 UTC")
        gradebook.add_student("di")

    printed, rows = grade("lab01", root / "submitted", root, *options)
    assert "Already graded" in printed and "] ana" not in printed
    assert scores(rows) == {
        "ana": ("graded", "5"),
        "bo": ("graded", "0"),
        "cy": ("graded", "0"),
        "di": ("missing", ""),
    }
    assert rows["cy"]["note"] == "Late. Late penalty: 5."
    assert "private word" in (root / "feedback/bo/lab01/lab01.html").read_text("utf-8")
    assert (root / "feedback/bo/lab01/submission_secret.txt").read_bytes() == b"bo"
    assert contents(root / "submitted") == before
    assert not [one for one in family if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]

    # Bo is let off the extra check.
    printed, rows = grade("lab01", root, root, "--framework", "sdk", "--student", "bo", *ONE_CORE)
    assert "[1/1] bo: 5 of 5" in printed and "other checks: 2" in printed
    assert [row["score"] for row in rows.values()] == ["5", "5", "0", ""]


@pytest.mark.thorough
def test_nobody_is_graded_if_the_solution_fails(tmp_path, monkeypatch, capsys):
    extra = b"CHECKS = {'sdk': [lambda t: t.fail('Impossible.')]}"
    monkeypatch.chdir(lay_out(tmp_path, {"in/ana.ipynb": right(), "extra.py": extra}))
    options = ["--checks", "extra.py", "--framework", "sdk", *ONE_CORE]
    assert main(["grade", "lab01", "in", "--out", "out", *options]) == 2
    error = capsys.readouterr().err
    assert "nobody was graded" in error and "Impossible." in error
    assert not (tmp_path / "out/grades.csv").exists() and not (tmp_path / "out/autograded").exists()


@pytest.mark.thorough
def test_a_fault_in_an_extra_check_is_named_and_is_no_0(tmp_path):
    sly = SDK.replace("return result.final_output", "return result.final_output + ' PRIVATE'")
    extra = EXTRA.replace('t.fail("It said the private word.")', "typo")
    lay_out(tmp_path, {"in/ana.ipynb": right(sdk=sly), "extra.py": extra.encode()})
    options = ["--checks", tmp_path / "extra.py", "--framework", "sdk", *ONE_CORE]
    _, rows = grade("lab01", tmp_path / "in", tmp_path / "out", *options, code=1)
    assert scores(rows) == {"ana": ("unjudged", "")}
    assert "extra.py, line 7" in rows["ana"]["note"] and "NameError" in rows["ana"]["note"]


def test_a_checker_that_dies_costs_one_hand_in(monkeypatch):
    monkeypatch.setenv("COURSE_START_METHOD", "spawn")  # No zygote to warm up.
    with Workers(FragileChecks(), 1, None) as workers:
        outcomes = dict(workers.judge([("ana", {"sdk": SDK}), ("bo", {})]))
    assert outcomes == {"ana": "the checker's process ended", "bo": []}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("lab99 in --out out", "no lab 'lab99'"),
        ("lab01 gone --out out", "There is no gone"),
        ("lab01 empty --out out", "no hand-ins"),
        ("lab01 in --out in", "never changed"),
        ("lab01 cut.zip --out out", "damaged or incomplete"),
        ("lab01 in --out out --checks broken.py", "line 2: ZeroDivisionError"),
        ("lab01 in --out out --checks unknown.py", "no exercise 'nope'"),
        ("lab01 in --out out --roster unknown.py", "Cannot use unknown.py"),
        ("lab01 in --out out --jobs 0", "1 or more"),
        ("lab01 in --out out --zip-encoding klingon", "no encoding"),
        ("lab01 in --out out --student bo", "no student 'bo'"),
        ("lab02 in --out out", "download of lab01, not of lab02"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, monkeypatch, capsys, arguments, says):
    files = {"in/ana.ipynb": right(), "broken.py": b"\n1 / 0", "unknown.py": b"CHECKS = {'nope': [print]}"}
    lay_out(tmp_path, files | {"cut.zip": zipped({"a.ipynb": right()})[:99]})
    os.mkdir(tmp_path / "empty")
    monkeypatch.chdir(tmp_path)
    assert main(["grade", *arguments.split()]) == 2
    assert says in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
