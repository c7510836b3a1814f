"""One writer at a time. SQLite's lock works on every system, and ends with the process however that ends."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...content import CourseError


@contextmanager
def locked(root: Path) -> Iterator[None]:
    path = root / "records" / "lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file() and path.stat().st_size:  # It never holds anything, so this is damage.
        path.write_bytes(b"")
    try:
        lock = sqlite3.connect(path, timeout=0)
        lock.execute("PRAGMA journal_mode = MEMORY")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise CourseError(f"Another `course grade` is writing to {root}. Wait for it to end.") from None
        raise CourseError(f"Cannot lock {path}: {error}. If the disk has room, delete that file.") from None
    with closing(lock):
        yield


@contextmanager
def full_disk_explained(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise CourseError(
            f"The disk is full: {error.filename or root} could not be written. Finished grades are saved. "
            "Make room, and the same command goes on from here."
        ) from None
