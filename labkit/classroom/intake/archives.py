"""Listing a folder or an archive. Nothing is unpacked under its own name, and no link is followed."""

import os
import re
import tarfile
import tempfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import IO, NoReturn

from ...content import CourseError
from ...notebook.reading import Unreadable
from .files import Allowance, Entry, explained, is_clutter


def _text(name: str) -> str:
    """A byte that is no text is spelled out, so that two such names stay apart."""
    return re.sub(
        "[\ud800-\udfff]", lambda odd: f"%{ord(odd[0]) % 256:02X}", unicodedata.normalize("NFC", name)
    )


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
            if is_clutter(item.name) or item.path == str(skip):
                continue
            if item.is_dir(follow_symlinks=False):
                folders.append((item.path, parts))
                yield Entry(parts)
            elif item.is_file(follow_symlinks=False):
                yield Entry(parts, item.stat().st_size, item.stat().st_mtime, _opener(item.path))
            else:
                yield Entry(parts, opener=_LINK)


def _zipped(archive: zipfile.ZipFile, encoding: str, errors: str) -> Iterator[Entry]:
    for info in archive.infolist():
        name, modified = info.filename, 0.0
        if not info.flag_bits & 0x800:  # The zip does not say how its names are encoded.
            try:
                name = info.orig_filename.encode("cp437").decode(encoding, errors)
            except UnicodeError:
                raise Unreadable(
                    f"the names in it are not in {encoding}. Give their encoding with --zip-encoding: "
                    "gbk or big5 from a Chinese Windows, cp932 from a Japanese one, cp850 from a Western one"
                ) from None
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


def _tarred(archive: tarfile.TarFile, stack: ExitStack) -> Iterator[Entry]:
    @cache
    def plain() -> tarfile.TarFile:
        """A compressed stream can only go back by starting again, so files are read from an unpacked copy."""
        copy = stack.enter_context(tempfile.SpooledTemporaryFile(2**20))  # noqa: SIM115
        archive.fileobj.seek(0)
        while copy.tell() < archive.offset and (piece := archive.fileobj.read(2**20)):
            copy.write(piece)
        copy.seek(0)
        return stack.enter_context(tarfile.open(fileobj=copy, mode="r:"))

    def member(info: tarfile.TarInfo) -> IO[bytes]:
        return plain().extractfile(info) or _LINK()

    for info in archive:
        opener = partial(member, info) if info.isfile() else None if info.isdir() else _LINK
        yield Entry(_parts(info.name), info.size, info.mtime, opener)


def _members(file: IO[bytes], stack: ExitStack, encoding: str, errors: str) -> Iterator[Entry]:
    is_zip = file.read(4) in (b"PK\3\4", b"PK\5\6")
    file.seek(0)
    if is_zip:
        return _zipped(stack.enter_context(zipfile.ZipFile(file)), encoding, errors)
    if not tarfile.is_tarfile(file):
        raise Unreadable("it is no zip or tar archive")
    return _tarred(stack.enter_context(tarfile.open(fileobj=file)), stack)


def unpacked(entry: Entry, allowance: Allowance, stack: ExitStack) -> list[Entry]:
    """What is in an archive that a student handed in. It stays readable until `stack` closes."""
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(2**20))  # noqa: SIM115
    with entry.open() as file:
        while piece := file.read(2**20):
            copy.write(piece)
        copy.seek(0)
        # These names say nothing about whose work it is, so no encoding of them is refused.
        members = allowance.admit(_members(copy, stack, "utf-8", "surrogateescape"))
    return [replace(one, parts=entry.parts + one.parts, attempt=entry.attempt) for one in members]


@contextmanager
def listing(path: Path, skip: Path, encoding: str = "utf-8") -> Iterator[list[Entry]]:
    """All that is in a folder (but for the folder `skip`), in an archive, or one notebook."""
    with ExitStack() as stack:
        try:
            with explained():
                alone = Entry((_text(path.name),), path.stat().st_size, 0, _opener(path))
                if path.is_dir():
                    entries = _walk(path.resolve(), skip.resolve())
                elif path.suffix.lower() == ".ipynb" and not alone.is_archive:
                    entries = iter([alone])
                else:
                    entries = _members(stack.enter_context(path.open("rb")), stack, encoding, "strict")
                admitted = Allowance().admit(entries)
        except Unreadable as error:
            raise CourseError(f"Cannot read {path}: {error}.") from None
        yield sorted(admitted, key=lambda entry: entry.parts)
