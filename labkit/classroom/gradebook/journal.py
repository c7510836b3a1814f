"""Every file that a run writes goes through here, and what it replaces is kept, so that the run can be undone."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...content import CourseError
from ...workspace.writing import write_atomically

HISTORY = "history"


def _replace(path: Path, data: bytes | None) -> None:
    if path.exists():  # nbgrader leaves files read-only; Windows can't replace those.
        path.chmod(path.stat().st_mode | 0o200)
    if data is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, data)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


class Run:
    """A folder such as `history/runs/0007-lab03`. `files` lists paths, and `before/N` is what the Nth held."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self.folder = root, folder
        self.lab = folder.name.split("-")[1]
        self.paths: list[Path] = []
        for line in (_content(folder / "files") or b"").splitlines():
            with suppress(ValueError):  # A line that a full disk cut short; its file was not touched.
                self.paths.append(root / json.loads(line))

    @property
    def finished(self) -> bool:
        return (self.folder / "finished").exists()

    @property
    def facts(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "facts.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise CourseError(f"{self.folder} is damaged, so that run can't be undone: {error}") from None

    def add(self, path: Path, old: bytes | None) -> None:
        _replace(self.folder / "before" / str(len(self.paths)), old)
        with (self.folder / "files").open("a", encoding="utf-8") as log:
            log.write("\n" + json.dumps(Path(os.path.relpath(path, self._root)).as_posix()))
        self.paths.append(path)

    def kept(self) -> dict[Path, Path | None]:
        """Each path, and the file with what it held. None if the run made it."""
        copies = {path: self.folder / "before" / str(number) for number, path in enumerate(self.paths)}
        return {path: copy if copy.exists() else None for path, copy in copies.items()}

    def put_files_back(self) -> None:
        """What they hold now is kept in `after/`. An undo that was cut short can be repeated."""
        for number, (path, copy) in enumerate(self.kept().items()):
            old, now = _content(copy) if copy else None, _content(path)
            if now != old:
                if now is not None:
                    write_atomically(self.folder / "after" / str(number), now)
                _replace(path, old)
                with suppress(OSError):
                    os.removedirs(path.parent)

    def mark_undone(self) -> None:
        self.folder.rename(self.folder.with_name(f"{self.folder.name}-undone"))


def _run_folders(root: Path) -> list[Path]:
    return sorted((root / HISTORY / "runs").glob("[0-9][0-9][0-9][0-9]-lab*"))


def last_run(root: Path) -> Run | None:
    """The newest run that changed something and has not been undone."""
    runs = (Run(root, folder) for folder in _run_folders(root)[::-1] if not folder.name.endswith("-undone"))
    return next((run for run in runs if run.paths), None)


class Journal:
    """`facts` is what an undo must know of the gradebook as it was. With `dry`, nothing is written."""

    def __init__(self, root: Path, lab: str, dry: bool = False) -> None:
        self.root, self._lab, self.dry = root.resolve(), lab, dry
        self.facts: dict[str, Any] = {}
        self._run: Run | None = None
        self._noted: set[Path] = set()

    def _begun(self) -> Run:
        """A run that goes on from an interrupted one is undone with it."""
        if not self._run:
            run = last_run(self.root)
            if not run or run.finished or run.lab != self._lab:
                number = max((int(folder.name[:4]) for folder in _run_folders(self.root)), default=0) + 1
                run = Run(self.root, self.root / HISTORY / "runs" / f"{number:04}-{self._lab}")
                write_atomically(run.folder / "facts.json", json.dumps(self.facts).encode())
            self._run, self._noted = run, set(run.paths)
        return self._run

    def write(self, path: Path, data: bytes | None) -> None:
        """None removes the file."""
        if self.dry or (old := _content(path)) == data:
            return
        run = self._begun()
        if path not in self._noted:
            run.add(path, old)
            self._noted.add(path)
        _replace(path, data)

    def keep(self, path: Path, data: bytes) -> None:
        """Write a file that no undo takes away."""
        if not self.dry:
            write_atomically(path, data)

    def finish(self) -> None:
        if run := None if self.dry else self._run or last_run(self.root):
            (run.folder / "finished").touch()
