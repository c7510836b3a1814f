"""Hand-ins for the tests of `course grade`."""

import csv
import io
import json
import os
import warnings
import zipfile
from contextlib import redirect_stdout

from support import filled_in, solved

from labkit.classroom.scoring.rubric import _verdict
from labkit.cli import main
from labkit.judge.results import Evidence, Fault, Result

AGNO, SDK = (solved("lab01")[name].source for name in ("agno", "sdk"))


def notebook(lab="lab01", **sources):
    return filled_in(lab, **sources)


def right(**sources):
    return notebook(**{"agno": AGNO, "sdk": SDK} | sources)


def as_bytes(content):
    return json.dumps(content).encode() if isinstance(content, dict) else content


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grade(lab, handins, out, *options, code=0):
    """Run the command. Returns what it printed, and the rows of grades.csv by student."""
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.filterwarnings("error", module="nbgrader|labkit", message="Object of type")
        assert main(["grade", *map(str, (lab, handins, "--out", out, *options))]) == code
    return printed.getvalue(), {row["student"]: row for row in read_csv(out / "grades.csv")}


def work(lab="lab01", **changes):
    """A lab for `FakeWorkers`. An answer is right unless it is given, as "wrong", "fault" or any text for `written`."""
    sources = {name: cell.source for name, cell in solved(lab).items()}
    return notebook(lab, **sources | {name: f"{text} = 1" for name, text in changes.items()})


class FakeWorkers:
    """Runs nothing: an answer passes if it is the solution. With `faulty`, the check of `fault = 1` breaks."""

    faulty = True
    judged = []

    def __init__(self, checks, count, private):
        self.lab = checks.lab

    def verdict(self, exercise, answers):
        source, result = answers.get(exercise.cells[-1], ""), Result(exercise.id, exercise.points, "passed")
        if source == "fault = 1" and self.faulty:
            result.status, result.evidence = "unjudged", Fault("graders/x.py, line 7", "KeyError").evidence
        elif source not in ("fault = 1", solved(self.lab.name)[exercise.cells[-1]].source):
            result.status, result.evidence = (
                "wrong",
                Evidence("No.", sentence=f"Keep <{self.lab.name}> apart."),
            )
        return _verdict(result)

    def judge(self, jobs, meanwhile):
        for student, answers in jobs:
            self.judged.append(student)
            yield student, [self.verdict(exercise, answers) for exercise in self.lab.exercises]

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        pass


class FragileChecks:
    """Checks whose process dies on any hand-in that has answers."""

    def verdicts(self, answers, launcher):
        return os._exit(1) if answers else []
