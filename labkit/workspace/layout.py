"""Copying the course into a learner's folder, without ever overwriting their work."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from ..content import ROOT, CourseError, lab_names, lab_path
from .writing import STATE_DIR, find_workspace, keep_copy, write_atomically

DEFAULT_FOLDER = Path("work")
FORMAT = 1
_MANIFEST = Path(STATE_DIR, "files.json")


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _course_files(labs: Iterable[str]) -> list[str]:
    paths = [path for folder in ("notebooks", "assets", "docs") for path in (ROOT / folder).rglob("*")]
    names = (path.relative_to(ROOT).as_posix() for path in [*paths, *map(lab_path, labs)] if path.is_file())
    return sorted(name for name in names if "/." not in name)


def _laid_out(workspace: Path) -> dict[str, str]:
    """Each file's digest as it was laid out. If that record is lost, no file counts as untouched."""
    try:
        return dict(json.loads((workspace / _MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def untouched(workspace: Path) -> set[str]:
    """The files that are still as they were laid out."""
    digests = _laid_out(workspace)
    paths = {name: workspace / name for name in digests}
    return {name for name, path in paths.items() if path.is_file() and _digest(path) == digests[name]}


def lay_out(workspace: Path, labs: Iterable[str] | None = None) -> list[str]:
    """Add missing files and refresh untouched ones, with every lab or only `labs`.

    Returns the edited files that have a newer version.
    """
    digests, replaceable, held_back = _laid_out(workspace), untouched(workspace), []
    for name in _course_files(lab_names() if labs is None else labs):
        target, newest = workspace / name, _digest(ROOT / name)
        if not target.exists() or name in replaceable and digests[name] != newest:
            write_atomically(target, (ROOT / name).read_bytes())
        if _digest(target) == newest:
            digests[name] = newest
        elif digests.get(name) != newest:
            held_back.append(name)
    write_atomically(
        workspace / _MANIFEST, json.dumps({"format": FORMAT, "files": digests}, indent=1).encode()
    )
    return held_back


def locate(folder: Path | None) -> Path:
    """The workspace that a command means: the one named, or ./work, or the one around this folder."""
    for start in [folder] if folder else [DEFAULT_FOLDER, Path.cwd()]:
        if start.is_dir() and (workspace := find_workspace(start)):
            return workspace
    raise CourseError(
        f"There is no copy of the course in {folder or DEFAULT_FOLDER}. `course start` makes one."
    )


def reset(workspace: Path, lab: str) -> Path | None:
    """Put the released lab back. Returns the copy of the learner's version, if it differed."""
    if workspace == ROOT:
        raise CourseError(
            "This folder is the course itself, not a copy made by `course start`, so there is nothing to "
            f"restore from. In a clone, `git restore labs/{lab}` discards your changes."
        )
    target, released = lab_path(lab, workspace), lab_path(lab).read_bytes()
    copy = keep_copy(target) if target.exists() and target.read_bytes() != released else None
    write_atomically(target, released)
    lay_out(workspace, [lab])
    return copy
