"""What a crash in `upgrade` would leave: copies of the folder, taken between its writes while it is held still."""

import shutil
from pathlib import Path
from typing import Any

from labkit.grading import Service, Trial, read_tables


def _report_writes(answer: Any, folder: Path, camera: Any) -> None:
    """Tell `camera` around each SQLite transaction, and before a file is written, renamed or removed."""
    import os
    import sqlite3
    import sys

    connect = sqlite3.connect

    class Watched(sqlite3.Connection):
        def commit(self) -> None:
            wrote = self.in_transaction
            super().commit()
            if wrote:
                camera.look()

        def __exit__(self, *details: Any) -> Any:
            super().__exit__(*details)
            camera.look()
            return False

    def watched(*args: Any, **options: Any) -> Any:
        options.setdefault("factory", Watched)
        db = connect(*args, **options)

        def starting(statement: str) -> None:
            if not db.in_transaction and not statement.lstrip().upper().startswith(("SELECT", "PRAGMA")):
                camera.look()

        db.set_trace_callback(starting)
        return db

    def audited(event: str, args: Any) -> None:
        writes = event in ("os.remove", "os.rename") or (
            event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        )
        if writes and folder.name in str(args[0]):
            camera.look()

    for module in (sqlite3, sqlite3.dbapi2, answer):
        for name in [name for name, value in vars(module).items() if value is connect]:
            setattr(module, name, watched)
    sys.addaudithook(audited)


def copy_of(t: Trial, folder: Path) -> Path:
    """SQLite rebuilds a -shm file, which Windows would refuse to read."""
    copy = t.new_folder()
    shutil.copytree(folder, copy, symlinks=True, ignore=shutil.ignore_patterns("*-shm"), dirs_exist_ok=True)
    return copy


def _contents(folder: Path) -> str:
    return repr([table for table in read_tables(folder) if table.rows or not table.name])


class _Camera(Service):
    def __init__(self, t: Trial, folder: Path) -> None:
        self._t, self._folder = t, folder
        self._seen = {_contents(folder)}
        self.copies: list[Path] = []

    def look(self) -> None:
        try:
            copy = copy_of(self._t, self._folder)
        except OSError:  # A file went as it was copied, so this is no state that the folder was ever in.
            return
        if (contents := _contents(copy)) in self._seen:
            shutil.rmtree(copy)
        else:
            self._seen.add(contents)
            self.copies.append(copy)


def left_by_crashes(t: Trial, folder: Path) -> list[Path]:
    """Upgrade `folder`. Returns the states that it went through: of many, the first and the last few."""
    camera = _Camera(t, folder)
    t.program.restart()
    t.program.run(_report_writes, folder, camera)
    t.program.call("upgrade", folder)
    t.program.restart()
    copies = camera.copies
    if t.framework == "agno":  # In the SDK's task, the same rows may still lie among deleted bytes.
        copies = [copy for copy in copies if _contents(copy) != _contents(folder)]
    return copies[:4] + copies[4:][-2:]
