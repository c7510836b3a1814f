"""Bring generated files up to date, or report the ones that are not."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from ..content import ROOT, CourseError, lab_path, lesson_paths, solution_path
from ..judge.labs import grader_module
from .lessons import drift, execute
from .stamp import stamp_lesson, stamp_solution


def _read(path: Path) -> NotebookNode:
    try:
        return nbformat.reads(path.read_text("utf-8"), as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise CourseError(f"{path.name} is not a valid notebook: {error}") from None


def _update(path: Path, notebook: NotebookNode, write: bool, why: str = "") -> Iterator[str]:
    data = (nbformat.writes(notebook) + "\n").encode()
    if not path.exists() or path.read_bytes() != data:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        yield path.relative_to(ROOT).as_posix() + (f"\n{why}" if why and not write else "")


def solution_names() -> list[str]:
    return sorted(path.stem for path in ROOT.glob("solutions/*/*.ipynb") if path.stem == path.parent.name)


def build_lab(name: str, *, write: bool) -> list[str]:
    """The files that were out of date."""
    from .release import release  # nbgrader takes seconds to import.

    solution = stamp_solution(_read(solution_path(name)), name, grader_module(name).LAB)
    return [
        *_update(solution_path(name), solution, write),
        *_update(lab_path(name), release(solution), write),
    ]


def build_lesson(path: Path, *, write: bool) -> list[str]:
    """The lesson, if it was out of date. Outputs that differ only in ids and times are left alone."""
    saved = stamp_lesson(_read(path))
    fresh = execute(saved, path)
    why = drift(saved, fresh)
    counts = [[cell.get("execution_count") for cell in one.cells] for one in (saved, fresh)]
    return list(_update(path, fresh if why or counts[0] != counts[1] else saved, write, why))


def build(only: Sequence[str], *, write: bool) -> Iterator[str]:
    """Build everything, or the labs and lessons whose names start with one of `only`."""
    prefixes = tuple(only) or ("",)
    labs = [name for name in solution_names() if name.startswith(prefixes)]
    lessons = [path for path in lesson_paths() if path.name.startswith(prefixes)]
    if not labs and not lessons:
        raise CourseError(
            f"No lab or lesson starts with {' or '.join(only)}. Try lab01, or 01 for the lesson."
        )
    for name in labs:
        yield from build_lab(name, write=write)
    for path in lessons:
        yield from build_lesson(path, write=write)
