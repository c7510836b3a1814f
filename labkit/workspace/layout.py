"""Copying the course into a learner's folder, without ever overwriting their work."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..content import ROOT, CourseError, lab_names, lab_path
from ..notebook.reading import Notebook, Unreadable, read_notebook
from .formats import NewerFormat, read_record, require_known, table_in, write_record
from .progress import progress_path, read_progress
from .writing import STATE_DIR, find_workspace, keep_copy, write_atomically

DEFAULT_FOLDER = Path("work")
FRAMEWORKS = ("agno", "sdk")
_MANIFEST = Path(STATE_DIR, "files.json")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _reading_matter() -> list[str]:
    paths = [path for folder in ("notebooks", "assets", "docs") for path in (ROOT / folder).rglob("*")]
    names = (path.relative_to(ROOT).as_posix() for path in paths if path.is_file())
    return sorted(name for name in names if "/." not in name)


def _laid_out(workspace: Path) -> dict[str, str]:
    """Each file's digest as it was laid out. If that record is lost, no file counts as untouched."""
    return table_in(read_record(workspace / _MANIFEST), "files", str)


def untouched(workspace: Path) -> set[str]:
    """The files that are still as they were laid out."""
    with suppress(NewerFormat):
        digests = _laid_out(workspace)
        files = (name for name in digests if (workspace / name).is_file())
        return {name for name in files if _digest((workspace / name).read_bytes()) == digests[name]}
    return set()


def _asked_for(workspace: Path) -> list[str]:
    asked = read_record(workspace / _MANIFEST).get("frameworks")
    return [name for name in FRAMEWORKS if isinstance(asked, list) and name in asked]


def chosen_framework(workspace: Path) -> str | None:
    """The one framework that this copy is for, or None for both."""
    asked = _asked_for(workspace)
    return asked[0] if len(asked) == 1 else None


def framework_of(notebook: Notebook) -> str | None:
    """The one framework that a lab was laid out for, or None for both. A newer format is refused."""
    course = notebook.metadata.get("course")
    course = course if isinstance(course, dict) else {}
    require_known(course.get("format"), "This lab")
    return course["framework"] if course.get("framework") in FRAMEWORKS else None


def choose_framework(workspace: Path, framework: str) -> None:
    """Note a framework for `lay_out`. One that was chosen earlier stays."""
    held = framework_of(read_notebook(lab_path(lab_names()[0])))
    if held not in (None, framework):
        raise CourseError(f"This copy of the course holds the labs for {held} only.")
    asked = sorted({*_asked_for(workspace), framework})
    write_record(workspace / _MANIFEST, files=_laid_out(workspace), frameworks=asked)


def _released(lab: str, framework: str | None) -> bytes:
    if not framework:
        return lab_path(lab).read_bytes()
    from ..notebook.one_framework import narrowed  # nbformat is slow to import.

    return narrowed(lab_path(lab).read_bytes(), framework)


def add_other_framework(workspace: Path, lab: str) -> Path | None:
    """Widen an edited lab that lacks a framework of this copy. Returns a copy of it as it was, if so."""
    target = lab_path(lab, workspace)
    try:
        has = framework_of(read_notebook(target))
        if has in (None, chosen_framework(workspace)) or framework_of(read_notebook(lab_path(lab))):
            return None
        from ..notebook.one_framework import widened

        data = widened(target.read_bytes(), lab_path(lab).read_bytes())
    except (Unreadable, NewerFormat, ValueError, AttributeError, TypeError):  # It is left as it is.
        return None
    copy = keep_copy(target)
    write_atomically(target, data)
    return copy


def lay_out(workspace: Path, labs: Iterable[str] | None = None) -> list[str]:
    """Add missing files and refresh untouched ones, with every lab or only `labs`.

    Returns what the learner should know about the files that they have edited.
    """
    digests, replaceable, news = _laid_out(workspace), untouched(workspace), []
    framework = chosen_framework(workspace)
    lab_files = {lab_path(lab, Path()).as_posix(): lab for lab in (lab_names() if labs is None else labs)}
    for name in [*_reading_matter(), *lab_files]:
        target, lab = workspace / name, lab_files.get(name)
        data = _released(lab, framework) if lab else (ROOT / name).read_bytes()
        if not target.exists() or name in replaceable and digests[name] != _digest(data):
            write_atomically(target, data)
        if target.read_bytes() == data:
            digests[name] = _digest(data)
            continue
        if lab and (copy := add_other_framework(workspace, lab)):
            news.append(
                f"Added the other framework to your {name}. It is also kept as it was, as {copy.name}."
            )
        current = (_released(lab, one) for one in (None, *FRAMEWORKS)) if lab else iter([data])
        if digests.get(name, "") not in map(_digest, current):
            news.append(
                f"Kept your {name}. There is a newer version: rename yours and start again to get it."
            )
    write_record(workspace / _MANIFEST, files=digests, frameworks=_asked_for(workspace))
    return news


def locate(folder: Path | None) -> Path:
    """The workspace that a command means: the one named, or ./work, or the one around this folder."""
    for start in [folder] if folder else [DEFAULT_FOLDER, Path.cwd()]:
        if start.is_dir() and (workspace := find_workspace(start)):
            return workspace
    raise CourseError(
        f"There is no copy of the course in {folder or DEFAULT_FOLDER}. `course start` makes one."
    )


def reset(workspace: Path, lab: str) -> Path | None:
    """Put the released lab back, and clear its progress. Returns the copy of the learner's version, if it differed."""
    if workspace == ROOT:
        raise CourseError(
            "This folder is the course itself, not a copy made by `course start`, so there is nothing to "
            f"restore from. In a clone, `git restore labs/{lab}` discards your changes."
        )
    read_progress(workspace, lab)  # A newer format stops the reset before anything has changed.
    target, released = lab_path(lab, workspace), _released(lab, chosen_framework(workspace))
    copy = keep_copy(target) if target.exists() and target.read_bytes() != released else None
    write_atomically(target, released)
    progress_path(workspace, lab).unlink(missing_ok=True)
    lay_out(workspace, [lab])
    return copy
