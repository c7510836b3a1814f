"""Running the checks in order, and what each one found."""

import os
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..content import CourseError
from ..judge.program import Setup
from ..judge.results import Evidence, Failure
from ..judge.trial import Trial
from ..process.launcher import Launcher
from ..process.limits import Limits
from . import checks
from .subject import HOST, Subject

_MEMORY = 4 * 2**30


@dataclass(frozen=True)
class Check:
    id: str
    question: str
    lesson: str
    run: Callable[[Subject, str], Evidence]


CHECKS = (
    Check("restart", "Does it remember over a restart?", "01-stored-is-not-sent", checks.restart),
    Check("users", "Does it keep users apart?", "02-whose-conversation", checks.users),
    Check("threads", "Does it keep one user's threads apart?", "02-whose-conversation", checks.threads),
    Check("ids", "Does it keep look-alike ids apart?", "02-whose-conversation", checks.ids),
    Check("bounded", "Does it keep the prompt bounded?", "03-how-much-history", checks.bounded),
    Check("forget", "Does it erase a user?", "20-forget-me-everywhere", checks.forget),
)


@dataclass(frozen=True)
class Finding:
    check: Check
    status: Literal["passed", "failed", "crashed", "skipped"]
    evidence: Evidence


def _run(check: Check, agent: Subject, user: str) -> Finding:
    try:
        return Finding(check, "passed", check.run(agent, user))
    except checks.Inconclusive as reason:
        return Finding(check, "skipped", Evidence(str(reason)))
    except Failure as failure:
        return Finding(check, "failed" if failure.status == "wrong" else "crashed", failure.evidence)


def audit(
    path: Path, function: str, launcher: Launcher, seconds: float, chosen: tuple[Check, ...] = CHECKS
) -> Iterator[Finding]:
    """Each finding as soon as it is known. Raises `CourseError` if the function can't be loaded."""
    # New ids on every run, because the agent's own database may still hold those of the last one.
    seed = os.environ.get("COURSE_SEED") or secrets.token_hex()
    with Trial(Setup([HOST], (), launcher, Limits(seconds, _MEMORY)), None, seed) as trial:
        agent = Subject(trial, path.resolve(), function)
        try:
            agent.load()
        except Failure as failure:
            raise CourseError(f"It does not import. {failure.evidence.story}") from None
        user, crashed = agent.fresh("mei"), False
        for check in chosen:
            if crashed:
                yield Finding(check, "skipped", Evidence("An earlier check crashed."))
                continue
            finding = _run(check, agent, user)
            crashed = finding.status == "crashed"
            yield finding
