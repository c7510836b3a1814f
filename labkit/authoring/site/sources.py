"""The course's own files, laid out as Sphinx's sources. Only what a reader may see is copied."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit

import nbformat

from ...content import ROOT, CourseError, lab_names, lab_path, lesson_paths, units
from ...inventory import course_files

_MANUAL_ROW = re.compile(r"^\| ([^|*]+) \| (.*\]\(docs/.*)", re.M)
_RUNS_A_CHECK = re.compile(r"^(start_lab|show|check|scorecard)\(", re.M)


def binder_launcher(repository: str) -> str:
    """The address at which mybinder.org launches a repository."""
    address = urlsplit(repository.removesuffix("/").removesuffix(".git"))
    if address.scheme != "https" or not re.fullmatch(r"[\w.:-]+(/[\w.~-]+)+", address.netloc + address.path):
        raise CourseError(
            f"--repository takes the public https address of a git repository, not {repository}"
        )
    where = f"gh{address.path}" if address.netloc == "github.com" else f"git/{quote(repository, safe='')}"
    return f"https://mybinder.org/v2/{where}/HEAD"


def _sections(readme: str) -> Iterator[tuple[str, list[str]]]:
    """The sidebar: the units, each lesson followed by its lab, and then the manual as the README groups it."""
    lessons = {path.name[:2]: f"notebooks/{path.stem}" for path in lesson_paths()}
    labs = {name[3:]: f"labs/{name}/{name}" for name in lab_names()}
    for unit, numbers in units().items():
        yield unit, [pages[number] for number in numbers for pages in (lessons, labs) if number in pages]
    for reader, links in _MANUAL_ROW.findall(readme):
        yield reader, re.findall(r"\]\((docs/[\w-]+)\.md\)", links)


def _task(path: Path) -> str:
    """A released lab without its checks: their cells' metadata holds the debriefs, which give the repair away."""
    notebook = nbformat.reads(path.read_text("utf-8"), as_version=4)
    notebook.cells = [
        cell
        for cell in notebook.cells
        if cell.id != "written" and not (cell.cell_type == "code" and _RUNS_A_CHECK.search(cell.source))
    ]
    return str(nbformat.writes(notebook))


def _with_link(text: str, name: str, launcher: str) -> str:
    """Below the page's title."""
    opens = (
        name if name.startswith(("notebooks/", "labs/", "docs/")) else f"notebooks/{lesson_paths()[0].name}"
    )
    link = f"[Open on Binder]({launcher}?urlpath={quote(f'lab/tree/work/{opens}', safe='')})"
    if name.endswith(".md"):
        return text.replace("\n", f"\n\n{link}\n", 1)
    notebook = nbformat.reads(text, as_version=4)
    notebook.cells[0].source = f"{notebook.cells[0].source}\n".replace("\n", f"\n\n{link}\n", 1)
    return str(nbformat.writes(notebook))


def lay_out_sources(folder: Path, launcher: str | None) -> None:
    if not (ROOT / "README.md").exists() or not (ROOT / "solutions").exists():
        raise CourseError("The site is built from a clone of the course, not from an install or a handout.")
    labs = set(map(lab_path, lab_names()))
    reading = {path for path in course_files(ROOT, []) if path.suffix not in (".py", ".toml", ".json")}
    for path in {*reading, *labs, *ROOT.glob("README*.md")}:
        name, data = path.relative_to(ROOT).as_posix(), path.read_bytes()
        if path.suffix in (".md", ".ipynb"):
            text = _task(path) if path in labs else data.decode()
            if name == "README.md":
                for caption, pages in _sections(text):
                    text += "\n".join(
                        ["\n```{toctree}", f":caption: {caption}", ":hidden:\n", *pages, "```\n"]
                    )
            text = _with_link(text, name, launcher) if launcher else text
            front = "../" * name.count("/")
            data = text.replace(f"]({front}README.md", f"]({front}index.md").encode()
        target = folder / ("index.md" if name == "README.md" else name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
