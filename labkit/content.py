"""Where the course's lessons, labs and graders are: beside the package in a clone, inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "_course" if (_PACKAGE / "_course").is_dir() else _PACKAGE.parent


class CourseError(Exception):
    """A problem that the user can mend. It is shown as its message, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def lab_path(name: str, root: Path = ROOT) -> Path:
    return root / "labs" / name / f"{name}.ipynb"


def solution_path(name: str) -> Path:
    return ROOT / "solutions" / name / f"{name}.ipynb"


def lab_names() -> list[str]:
    return sorted(path.stem for path in ROOT.glob("labs/*/*.ipynb") if path.stem == path.parent.name)


def lesson_paths() -> list[Path]:
    return sorted(ROOT.glob("notebooks/[0-9]*.ipynb"))
