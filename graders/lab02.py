"""Lab 02: each pair of user and thread is a conversation of its own, whatever the two ids hold."""

import re
from dataclasses import dataclass

from labkit.grading import Exercise, Lab, Request, Trial, files_holding, read_tables

from .story import orders, say, sellers, threads

QUESTION = "What is my order number?"
_USUAL_SEPARATORS = ("", ":", "/", "|", "_", "-", ".", "#", " ", "::", "__")

Ids = tuple[str, str]


@dataclass(frozen=True)
class Chat:
    """A conversation, known in a request by the order number that was given in it."""

    user: str
    thread: str
    order: str

    def __str__(self) -> str:
        return f"user `{self.user!r}`, thread `{self.thread!r}`"


class Desk:
    """Opens conversations, and checks every request against all of them."""

    def __init__(self, t: Trial) -> None:
        self._t = t
        self._orders = orders(t, 100)
        self._chats: dict[Ids, Chat] = {}

    def open(self, story: str, *pairs: Ids) -> list[Chat]:
        """Give an order number in each conversation."""
        for ids in pairs:
            if ids not in self._chats:
                chat = self._chats[ids] = Chat(*ids, self._orders.pop())
                self._send(story, chat, f"My order number is {chat.order}.")
        return [self._chats[ids] for ids in pairs]

    def ask(self, story: str, *chats: Chat) -> None:
        """Ask for it again."""
        for chat in chats:
            request = self._send(story, chat, QUESTION)
            times = request.count(chat.order, "user") + request.count(chat.order, "system")
            if times != 1:
                found = f"it is there {times} times" if times else "it is missing"
            elif not any(item.role == "assistant" for item in request.items):
                found = "the assistant's replies are missing"
            else:
                continue
            expected = f'its own history, with "{chat.order}" once'
            self._fail(story, chat, request, [chat.order], expected=expected, found=found)

    def _send(self, story: str, chat: Chat, text: str) -> Request:
        call = say(self._t, chat.user, chat.thread, text)
        for request in call.requests:
            for other in self._chats.values():
                if other != chat and other.order in request:
                    whose = "another thread" if other.user == chat.user else "another seller"
                    found = f'"{other.order}", from {whose}: {other}'
                    expected = "only this conversation's messages"
                    self._fail(story, chat, request, [other.order], expected=expected, found=found)
        return call.last

    def _fail(self, story: str, chat: Chat, request: Request, mark: list[str], **findings: str) -> None:
        folder = self._t.folder if len(self._chats) <= 5 else None  # Any more is too much to read.
        findings = {"speaking": str(chat), **findings}
        self._t.fail(story, request=request, folder=folder, mark=mark, rows=(), **findings)


def _joint(t: Trial, chat: Chat) -> tuple[str, bool]:
    """What stands between the two ids in the store, and whether the thread comes first.

    This only aims the next ids at the answer's own separator. The verdict rests on the requests.
    """
    tables = read_tables(t.folder)
    texts = [table.file for table in tables]
    texts += [str(cell) for table in tables for row in table.rows for cell in row.values()]
    user, thread = re.escape(chat.user), re.escape(chat.thread)
    seen = [
        (match[1], thread_first)
        for thread_first, pattern in (
            (False, f"{user}(.{{0,20}}?){thread}"),
            (True, f"{thread}(.{{0,20}}?){user}"),
        )
        for text in texts
        if (match := re.search(pattern, text, re.S))
    ]
    # A hashed key shows nothing. `_splits` tries the usual separators with the user first.
    return min(seen, key=lambda joint: len(joint[0]), default=(":", True))


def _twins(name: str, joint: str, thread_first: bool) -> list[Ids]:
    """Three pairs of conversations that share a key if `joint` is left bare, doubled or backslashed."""
    pairs = [
        (f"{name}{joint}eu", "returns"),
        (name, f"eu{joint}returns"),
        (f"{name}2{joint}", "duty"),
        (f"{name}2", f"{joint}duty"),
        (f"{name}3\\", f"eu{joint}toys"),
        (f"{name}3{joint}eu\\", "toys"),
    ]
    if joint.startswith(
        ("/", "\\")
    ):  # An id that starts like this would lead a careless path out of `folder`.
        del pairs[2:4]
    return [(second, first) if thread_first else (first, second) for first, second in pairs]


