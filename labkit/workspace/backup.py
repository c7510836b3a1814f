"""my-work.zip: everything that a learner changed or added, and their progress."""

import io
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from ..content import CourseError
from .layout import untouched
from .writing import STATE_DIR, keep_copy, write_atomically

NAME = "my-work.zip"
MAX_BYTES = 200 * 10**6
MAX_FILES = 5000
_PROGRESS = f"{STATE_DIR}/progress/"
_STAMP = f"{STATE_DIR}/backup-format"


def _is_work(name: str) -> bool:
    """Progress, or a visible file inside the workspace."""
    path = PureWindowsPath(name.removeprefix(_PROGRESS))  # It splits on both kinds of slash.
    hidden = any(part.startswith((".", "__")) for part in path.parts)
    return not hidden and not path.anchor and not path.match("my-work*.zip") and not name.endswith("/")


def _require_small(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise CourseError(
            f"A backup may hold up to {MAX_FILES:,} files and {MAX_BYTES // 10**6} MB. This is more."
        )


def pack(workspace: Path) -> bytes:
    names = {path.relative_to(workspace).as_posix() for path in workspace.rglob("*") if path.is_file()}
    work = sorted(filter(_is_work, names - untouched(workspace)))
    _require_small([(workspace / name).stat().st_size for name in work])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(_STAMP, "1")
        for name in work:
            archive.write(workspace / name, name)
    return buffer.getvalue()


def _contents(source: Path | io.BytesIO) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(source) as archive:
            _require_small([entry.file_size for entry in archive.infolist()])
            names = archive.namelist()
            stamp = next((name for name in names if name.endswith(_STAMP)), None)
            if stamp is None:
                raise CourseError(f"This zip file is not a {NAME} from this course.")
            top = stamp.removesuffix(_STAMP)  # Unzipping and zipping again adds a folder.
            inside = {name.removeprefix(top): name for name in names if name.startswith(top)}
            return {name: archive.read(entry) for name, entry in inside.items() if _is_work(name)}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise CourseError(f"This is not a readable zip file: {error}") from None


def restore(workspace: Path, source: Path | io.BytesIO) -> str:
    """Unpack a backup and say what happened. A file that has been edited here is first kept as a copy."""
    contents, replaceable, lines = _contents(source), untouched(workspace), []
    for name, data in contents.items():
        target = workspace / name
        if not name.startswith(_PROGRESS):
            edited = target.exists() and name not in replaceable and target.read_bytes() != data
            lines.append(
                f"Restored {name}" + (f" (what was here is now {keep_copy(target).name})" if edited else "")
            )
        write_atomically(target, data)
    return "\n".join(lines) or "The backup holds no changed notebooks."
