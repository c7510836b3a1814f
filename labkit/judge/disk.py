"""Reading what an agent left in a folder. Links are never followed: an answer may have planted them."""

import json
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..mock.text import spellings

MAX_ROWS = 5000
MAX_FILE_BYTES = 64 * 2**20
_SIDE_FILES = ("-wal", "-shm", "-journal")


@dataclass
class Table:
    """A SQLite table, or the lines of any other file (then `name` is "" and each row has one "line")."""

    file: str
    name: str
    rows: list[dict[str, Any]] = field(default_factory=list)

    def columns_holding(self, text: str) -> list[str]:
        forms = spellings(text)
        found = (key for row in self.rows for key, cell in row.items() if any(f in str(cell) for f in forms))
        return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Copy:
    """Where a text is kept: in `count` rows of a column, or lines of a file that is no database.

    A copy that is not `live` is in the file's bytes and in no row: deleted, but not yet overwritten.
    """

    file: str
    table: str = ""
    column: str = ""
    count: int = 0

    @property
    def live(self) -> bool:
        return self.count > 0

    @property
    def place(self) -> str:
        if not self.live:
            return "its bytes, though no row holds it"
        return f"{self.table}.{self.column}" if self.table else "its lines"


def files_in(folder: Path) -> list[Path]:
    if folder.is_symlink():
        return []
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path for path in paths if not path.is_symlink() and path.is_file())


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES)
    except FileNotFoundError:  # A -wal file vanishes when the last connection closes.
        return b""


def files_holding(folder: Path, text: str) -> list[str]:
    """The files whose bytes hold `text` in any JSON escaping, deleted rows and -wal files included.

    Reading a database's file drops the locks that this process holds on it. Close your connections first
    if another process is going to open it.
    """
    forms = [form.encode() for form in spellings(text)]
    # A -shm file holds no text, and Windows refuses to read one that is in use.
    contents = ((path, _read(path)) for path in files_in(folder) if not path.name.endswith("-shm"))
    return [path.relative_to(folder).as_posix() for path, data in contents if any(f in data for f in forms)]


def _database_tables(path: Path, file: str) -> list[Table]:
    sides = [path.with_name(path.name + suffix) for suffix in _SIDE_FILES]
    if any(side.is_symlink() for side in sides):
        return []
    # Without `immutable`, even a reader leaves -wal and -shm files behind.
    mode = "mode=ro" if sides[0].exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, timeout=1)) as db:
        db.row_factory = sqlite3.Row
        db.text_factory = lambda data: data.decode(errors="replace")
        tables = []
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 ORDER BY name"
        for (name,) in db.execute(listing).fetchall():
            quoted = name.replace('"', '""')
            rows = db.execute(f'SELECT * FROM "{quoted}" LIMIT {MAX_ROWS}')
            tables.append(Table(file, name, [dict(row) for row in rows]))
        return [table for table in tables if not table.name.startswith("sqlite_")]


def read_tables(folder: Path) -> list[Table]:
    """Every table of every SQLite file below `folder`, and the lines of every other file."""
    tables = []
    for path in files_in(folder):
        file = path.relative_to(folder).as_posix()
        if file.endswith(_SIDE_FILES):
            continue
        try:
            tables += _database_tables(path, file)
        except sqlite3.Error:
            lines = _read(path).decode(errors="replace").splitlines()[:MAX_ROWS]
            tables.append(Table(file, "", [{"line": line} for line in lines]))
    return tables


def copies_in(folder: Path, text: str, tables: list[Table] | None = None) -> list[Copy]:
    """Every place below `folder` that holds `text`. Pass `tables` if you have already read them."""
    forms, copies = spellings(text), []
    for table in read_tables(folder) if tables is None else tables:
        for column in table.columns_holding(text):
            count = sum(any(form in str(row[column]) for form in forms) for row in table.rows)
            copies.append(Copy(table.file, table.name, column if table.name else "", count))
    live = {copy.file for copy in copies}
    return copies + [
        Copy(file) for file in files_holding(folder, text) if file.removesuffix("-wal") not in live
    ]


def unpack(value: Any) -> Any:
    """A stored value with its layers of JSON encoding removed."""
    while isinstance(value, str) and value.startswith(("{", "[", '"')):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value
