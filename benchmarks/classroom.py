"""`course grade` beside stock `nbgrader autograde`, and bringing an unchanged class up to date.

    python benchmarks/classroom.py                  # 30 hand-ins side by side, then a class of 200, graded again
    python benchmarks/classroom.py --against ../old/.venv/bin/python    # that class with another checkout too
    python benchmarks/classroom.py --students 4 --large 0

Every hand-in of lab 01 is distinct: a mix of right, wrong and untouched answers, each with a line of its
own. Times are wall times of the whole command, start-up included, so run it on a quiet machine. Memory is
the peak of the proportional set sizes of all the command's processes, sampled every second.

`course grade` is timed three times, once before nbgrader and twice after, and the median is given; so is the
unchanged class. To save minutes, the latter's term folder is set up with every hand-in read and stored as
usual, but with one verdict for each kind of answer.
"""

import argparse
import csv
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from labkit.content import ROOT, lab_path, solution_path
from labkit.notebook.reading import read_notebook
from labkit.process.sandbox import why_no_sandbox

LAB = "lab01"
# Runs in either checkout. A hand-in gets the verdicts of the one with the same answers but for its own line.
SET_UP = """
import sys
from importlib import import_module
from labkit.cli import main

Workers = import_module("labkit.commands.grade").Workers
judge = Workers.judge

def judge_each_kind_once(self, jobs, **options):
    kinds = {}
    for student, answers in jobs:
        kind = (bool(student), *(text.partition("STUDENT =")[0] for text in answers.values()))
        kinds.setdefault(kind, []).append((student, answers))
    alike = {jobs[0][0]: jobs for jobs in kinds.values()}
    for first, outcome in judge(self, [jobs[0] for jobs in alike.values()], **options):
        yield from ((student, outcome) for student, _ in alike[first])

Workers.judge = judge_each_kind_once
sys.exit(main())
"""
GRADE = ("grade", LAB, "submitted", "--out", "out")


def make_class(root: Path, students: int, course: Path = ROOT) -> None:
    """Of each ten students, seven have both answers right, two have one wrong, and one has done nothing."""
    solution = {
        cell.id: cell.source for cell in read_notebook(course / solution_path(LAB).relative_to(ROOT)).cells
    }
    for number in range(students):
        notebook = json.loads(lab_path(LAB, course).read_bytes())
        for cell in notebook["cells"]:
            if cell["id"] in ("agno", "sdk"):
                source = "".join(cell["source"]) if number % 10 == 3 else solution[cell["id"]]
                if (number % 10, cell["id"]) == (1, "agno"):
                    source = source.replace("session_id=thread_id", "session_id=user_id")
                if (number % 10, cell["id"]) == (6, "sdk"):
                    source = source.replace("SQLiteSession(thread_id", "SQLiteSession(user_id")
                cell["source"] = f"{source}\n\n\nSTUDENT = {number}"
        path = root / "submitted" / f"student{number:03}" / LAB / f"{LAB}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(notebook), encoding="utf-8")


def _memory(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def measure(folder: Path, *command: str, python: str = sys.executable) -> tuple[float, float]:
    """Seconds and MiB. `command` is what follows `python`."""
    path = os.pathsep.join([str(Path(python).parent), os.environ["PATH"]])  # nbgrader runs `alembic`.
    with tempfile.TemporaryFile() as log:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [python, *command],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdout=log,
            stderr=log,
        )
        while process.poll() is None:
            peak = max(peak, _memory(process))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(1)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')[-3000:]}")
        return time.perf_counter() - began, peak / 2**20


def scores(path: Path, column: str) -> dict[str, float]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[column]: float(row["score"]) for row in csv.DictReader(file)}


def report(label: str, students: int, seconds: float, memory: float) -> None:
    print(f"| {label} | {students} | {seconds:.1f} | {seconds / students:.2f} | {memory:.0f} |", flush=True)


def course_grade(root: Path, students: int) -> tuple[float, float]:
    make_class(root, students)
    return measure(root, "-m", "labkit", *GRADE)


def unchanged(root: Path, students: int, python: str, label: str) -> float:
    where = [python, "-P", "-c", "from labkit.content import ROOT; print(ROOT)"]
    make_class(root, students, Path(subprocess.check_output(where, text=True).strip()))
    measure(root, "-c", SET_UP, *GRADE, python=python)
    before = scores(root / "out/grades.csv", "student")
    seconds, memory = statistics.median_low(
        measure(root, "-m", "labkit", *GRADE, python=python) for _ in range(3)
    )
    if len(before) != students or scores(root / "out/grades.csv", "student") != before:
        sys.exit("The unchanged class's scores changed.")
    report(label, students, seconds, memory)
    return seconds


def stock(root: Path, students: int, graded: Path) -> float:
    """The same hand-ins and settings, in a course of their own."""
    make_class(root, students)
    for name in ("nbgrader_config.py", f"source/{LAB}/{LAB}.ipynb"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes((graded / name).read_bytes())
    measure(root, "-m", "nbgrader", "generate_assignment", LAB)
    seconds, memory = measure(root, "-m", "nbgrader", "autograde", LAB)
    report("nbgrader autograde", students, seconds, memory)
    measure(root, "-m", "nbgrader", "export", "--to=stock.csv")
    if scores(root / "stock.csv", "student_id") != scores(graded / "grades.csv", "student"):
        sys.exit("The scores differ.")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--students", type=int, default=30, help="hand-ins beside nbgrader; 0 skips that")
    parser.add_argument("--large", type=int, default=200, help="the size of the unchanged class; 0 skips it")
    parser.add_argument(
        "--against", type=os.path.abspath, metavar="PYTHON", help="another checkout's interpreter"
    )
    args = parser.parse_args()
    if reason := why_no_sandbox():
        sys.exit(f"This measures grading with the sandbox on, and there is none: {reason}.")
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n")
    print("| Command | Hand-ins | Seconds | Seconds each | Peak MiB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        findings = []
        if args.students:
            runs = [course_grade(root / "ours", args.students)]
            theirs = stock(root / "stock", args.students, root / "ours/out")
            runs += [course_grade(root / name, args.students) for name in ("second", "third")]
            ours, memory = statistics.median_low(runs)
            report("course grade", args.students, ours, memory)
            findings.append(
                f"The scores are equal. course grade is {theirs / ours:.1f} times as fast as nbgrader."
            )
        if args.large:
            now = unchanged(root / "large", args.large, sys.executable, "course grade, unchanged")
        if args.large and args.against:
            then = unchanged(root / "other", args.large, args.against, "The other checkout, unchanged")
            findings.append(f"An unchanged class takes {now / then:.0%} of the other checkout's time.")
    print("", *findings, sep="\n")


if __name__ == "__main__":
    main()
