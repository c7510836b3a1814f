"""What a lesson's cells call."""

import atexit
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import textwrap
import zlib
from functools import cache
from pathlib import Path

import psutil

from .content import CourseError
from .mock import Mock
from .mock.environment import point_at
from .mock.live import endpoint_from_environment
from .mock.model import DEFAULT_WINDOW
from .mock.prompt import Skill
from .mock.skills import Arguments

_SCRATCH = "course-scratch-"
_PRELUDE = """\
import ast, asyncio, gc, os, sys
gc.disable()  # The imports make no garbage, and looking for it slows the start and the exit.
from labkit.mock.environment import point_at
point_at(os.environ["OPENAI_BASE_URL"])
gc.freeze()
gc.enable()
run = eval(compile(sys.stdin.read(), "<new process>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {"__name__": "__main__"})
run and asyncio.run(run)
"""


class _LessonMock(Mock):
    """A cell that is run again replaces its rules and skills, where they stand in the order."""

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[object, int] = {}

    def on(self, pattern: str, tool: str, arguments: Arguments | None = None) -> None:
        super().on(pattern, tool, arguments)
        self._replace_earlier((pattern, tool))

    def skill(self, skill: Skill) -> Skill:
        super().skill(skill)
        name = getattr(skill, "__qualname__", "")
        self._replace_earlier(name if name.isidentifier() else id(skill))  # Lambdas and closures share names.
        return skill

    def reset(self) -> None:
        super().reset()
        self._places.clear()

    def _replace_earlier(self, key: object) -> None:
        newest = len(self._skills) - 1
        if (place := self._places.setdefault(key, newest)) != newest:
            self._skills[place] = self._skills.pop()


@cache
def _the_mock() -> Mock:
    """One for the process: an agent keeps the first base URL that it sees."""
    return _LessonMock()


def start(*, window: int = DEFAULT_WINDOW, allow_live: bool = True) -> Mock:
    """Start the mock, point every OpenAI client at it, and stop both frameworks calling home.

    If COURSE_LIVE_URL is set and `allow_live` is true, that endpoint answers and the mock only records.
    Called again, it forgets the requests and keeps the rules and skills, which later cells have added.
    """
    _sweep()
    mock = _the_mock()
    mock.requests.clear()
    point_at(mock.url)
    endpoint = endpoint_from_environment() if allow_live else None
    mock._relay_to(endpoint)
    if endpoint:
        print(endpoint.announcement())
        print("Replies will differ from the text, and cells tagged needs-mock may not make their point.")
    mock.window = window
    return mock


def _sweep() -> None:
    """Remove what dead kernels left: one that is killed runs no atexit, and Windows keeps open files."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
        owner = re.fullmatch(rf"{_SCRATCH}{re.escape(_machine())}-(\d{{1,9}})-\w+", folder.name)
        if owner and not psutil.pid_exists(int(owner[1])):
            shutil.rmtree(folder, ignore_errors=True)


def _machine() -> str:
    """Containers can share a temporary folder, and can't see each other's processes."""
    return f"{zlib.crc32(socket.gethostname().encode()):x}"


@cache
def _scratch_root() -> str:
    root = tempfile.mkdtemp(prefix=f"{_SCRATCH}{_machine()}-{os.getpid()}-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


def scratch() -> Path:
    """A new empty folder, removed when the kernel stops or, failing that, by the next lesson's `start()`."""
    os.makedirs(_scratch_root(), mode=0o700, exist_ok=True)  # The system may have tidied it away.
    return Path(tempfile.mkdtemp(dir=_scratch_root()))


def in_new_process(code: str, folder: Path) -> int:
    """Run `code` in a new Python with `folder` as its working directory, and print what it prints.

    It talks to the same mock and may use top-level `await`. Returns the exit code.
    """
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-u", "-c", _PRELUDE],
            input=textwrap.dedent(code),
            cwd=folder,
            env=os.environ | {"PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=180,
        )
    except subprocess.TimeoutExpired as error:
        raise CourseError(f"The new process was stopped after {error.timeout:g} seconds.") from None
    print(done.stdout, end="")
    return done.returncode
