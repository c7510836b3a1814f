"""Reading a notebook's file, or saying why it can't be read."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_NOTEBOOK_BYTES = 50 * 10**6
_MARKER = re.compile(r"\A(?:[ \t]*(?:[%!#].*)?\r?\n)*?[ \t]*#[ \t]*answer[ \t]*:[ \t]*([\w-]+)", re.I)


class Unreadable(Exception):
    """A file that is no usable notebook. The message names the cause."""


@dataclass(frozen=True)
class NotebookCell:
    id: str
    kind: str
    source: str
    metadata: dict[str, Any] = field(default_factory=dict)
    execution_count: int = 0


@dataclass(frozen=True)
class Notebook:
    cells: list[NotebookCell]
    metadata: dict[str, Any]

    def cell(self, cell_id: str) -> NotebookCell | None:
        return next((cell for cell in self.cells if cell.id == cell_id), None)

    def lab_name(self) -> str | None:
        """Which lab this is, by its set-up cell or else its metadata. The file's name plays no part."""
        for cell in self.cells:
            if cell.kind == "code" and (found := re.search(r"""start_lab\(\s*["']([\w-]+)""", cell.source)):
                return found[1]
        name = _mapping(self.metadata.get("course")).get("lab")
        return name if isinstance(name, str) else None


def marker(source: str) -> str | None:
    """The name in a cell's opening `# answer: name` line."""
    found = _MARKER.match(source[:2000])
    return found[1].lower() if found else None


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _cell(raw: dict[str, Any]) -> NotebookCell:
    metadata, source = _mapping(raw.get("metadata")), raw.get("source") or ""
    # Colab keeps a cell's id in its metadata.
    cell_id = _mapping(metadata.get("nbgrader")).get("grade_id") or raw.get("id") or metadata.get("id") or ""
    text = "".join(map(str, source)) if isinstance(source, list) else str(source)
    text = text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair; UTF-8 can't.
    count = raw.get("execution_count")
    return NotebookCell(
        str(cell_id), str(raw.get("cell_type")), text, metadata, count if type(count) is int else 0
    )


def _why_not_json(data: bytes, error: Exception) -> str:
    start = data[:200].lstrip(b"\xef\xbb\xbf \t\r\n")
    if not start:
        return "the file is empty"
    if re.search(rb"^<<<<<<< ", data, re.M):
        return "it holds git conflict markers"
    for opening, kind in ((b"%PDF", "a PDF"), (b"<", "a web page"), (b"PK", "a zip or Word file")):
        if start.startswith(opening):
            return f"it is {kind}, not a notebook"
    if isinstance(error, UnicodeError):
        return "it is not saved as UTF-8"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if start.startswith(b"{"):
        return f"it is cut short or damaged ({error})"
    return "it is plain text or a script, not a notebook"


def parse_notebook(data: bytes) -> Notebook:
    if len(data) > MAX_NOTEBOOK_BYTES:
        raise Unreadable(
            f"it is larger than {MAX_NOTEBOOK_BYTES // 10**6} MB; clear its outputs and save it again"
        )
    try:
        document = _mapping(json.loads(data))
    except (ValueError, RecursionError) as error:
        raise Unreadable(_why_not_json(data, error)) from None
    if not isinstance(document.get("cells"), list):
        raise Unreadable("it is JSON, but has no list of cells as a version 4 notebook does")
    return Notebook([_cell(_mapping(raw)) for raw in document["cells"]], _mapping(document.get("metadata")))


def read_notebook(path: Path) -> Notebook:
    try:
        with path.open("rb") as file:
            return parse_notebook(file.read(MAX_NOTEBOOK_BYTES + 1))
    except OSError as error:
        raise Unreadable((error.strerror or str(error)).lower()) from None
