"""Conversations held through `reply`: each must get its own latest turns back, and nobody else's."""

from dataclasses import dataclass, field

from labkit.grading import Request, Trial, files_holding

from ..story import orders
from ..turns import say

QUESTION = "What is my order number?"

Ids = tuple[str, str]


@dataclass
class Chat:
    """A conversation, known by the order number given in it. `said` has messages and replies in turn."""

    user: str
    thread: str
    order: str
    said: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"user `{self.user!r}`, thread `{self.thread!r}`"


class Conversations:
    """Opens conversations, and checks every request against all of them."""

    def __init__(self, t: Trial) -> None:
        self._t = t
        self._orders = orders(t, 100)
        self.chats: dict[Ids, Chat] = {}

    def open(self, story: str, *pairs: Ids) -> list[Chat]:
        """Give an order number in each conversation."""
        for ids in pairs:
            if ids not in self.chats:
                chat = self.chats[ids] = Chat(*ids, self._orders.pop())
                self.send(story, chat, f"My order number is {chat.order}.")
        return [self.chats[ids] for ids in pairs]

    def ask(self, story: str, *chats: Chat) -> None:
        """Ask for it again."""
        for chat in chats:
            earlier = chat.said.copy()
            self._require_history(story, chat, earlier, self.send(story, chat, QUESTION))

    def send(self, story: str, chat: Chat, text: str) -> Request:
        call = say(self._t, chat.user, chat.thread, text)
        for request in call.requests:
            for other in self.chats.values():
                if other is not chat and other.order in request.prompt.text:
                    whose = "another thread" if other.user == chat.user else "another seller"
                    found = f'"{other.order}", from {whose}: {other}'
                    expected = "only this conversation's messages"
                    self._fail(story, chat, request, other.order, expected=expected, found=found)
        chat.said += [text, str(call.last.reply)]
        return call.last

    def require_in_folder(self, chat: Chat) -> None:
        if not files_holding(self._t.folder, chat.order):
            self._t.fail(
                "The conversation came back, but not from `folder`, the one place that survives a deployment.",
                expected=f'"{chat.order}" in a file in `folder`',
                found="it is in none",
            )

    def _require_history(self, story: str, chat: Chat, earlier: list[str], request: Request) -> None:
        """Both sides of the last two turns, once, as messages or as a transcript inside one.

        A reply may quote a message or repeat another reply, so "once" means as often as it was said.
        """
        for n, text in list(enumerate(earlier))[-4:]:
            least, most = ("\n".join([*lines, QUESTION]).count(text) for lines in (earlier[-4:], earlier))
            times = request.count(text)
            if not least <= times <= most:
                side = "the assistant's reply" if n % 2 else "the seller's message"
                self._fail(
                    story,
                    chat,
                    request,
                    chat.order,
                    expected=f'{side} "{text}", from turn {n // 2 + 1}, once in the request',
                    found=f"it is there {times} times" if times > most else "it is missing",
                    stored=self._where(text),
                )

    def _where(self, text: str) -> str:
        files = [name.removesuffix("-wal") for name in files_holding(self._t.folder, text)]
        return f"it is in {files[0]}, so saving worked" if files else "it is in no file in `folder`"

    def _fail(self, story: str, chat: Chat, request: Request, mark: str, **findings: str) -> None:
        folder = self._t.folder if len(self.chats) <= 5 else None  # Any more is too much to read.
        findings = {"speaking": str(chat), **findings}
        self._t.fail(story, request=request, folder=folder, mark=[mark], **findings)
