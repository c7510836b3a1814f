"""The agent's process, in the Python of the user's choice."""

import os
import subprocess
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..content import CourseError
from ..judge.results import Evidence, Failure
from ..mock.environment import offline_settings
from ..process.launcher import Child, watch
from ..process.limits import START_SECONDS, Exceeded, Limits
from ..process.link import Ended, Link

_SCRIPT = Path(__file__).parent / "host" / "start.py"
_MEMORY, _OUTPUT = 4 * 2**30, 2**28
_NO_TELEMETRY = (
    "MEM0_TELEMETRY",
    "ANONYMIZED_TELEMETRY",  # Chroma's
    *("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"),
)


def _environment(url: str, folder: Path) -> dict[str, str]:
    """The user's own, less what leads to a real model or reports to a framework's makers."""
    kept = {
        name: text for name, text in os.environ.items() if not name.startswith(("OPENAI_", "COURSE_LIVE"))
    }
    if paths := kept.get("PYTHONPATH"):
        kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    ours = {"PYTHONUTF8": "1", "MEM0_DIR": str(folder / ".mem0")}
    return kept | offline_settings(url) | dict.fromkeys(_NO_TELEMETRY, "false") | ours


class Running:
    """It works in `folder`, so that a relative path lands where the audit looks and not in the user's own data."""

    def __init__(self, python: str, url: str, folder: Path, seconds: float) -> None:
        pipe, limits = subprocess.PIPE, Limits(seconds, _MEMORY, _OUTPUT)
        try:
            process = subprocess.Popen(
                [python, str(_SCRIPT)],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=folder,
                env=_environment(url, folder),
                start_new_session=True,
            )
        except OSError as error:
            raise CourseError(f"{python} does not start: {error}") from None
        threading.Thread(target=process.wait, daemon=True).start()
        assert process.stdin and process.stdout and process.stderr
        self._link = Link(Child(watch(process.pid), process.stdin, process.stdout, process.stderr), limits)
        try:
            self._link.begin(self._link.ask("hello", limits=replace(limits, seconds=START_SECONDS))["pid"])
        except (Ended, Exceeded):
            self.kill()
            raise CourseError(f"{python} is not Python 3.9 or later. {self._link.output[-300:]}") from None

    def ask(self, action: str, *arguments: object) -> dict[str, Any]:
        try:
            return self._link.ask(action, *arguments)
        except Exceeded as limit:
            raise Failure("crashed", Evidence(str(limit))) from None
        except Ended:
            self.kill()
            printed = {"Printed": self._link.output[-600:]} if self._link.output else {}
            raise Failure("crashed", Evidence("Your code ended its own process.", printed)) from None

    def wait_while_busy(self, done: threading.Event) -> None:
        self._link.wait_while_busy(done)

    def kill(self) -> None:
        self._link.close()
