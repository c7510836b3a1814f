"""What a hand-in in the sandbox may write in all. The checker must see its files, so they are on no disk of its own."""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Self

import psutil

from .launcher import kill_all

MAX_BYTES = 256 * 2**20
MAX_FILES = 10_000
_TICK = 0.05


def remove(folder: Path) -> None:
    """The system's tools cope with folders that an answer has locked, or nested too deep for `rmtree`."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True)


def _sizes(top: Path) -> Iterator[int]:
    """The bytes that each file and folder takes. A path too long to look into counts as too much."""
    folders = [str(top)]
    while folders:
        folder = folders.pop()
        try:
            if not os.access(folder, os.R_OK | os.X_OK):
                os.chmod(folder, 0o700)
            with os.scandir(folder) as items:
                for item in items:
                    with suppress(FileNotFoundError):
                        yield item.stat(follow_symlinks=False).st_blocks * 512
                        folders += [item.path] if item.is_dir(follow_symlinks=False) else []
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield MAX_BYTES + 1


def _nameless(processes: list[psutil.Process]) -> int:
    """The bytes in files that were deleted and are still open."""
    sizes = {}
    for process in processes:
        with suppress(OSError):
            for name in os.listdir(f"/proc/{process.pid}/fd"):
                with suppress(OSError):
                    if not (status := os.stat(f"/proc/{process.pid}/fd/{name}")).st_nlink:
                        sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


class Quota:
    """Watches the folders in `folder`, and ends `processes` when they hold too much."""

    def __init__(self, folder: Path, processes: Callable[[], list[psutil.Process]]) -> None:
        self._folder, self._processes = folder, processes
        self._passed, self._closed, self._looking = False, threading.Event(), threading.Lock()
        self._skeleton = set(folder.rglob("*"))  # The sandbox has mounts on these.
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def _look(self, open_files: bool) -> None:
        with self._looking:
            sizes = list(islice(_sizes(self._folder), MAX_FILES + 1))
            if (
                len(sizes) > MAX_FILES
                or sum(sizes) + (_nameless(self._processes()) if open_files else 0) > MAX_BYTES
            ):
                self._passed = True
                kill_all(self._processes())

    def _watch(self) -> None:
        """Counting is dear, so it is done once a second, and whenever the disk's free space has dropped."""
        free = shutil.disk_usage(self._folder).free
        for tick in count(1):
            if self._closed.wait(_TICK):
                return
            now = shutil.disk_usage(self._folder).free
            if tick % 20 == 0 or now < free - MAX_BYTES // 16:
                self._look(open_files=True)
                free = now

    def settle(self) -> str:
        """Between two exercises: say if the quota was passed, and make room for the next one."""
        self._look(open_files=False)
        with self._looking:
            passed, self._passed = self._passed, False
            for path in {one for top in self._skeleton if passed for one in top.glob("*")} - self._skeleton:
                remove(path) if path.is_dir() else path.unlink()
        return (
            f"Your code wrote more than {MAX_BYTES // 2**20} MiB or {MAX_FILES:,} files and was stopped."
            if passed
            else ""
        )

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._closed.set()
        self._watcher.join()
