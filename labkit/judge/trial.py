"""One run of a scenario: a fresh mock, a fresh folder, seeded values and the learner's program."""

import random
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar

from ..mock import Request
from .disk import read_tables
from .model import TrialMock
from .program import Program, Setup
from .results import Evidence, Failure

NEW_PROCESS = "--- a new process ---\n"
_T = TypeVar("_T")


def _evidence(
    story: str,
    request: Request | None = None,
    folder: Path | None = None,
    mark: Iterable[str] = (),
    rows: Iterable[dict[str, object]] = (),
    broke: str = "",
    **findings: object,
) -> Evidence:
    labelled = {label.replace("_", " ").capitalize(): str(text) for label, text in findings.items()}
    tables = read_tables(folder) if folder else None
    return Evidence(story, labelled, request, tables, tuple(mark), list(rows), broke)


class Trial:
    """What a scenario is given. `program` is the answer; `framework` is "agno", "sdk" or None."""

    def __init__(self, setup: Setup, framework: str | None, seed: str) -> None:
        self._root = Path(tempfile.mkdtemp(dir=setup.launcher.scratch))
        self.framework = framework
        self.random = random.Random(seed)
        self.mock = TrialMock(setup.launcher.listener())
        self.folder = self.new_folder()
        self.scenes: list[Evidence] = []
        self._programs: list[Program] = []
        self._printed: list[str] = []
        self._abandoned = threading.Event()
        self._new_program = lambda: Program(
            setup, self.mock, self.new_folder, self._printed.append, self._abandoned
        )
        self.program = self.new_program()

    @property
    def output(self) -> str:
        """What every process that has ended printed."""
        return NEW_PROCESS.join(f"{text.rstrip()}\n" for text in self._printed if text.strip())

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root))

    def new_program(self) -> Program:
        """Another process of the same answer, such as a second web worker."""
        self._programs.append(self._new_program())
        return self._programs[-1]

    def together(self, *steps: Callable[[], _T]) -> list[_T]:
        """Run steps at the same time, each on a program of its own, and return their results in order.

        The first step to fail kills every program, so that no other waits for a lock that it held.
        """
        for program in self._programs:
            program.start()
        with ThreadPoolExecutor(len(steps)) as pool:
            futures = [pool.submit(step) for step in steps]
            try:
                for future in as_completed(futures):
                    future.result()
            except BaseException:
                for program in self._programs:
                    program.kill()
                raise
        return [future.result() for future in futures]

    def fail(self, story: str, **details: Any) -> NoReturn:
        """End the check. `broke` names the requirement in the lab's text.

        The report draws `request` beside what is in `folder`, highlights the texts in `mark`,
        and shows `rows` as a table. Other details become labelled lines: `expected=`, `found=` and so on.
        """
        raise Failure("wrong", _evidence(story, **details))

    @contextmanager
    def checking(self, rule: str) -> Iterator[None]:
        """Within this, a failure that names no requirement, such as a crash, has broken `rule`."""
        try:
            yield
        except Failure as failure:
            if failure.status != "unjudged":
                failure.evidence.broke = failure.evidence.broke or rule
            raise

    def scene(self, story: str, **details: Any) -> None:
        """Add a scene to what `show` draws. The arguments are those of `fail`."""
        self.scenes.append(_evidence(story, **details))

    def abandon(self) -> None:
        """End every process, and let none load again. A scenario in another thread then soon fails."""
        self._abandoned.set()
        for program in self._programs:
            program.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.abandon()
        self.mock.close()
        shutil.rmtree(self._root, ignore_errors=True)
