"""The students' copy of the course: a project of its own, with chosen labs and no solutions."""

import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..content import PACKAGE, ROOT, CourseError, lab_names, lab_path
from ..inventory import course_files, engine_files
from ..notebook.one_framework import narrowed

_README = """\
# Agent Memory Course

Your class's copy, with {labs}. Install [uv](https://docs.astral.sh/uv/), then run this in this folder:

```sh
uv run course
```

It opens JupyterLab on your own copy, in `work/`. You need no API key. Without uv, run `pip install .` in a virtual
environment with Python 3.11 to 3.13, then `course`.

To hand in a lab, save it and upload its notebook, such as `work/labs/{first}/{first}.ipynb`.
`uv run course check work/labs/{first}/{first}.ipynb` shows what the saved file scores.

If you already have a copy from an earlier week, keep working in it: `uv run course start PATH/TO/OLD/work` adds the
new labs and leaves your answers alone. For anything else, see [troubleshooting](docs/troubleshooting.md).
"""


def _copy(files: Iterable[Path], source: Path, target: Path) -> None:
    for path in files:
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _unlink_labs(text: str, left_out: set[str]) -> str:
    link = r"\[([^\[\]]*)\]\([./]*labs/(\w+)/\w+\.ipynb\)"
    return re.sub(link, lambda m: f"{m[1]} (not in this handout)" if m[2] in left_out else m[0], text)


def _fill(folder: Path, labs: Sequence[str], framework: str | None) -> None:
    _copy(engine_files(PACKAGE), PACKAGE, folder / "labkit")
    _copy(course_files(ROOT, labs), ROOT, folder)
    left_out = set(lab_names()) - set(labs)
    for path in [*folder.glob("notebooks/*.ipynb"), *folder.glob("docs/*.md")]:
        path.write_text(_unlink_labs(path.read_text("utf-8"), left_out), "utf-8")
    if framework:
        for name in labs:
            lab_path(name, folder).write_bytes(narrowed(lab_path(name).read_bytes(), framework))
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    without_dev_tools = re.sub(r"^\[dependency-groups\].*?(?=^\[)", "", project, flags=re.S | re.M)
    (folder / "pyproject.toml").write_text(without_dev_tools, "utf-8")
    (folder / "README.md").write_text(_README.format(labs=", ".join(labs), first=labs[0]), "utf-8")


def make_handout(folder: Path, labs: Sequence[str], framework: str | None) -> None:
    """Write the handout to `folder`, which must be new or empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(
            f"{folder} already holds something. Name a new folder, so that nothing is overwritten."
        )
    was_there = folder.exists()
    try:
        _fill(folder, labs, framework)
    except BaseException:  # Half a handout would look like a whole one.
        for path in list(folder.iterdir()) if was_there else [folder]:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif path.exists():
                path.unlink()
        raise
