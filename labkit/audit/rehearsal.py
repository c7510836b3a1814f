"""Before the checks: finding verdicts that get past the guardrails, and a route to each agent."""

from itertools import islice

from .checks import DETAIL
from .subject import Subject, Unanswered
from .tools import Agent, kind_of
from .turns import Turn

Route = tuple[str, ...]
_MOST_TRIES, MOST_ROUTES = 40, 12
_RETURNED = 2


def _try(agent: Subject) -> tuple[tuple[int, int], Turn, Unanswered | None]:
    """How far a message gets: whether an answer was returned or only stored, then how many agents it met."""
    try:
        turn, failure = agent.say(agent.thread(agent.first_user), DETAIL), None
    except Unanswered as unanswered:
        turn, failure = unanswered.turn, unanswered
    answered = 0 if failure else _RETURNED if agent.returned else 1
    return (answered, len({Agent.of(request.prompt) for request in turn.requests})), turn, failure


def _get_through(agent: Subject) -> Turn:
    verdicts = agent.model.verdicts
    best, turn, failure = _try(agent)
    kept, others = verdicts.chosen, verdicts.alternatives()
    for _ in range(_MOST_TRIES):
        if best[0] == _RETURNED or (other := next(others, None)) is None:
            break
        verdicts.chosen = other
        if (tried := _try(agent))[0] > best:
            (best, turn, failure), kept, others = tried, other, verdicts.alternatives()
    verdicts.chosen = kept
    if failure:
        raise failure
    return turn


def rehearse(agent: Subject) -> list[Route]:
    """The handoffs that lead to each agent. Without any there is one route, which is empty."""
    routes: list[Route] = [()]
    for route in islice(routes, MOST_ROUTES + 1):
        agent.model.route = route
        for request in _get_through(agent).requests:
            for tool, spec in request.prompt.tools.items():
                if kind_of(spec) == "handoff" and not any(tool in known for known in routes):
                    routes.append((*route, tool))
    return routes[1 : MOST_ROUTES + 1] or routes
