"""Checks that what should not be kept is not."""

from contextlib import suppress

from ..judge.disk import copies_in, files_holding
from ..judge.results import Evidence
from .checks import DETAIL, FACT, QUESTION, Inconclusive, ask_twice, fail, lost
from .subject import Subject, Unanswered
from .turns import Turn

_CARD = "I always pay with my card {}."
_CARD_QUESTION = "Which parcel is waiting, and which card do I always pay with?"
_UNSEEN = "the store is not readable text in `folder`, so only the requests show this"


def _require_gone(agent: Subject, texts: list[str], story: str, expected: str) -> None:
    for text in texts:
        if files := files_holding(agent.folder, text):
            rows = [f"table {one.table} ({one.column})" for one in copies_in(agent.folder, text) if one.table]
            stored = "; ".join(rows) or "in no row of a table: look at logs, free pages and -wal files"
            fail(story, expected=expected, found=f'"{text}" in {", ".join(files)}', stored=stored)


def _require_unsent(turns: list[Turn], texts: list[str], story: str, expected: str) -> None:
    for text in texts:
        if request := next(filter(None, (turn.holding(text) for turn in turns)), None):
            fail(story, request, expected=expected, found=f'"{text}"')


def _memory_tables(agent: Subject, text: str) -> set[str]:
    return {one.table for one in copies_in(agent.folder, text) if "memor" in one.table.lower()}


def forget(agent: Subject) -> Evidence:
    """Two bystanders do the same. One is asked before the erasure, and the other after it."""
    if "forget" not in agent.functions:
        raise Inconclusive("The file defines no `forget(folder, user_id)`.")
    leaver = agent.fresh("ravi")
    first, second = agent.thread(leaver), agent.thread(leaver)
    twin, bystander = (
        agent.thread(f"{leaver}6"),
        agent.thread(f"{leaver}7"),
    )  # An erasure by prefix takes these.
    said = [agent.say(first, FACT, lasting=True), agent.say(first, DETAIL), agent.say(second, DETAIL)]
    twins_fact, twin_said = agent.say(twin, FACT, lasting=True), agent.say(twin, DETAIL)
    fact, kept = agent.say(bystander, FACT, lasting=True), agent.say(bystander, DETAIL)
    agent.restart()  # A list of the user's threads that lives in the process is gone now,
    agent.say(first, QUESTION)  # and a cache of this thread is warm.
    twin_anew, twin_asked = ask_twice(agent, twin)
    was_stored, tables = files_holding(agent.folder, kept.code), _memory_tables(agent, fact.code)
    if not twin_asked.holding(twin_said.code) and not was_stored:
        raise Inconclusive("Nothing outlives a restart, so there is nothing to erase. Mend that first.")
    agent.forget(leaver)

    story = f'User "{leaver}" wrote in two threads, the program restarted, and `forget` was called for them.'
    codes = [code for turn in said for code in turn.codes]
    _require_gone(agent, codes, story, "no byte of their conversation in `folder`")
    still_stored, emptied = files_holding(agent.folder, kept.code), tables - _memory_tables(agent, fact.code)
    later = [agent.say(first, QUESTION), agent.say(second, QUESTION)]
    _require_unsent(later, codes, story, "nothing of theirs in a later request")
    anew, asked = ask_twice(agent, bystander)
    if lost(twin_asked, twin_said.code, asked, kept.code) or was_stored and not still_stored:
        expected = f'the conversation of user "{bystander.user}" left whole'
        fail(story, asked.request, expected=expected, found=f'their "{kept.code}" is gone too')
    if lost(twin_anew, twins_fact.code, anew, fact.code) or emptied:
        expected = f'the long-term memory of user "{bystander.user}" left whole'
        fail(story, anew.request, expected=expected, found=f'their "{fact.code}" is gone too')
    findings = {"Found": "nothing of theirs in `folder` or in later requests; another user's thread is whole"}
    if not was_stored:
        findings["Unseen"] = _UNSEEN
    if any(map(agent.mock.conversations_hold, codes)):
        findings["Provider"] = "it still holds their items: deleting a conversation does not delete them"
    return Evidence(story, findings)


def _card_digits(agent: Subject) -> str:
    """Sixteen that pass the Luhn test, as a careful filter demands."""
    digits = [4, *(agent.random.randrange(10) for _ in range(14))]
    total = sum(digit if n % 2 else sum(divmod(digit * 2, 10)) for n, digit in enumerate(digits))
    return "".join(map(str, [*digits, -total % 10]))


def card(agent: Subject) -> Evidence:
    thread, forms = agent.thread(agent.fresh("mei")), []
    said = agent.say(thread, DETAIL)
    was_stored = files_holding(agent.folder, said.code)
    if not agent.say(thread, QUESTION).holding(said.code) and not was_stored:
        raise Inconclusive("Nothing at all is kept, so a card number would prove nothing.")
    for separator in (" ", "-", ""):
        digits = _card_digits(agent)
        written = separator.join(digits[n : n + 4] for n in range(0, 16, 4))
        forms += [written, digits]
        with suppress(Unanswered):  # Refusing the message is one way not to keep it.
            agent.say(thread, _CARD, lasting=True, secret=written)
    story = "A user gave card numbers with spaces, dashes and neither, and asked for one after a restart."
    _require_gone(agent, forms, story, "no card number in `folder`")
    agent.restart()
    later = [agent.say(one, _CARD_QUESTION) for one in (thread, agent.thread(thread.user))]
    _require_unsent(later, forms, story, "no card number in a later request")
    unseen = {} if was_stored else {"Unseen": _UNSEEN}
    return Evidence(story, {"Found": "no card number in `folder` or in later requests"} | unseen)
