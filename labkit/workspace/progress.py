"""The latest verdict on each exercise, in .course/progress/LAB.json."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..judge.results import Result
from .writing import STATE_DIR, find_workspace, write_atomically

FORMAT = 1


def progress_path(workspace: Path, lab: str) -> Path:
    return workspace / STATE_DIR / "progress" / f"{lab}.json"


def verdicts(workspace: Path, lab: str) -> dict[str, str]:
    """Status by exercise id. A damaged file reads as empty, since checking again rebuilds it."""
    try:
        return dict(json.loads(progress_path(workspace, lab).read_bytes())["exercises"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def record(folder: Path, lab: str, results: Iterable[Result]) -> None:
    """Note the results of a notebook in `folder`, if that is among a workspace's labs."""
    workspace = find_workspace(folder)
    if workspace and folder.resolve().is_relative_to(workspace / "labs"):
        judged = {result.id: result.status for result in results if result.score is not None}
        exercises = verdicts(workspace, lab) | judged
        with suppress(OSError):  # A read-only folder must not cost the learner their verdict.
            write_atomically(
                progress_path(workspace, lab), json.dumps({"format": FORMAT, "exercises": exercises}).encode()
            )
