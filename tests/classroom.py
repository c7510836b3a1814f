"""Hand-ins for the tests of `course grade`."""

import csv
import io
import json
import os
import warnings
import zipfile
from contextlib import redirect_stdout

from support import filled_in, solved

from labkit.cli import main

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


def grade(lab, handins, out, *options):
    """Run the command. Returns what it printed, and the rows of grades.csv by student."""
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.filterwarnings("error", module="nbgrader|labkit", message="Object of type")
        assert main(["grade", *map(str, (lab, handins, "--out", out, *options))]) == 0
    return printed.getvalue(), {row["student"]: row for row in read_csv(out / "grades.csv")}


class FragileChecks:
    """Checks whose process dies on any hand-in that has answers."""

    def verdicts(self, answers, launcher):
        return os._exit(1) if answers else []
