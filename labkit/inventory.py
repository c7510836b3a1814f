"""Which files make up the course, and which of them a lab needs. The wheel's build runs this file alone."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

# Named by suffix, so that a stray .env or database in a checkout is never shipped.
_CONTENT = (".py", ".svg", ".png", ".toml", ".md", ".json", ".txt", ".csv")


def _below(path: Path, suffixes: tuple[str, ...] = _CONTENT) -> set[Path]:
    """The file itself, or those in the folder."""
    names = (one.relative_to(path) for one in [path, *path.rglob("*")] if one.suffix in suffixes)
    return {path / name for name in names if "/." not in f"/{name.as_posix()}" or not name.parts}


def _module(path: Path) -> set[Path]:
    return _below(path) if path.is_dir() else set(path.parent.glob(f"{path.name}.py"))


def _used_by(source: Path, root: Path) -> Iterator[Path]:
    """What a grader imports relatively, and the data that it names in a literal such as "assets/handbook"."""
    for node in ast.walk(ast.parse(source.read_bytes(), source)):
        if isinstance(node, ast.ImportFrom) and node.level:
            home = source.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for path in (home, *(home / alias.name for alias in node.names)):
                yield from (*path.parent.glob(f"{path.name}.py"), *path.glob("__init__.py"))
                yield from path.parent.glob("__init__.py")
        elif isinstance(node, ast.Constant) and str(node.value).startswith("assets/"):
            yield from _below(root / str(node.value))


def lab_files(root: Path, lab: str) -> set[Path]:
    """The released notebook, its grader with all that it uses, and what an instructor's checks may import."""
    found = {root / "labs" / lab / f"{lab}.ipynb"}
    new = {path for name in (lab, "story", "turns") for path in _module(root / "graders" / name)}
    while new:
        found |= new
        new = {used for path in new if path.suffix == ".py" for used in _used_by(path, root)} - found
    return found


def course_files(root: Path, labs: Iterable[str]) -> set[Path]:
    """A project of its own, with every lesson and these labs. It has neither the engine nor a solution."""
    project = {root / name for name in ("pyproject.toml", "hatch_build.py", "LICENSE")}
    reading = {*root.glob("notebooks/[!.]*.ipynb"), *_below(root / "assets"), *_below(root / "docs")}
    return project.union(reading, *(lab_files(root, lab) for lab in labs))


def engine_files(package: Path) -> set[Path]:
    files = _below(package, (".py", ".html", ".css", ".j2", ".typed"))
    return {path for path in files if not path.is_relative_to(package / "_course")}
