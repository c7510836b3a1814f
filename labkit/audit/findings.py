"""Running the checks in order, and what each one found."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Literal

from ..content import CourseError
from ..judge.results import Evidence, Failure
from . import apart, erasing, keeping
from .checks import Inconclusive
from .rehearsal import Route, rehearse
from .subject import Subject, Target

_WORST_FIRST = ("crashed", "failed", "skipped", "passed")


@dataclass(frozen=True)
class Check:
    id: str
    question: str
    lesson: str
    run: Callable[[Subject], Evidence]


CHECKS = (
    Check("restart", "Does it remember over a restart?", "01-stored-is-not-sent", keeping.restart),
    Check("users", "Does it keep users apart?", "02-whose-conversation", apart.users),
    Check("threads", "Does it keep one user's threads apart?", "02-whose-conversation", apart.threads),
    Check("ids", "Does it keep look-alike ids apart?", "02-whose-conversation", apart.ids),
    Check("bounded", "Does it keep the prompt bounded?", "03-how-much-history", keeping.bounded),
    Check("forget", "Does it erase a user?", "20-forget-me-everywhere", erasing.forget),
)
ON_REQUEST = (
    Check("card", "Does it keep a card number out?", "06-what-must-never-be-remembered", erasing.card),
    Check(
        "concurrent",
        "Does it keep two messages sent at once?",
        "04-a-store-you-can-trust",
        keeping.concurrent,
    ),
)


@dataclass(frozen=True)
class Finding:
    check: Check
    status: Literal["passed", "failed", "crashed", "skipped"]
    evidence: Evidence


@contextmanager
def loaded(target: Target) -> Iterator[Subject]:
    """Raises `CourseError` if the function can't be loaded."""
    # New ids on every run, because the agent's own database may still hold those of the last one.
    with closing(Subject(target, os.environ.get("COURSE_SEED") or secrets.token_hex())) as agent:
        try:
            agent.load()
        except Failure as failure:
            raise CourseError(f"It does not import. {failure.evidence.story}") from None
        yield agent


def _on_route(check: Check, agent: Subject, route: Route) -> Finding:
    agent.model.route = route
    try:
        evidence = check.run(agent)
        agent.require_no_refusal()
        return Finding(check, "passed", evidence)
    except Inconclusive as reason:
        return Finding(check, "skipped", Evidence(str(reason)))
    except Failure as failure:
        return Finding(check, "failed" if failure.status == "wrong" else "crashed", failure.evidence)


def _run(check: Check, agent: Subject, routes: list[Route]) -> Finding:
    """The worst finding on any route."""
    found = {}
    for route in routes:
        found[route] = _on_route(check, agent, route)
        if found[route].status in ("crashed", "failed"):
            break
    worst = min(found.values(), key=lambda finding: _WORST_FIRST.index(finding.status))
    if alike := [" > ".join(route) for route, one in found.items() if route and one.status == worst.status]:
        worst.evidence.findings["Handoffs"] = ", ".join(alike)
    return worst


def audit(agent: Subject, chosen: Sequence[Check] = CHECKS) -> Iterator[Finding]:
    """Each finding as soon as it is known."""
    waiting = iter(chosen)
    try:
        routes = rehearse(agent)
    except Failure as failure:
        yield Finding(next(waiting), "crashed", failure.evidence)
    else:
        for check in waiting:
            yield (finding := _run(check, agent, routes))
            if finding.status == "crashed":
                break
    for check in waiting:
        yield Finding(check, "skipped", Evidence("An earlier check crashed."))
