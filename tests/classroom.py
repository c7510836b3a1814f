"""Hand-ins for the tests of `course grade`."""

import csv
import io
import json
import zipfile

from support import course, filled_in, solved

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


def grade(lab, handins, out, *options, env=None):
    """Run the command. Returns what it printed, and the rows of grades.csv by student."""
    done = course("grade", lab, handins, "--out", out, *options, env=env)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout, {row["student"]: row for row in read_csv(out / "grades.csv")}
