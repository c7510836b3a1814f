"""Where the course's lessons, labs and graders are: beside the package in a clone, inside it in a wheel."""

import tomllib
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent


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


def units() -> dict[str, list[str]]:
    """Each unit's name and its lessons' numbers, in the course's order."""
    listed = tomllib.loads((ROOT / "assets" / "units.toml").read_text("utf-8"))["unit"]
    return {unit["name"]: unit["lessons"] for unit in listed}


def lab_named(typed: str) -> str:
    """The lab that a user means by "lab01", "Lab1", "1" or "labs/lab01/lab01.ipynb"."""
    name = Path(typed).stem.lower()
    number = name.removeprefix("lab")
    name = f"lab{int(number):02}" if number.isdecimal() and len(number) < 4 else name
    if name not in lab_names():
        raise CourseError(f"There is no lab {typed!r}. The labs are: {', '.join(lab_names())}.")
    return name
