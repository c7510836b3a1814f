"""A file in a download, wherever it lies, and the limits on how many there may be."""

import errno
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from ...content import CourseError
from ...notebook.reading import Unreadable

MAX_FILES = 20_000
MAX_BYTES = 2 * 10**9
MAX_NESTING = 3
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
_ARCHIVE = re.compile(rb"PK\x03\x04|PK\x05\x06|\x1f\x8b|BZh\d|\xfd7zXZ|.{257}ustar[\0 ]", re.S)
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
    RuntimeError,
)


@dataclass(frozen=True)
class Entry:
    """A file, or a folder if `opener` is None. `parts` is its path below the top.

    `attempt` orders the times that a student handed in, if the LMS keeps several.
    """

    parts: tuple[str, ...]
    size: int = 0
    modified: float = 0
    opener: Callable[[], IO[bytes]] | None = None
    attempt: int = 0

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @cached_property
    def is_archive(self) -> bool:
        """By its first bytes. The name counts only for a file that is empty or can't be opened."""
        with suppress(Unreadable):
            if self.opener and (start := self.read(265)):
                return bool(_ARCHIVE.match(start))
        return bool(self.opener and re.search(r"\.(zip|tar|tgz|gz|bz2|xz)$", self.parts[-1], re.I))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        assert self.opener
        with explained(), self.opener() as file:
            yield file

    def read(self, limit: int) -> bytes:
        with self.open() as file:
            return file.read(limit)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):  # That is not the file's fault.
            raise CourseError(f"The disk that holds {tempfile.gettempdir()} is full. Make room.") from None
        reason = error.strerror if isinstance(error, OSError) else None
        raise Unreadable(reason.lower() if reason else "it is a damaged or incomplete archive") from None


class Allowance:
    """Counts files and bytes against the limits."""

    def __init__(self) -> None:
        self._files = self._bytes = 0

    def admit(self, entries: Iterable[Entry]) -> list[Entry]:
        kept: list[Entry] = []
        for entry in entries:
            wanted = entry.parts and not any(map(is_clutter, entry.parts))
            self._files += bool(wanted and entry.opener)
            self._bytes += entry.size
            if self._files > MAX_FILES or len(kept) > 5 * MAX_FILES:
                raise Unreadable(f"it holds more than {MAX_FILES:,} files")
            if self._bytes > MAX_BYTES:
                raise Unreadable(f"it holds more than {MAX_BYTES // 10**9} GB when unpacked")
            if wanted:
                kept.append(entry)
        return kept


def is_clutter(name: str) -> bool:
    hidden = name.startswith(".") and name not in (".ipynb_checkpoints", "..")
    return hidden or name.lower() in _CLUTTER