def _splits(name: str) -> list[Ids]:
    """One conversation, then one for each usual separator that would share its key."""
    user = name + "".join(f"{separator}{n}" for n, separator in enumerate(_USUAL_SEPARATORS))
    pairs = [(user, "vat")]
    for n, separator in enumerate(_USUAL_SEPARATORS):
        at = user.index(f"{separator}{n}", len(name))
        pairs.append((user[:at], f"{user[at + len(separator) :]}{separator}vat"))
    return pairs


def _lookalikes(word: str, joint: str) -> list[str]:
    """Ids that become one if they are lower-cased, trimmed, slugified or escaped by halves."""
    percent = "".join(f"%{byte:02X}" for byte in joint.encode())
    marks = dict.fromkeys(["_", "-", ".", "", joint, percent])
    return [*(f"{word}{mark}uk" for mark in marks), f"{word}_UK", f"{word}_uk ", f"{word}玩具", f"{word}电池"]


def symptom(t: Trial) -> None:
    (one, two), (thread, second), numbers = sellers(t, 2), threads(t, 2), orders(t, 3)
    chats = [
        Chat(one.id, thread, numbers[0]),
        Chat(two.id, thread, numbers[1]),
        Chat(one.id, second, numbers[2]),
    ]
    for chat in chats:
        say(t, chat.user, chat.thread, f"My order number is {chat.order}.")
    t.scene(
        f"Three conversations were each given an order number. Then {one.name} asked for it in the first. "
        f"Only {numbers[0]} belongs in the request.",
        rows=[{"user_id": chat.user, "thread_id": chat.thread, "order number": chat.order} for chat in chats],
        request=say(t, one.id, thread, QUESTION).last,
        folder=t.folder,
        mark=numbers[1:],
    )


def check(t: Trial) -> None:
    (one, two, three), (thread, second) = sellers(t, 3), threads(t, 2)
    desk = Desk(t)

    story = f"{one.name} and {two.name} each gave an order number, in threads that have the same id."
    plain = desk.open(story, (one.id, thread), (two.id, thread))
    desk.ask(f"{story} Then each asked for it.", *plain)
    plain += desk.open(f"{one.name} opened a second thread.", (one.id, second))
    t.program.restart()
    desk.ask("The program restarted, and each conversation was asked for its order number.", *plain)
    if not files_holding(t.folder, plain[0].order):
        story = (
            "The conversations came back, but not from `folder`, the one place that survives a deployment."
        )
        t.fail(story, expected=f'"{plain[0].order}" in a file in `folder`', found="it is in none")

    joint, thread_first = _joint(t, plain[0])
    name = three.name.lower()
    story = "Two conversations have ids that differ, but read the same once they are joined."
    twins = _twins(name, joint, thread_first)
    for pair in zip(twins[::2], twins[1::2], strict=True):
        desk.ask(story, desk.open(story, *pair)[0])
    desk.ask(story, desk.open(story, *_splits(f"{name}-shop"))[0])

    story = "Some ids differ only in letter case, punctuation, spaces or Chinese characters."
    by_thread = desk.open(story, *((two.id, alike) for alike in _lookalikes("stock", joint)))
    by_user = desk.open(story, *((alike, thread) for alike in _lookalikes(name, joint)))
    t.program.restart()
    desk.ask(
        f"{story} The program restarted, and each was asked for its order number.", *by_user, *by_thread[-4:]
    )


_ONE_TO_ONE = (
    "Build the id from both, so that you could get both back from it. `json.dumps` of a list does that. So does "
    '`urllib.parse.quote(part, safe="")` on each part, joined with a colon.'
)

LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Look at the right side of the drawing. How many different session ids are there, and who chose them?",
                "A run with no session id gets one that sticks to the shared agent. `user_id` is no part of the key, "
                "and a thread's id is unique only within one seller.",
                f"Pass `session_id=` to `arun`. {_ONE_TO_ONE}",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Three conversations took place. Count the sessions on the right side of the drawing.",
                "A session knows nothing but its id. Two conversations stay apart only if their ids differ, "
                "whatever characters the user's id and the thread's id hold.",
                f"The first argument of `SQLiteSession` is that id. {_ONE_TO_ONE}",
            ),
        ),
    ]
)
