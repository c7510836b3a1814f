"""The output folder: an nbgrader course, made here or the instructor's own."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, PyFileConfigLoader

from ...content import CourseError, lab_path, solution_path
from ...workspace.writing import keep_copy, write_atomically
from ..intake.handins import RECEIPTS
from ..scoring.rubric import Checks
from .clean_notebooks import filled_in, serialised, variant
from .records import Record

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


def _write(path: Path, data: bytes) -> None:
    if path.exists():
        if path.read_bytes() == data:
            return
        path.chmod(
            path.stat().st_mode | 0o200
        )  # nbgrader leaves files read-only; Windows can't replace those.
    write_atomically(path, data)


def _load_config(root: Path) -> Config:
    path = root / "nbgrader_config.py"
    try:
        return PyFileConfigLoader(path.name, str(root)).load_config() if path.exists() else Config()
    except Exception as error:
        raise CourseError(f"Cannot load {path}: {type(error).__name__}: {error}") from None


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with the process however that ends."""
    (root / "records").mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(root / "records" / "lock", timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise CourseError(f"Another `course grade` is writing to {root}. Wait for it to end.") from None
        yield


class CourseFolder:
    def __init__(self, root: Path, checks: Checks, handins: Path) -> None:
        self.root, self._checks = root.resolve(), checks
        config = root / "nbgrader_config.py"
        if not config.exists() and not (root / "gradebook.db").exists():
            _write(config, _CONFIG.encode())
            (root / "exchange").mkdir(exist_ok=True)
        self._ours = config.exists() and config.read_bytes().startswith(_CONFIG.partition("\n")[0].encode())
        self.config = _load_config(self.root)
        self.config.CourseDirectory.root = str(self.root)
        self.course = CourseDirectory(config=self.config)
        submitted = self.root / self.course.submitted_directory
        self.in_place = handins.resolve() == submitted.resolve()
        written_to = (
            submitted,
            self.root / self.course.autograded_directory,
            self.root / self.course.feedback_directory,
        )
        if not self.in_place and any(handins.resolve().is_relative_to(folder) for folder in written_to):
            raise CourseError(
                f"Grading would write into {handins}. Give all of {submitted}, or another --out."
            )
        self.released = variant(lab_path(checks.name), checks.framework)

    @property
    def database(self) -> str:
        """nbgrader reads a relative path from the folder that it runs in, which is the course's."""
        url: str = self.course.db_url
        return (
            f"sqlite:///{self.root / url.removeprefix('sqlite:///')}" if url.startswith("sqlite:///") else url
        )

    def _notebook(self, step: str, key: str = ".") -> Path:
        name = self._checks.name
        return Path(self.course.format_path(step, key, name), f"{name}.ipynb")

    def feedback_page(self, key: str) -> Path:
        return self._notebook(self.course.feedback_directory, key).with_suffix(".html")

    def add_lab(self) -> None:
        """An instructor's own source and release are left as they are."""
        copies: dict[str, NotebookNode] = {
            self.course.source_directory: variant(solution_path(self._checks.name), self._checks.framework),
            self.course.release_directory: self.released,
        }
        for step, notebook in copies.items():
            if self._ours or not self._notebook(step).exists():
                _write(self._notebook(step), serialised(notebook))

    def holds_copy_of(self, record: Record) -> bool:
        """Whether what is in `submitted/` is only the clean copy that an earlier run put there."""
        path = self._notebook(self.course.submitted_directory, record.key)
        if not record.copy or not path.is_file():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == record.copy

    def save(self, record: Record, first_time: bool) -> None:
        """A hand-in that can't be graded leaves no notebook behind, or nbgrader would grade the old one."""
        handin, course = record.handin, self.course
        steps = {course.autograded_directory: record.verdicts}
        if not self.in_place:
            steps[course.submitted_directory] = []
        for step, verdicts in steps.items():
            path = self._notebook(step, record.key)
            data = filled_in(self.released, handin.answers, verdicts) if handin.status == "graded" else b""
            if (
                first_time
                and step == course.submitted_directory
                and path.exists()
                and path.read_bytes() != data
            ):
                keep_copy(path)  # Somebody else put it there.
            if data:
                _write(path, data)
                if step == course.submitted_directory:
                    record.copy = hashlib.sha256(data).hexdigest()
                self.save_receipts(path.parent, handin.receipts)
            elif path.exists():
                path.chmod(0o600)
                path.unlink()

    def save_receipts(self, folder: Path, receipts: dict[str, str]) -> None:
        for name in RECEIPTS:
            if name in receipts:
                _write(folder / name, receipts[name].encode())
