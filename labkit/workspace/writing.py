"""Writing into a workspace without losing anything."""

import os
import tempfile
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
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(data)
        os.replace(draft, path)


def keep_copy(path: Path) -> Path:
    """Copy a file to the first free name such as lab01-mine-1.ipynb."""
    names = (path.with_stem(f"{path.stem}-mine-{n}") for n in count(1))
    copy = next(name for name in names if not name.exists())
    copy.write_bytes(path.read_bytes())
    return copy
