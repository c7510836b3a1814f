"""What a class is graded on: a lab's checks, with an instructor's own seed and extra checks."""

import hashlib
import importlib.util
import json
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from ...content import PACKAGE, ROOT, CourseError, solution_path
from ...inventory import lab_files
from ...judge.judging import judge
from ...judge.labs import GRADERS, Exercise, Lab, Scenario, load_lab
from ...judge.results import Evidence, Result
from ...notebook.answers import Answers, find_answers
from ...notebook.reading import read_notebook
from ...notebook.source import Cell
from ...process.launcher import Launcher
from ...process.sandbox import SandboxLauncher
from ...views.report import report

_MAX_HTML = 300_000


@dataclass
class Verdict:
    """A result as plain data. `html` is the evidence, drawn and escaped.

    `sentence` is the requirement that was broken. With a `fault` there is no verdict, and the score means nothing.
    """

    id: str
    status: str
    score: int
    story: str
    html: str
    sentence: str = ""
    fault: str = ""


@dataclass(frozen=True)
class Checks:
    """Small enough to send to a worker, which loads the graders itself."""

    name: str
    framework: str | None = None
    seed: str = "0"
    extra: Path | None = None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Checks, (self.name, self.framework, self.seed, self.extra)

    @cached_property
    def lab(self) -> Lab:
        return load_lab(self.name).only(self.framework)

    @cached_property
    def private(self) -> dict[str, list[Scenario]]:
        return _load_private(self.extra, load_lab(self.name)) if self.extra else {}

    @cached_property
    def version(self) -> str:
        """Changes with anything that can change a verdict."""
        engine = (PACKAGE.glob(f"{part}/*.py") for part in ("mock", "notebook", "process", "judge"))
        files = chain(lab_files(ROOT, self.name), *engine)
        digest = hashlib.sha256(json.dumps([self.framework, self.seed]).encode())
        for path in sorted(files) + ([self.extra] if self.extra else []):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def validate(self) -> None:
        if not self.lab.exercises:
            raise CourseError(f"{self.name} has no exercise for {self.framework}.")
        if not solution_path(self.name).exists():
            raise CourseError(
                "This copy of the course is a handout. Grading needs the one with the solutions."
            )
        if self.extra and not any(self.private.get(one.id) for one in self.lab.exercises):
            raise CourseError(f"{self.extra} has no check for any exercise that is graded.")

    def solution(self) -> dict[str, str]:
        answers = find_answers(self.lab, read_notebook(solution_path(self.name))).cells
        return {name: cell.source for name, cell in answers.items()}

    def _judge(self, exercise: Exercise, cells: Mapping[str, Cell], launcher: Launcher) -> Result:
        result = judge(self.lab, exercise, cells, seed=self.seed, launcher=launcher)
        for number, scenario in enumerate(self.private.get(exercise.id, [])):
            if result.status == "passed":
                seed = f"{self.seed}/{number}"
                result = judge(self.lab, exercise, cells, scenario=scenario, seed=seed, launcher=launcher)
                if result.evidence and result.score is None:
                    result.evidence.findings["Where"] = (
                        f"the extra checks ({result.evidence.findings.get('Where')})"
                    )
                elif result.evidence:
                    result.evidence.story = f"Your instructor's extra check: {result.evidence.story}"
        if isinstance(launcher, SandboxLauncher) and (excess := launcher.wrote_too_much()):
            return Result(exercise.id, exercise.points, "crashed", Evidence(excess))
        return result

    def verdicts(self, answers: Mapping[str, str], launcher: Launcher) -> list[Verdict]:
        cells = Answers(dict(answers)).cells
        return [_verdict(self._judge(exercise, cells, launcher)) for exercise in self.lab.exercises]


def _verdict(result: Result) -> Verdict:
    if result.evidence and result.score is None:
        found = result.evidence.findings
        fault = f"`{result.id}`, in {found.get('Where', 'its check')}: {found.get('Found', result.evidence.story)}"
        fault = fault.encode(errors="replace").decode()
        return Verdict(result.id, result.status, 0, result.evidence.text(), "", fault=fault)
    view = report(result, result.id)
    if result.evidence and len(view.html) > _MAX_HTML:
        findings = dict(list(result.evidence.findings.items())[:10])
        brief = Evidence(result.evidence.story[:2000], findings, sentence=result.evidence.sentence)
        view = report(replace(result, evidence=brief), result.id)
    story = result.evidence.text()[:1000].encode(errors="replace").decode() if result.evidence else ""
    sentence = result.evidence.sentence if result.evidence else ""
    return Verdict(result.id, result.status, result.score or 0, story, view._repr_html_(), sentence)


def _load_private(path: Path, lab: Lab) -> dict[str, list[Scenario]]:
    """Loaded as one of the graders, so that it can import from them relatively, as they do."""
    spec = importlib.util.spec_from_file_location(f"{GRADERS}._private", path)
    if not spec or not path.is_file():
        raise CourseError(f"--checks needs a Python file, and {path} is none.")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f", line {lines[-1]}" if lines else ""
        raise CourseError(f"Cannot load {path}{where}: {type(error).__name__}: {error}") from None
    checks = getattr(module, "CHECKS", None)
    if (
        not isinstance(checks, dict)
        or not checks
        or not all(
            isinstance(scenarios, list | tuple) and all(map(callable, scenarios))
            for scenarios in checks.values()
        )
    ):
        example = f'CHECKS = {{"{lab.exercises[0].id}": [my_check]}}'
        raise CourseError(f"{path} must list its checks by exercise, as in {example}.")
    return {lab.exercise(name).id: list(scenarios) for name, scenarios in checks.items()}
