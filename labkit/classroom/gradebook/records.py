"""What a run remembers of each student, beside the gradebook: enough to resume, regrade and report."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...content import CourseError
from ...workspace.writing import write_atomically
from ..intake.handins import HandIn
from ..scoring.rubric import Verdict

FORMAT = 1
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)


def safe_id(student: str) -> str:
    """An id that is a file name on any system, and plain text in nbgrader's globs, pages and export."""
    plain = re.sub(r"^[\W]+|[^\w .@+-]", "_", student)[:50].rstrip(". ")
    if plain == student and not _RESERVED.match(plain):
        return student
    return f"{plain.replace('.', '_')}-{hashlib.sha256(student.encode()).hexdigest()[:6]}"


@dataclass
class Record:
    """`key` is the student's id in the gradebook. `version` is that of the checks that gave the verdicts.

    `copy` is the digest of the clean copy in `submitted/`, if one was put there.
    """

    key: str
    handin: HandIn
    version: str = ""
    verdicts: list[Verdict] = field(default_factory=list)
    copy: str = ""


class Records:
    """One JSON file a student, written last, so that a record always stands for a finished grade."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, student: str) -> Path:
        return self._folder / f"{hashlib.sha256(student.encode()).hexdigest()[:20]}.json"

    def _read(self, path: Path) -> Record | None:
        try:
            saved = json.loads(path.read_bytes())
            if saved.get("format", 1) > FORMAT:
                raise CourseError(f"A later release of the course wrote {path}. Grade with that release.")
            verdicts = [Verdict(**verdict) for verdict in saved["verdicts"]]
            return Record(
                saved["key"], HandIn(**saved["handin"]), saved["version"], verdicts, saved.get("copy", "")
            )
        except (FileNotFoundError, ValueError, TypeError, KeyError):  # The student is then graded afresh.
            return None

    def get(self, student: str) -> Record | None:
        return self._read(self._path(student))

    def __iter__(self) -> Iterator[Record]:
        return filter(None, map(self._read, sorted(self._folder.glob("*.json"))))

    def save(self, record: Record) -> None:
        saved = {"format": FORMAT, **asdict(record)}
        write_atomically(self._path(record.handin.student), json.dumps(saved, indent=1).encode())
