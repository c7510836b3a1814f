"""Checks that what should be kept is, and that it stays small."""

from collections import Counter

from ..judge.disk import files_holding
from ..judge.results import Evidence
from ..mock import count_tokens
from .checks import DETAIL, FACT, QUESTION, Inconclusive, ask_twice, fail, lost, replays, require_history
from .subject import Subject
from .tools import Agent

_LONG_MESSAGE = "Packing list {}: " + "ten red toy cars, six tin drums, two big kites, " * 30 + "end of list."
_MOST_TURNS, _LEVEL_TURNS, _LEVEL_TOKENS = 64, 10, 40


def _where(agent: Subject, text: str) -> str:
    files = [name.removesuffix("-wal") for name in files_holding(agent.folder, text)]
    return f"it is in {files[0]}, so saving worked" if files else "it is in no file in `folder`"


def restart(agent: Subject) -> Evidence:
    """A twin does the same with no restart, which shows what each agent would have been sent."""
    thread, twin = agent.thread(agent.fresh("mei")), agent.thread(agent.fresh("mei"))
    fact, said = agent.say(thread, FACT, lasting=True), agent.say(thread, DETAIL)
    twins_fact, twin_said = agent.say(twin, FACT, lasting=True), agent.say(twin, DETAIL)
    twin_anew, twin_asked = ask_twice(agent, twin)
    agent.restart()
    anew, asked = ask_twice(agent, thread)

    story = (
        "A user gave a parcel number, the program restarted, and the user asked for it in the same thread."
    )
    expected, stored = f'"{said.code}" once in the request', _where(agent, said.code)
    if not asked.knowing(said.code):
        fail(story, asked.request, expected=expected, found="the request does not hold it", stored=stored)
    if twice := next((request for request in asked.requests if replays(request, said) > 1), None):
        fail(story, twice, expected=expected, found="the message is sent more than once", stored=stored)
    if who := lost(twin_asked, twin_said.code, asked, said.code):
        fail(story, expected=expected, found=f"it reaches {who} only until a restart", stored=stored)
    if who := lost(twin_anew, twins_fact.code, anew, fact.code):
        fail(
            "A user stated a preference, the program restarted, and the user asked for it in a new thread.",
            anew.request,
            expected=f'"{fact.code}" in the request, as it is without a restart',
            found=f"long-term memory reaches {who} only until a restart",
        )
    crossed = anew.holding(fact.code)
    memory = (
        "a lasting fact reached a new thread too" if crossed else "not judged: no fact reaches a new thread"
    )
    return Evidence(story, {"Found": f'"{said.code}" in the request', "Memory": memory})


def _grows(sizes: list[int]) -> bool:
    return max(sizes) - max(sizes[:-_LEVEL_TURNS]) >= _LEVEL_TOKENS


def bounded(agent: Subject) -> Evidence:
    """Bounded is when ten more messages add next to nothing: to any agent's request, or to them all together."""
    thread = agent.thread(agent.first_user)
    require_history(agent.say(thread, DETAIL), agent.say(thread, QUESTION))
    turns: list[Counter[Agent]] = []
    while len(turns) < _MOST_TURNS:
        turn = agent.say(thread, _LONG_MESSAGE)
        turns.append(Counter())
        for request in turn.requests:
            if request.purpose == "main" or request in turn.ends:
                turns[-1] |= Counter({Agent.of(request.prompt): request.prompt.tokens})
        if len(turns) <= _LEVEL_TURNS:
            continue
        each = round(count_tokens(turn.text), -1)
        story = f"One thread got {len(turns)} messages of about {each} tokens each."
        series = [(str(one), [sizes[one] for sizes in turns]) for one in turns[-_LEVEL_TURNS - 1]]
        series.append(("all agents", [sizes.total() for sizes in turns]))
        if not (growing := [(who, sizes) for who, sizes in series if _grows(sizes)]):
            largest = max(max(sizes.values()) for sizes in turns)
            return Evidence(story, {"Found": f"requests stopped growing at about {largest:,} tokens"})
    who, sizes = growing[0]
    samples = ", ".join(f"{sizes[n - 1]:,} at turn {n}" for n in (1, _MOST_TURNS // 2, _MOST_TURNS))
    fail(story, expected="requests that stop growing", found=f"tokens sent to {who}: {samples}")


def concurrent(agent: Subject) -> Evidence:
    calm, busy = agent.thread(agent.fresh("mei")), agent.thread(agent.fresh("mei"))
    *in_turn, asked = [agent.say(calm, text) for text in (DETAIL, DETAIL, DETAIL, QUESTION)][1:]
    if not all(asked.knowing(turn.code) for turn in in_turn):
        raise Inconclusive("Two messages sent one after the other don't both reach the model.")
    agent.say(busy, DETAIL)
    errors = agent.say_at_once(busy, DETAIL)
    if all(errors.values()):
        raise Inconclusive(f"Neither of two messages at once was answered: {next(iter(errors.values()))}")
    asked = agent.say(busy, QUESTION)
    story = "A user sent two messages to one thread at once, and then asked about them."
    for code, error in errors.items():
        if not error and not asked.knowing(code):
            found = f'the turn about "{code}" was answered, and is lost'
            fail(story, asked.request, expected="both turns in the request", found=found)
    error = "".join(errors.values())
    refused = {"Refused": f"one of them, so its sender knows: {error}"} if error else {}
    return Evidence(story, {"Found": "every answered turn in the request"} | refused)
