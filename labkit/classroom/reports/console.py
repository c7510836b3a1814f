"""What `course grade` and `course undo` print."""

import os
import re
import shlex
import sys
from pathlib import Path

from .changes import Change
from .rows import Row


def say(line: str) -> None:
    """A file's name may hold anything, and a terminal obeys control characters."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line), flush=True)


def say_notes(rows: list[Row]) -> None:
    for row in (one for one in rows if one.note):
        say(f"{row.student} {row.handin.name}".rstrip() + f" ({row.handin.status}): {row.note}")


def say_matches(rows: list[Row]) -> None:
    for row in (one for one in rows if one.handin.status != "missing"):
        people = "; ".join(f"{member.name} ({member.id})".strip() for member in row.members)
        source = row.handin.file or row.handin.upload or row.student
        say(f"{source} -> {people or f'{row.who}, on no roster'}: {row.grade}")


def say_changes(changes: list[Change], dry: bool = False) -> None:
    """A first grade is no change."""
    changed = [change for change in changes if change.old]
    say(f"Existing grades that {'would change' if dry else 'changed'}: {len(changed) or 'none'}.")
    for change in changed:
        say(f"  {change.text}")


def say_outputs(out: Path, lab: str, has_roster: bool) -> None:
    reports = out / "reports" / lab
    python = f'"{sys.executable}"' if os.name == "nt" else shlex.quote(sys.executable)
    launch = "" if "JUPYTERHUB_USER" in os.environ else f"in {out}, run {python} -m jupyterlab and "
    places = {
        "Grades": out / "grades.csv",
        "Report": reports / "report.html",
        "Feedback": reports / "feedback.zip",
        **({"Roster": reports / "roster.csv", "To import": reports / "upload.csv"} if has_roster else {}),
        "Term": out / "term.html",
        "To undo": f"course undo --out {out}",
        "Formgrader": f"{launch}choose Nbgrader > Formgrader",
    }
    print("".join(f"\n{label:<12}{place}" for label, place in places.items()))
