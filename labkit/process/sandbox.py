"""A bubblewrap sandbox for each hand-in, which forks of one warm zygote then join."""

import json
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import psutil

from ..content import ROOT
from . import syscalls
from .launcher import ForkLauncher, family, kill_all, watch
from .nursery import SANDBOX_PATH, ZYGOTE_MODULE, Zygote
from .quota import Quota, remove

_NAMESPACES = ("user", "mnt", "net", "pid", "ipc", "uts")
_SYSTEM = ("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/localtime")
_PATIENCE = 120
# The sandbox's first process, which an answer can't kill. It makes listening sockets on the sandbox's own
# loopback and passes them out. When the checker hangs up it ends, and the kernel ends all the others.
_KEEPER = """
import _signal, _socket, sys
_signal.signal(_signal.SIGINT, _signal.SIG_IGN)
checker = _socket.socket(fileno=0)
checker.send(b"r")
while checker.recv(1):
    listener = _socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    descriptor = listener.fileno().to_bytes(4, sys.byteorder)
    checker.sendmsg([b"l"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
    listener.close()
"""


@cache
def _read_only(*private: Path) -> list[str]:
    """bwrap's options that show Python, its packages and labkit, and cover anything private within them."""
    prefixes = {sys.prefix, sys.base_prefix}
    labkit = Path(__file__).resolve().parents[1]
    wanted: list[str | Path] = [*_SYSTEM, *_SYSTEM_FILES, *site.getsitepackages(), labkit]
    wanted += [Path(prefix, name) for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
    if (python := Path(sys.executable)).is_symlink():  # It may lead through an alias of the base prefix.
        wanted.append(os.path.normpath(python.parent / python.readlink()))
    shown: list[Path] = []
    for path in sorted(map(Path, wanted)):
        if path.exists() and not any(path.is_relative_to(outer) for outer in shown):
            shown.append(path)
    options = [word for path in shown for word in ("--ro-bind", str(path), str(path))]
    for secret in sorted({path.resolve() for path in [ROOT, *private] if path.exists()}, reverse=True):
        for path in shown:
            if secret.is_relative_to(path.resolve()):
                inside = str(path / secret.relative_to(path.resolve()))
                options += ["--tmpfs", inside] if secret.is_dir() else ["--ro-bind", os.devnull, inside]
    return options


class Sandbox:
    """Namespaces with no network and no /proc. `scratch` is writable, at one path inside and outside."""

    def __init__(self, home: Path, private: list[Path]) -> None:
        self._cleanup = ExitStack()
        try:
            self._open(home, private)
        except BaseException:
            self.close()
            raise

    def _open(self, home: Path, private: list[Path]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="sandbox-")).resolve()
        self._cleanup.callback(remove, folder)
        self.scratch = folder / "scratch"
        command = ["bwrap", "--unshare-all", "--unshare-user", "--as-pid-1", "--new-session"]
        command += ["--cap-drop", "ALL", "--hostname", "sandbox", "--chdir", "/"]
        for name, inside in {"tmp": "/tmp", "shm": "/dev/shm", "home": home, "scratch": self.scratch}.items():
            (folder / name).mkdir()
            command += ["--bind", str(folder / name), str(inside)]
        for device in ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"):
            command += ["--dev-bind", device, device]
        command += [*_read_only(*private), "--remount-ro", "/"]
        self._keeper, theirs = socket.socketpair()
        self._keeper.settimeout(_PATIENCE)
        with theirs, tempfile.TemporaryFile() as info, tempfile.TemporaryFile() as errors:
            bwrap = subprocess.Popen(
                [*command, "--info-fd", str(info.fileno()), sys.executable, "-I", "-S", "-c", _KEEPER],
                executable=shutil.which("bwrap"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                pass_fds=[info.fileno()],
                env={"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
                start_new_session=True,
            )
            self._cleanup.callback(bwrap.wait)
            self._cleanup.enter_context(self._keeper)
            theirs.close()
            if not self._keeper.recv(1):
                errors.seek(0)
                raise OSError(errors.read().decode(errors="replace").strip() or "bubblewrap ended at once")
            info.seek(0)
            pid = json.load(info)["child-pid"]
        self._first = psutil.Process(pid)
        self._cleanup.callback(kill_all, [self._first])
        self.answers: list[psutil.Process | None] = []
        self.quota = self._cleanup.enter_context(Quota(folder, self._processes))
        self.namespaces = []
        for name in _NAMESPACES:
            self.namespaces.append(os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY))
            self._cleanup.callback(os.close, self.namespaces[-1])

    def _processes(self) -> list[psutil.Process]:
        """The answers and all that they started. Their orphans pass to the keeper."""
        running = [answer for answer in self.answers if answer and answer.is_running()]
        return [process for answer in running for process in family(answer)] + family(self._first)[1:]

    def listener(self) -> socket.socket:
        self._keeper.sendall(b"l")
        if not (descriptors := socket.recv_fds(self._keeper, 1, 1)[1]):
            raise OSError("the sandbox has ended")
        return socket.socket(fileno=descriptors[0])

    def close(self) -> None:
        """End every process in the sandbox, then remove its files."""
        self._cleanup.close()


class SandboxLauncher(ForkLauncher):
    """Starts children only within `with launcher.sandbox():`. `private` paths stay hidden in any case."""

    zygote_module = ZYGOTE_MODULE

    def __init__(self, private: list[Path], adopted: Zygote | None = None) -> None:
        self._private, self._adopted = private, adopted
        self._resident: socket.socket | None = None  # To the zygote's fork that has joined this sandbox.
        super().__init__()

    def environment(self) -> dict[str, str]:
        return super().environment() | SANDBOX_PATH

    def _start_zygote(self) -> None:
        if self._adopted:
            self._control, self.home = self._adopted.control, self._adopted.home
        else:
            super()._start_zygote()

    def _dismiss_resident(self) -> None:
        if self._resident:
            self._resident.close()
            self._resident = None

    def _stop_zygote(self) -> None:
        self._dismiss_resident()
        if self._adopted:
            self._control.close()
            self._adopted = None
        else:
            super()._stop_zygote()

    @contextmanager
    def sandbox(self) -> Iterator[None]:
        self._sandbox = Sandbox(self.home, self._private)
        self.scratch = self._sandbox.scratch
        try:
            yield
        finally:
            self._dismiss_resident()
            self._sandbox.close()

    def listener(self) -> socket.socket:
        return self._sandbox.listener()

    def wrote_too_much(self) -> str:
        """What to tell the student, if their code passed the quota since this was last asked."""
        return self._sandbox.quota.settle()

    def fall_back(self) -> bool:
        """A spawned child would run outside the sandbox."""
        return False

    def _fork(self, pipes: list[int]) -> int:
        if not self._resident:
            self._resident, theirs = socket.socketpair()
            with theirs:
                self._ask(self._control, [theirs.fileno(), *self._sandbox.namespaces])
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                pid = self._ask(self._resident, [*pipes, theirs.fileno()])
            ready, announcements, _, _ = socket.recv_fds(ours, 1, 1)
        self._sandbox.answers.append(watch(pid) if pid else None)
        for descriptor in announcements:
            threading.Thread(target=syscalls.ration_forks, args=[descriptor], daemon=True).start()
        return pid if ready else 0


def why_no_sandbox() -> str:
    """What keeps this machine from making a sandbox, or "" if nothing does."""
    if not psutil.LINUX:
        return "it needs Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    try:
        syscalls.library()
        Sandbox(Path("/home/student"), []).close()
    except OSError as error:
        return str(error)
    return ""
