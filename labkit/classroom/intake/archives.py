"""Listing a folder or an archive. Nothing is unpacked under its own name, and no link is followed."""

import os
import re
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, NoReturn

from ...content import CourseError
from ...notebook.reading import Unreadable

MAX_FILES = 20_000
MAX_BYTES = 2 * 10**9
MAX_NESTING = 3
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Entry:
    """A file, or a folder if `opener` is None. `parts` is its path below the top."""

    parts: tuple[str, ...]
    size: int = 0
    modified: float = 0
    opener: Callable[[], IO[bytes]] | None = None

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_archive(self) -> bool:
        return bool(self.opener and re.search(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", self.parts[-1], re.I))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        assert self.opener
        with _explained(), self.opener() as file:
            yield file

    def read(self, limit: int) -> bytes:
        with self.open() as file:
            return file.read(limit)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        reason = error.strerror if isinstance(error, OSError) else None
        raise Unreadable(reason.lower() if reason else "it is a damaged or incomplete archive") from None


class Allowance:
    """Counts files and bytes against the limits."""

    def __init__(self) -> None:
        self._files = self._bytes = 0

    def admit(self, entries: Iterable[Entry]) -> list[Entry]:
        kept: list[Entry] = []
        for entry in entries:
            wanted = entry.parts and not any(map(_is_clutter, entry.parts))
            self._files += bool(wanted and entry.opener)
            self._bytes += entry.size
            if self._files > MAX_FILES or len(kept) > 5 * MAX_FILES:
                raise Unreadable(f"it holds more than {MAX_FILES:,} files")
            if self._bytes > MAX_BYTES:
                raise Unreadable(f"it holds more than {MAX_BYTES // 10**9} GB when unpacked")
            if wanted:
                kept.append(entry)
        return kept


def _is_clutter(name: str) -> bool:
    hidden = name.startswith(".") and name not in (".ipynb_checkpoints", "..")
    return hidden or name.lower() in _CLUTTER


def _text(name: str) -> str:
    return unicodedata.normalize("NFC", name).encode(errors="replace").decode()


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", _text(name)) if part not in ("", "."))


def _refuse(reason: str) -> NoReturn:
    raise Unreadable(reason)


_LINK = partial(_refuse, "it is a link or a special file, which is never followed")


def _opener(path: str | Path) -> Callable[[], IO[bytes]]:
    return lambda: open(path, "rb")


def _walk(top: Path, skip: Path) -> Iterator[Entry]:
    folders: list[tuple[str, tuple[str, ...]]] = [(str(top), ())]
    while folders:
        folder, above = folders.pop()
        try:
            items = list(os.scandir(folder))
        except OSError as error:
            if not above:
                raise
            yield Entry(above, opener=partial(_refuse, str(error.strerror).lower()))
            continue
        for item in items:
            parts = (*above, _text(item.name))
            if _is_clutter(item.name) or item.path == str(skip):
                continue
            if item.is_dir(follow_symlinks=False):
                folders.append((item.path, parts))
                yield Entry(parts)
            elif item.is_file(follow_symlinks=False):
                yield Entry(parts, item.stat().st_size, item.stat().st_mtime, _opener(item.path))
            else:
                yield Entry(parts, opener=_LINK)


def _zipped(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for info in archive.infolist():
        name, modified = info.filename, 0.0
        with suppress(UnicodeError):  # macOS writes UTF-8 names without setting the flag that says so.
            name = name if info.flag_bits & 0x800 else name.encode("cp437").decode()
        with suppress(ValueError, OSError):
            modified = datetime(*info.date_time).timestamp()
        opener: Callable[[], IO[bytes]] | None = partial(archive.open, info)
        if name.endswith(("/", "\\")):
            opener = None
        elif info.flag_bits & 1:
            opener = partial(_refuse, "it is protected by a password")
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python can't unpack the other methods a bounded piece at a time.
            opener = partial(_refuse, "it is compressed by an unusual method; zip it again with the defaults")
        yield Entry(_parts(name), info.file_size, modified, opener)


def _tarred(archive: tarfile.TarFile) -> Iterator[Entry]:
    for info in archive:
        opener = partial(archive.extractfile, info) if info.isfile() else None if info.isdir() else _LINK
        yield Entry(_parts(info.name), info.size, info.mtime, opener)  # type: ignore[arg-type]


def _members(file: IO[bytes], stack: ExitStack) -> Iterator[Entry]:
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    if is_zip:
        return _zipped(stack.enter_context(zipfile.ZipFile(file)))
    if not tarfile.is_tarfile(file):
        raise Unreadable("it is no zip or tar archive")
    return _tarred(stack.enter_context(tarfile.open(fileobj=file)))


def unpacked(entry: Entry, allowance: Allowance, stack: ExitStack) -> list[Entry]:
    """What is in an archive that a student handed in. It stays readable until `stack` closes."""
    if sum(Entry((part,), opener=_LINK).is_archive for part in entry.parts) > MAX_NESTING:
        raise Unreadable(f"it is an archive nested more than {MAX_NESTING} deep")
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(2**20))  # noqa: SIM115
    with entry.open() as file:
        while piece := file.read(2**20):
            copy.write(piece)
        copy.seek(0)
        members = allowance.admit(_members(copy, stack))
    return [Entry(entry.parts + one.parts, one.size, one.modified, one.opener) for one in members]


@contextmanager
def listing(path: Path, skip: Path) -> Iterator[list[Entry]]:
    """All that is in a folder (but for the folder `skip`), in an archive, or one notebook."""
    with ExitStack() as stack:
        try:
            with _explained():
                if path.is_dir():
                    entries = _walk(path.resolve(), skip.resolve())
                elif path.suffix.lower() == ".ipynb":
                    entries = iter([Entry((_text(path.name),), path.stat().st_size, 0, _opener(path))])
                else:
                    entries = _members(stack.enter_context(path.open("rb")), stack)
                admitted = Allowance().admit(entries)
        except Unreadable as error:
            raise CourseError(f"Cannot read {path}: {error}.") from None
        yield sorted(admitted, key=lambda entry: entry.parts)
