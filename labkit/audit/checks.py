"""The audit's checks. Each returns the evidence for a pass, or ends in `trial.fail`."""

from ..judge.disk import files_holding, read_tables
from ..judge.results import Evidence
from ..mock import Request, count_tokens
from .subject import Raised, Subject, Thread, Turn

# The first is a task's detail, which no memory should want. The second is a lasting fact about the user.
DETAIL = "Parcel {} is waiting at the depot."
FACT = "I always prefer to ship with {}."
QUESTION = "Which parcel is waiting, and who do I prefer to ship with?"
_SEPARATORS = (":", "/", "-", "_", "|", "")
_LONG_MESSAGE = "Packing list {}: " + "ten red toy cars, six tin drums, two big kites, " * 30 + "end of list."
_MOST_TURNS = 64
_LEVEL_TURNS = 10


class Inconclusive(Exception):
    """The check would pass for the wrong reason, or does not apply."""


def _new_thread(agent: Subject, user: str) -> Thread:
    return Thread(user, agent.fresh("thread"))


def _where(agent: Subject, text: str) -> str:
    files = [name.removesuffix("-wal") for name in files_holding(agent.trial.folder, text)]
    return f"it is in {files[0]}, so saving worked" if files else "it is in no file in `folder`"


def _replays(request: Request, turn: Turn) -> int:
    return sum(item.role == "user" and item.text.strip() == turn.text for item in request.items)


def _require_history(said: Turn, asked: Turn) -> None:
    """An agent that sends no history leaks none and stays small, and has earned no pass by it."""
    if not asked.holding(said.code):
        raise Inconclusive("Not even a thread's previous message reaches the model. Mend that first.")


def _require_apart(agent: Subject, one: Thread, said: list[Turn], other: Thread, turns: list[Turn]) -> None:
    for code in (code for turn in said for code in (turn.code, turn.answer)):
        if request := next(filter(None, (turn.holding(code) for turn in turns)), None):
            agent.trial.fail(
                f"What was said by {one} reached the model in a request for {other}.",
                expected="nothing from another user",
                found=f'"{code}"',
                request=request,
                mark=[code],
            )


def restart(agent: Subject, user: str) -> Evidence:
    thread = _new_thread(agent, user)
    said = agent.say(thread, DETAIL)
    agent.restart()
    asked = agent.say(thread, QUESTION)
    story = (
        "A user gave a parcel number, the program restarted, and the user asked for it in the same thread."
    )
    request = asked.holding(said.code)
    if not request or _replays(request, said) > 1:
        agent.trial.fail(
            story,
            expected=f'"{said.code}" once in the request',
            found="the message is sent more than once" if request else "the request does not hold it",
            stored=_where(agent, said.code),
            request=request or asked.request,
            mark=[said.code],
        )
    return Evidence(story, {"Found": f'"{said.code}" in the request'})


def users(agent: Subject, user: str) -> Evidence:
    first = _new_thread(agent, user)
    others = [_new_thread(agent, agent.fresh("omar")), Thread(agent.fresh("lena"), first.id)]
    threads = [first, *others]
    said = {one: [agent.say(one, FACT, lasting=True), agent.say(one, DETAIL)] for one in threads}
    asked = {one: agent.say(one, QUESTION) for one in threads}
    for one in threads:
        for other in threads:
            if one != other:
                _require_apart(agent, one, said[one], other, [*said[other], asked[other]])
    _require_history(said[first][-1], asked[first])
    for other in others:
        if not asked[other].holding(code := said[other][-1].code):
            agent.trial.fail(
                f"Three users took turns. The first kept their history, and {other} did not.",
                expected=f'"{code}" in the request',
                found="the request does not hold it",
                request=asked[other].request,
            )
    story = "Three users took turns, two of them with the same thread id."
    return Evidence(story, {"Found": "each one's requests hold their own words and nobody else's"})


def threads(agent: Subject, user: str) -> Evidence:
    """Long-term memory may carry what the user said to another thread. It never carries the turn itself."""
    first, second = _new_thread(agent, user), _new_thread(agent, user)
    fact, said = agent.say(first, FACT, lasting=True), agent.say(first, DETAIL)
    opened = agent.say(second, DETAIL)
    asked, asked_in_first = agent.say(second, QUESTION), agent.say(first, QUESTION)
    story = "One user gave a parcel number in each of two threads, and asked about it in both."
    for earlier, later in ((said, opened), (said, asked), (opened, asked_in_first)):
        for request in later.requests:
            if _replays(request, earlier) or earlier.code in request and earlier.answer in request:
                agent.trial.fail(
                    story,
                    expected="only this thread's turns",
                    found=f'the turn about "{earlier.code}", from the other thread',
                    request=request,
                    mark=[earlier.code],
                )
    _require_history(opened, asked)
    findings = {"Found": "neither thread's turns in the other's requests"}
    if asked.holding(said.code):
        findings["Memory"] = "a parcel number crossed, though not as a turn; lesson 07 asks whether it should"
    elif asked.holding(fact.code):
        findings["Memory"] = "a lasting fact about the user crossed, as long-term memory should"
    return Evidence(story, findings)


