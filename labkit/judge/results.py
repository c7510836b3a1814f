"""What a check found."""

from dataclasses import dataclass, field
from typing import Literal

from ..mock import Request
from .disk import Table

Status = Literal["passed", "unchanged", "wrong", "crashed", "timed-out", "missing"]


@dataclass
class Evidence:
    """A scene of the story: what happened, labelled findings, and what to draw beside them."""

    story: str
    findings: dict[str, str] = field(default_factory=dict)
    request: Request | None = None
    tables: list[Table] | None = None
    mark: tuple[str, ...] = ()
    rows: list[dict[str, object]] = field(default_factory=list)

    def text(self) -> str:
        return "\n".join([self.story, *(f"{label:<9} {text}" for label, text in self.findings.items())])


class Failure(BaseException):
    """Ends a check. It is no `Exception`, so that a scenario's own error handling can't swallow it."""

    def __init__(self, status: Status, evidence: Evidence) -> None:
        super().__init__(evidence.story)
        self.status, self.evidence = status, evidence


@dataclass
class Result:
    id: str
    max_score: int
    status: Status
    evidence: Evidence | None = None
    scenes: list[Evidence] = field(default_factory=list)
    output: str = ""

    @property
    def score(self) -> int:
        return self.max_score if self.status == "passed" else 0

    def summary(self) -> dict[str, object]:
        return {"id": self.id, "score": self.score, "max_score": self.max_score, "status": self.status}
