"""The students' copy of the course: a project of its own, with chosen labs and no solutions."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import nbformat

from ..content import PACKAGE, ROOT, CourseError, lab_names, lab_path
from ..inventory import course_files, engine_files
from ..notebook.one_framework import only_framework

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
    for name in labs:
        notebook = nbformat.reads(lab_path(name).read_text("utf-8"), as_version=4)
        released = only_framework(notebook, framework) if framework else notebook
        lab_path(name, folder).write_text(nbformat.writes(released) + "\n", "utf-8")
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
    with tempfile.TemporaryDirectory() as draft:
        _fill(Path(draft, "handout"), labs, framework)
        shutil.copytree(Path(draft, "handout"), folder, dirs_exist_ok=True)
