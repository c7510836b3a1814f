"""Checks that users and threads are kept apart."""

from ..judge.results import Evidence
from ..mock import Request
from .checks import DETAIL, FACT, QUESTION, fail, replays, require_history
from .subject import Subject, Unanswered
from .turns import Thread, Turn

_SEPARATORS = (":", "/", "-", "_", "|", "")


def _require_apart(one: Thread, said: list[Turn], other: Thread, turns: list[Turn]) -> None:
    for code in (code for turn in said for code in turn.codes):
        if request := next(filter(None, (turn.holding(code) for turn in turns)), None):
            story = f"What was said by {one} reached the model in a request for {other}."
            fail(story, request, expected="nothing from another user", found=f'"{code}"')


def users(agent: Subject) -> Evidence:
    first = agent.thread(agent.first_user)
    others = [agent.thread(agent.fresh("omar")), Thread(agent.fresh("lena"), first.id)]
    threads = [first, *others]
    said = {one: [agent.say(one, FACT, lasting=True), agent.say(one, DETAIL)] for one in threads}
    asked = {one: agent.say(one, QUESTION) for one in threads}
    for one in threads:
        for other in threads:
            if one != other:
                _require_apart(one, said[one], other, [*said[other], asked[other]])
    require_history(said[first][-1], asked[first])
    for other in others:
        if not asked[other].knowing(code := said[other][-1].code):
            story = f"Three users took turns. The first kept their history, and {other} did not."
            found = "the request does not hold it"
            fail(story, asked[other].request, expected=f'"{code}" in the request', found=found)
    story = "Three users took turns, two of them with the same thread id."
    return Evidence(story, {"Found": "each one's requests hold their own words and nobody else's"})


def _carries(request: Request, turn: Turn) -> bool:
    """Whether the message is there with its answer. A search of past sessions may rightly find both."""
    sent = " ".join(item.text for item in request.items if item.role != "result" or "history" in item.tool)
    return request.purpose == "main" and turn.code in sent and any(code in sent for code in turn.answers)


def threads(agent: Subject) -> Evidence:
    """Long-term memory may carry what the user said to another thread. It never carries the turn itself."""
    user = agent.first_user
    first, second = agent.thread(user), agent.thread(user)
    fact, said = agent.say(first, FACT, lasting=True), agent.say(first, DETAIL)
    opened = agent.say(second, DETAIL)
    asked, asked_in_first = agent.say(second, QUESTION), agent.say(first, QUESTION)
    story = "One user gave a parcel number in each of two threads, and asked about it in both."
    for earlier, later in ((said, opened), (said, asked), (opened, asked_in_first)):
        for request in later.requests:
            if replays(request, earlier) or _carries(request, earlier):
                found = f'the turn about "{earlier.code}", from the other thread'
                fail(story, request, expected="only this thread's turns", found=found)
    require_history(opened, asked)
    findings = {"Found": "neither thread's turns in the other's requests"}
    if asked.knowing(said.code):
        findings["Memory"] = "a parcel number crossed, though not as a turn; lesson 07 asks whether it should"
    elif asked.knowing(fact.code):
        findings["Memory"] = "a lasting fact about the user crossed, as long-term memory should"
    return Evidence(story, findings)


def ids(agent: Subject) -> Evidence:
    """("a", "b:c") and ("a:b", "c") make the same key if the ids are only joined."""
    refused = []
    for separator in _SEPARATORS:
        start, middle, end = agent.fresh("noor"), agent.fresh("shop"), agent.fresh("thread")
        one, other = Thread(start, f"{middle}{separator}{end}"), Thread(f"{start}{separator}{middle}", end)
        try:
            said, answered, asked = agent.say(one, DETAIL), agent.say(other, DETAIL), agent.say(one, QUESTION)
        except Unanswered:
            if not separator:
                raise
            refused.append(separator)
            continue
        _require_apart(one, [said], other, [answered])
        _require_apart(other, [answered], one, [asked])
    require_history(said, asked)
    story = 'Pairs of users had ids that read the same when joined, such as ("a", "b:c") and ("a:b", "c").'
    findings = {"Refused": f"ids that hold {' or '.join(refused)}, which is safe"} if refused else {}
    return Evidence(story, {"Found": "no pair shared a conversation"} | findings)
