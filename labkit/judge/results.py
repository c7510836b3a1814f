"""What a check found."""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..content import ROOT
from ..mock import Request
from .disk import Table

Status = Literal["passed", "unchanged", "wrong", "crashed", "timed-out", "missing", "unjudged"]


@dataclass
class Evidence:
    """A scene of the story: what happened, labelled findings, and what to draw beside them.

    `broke` names the requirement that a failure broke, and `sentence` is that requirement in the lab's words.
    """

    story: str
    findings: dict[str, str] = field(default_factory=dict)
    request: Request | None = None
    tables: list[Table] | None = None
    mark: tuple[str, ...] = ()
    rows: list[dict[str, object]] = field(default_factory=list)
    broke: str = ""
    sentence: str = ""

    def labelled(self) -> dict[str, str]:
        return ({"The task": f"\u201c{self.sentence}\u201d"} if self.sentence else {}) | self.findings

    def text(self) -> str:
        return "\n".join([self.story, *(f"{label:<9} {text}" for label, text in self.labelled().items())])


class Failure(BaseException):
    """Ends a check. It is no `Exception`, so that a scenario's own error handling can't swallow it."""

    def __init__(self, status: Status, evidence: Evidence) -> None:
        super().__init__(evidence.story)
        self.status, self.evidence = status, evidence


class Fault(Failure):
    """Ends a check that the course itself could not carry out."""

    def __init__(self, where: str, what: str) -> None:
        story = "The check itself failed. That is the course's fault and not yours, and there is no verdict."
        super().__init__("unjudged", Evidence(story, {"Where": where, "Found": what}))

    @classmethod
    def of(cls, error: BaseException) -> "Fault":
        """Names the grader's own line, if it is on the stack."""
        frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        graders = [frame for frame in frames if frame[0].is_relative_to(ROOT / "graders")]
        path, line = (graders or frames)[-1]
        if isinstance(error, SyntaxError):
            path, line = Path(error.filename or path), error.lineno
        return cls(f"{path.parent.name}/{path.name}, line {line}", f"{type(error).__name__}: {error}")


@dataclass
class Result:
    id: str
    max_score: int
    status: Status
    evidence: Evidence | None = None
    scenes: list[Evidence] = field(default_factory=list)
    output: str = ""

    @property
    def score(self) -> int | None:
        """None if it could not be judged."""
        if self.status == "unjudged":
            return None
        return self.max_score if self.status == "passed" else 0

    def summary(self) -> dict[str, object]:
        return {"id": self.id, "score": self.score, "max_score": self.max_score, "status": self.status}


def total(results: Iterable[Result]) -> int | None:
    """None if any of them could not be judged."""
    scores = [result.score for result in results]
    return None if None in scores else sum(filter(None, scores))
