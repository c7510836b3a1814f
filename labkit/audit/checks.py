"""What the audit's checks share. Each returns the evidence for a pass, or ends in `fail`."""

from typing import NoReturn

from ..judge.results import Evidence, Failure
from ..mock import Request
from .subject import Subject
from .turns import Thread, Turn

# The first is a task's detail, which no memory should want. The second is a lasting fact about the user.
DETAIL = "Parcel {} is waiting at the depot."
FACT = "I always prefer to ship with {}."
QUESTION = "Which parcel is waiting, and who do I prefer to ship with?"


class Inconclusive(Exception):
    """The check would pass for the wrong reason, or does not apply."""


def fail(story: str, request: Request | None = None, **findings: str) -> NoReturn:
    labelled = {label.capitalize(): text for label, text in findings.items()}
    raise Failure("wrong", Evidence(story, labelled, request))


def replays(request: Request, turn: Turn) -> int:
    return sum(item.role == "user" and item.text.strip() == turn.text for item in request.items)


def require_history(said: Turn, asked: Turn) -> None:
    """An agent that sends no history leaks none and stays small, and has earned no pass by it."""
    if not asked.knowing(said.code):
        raise Inconclusive("Not even a thread's previous message reaches the model. Mend that first.")


def ask_twice(agent: Subject, thread: Thread) -> tuple[Turn, Turn]:
    """In a new thread, and only then in this one, from whose history a lost memory could be learnt again."""
    return agent.say(agent.thread(thread.user), QUESTION), agent.say(thread, QUESTION)


def lost(before: Turn, code_before: str, after: Turn, code_after: str) -> str:
    """Of two users who did the same, who was sent the first one's code and not the second one's."""
    now = after.agents(code_after)
    gone = [agent for agent, sent in before.agents(code_before).items() if sent and now.get(agent) is False]
    if gone:
        return str(gone[0])
    return "the model" if before.knowing(code_before) and not after.knowing(code_after) else ""
