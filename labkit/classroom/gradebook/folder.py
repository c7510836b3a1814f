"""The output folder: an nbgrader course, made here or the instructor's own."""

from __future__ import annotations

import hashlib
import shutil
import sys
from contextlib import AbstractContextManager
from copy import copy
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...content import CourseError, lab_path, solution_path
from ...process.heap import kept_for_good
from ...workspace.writing import keep_copy
from ..intake.handins import RECEIPTS, HandIn
from ..scoring.rubric import Verdict
from .clean_notebooks import filled_in, serialised, variant
from .journal import Journal
from .marks import SQLITE, Book, read_book
from .records import Record

if TYPE_CHECKING:
    from .entries import Gradebook

_CONFIG = '''"""nbgrader's settings, written by `course grade`. Run nbgrader and JupyterLab from this folder."""

from pathlib import Path

from labkit.authoring.release import STEPS

c = get_config()

c.CourseDirectory.course_id = "agent-memory"
c.Exchange.root = str(Path(__file__).resolve().parent / "exchange")
c.GenerateAssignment.preprocessors = STEPS
# A check has a deadline of its own, which allows for a busy machine.
c.Execute.timeout = 600
# The default would overwrite the grades.csv of `course grade`.
c.ExportPlugin.to = "nbgrader-export.csv"
'''


class CourseFolder:
    """With our own settings the folders are known, and nbgrader is imported only to write to the gradebook."""

    def __init__(self, journal: Journal, lab: str, framework: str | None = None) -> None:
        self.journal, self.root, self.lab, self._framework = journal, journal.root, lab, framework
        self.in_place = False
        settings = self.root / "nbgrader_config.py"
        text = settings.read_bytes() if settings.exists() else b""
        if not settings.exists() and not (self.root / "gradebook.db").exists():
            journal.keep(settings, text := _CONFIG.encode())
            if not journal.dry:
                (self.root / "exchange").mkdir(exist_ok=True)
        self._standard = text == _CONFIG.encode()
        self._ours = text.startswith(_CONFIG.partition("\n")[0].encode())

    def for_lab(self, lab: str) -> CourseFolder:
        """The same folder, to read another lab's files."""
        other = copy(self)
        other.lab = lab
        return other

    @staticmethod
    @cache
    def load_nbgrader() -> None:
        # Without this optional package of jsonschema's, which checks a format that no notebook uses, the import
        # takes half the time.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        with kept_for_good():
            import_module(".entries", __package__)
            import_module("sqlalchemy.orm").configure_mappers()

    @cached_property
    def config(self) -> Any:
        self.load_nbgrader()
        from traitlets.config import Config, PyFileConfigLoader

        path = self.root / "nbgrader_config.py"
        try:
            config = (
                PyFileConfigLoader(path.name, str(self.root)).load_config() if path.exists() else Config()
            )
        except Exception as error:
            raise CourseError(f"Cannot load {path}: {type(error).__name__}: {error}") from None
        config.CourseDirectory.root = str(self.root)
        return config

    @cached_property
    def _course(self) -> Any:
        config = self.config
        return import_module("nbgrader.coursedir").CourseDirectory(config=config)

    @cached_property
    def released(self) -> Any:
        self.load_nbgrader()
        return variant(lab_path(self.lab), self._framework)

    @property
    def course_id(self) -> str:
        return "agent-memory" if self._standard else self._course.course_id or "default_course"

    @cached_property
    def database(self) -> str:
        """nbgrader reads a relative path from the folder that it runs in, which is the course's."""
        url: str = f"{SQLITE}gradebook.db" if self._standard else self._course.db_url
        return f"{SQLITE}{self.root / url.removeprefix(SQLITE)}" if url.startswith(SQLITE) else url

    def rehearse_in(self, scratch: Path) -> None:
        """From now on, use a copy of the gradebook."""
        if not self.database.startswith(SQLITE):
            raise CourseError("--dry-run works on a copy of the gradebook, so that must be an SQLite file.")
        if (path := Path(self.database.removeprefix(SQLITE))).exists():
            shutil.copyfile(path, scratch / path.name)
        self.database = f"{SQLITE}{scratch / path.name}"

    def read_book(self) -> Book:
        return read_book(self.database)

    def open_gradebook(self) -> AbstractContextManager[Gradebook]:
        self.load_nbgrader()
        from .entries import open_gradebook

        return open_gradebook(self)

    def _step(self, step: str) -> str:
        return step if self._standard else str(getattr(self._course, f"{step}_directory"))

    def take_from(self, handins: Path) -> None:
        handins, submitted = handins.resolve(), self.root / self._step("submitted")
        self.in_place = handins == submitted.resolve()
        written_to = [self.root / self._step(step) for step in ("submitted", "autograded", "feedback")]
        if not self.in_place and any(map(handins.is_relative_to, written_to)):
            raise CourseError(
                f"Grading would write into {handins}. Give all of {submitted}, or another --out."
            )

    def notebook(self, step: str, key: str = ".") -> Path:
        if self._standard:
            return Path(self.root, step, key, self.lab, f"{self.lab}.ipynb")
        return Path(self._course.format_path(self._step(step), key, self.lab), f"{self.lab}.ipynb")

    def feedback_page(self, key: str) -> Path:
        return self.notebook("feedback", key).with_suffix(".html")

    def add_lab(self) -> None:
        """An instructor's own source and release are left as they are."""
        copies = {"source": variant(solution_path(self.lab), self._framework), "release": self.released}
        for step, notebook in copies.items():
            if self._ours or not self.notebook(step).exists():
                self.journal.write(self.notebook(step), serialised(notebook))

    def holds_copy_of(self, record: Record) -> bool:
        """Whether what is in `submitted/` is only the clean copy that an earlier run put there."""
        path = self.notebook("submitted", record.key)
        if not record.copy or not path.is_file():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == record.copy

    def clean_copy(self, handin: HandIn, verdicts: list[Verdict]) -> bytes:
        return filled_in(self.released, handin.answers, verdicts)

    def save(self, record: Record, first_time: bool) -> None:
        """A hand-in that can't be graded leaves no notebook behind, or nbgrader would grade the old one."""
        handin = record.handin
        for step in ("autograded",) if self.in_place else ("autograded", "submitted"):
            verdicts = record.verdicts if step == "autograded" else []
            path = self.notebook(step, record.key)
            data = self.clean_copy(handin, verdicts) if handin.status == "graded" else None
            if step == "submitted":
                if first_time and not self.journal.dry and path.exists() and path.read_bytes() != data:
                    keep_copy(path)  # Somebody else put it there.
                record.copy = hashlib.sha256(data).hexdigest() if data else record.copy
            self.journal.write(path, data)
            if data:
                self.save_receipts(path.parent, handin.receipts)

    def save_receipts(self, folder: Path, receipts: dict[str, str]) -> None:
        for name in RECEIPTS:
            if name in receipts:
                self.journal.write(folder / name, receipts[name].encode())
