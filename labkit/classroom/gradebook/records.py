"""What a run remembers of each student, beside the gradebook: enough to resume, regrade and report."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...content import CourseError
from ..intake.handins import HandIn
from ..intake.lms import named_in
from ..scoring.rubric import Verdict
from .journal import Journal

FORMAT = 1
DAMAGE = (ValueError, TypeError, KeyError, AttributeError, RecursionError)
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)


def safe_id(student: str) -> str:
    """An id that is a file name on any system, and plain text in nbgrader's globs, pages and export."""
    plain = re.sub(r"^[\W]+|[^\w .@+-]", "_", student)[:50].rstrip(". ")
    if plain == student and not _RESERVED.match(plain):
        return student
    return f"{plain.replace('.', '_')}-{hashlib.sha256(student.encode()).hexdigest()[:6]}"


def stored(path: Path) -> dict[str, Any]:
    """A JSON file of ours. Damage raises one of DAMAGE."""
    saved: dict[str, Any] = json.loads(path.read_bytes())
    if saved.pop("format", 1) > FORMAT:
        raise CourseError(f"A later release of the course wrote {path}. Grade with that release.")
    return saved


def to_store(fields: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **fields}, indent=1).encode()


def stored_handin(fields: dict[str, Any]) -> HandIn:
    """The first release kept no order, but the file's name has it."""
    handin = HandIn(**fields)
    if "order" not in fields and (named := named_in(handin.file)) and named.id == handin.student:
        handin.order = named.order
        handin.feedback, handin.upload = named.upload_of(handin.file)
    return handin


@dataclass
class Record:
    """`key` is the student's id in the gradebook. `version` is that of the checks that gave the verdicts.

    `copy` is the digest of the clean copy in `submitted/`, if one was put there. `number` counts the student's
    hand-ins, and `received` is when this one came. `pending` is a hand-in that could not be judged because of
    `fault`. `declined` numbers the hand-ins that the teacher put aside. `commented` has, for each comment on an
    earlier hand-in, its text and that hand-in's number.
    """

    key: str
    handin: HandIn
    version: str = ""
    verdicts: list[Verdict] = field(default_factory=list)
    copy: str = ""
    number: int = 1
    received: float = 0
    pending: HandIn | None = None
    fault: str = ""
    remark: str = ""
    declined: list[int] = field(default_factory=list)
    commented: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def latest(self) -> HandIn:
        return self.pending or self.handin


def read_record(path: Path) -> Record | None:
    """None if it is damaged."""
    try:
        saved = stored(path)
        saved["handin"] = stored_handin(saved["handin"])
        saved["pending"] = saved.get("pending") and stored_handin(saved["pending"])
        saved["verdicts"] = [Verdict(**one) for one in saved["verdicts"]]
        record = Record(**saved)
        texts = [record.key, record.handin.student, *record.handin.answers.values(), *record.handin.notes]
        return record if all(isinstance(text, str) for text in texts) else None
    except DAMAGE:
        return None


class Records:
    """One JSON file a student, written last, so that a record always stands for a finished grade."""

    def __init__(self, journal: Journal, lab: str) -> None:
        self._journal, self.lab = journal, lab
        self.folder = journal.root / "records" / lab
        self._records: dict[str, Record] = {}
        self.damaged: list[Path] = []
        for path in sorted(self.folder.glob("*.json")):
            if not (record := read_record(path)):
                self.damaged.append(path)
            elif path == self.path(record.handin.student):  # Not a copy that a syncing program made.
                self.hold(record)

    def path(self, student: str) -> Path:
        return self.folder / f"{hashlib.sha256(student.encode()).hexdigest()[:20]}.json"

    def get(self, student: str) -> Record | None:
        return self._records.get(student)

    def __iter__(self) -> Iterator[Record]:
        return iter(list(self._records.values()))

    def hold(self, record: Record) -> None:
        """Have it for this run, without saving it."""
        self._records[record.handin.student] = record

    def save(self, record: Record) -> None:
        self._journal.write(self.path(record.handin.student), to_store(asdict(record)))
        self.hold(record)

    def remove(self, student: str) -> None:
        self._journal.write(self.path(student), None)
        del self._records[student]