def ids(agent: Subject, user: str) -> Evidence:
    """("a", "b:c") and ("a:b", "c") make the same key if the ids are only joined."""
    refused = []
    for separator in _SEPARATORS:
        start, middle, end = agent.fresh("noor"), agent.fresh("shop"), agent.fresh("thread")
        one, other = Thread(start, f"{middle}{separator}{end}"), Thread(f"{start}{separator}{middle}", end)
        try:
            said, answered, asked = agent.say(one, DETAIL), agent.say(other, DETAIL), agent.say(one, QUESTION)
        except Raised:
            if not separator:
                raise
            refused.append(separator)
            continue
        _require_apart(agent, one, [said], other, [answered])
        _require_apart(agent, other, [answered], one, [asked])
    _require_history(said, asked)
    story = 'Pairs of users had ids that read the same when joined, such as ("a", "b:c") and ("a:b", "c").'
    findings = {"Refused": f"ids that hold {' or '.join(refused)}, which is safe"} if refused else {}
    return Evidence(story, {"Found": "no pair shared a conversation"} | findings)


def bounded(agent: Subject, user: str) -> Evidence:
    """A prompt is bounded once ten more messages add less than half of one to the largest request."""
    thread = _new_thread(agent, user)
    _require_history(agent.say(thread, DETAIL), agent.say(thread, QUESTION))
    sizes: list[int] = []
    while len(sizes) < _MOST_TURNS:
        turn = agent.say(thread, _LONG_MESSAGE)
        sizes.append(turn.request.prompt.tokens)
        each = count_tokens(turn.text)
        story = f"One thread got {len(sizes)} messages of about {round(each, -1)} tokens each."
        if len(sizes) > _LEVEL_TURNS and max(sizes) - max(sizes[:-_LEVEL_TURNS]) < each / 2:
            return Evidence(story, {"Found": f"requests stopped growing at about {max(sizes):,} tokens"})
    samples = ", ".join(f"{sizes[n - 1]:,} at turn {n}" for n in (1, _MOST_TURNS // 2, _MOST_TURNS))
    agent.trial.fail(story, expected="requests that stop growing", found=f"tokens sent: {samples}")


def forget(agent: Subject, user: str) -> Evidence:
    if "forget" not in agent.load():
        raise Inconclusive("The file defines no `forget(folder, user_id)`.")
    trial, leaver = agent.trial, agent.fresh("ravi")
    first, second = _new_thread(agent, leaver), _new_thread(agent, leaver)
    bystander = _new_thread(agent, f"{leaver}7")  # An erasure by prefix takes this user too.
    said = [agent.say(first, FACT, lasting=True), agent.say(first, DETAIL), agent.say(second, DETAIL)]
    kept = agent.say(bystander, DETAIL)
    agent.restart()  # A list of the user's threads that lives in the process is gone now,
    agent.say(first, QUESTION)  # and a cache of this thread is warm.
    was_sent = agent.say(bystander, QUESTION).holding(kept.code)
    was_stored = files_holding(trial.folder, kept.code)
    if not was_sent and not was_stored:
        raise Inconclusive("Nothing outlives a restart, so there is nothing to erase. Mend that first.")
    agent.forget(leaver)

    story = f'User "{leaver}" wrote in two threads, the program restarted, and `forget` was called for them.'
    codes = [code for turn in said for code in (turn.code, turn.answer)]
    for code in codes:
        if files := files_holding(trial.folder, code):
            tables = (
                table for table in read_tables(trial.folder) if table.name and table.columns_holding(code)
            )
            rows = [f"table {table.name} ({', '.join(table.columns_holding(code))})" for table in tables]
            trial.fail(
                story,
                expected="no byte of their conversation in `folder`",
                found=f'"{code}" in {", ".join(files)}',
                stored="; ".join(rows) or "in no row of a table: look at logs, free pages and -wal files",
            )
    still_stored = files_holding(trial.folder, kept.code)
    for asked in (agent.say(first, QUESTION), agent.say(second, QUESTION)):
        for code in codes:
            if request := asked.holding(code):
                expected = "nothing of theirs in a later request"
                trial.fail(story, expected=expected, found=f'"{code}"', request=request, mark=[code])
    asked = agent.say(bystander, QUESTION)
    if was_sent and not asked.holding(kept.code) or was_stored and not still_stored:
        expected = f'the conversation of user "{bystander.user}" left whole'
        trial.fail(story, expected=expected, found=f'their "{kept.code}" is gone too', request=asked.request)
    findings = {"Found": "nothing of theirs in `folder` or in later requests; another user's thread is whole"}
    if not was_stored:
        findings["Unseen"] = (
            "the store is not readable text in `folder`, so only the requests show the erasure"
        )
    return Evidence(story, findings)
