"""Starting the processes that answers run in: forked where the system allows it, otherwise spawned."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

import psutil

from ..mock.server import listen

# An answer inherits these and nothing else: no key, no proxy, no setting of either framework.
_INHERITED = ("PATH", "SYSTEMROOT", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "PYTHONPATH")


@dataclass
class Child:
    """A started process and its three pipes. `process` is None if it had already ended."""

    process: psutil.Process | None
    commands: IO[bytes]
    replies: IO[bytes]
    output: IO[bytes]
    interpreter: psutil.Process | None = None  # If that is not `process` itself.

    def kill(self) -> None:
        if self.process and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        else:
            kill_all(family(self.process))


def family(process: psutil.Process | None) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)] if process else []
    return []


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def watch(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _spare_count() -> int:
    """A warm process takes about 150 MiB. Three cover most checks, where there is memory for them."""
    return 3 if psutil.virtual_memory().available > 2 * 2**30 else 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def memory_disk() -> str | None:
    """A check loses processes, never power, so waiting for SQLite to reach a real disk only costs time."""
    place = "/dev/shm"
    usable = "TMPDIR" not in os.environ and os.access(place, os.W_OK)
    return place if usable and shutil.disk_usage(place).free > 2 * 2**30 else None


class Launcher:
    """Starts each child as a new interpreter, which is all that Windows allows. `spares` of them wait, warm."""

    def __init__(self, spares: int = 0, within: str | None = None) -> None:
        self.imports: tuple[str, ...] = ()  # What the next child has imported before its clock starts.
        self.hurried = False
        self._lock = threading.Lock()
        self._scratch = tempfile.TemporaryDirectory(prefix="course-", dir=within, ignore_cleanup_errors=True)
        self.home = self.scratch = Path(self._scratch.name).resolve()
        self._spares = deque(self._spawn("--warm") for _ in range(spares))

    def environment(self) -> dict[str, str]:
        home = str(self.home)
        return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), home),
            "PYTHONUTF8": "1",
            "OPENBLAS_NUM_THREADS": "1",  # NumPy would start a thread for each core, in every process.
            # No certificates: an answer has no use for TLS, and loading them costs 25 ms a client.
            "SSL_CERT_DIR": home,
            # macOS aborts a fork that touches its system frameworks after a thread has run.
            "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
        }

    def listener(self) -> socket.socket:
        """A listening socket that children can reach, for the mock."""
        return listen()

    def hurry(self) -> None:
        """A person will wait for each check, so play its stories side by side, unless on a shared hub."""
        self.hurried = usable_cores() > 1 and os.environ.keys().isdisjoint(("MEM_LIMIT", "JUPYTERHUB_USER"))

    def start(self) -> Child:
        with self._lock:
            if not self._spares:
                return self._spawn()
            self._spares.append(self._spawn("--warm"))
            return self._spares.popleft()

    def _spawn(self, *options: str) -> Child:
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "labkit.process.child", *options],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=self.scratch,
            env=self.environment(),
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()
        assert process.stdin and process.stdout and process.stderr
        return Child(watch(process.pid), process.stdin, process.stdout, process.stderr)

    def fall_back(self) -> bool:
        """A child died before it ran any of an answer. Returns whether there is another way to try."""
        return False

    def close(self) -> None:
        processes = [process for child in self._spares for process in family(child.process)]
        kill_all(processes)
        psutil.wait_procs(processes, 5)  # Windows keeps a folder for as long as a process is in it.
        self._spares.clear()
        self._scratch.cleanup()


class ForkLauncher(Launcher):
    """Forks each child from a zygote, which starts warming up at once."""

    zygote_module = "labkit.process.zygote"

    def __init__(self, within: str | None = None) -> None:
        super().__init__(within=within)
        self._forks, self._forks_ahead = True, 0
        self._start_zygote()

    def _start_zygote(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs, (self.home / "zygote.log").open("wb") as log:
            self._zygote = subprocess.Popen(
                [sys.executable, "-P", "-m", self.zygote_module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                cwd=self.home,
                env=self.environment(),
                start_new_session=True,  # Interrupting the kernel must not end it.
            )

    def _stop_zygote(self) -> None:
        self._control.close()
        self._zygote.kill()
        self._zygote.wait()

    def hurry(self) -> None:
        super().hurry()
        self._forks_ahead = 2 * _spare_count() if self.hurried else 0  # Enough for two exercises.

    def _ask(self, zygote: socket.socket, descriptors: list[int]) -> int:
        """The new process's id, or 0."""
        words = [str(self._forks_ahead), *self.imports]
        with suppress(OSError):
            socket.send_fds(zygote, [" ".join(words).encode()], descriptors)
            return int.from_bytes(zygote.recv(4))
        return 0

    def _fork(self, pipes: list[int]) -> int:
        return self._ask(self._control, pipes)

    def fall_back(self) -> bool:
        """macOS can crash a forked child. From now on, spawn."""
        with self._lock:
            forked, self._forks = self._forks, False
            if forked:
                self._stop_zygote()
                self._spares.extend(self._spawn("--warm") for _ in range(_spare_count()))
        return forked

    def start(self) -> Child:
        if not self._forks:
            return super().start()
        commands_in, commands, replies, replies_out, output, output_out = *os.pipe(), *os.pipe(), *os.pipe()
        theirs = [commands_in, replies_out, output_out]
        with self._lock:
            try:
                if not (pid := self._fork(theirs)):  # An earlier answer may have killed the zygote.
                    self._stop_zygote()
                    self._start_zygote()
                    pid = self._fork(theirs)
            except KeyboardInterrupt:  # Its reply is still on the way, and would be taken for the next one.
                self._stop_zygote()
                raise
            finally:
                for pipe in theirs:
                    os.close(pipe)
        if not pid:
            log = (self.home / "zygote.log").read_text("utf-8", "replace")
            raise OSError(f"The process that runs answers did not start:\n{log[-2000:]}")
        return Child(watch(pid), os.fdopen(commands, "wb"), os.fdopen(replies, "rb"), os.fdopen(output, "rb"))

    def close(self) -> None:
        self._stop_zygote()
        super().close()


@cache
def default_launcher() -> Launcher:
    """This process's launcher. COURSE_START_METHOD=spawn asks for the Windows behaviour anywhere."""
    forks = hasattr(os, "fork") and os.environ.get("COURSE_START_METHOD") != "spawn"
    launcher = ForkLauncher(memory_disk()) if forks else Launcher(_spare_count(), memory_disk())
    atexit.register(launcher.close)
    return launcher
