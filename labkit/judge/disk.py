"""Reading what an agent left in a folder. Links are never followed: an answer may have planted them."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..mock.text import spellings

MAX_ROWS = 5000
MAX_FILE_BYTES = 64 * 2**20
_SIDE_FILES = ("-wal", "-shm", "-journal")


def _as_text(cell: Any) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _holds(cell: Any, forms: tuple[str, ...]) -> bool:
    return any(map(_as_text(cell).__contains__, forms))


@dataclass
class Table:
    """A SQLite table, or the lines of any other file (then `name` is "" and each row has one "line").

    `rows` holds the first `MAX_ROWS`, and `more` counts the rest. `binary` is the size of a file that is no text.
    """

    file: str
    name: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    more: int = 0
    binary: int = 0

    @cached_property
    def _text(self) -> str:
        return "\n".join(_as_text(cell) for row in self.rows for cell in row.values())

    def columns_holding(self, text: str) -> list[str]:
        forms = spellings(text)
        if not _holds(self._text, forms):
            return []
        return list(
            dict.fromkeys(key for row in self.rows for key, cell in row.items() if _holds(cell, forms))
        )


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


def files_holding(folder: Path, text: str, *others: str) -> list[str]:
    """The files whose bytes hold any of the texts in any JSON escaping, deleted rows and -wal files included.

    Reading a database's file drops the locks that this process holds on it. Close your connections first
    if another process is going to open it.
    """
    forms = [form.encode() for one in (text, *others) for form in spellings(one)]
    # A -shm file holds no text, and Windows refuses to read one that is in use.
    contents = ((path, _read(path)) for path in files_in(folder) if not path.name.endswith("-shm"))
    return [path.relative_to(folder).as_posix() for path, data in contents if any(f in data for f in forms)]


def _connect(path: Path) -> closing[sqlite3.Connection]:
    # Without `immutable`, even a reader leaves -wal and -shm files behind.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    db = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, timeout=1)
    db.row_factory = sqlite3.Row
    db.text_factory = lambda data: data.decode(errors="replace")
    return closing(db)


def _select(db: sqlite3.Connection, what: str, table: str) -> sqlite3.Cursor:
    quoted = table.replace('"', '""')
    return db.execute(f'SELECT {what} FROM "{quoted}"')


def _database_tables(path: Path, file: str) -> list[Table]:
    if any(path.with_name(path.name + suffix).is_symlink() for suffix in _SIDE_FILES):
        return []
    with _connect(path) as db:
        tables = []
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 ORDER BY name"
        for (name,) in db.execute(listing).fetchall():
            rows = [dict(row) for row in _select(db, "*", name).fetchmany(MAX_ROWS)]
            total = _select(db, "count(*)", name).fetchone()[0] if len(rows) == MAX_ROWS else len(rows)
            tables.append(Table(file, name, rows, total - len(rows)))
        return [table for table in tables if not table.name.startswith("sqlite_")]


def _file_table(path: Path, file: str) -> Table:
    data = _read(path)
    lines = data.decode(errors="replace").splitlines()
    rows = [{"line": line} for line in lines[:MAX_ROWS]]
    return Table(file, "", rows, len(lines) - len(rows), len(data) if b"\0" in data[:8000] else 0)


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
            tables.append(_file_table(path, file))
    return tables


def _every_row(folder: Path, table: Table) -> Iterator[dict[str, Any]]:
    if not table.more:
        yield from table.rows
    elif table.name:
        with suppress(sqlite3.Error), _connect(folder / table.file) as db:
            yield from map(dict, _select(db, "*", table.name))
    else:
        yield from (
            {"line": line} for line in _read(folder / table.file).decode(errors="replace").splitlines()
        )


def copies_in(folder: Path, text: str, tables: list[Table] | None = None) -> list[Copy]:
    """Every place below `folder` that holds `text`, in any row. Pass `tables` if you have already read them."""
    forms, copies = spellings(text), []
    for table in read_tables(folder) if tables is None else tables:
        cells = (pair for row in _every_row(folder, table) for pair in row.items())
        for column, count in Counter(key for key, cell in cells if _holds(cell, forms)).items():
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
