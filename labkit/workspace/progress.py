"""The latest verdict on each exercise, and the hints earned, in .course/progress/LAB.json."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..judge.results import Result
from .formats import NewerFormat, read_record, table_in, write_record
from .writing import STATE_DIR, find_workspace


@dataclass(frozen=True)
class Progress:
    """One lab's. Both tables are by exercise id."""

    exercises: dict[str, str] = field(default_factory=dict)
    hints: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        return cls(table_in(record, "exercises", str), table_in(record, "hints", int))

    @property
    def passed(self) -> set[str]:
        return {name for name, status in self.exercises.items() if status == "passed"}


def progress_path(workspace: Path, lab: str) -> Path:
    return workspace / STATE_DIR / "progress" / f"{lab}.json"


def read_progress(workspace: Path, lab: str) -> Progress:
    """A damaged file reads as empty, since checking again rebuilds it."""
    return Progress.of(read_record(progress_path(workspace, lab)))


def verdicts(workspace: Path, lab: str) -> dict[str, str]:
    return read_progress(workspace, lab).exercises


def add_progress(workspace: Path, lab: str, new: Progress) -> None:
    """New verdicts replace old ones. Hints only add up."""
    old = read_progress(workspace, lab)
    hints = old.hints | {name: n for name, n in new.hints.items() if n > old.hints.get(name, 0)}
    write_record(progress_path(workspace, lab), exercises=old.exercises | new.exercises, hints=hints)


def record(folder: Path, lab: str, results: Iterable[Result]) -> list[str]:
    """Note the results of a notebook in `folder`, if that is among a workspace's labs.

    Returns what went wrong, since that must not cost the learner their verdict.
    """
    workspace = find_workspace(folder)
    judged = {result.id: result.status for result in results if result.score is not None}
    if judged and workspace and folder.resolve().is_relative_to(workspace / "labs"):
        try:
            add_progress(workspace, lab, Progress(dict(judged)))
        except (OSError, NewerFormat) as error:
            return [f"Your progress was not recorded: {error}"]
    return []


def hints_earned(folder: Path, lab: str, exercise: str) -> int:
    with suppress(NewerFormat):
        if workspace := find_workspace(folder):
            return read_progress(workspace, lab).hints.get(exercise, 0)
    return 0


def record_hints(folder: Path, lab: str, exercise: str, count: int) -> None:
    with suppress(OSError, NewerFormat):  # They still last for as long as the kernel does.
        if workspace := find_workspace(folder):
            add_progress(workspace, lab, Progress(hints={exercise: count}))
