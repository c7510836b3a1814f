"""What a lesson's cells call."""

import atexit
import os
import subprocess
import sys
import tempfile
import textwrap
from functools import cache
from pathlib import Path

from .content import CourseError
from .mock import Mock
from .mock.environment import point_at
from .mock.live import endpoint_from_environment
from .mock.model import DEFAULT_WINDOW

_PRELUDE = """\
import ast, asyncio, os, sys
from labkit.mock.environment import point_at
point_at(os.environ["OPENAI_BASE_URL"])
run = eval(compile(sys.stdin.read(), "<new process>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {"__name__": "__main__"})
run and asyncio.run(run)
"""


@cache
def _the_mock() -> Mock:
    """One for the process: an agent keeps the first base URL that it sees."""
    return Mock()


def start(*, window: int = DEFAULT_WINDOW, allow_live: bool = True) -> Mock:
    """Start the mock, point every OpenAI client at it, and stop both frameworks calling home.

    If COURSE_LIVE_URL is set and `allow_live` is true, that endpoint answers and the mock only records.
    """
    mock = _the_mock()
    mock.reset()
    point_at(mock.url)
    endpoint = endpoint_from_environment() if allow_live else None
    mock._relay_to(endpoint)
    if endpoint:
        print(endpoint.announcement())
        print("Replies will differ from the text, and cells tagged needs-mock may not make their point.")
    mock.window = window
    return mock


def scratch() -> Path:
    """A new empty folder, removed when the kernel stops."""
    folder = tempfile.TemporaryDirectory(prefix="course-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return Path(folder.name)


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
