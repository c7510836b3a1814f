"""Writing into a workspace without losing anything."""

import os
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

STATE_DIR = ".course"


def find_workspace(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, that holds a copy of the course."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / "labs").is_dir() and (folder / "notebooks").is_dir():
            return folder
    return None


def write_atomically(path: Path, data: bytes) -> None:
    """The file ends up whole, or as it was. A failure leaves no new folder."""
    new_folders = [folder for folder in path.parents if not folder.exists()]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(data)
            os.replace(draft, path)
    except OSError as error:
        for made in new_folders:
            with suppress(OSError):
                made.rmdir()
        raise OSError(error.errno, error.strerror, str(path)) from None


def put_beside(path: Path, data: bytes, whose: str) -> Path:
    """Write to a name such as lab01-WHOSE-1.ipynb: the first that is free, or that holds this already."""
    names = (path.with_stem(f"{path.stem}-{whose}-{n}") for n in count(1))
    copy = next(name for name in names if not name.exists() or name.is_file() and name.read_bytes() == data)
    write_atomically(copy, data)
    return copy


def keep_copy(path: Path) -> Path:
    """Copy a file to a name such as lab01-mine-1.ipynb."""
    return put_beside(path, path.read_bytes(), "mine")
