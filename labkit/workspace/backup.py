"""my-work.zip: everything that a learner changed or added, and their progress."""

import io
import zipfile
from contextlib import nullcontext, suppress
from pathlib import Path, PureWindowsPath

from ..content import CourseError, lab_names, lab_path
from .formats import FORMAT, parse_record, require_known
from .layout import add_other_framework, untouched
from .progress import Progress, add_progress, read_progress
from .writing import STATE_DIR, keep_copy, put_beside, write_atomically

NAME = "my-work.zip"
MAX_BYTES = 200 * 10**6
MAX_FILES = 5000
_PROGRESS = f"{STATE_DIR}/progress/"
_STAMP = f"{STATE_DIR}/backup-format"


def _is_work(name: str) -> bool:
    """Progress, or a visible file inside the workspace."""
    path = PureWindowsPath(name.removeprefix(_PROGRESS))  # It splits on both kinds of slash.
    hidden = any(part.startswith((".", "__")) for part in path.parts)
    is_file = bool(path.name) and not name.endswith("/")
    return is_file and not hidden and not path.anchor and not path.match("my-work*.zip")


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
        archive.writestr(_STAMP, str(FORMAT))
        for name in work:
            archive.write(workspace / name, name)
    return buffer.getvalue()


def _unpack(archive: zipfile.ZipFile) -> dict[str, bytes]:
    stamp = next((name for name in archive.namelist() if name.endswith(_STAMP)), "")
    top = stamp.removesuffix(_STAMP)  # Unzipping and zipping again adds a folder.
    inside = {
        one.filename.removeprefix(top): one for one in archive.infolist() if one.filename.startswith(top)
    }
    work = {name: entry for name, entry in inside.items() if _is_work(name)}
    _require_small([entry.file_size for entry in work.values()])
    if not stamp:
        raise CourseError(f"This zip file is not a {NAME} from this course.")
    with archive.open(stamp) as number, suppress(ValueError):
        require_known(int(number.read(20)), "This backup")
    return {name: archive.read(entry) for name, entry in work.items()}


def _contents(source: Path | io.BytesIO) -> dict[str, bytes]:
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _unpack(archive)
        except CourseError:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise CourseError(f"This is not a readable zip file: {error}") from None


def _put_back(target: Path, name: str, data: bytes, *, edited: bool, further: bool) -> str:
    if not edited:
        write_atomically(target, data)
        return f"Restored {name}"
    if further:
        beside = put_beside(target, data, "backup").name
        return (
            f"Kept your {name}, which has passed checks that the backup's had not. The backup's is {beside}"
        )
    copy = keep_copy(target)
    write_atomically(target, data)
    return f"Restored {name} (what was here is now {copy.name})"


def restore(workspace: Path, source: Path | io.BytesIO) -> str:
    """Unpack a backup and say what happened. No pass is lost, and a file edited here too is kept both ways."""
    contents, replaceable, lines = _contents(source), untouched(workspace), list[str]()
    theirs = {
        Path(name).stem: Progress.of(parse_record(contents.pop(name), f"The backup's {name}"))
        for name in list(contents)
        if name.startswith(_PROGRESS)
    }
    labs = {lab_path(lab, Path()).as_posix(): lab for lab in lab_names()}
    ours = {
        lab: read_progress(workspace, lab) for lab in [*theirs, *(labs[n] for n in contents if n in labs)]
    }
    try:
        for name, data in contents.items():
            target, lab = workspace / name, labs.get(name, "")
            edited = target.exists() and name not in replaceable and target.read_bytes() != data
            further = bool(edited and lab and ours[lab].passed - theirs.get(lab, Progress()).passed)
            lines.append(_put_back(target, name, data, edited=edited, further=further))
            if further:
                theirs.pop(lab, None)
            elif lab and (copy := add_other_framework(workspace, lab)):
                lines.append(f"Added the other framework to it. The backup's is {copy.name}")
        for lab, progress in theirs.items():
            passes = dict.fromkeys(ours[lab].passed, "passed")
            add_progress(workspace, lab, Progress(progress.exercises | passes, progress.hints))
    except OSError as error:
        stopped = f"The restore stopped: {error}. Nothing is lost. Mend that, and restore again."
        raise CourseError("\n".join([*lines, stopped])) from None
    return "\n".join(lines) or "The backup holds no changed notebooks."
