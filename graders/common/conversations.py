"""Conversations held through `reply`: each must get its own latest turns back, and nobody else's."""

import shutil
from dataclasses import dataclass, field

from labkit.grading import Request, Trial, files_holding, shorten, unpack

from ..story import orders, padded
from ..turns import say
from .joints import Ids

QUESTION = "What is my order number?"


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
    """Opens conversations, and checks every request against all of them.

    `leak` names the rule that another conversation's words break, and `loss` the one that missing turns do.
    """

    def __init__(self, t: Trial) -> None:
        self._t = t
        self._orders = orders(t, 100)
        self.chats: dict[Ids, Chat] = {}
        self.leak, self.loss = "apart", "history"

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
            self.send(story, chat, QUESTION)

    def go_on(self, story: str, chat: Chat, turns: int) -> None:
        """Three turns or more. The last three are one message twice over, and a long one."""
        notes = [f"Carton {n + 1} of order {chat.order} is packed." for n in range(turns - 3)]
        for text in [
            *notes,
            "Thanks.",
            "Thanks.",
            f"订单{chat.order}的装箱说明如下。" + padded("", 100, chinese=True) * 24,
        ]:
            self.send(story, chat, text)

    def send(self, story: str, chat: Chat, text: str) -> None:
        call = say(self._t, chat.user, chat.thread, text)
        for request in call.requests:
            for other in self.chats.values():
                if other is not chat and other.order in request.prompt.text:
                    whose = "another thread" if other.user == chat.user else "another seller"
                    found = f'"{other.order}", from {whose}: {other}'
                    expected = "only this conversation's messages"
                    self._fail(story, chat, request, other.order, self.leak, expected=expected, found=found)
        self._require_history(story, chat, text, call.last)
        chat.said += [text, str(call.last.reply)]

    def require_in_folder(self, chat: Chat) -> None:
        """The last step of a check, since it changes `t.folder`."""
        t = self._t
        self._require_kept(chat, "The conversation came back, but not from `folder`.")
        t.folder = t.new_folder()
        story = "The same process was then given another `folder`, for a new conversation."
        (new,) = self.open(story, (f"{chat.user}0", f"{chat.thread}0"))
        self._require_kept(new, story)

    def _require_kept(self, chat: Chat, story: str) -> None:
        """A store may be compressed or encrypted. Then emptying the folder must lose the conversation."""
        t = self._t
        if files_holding(t.folder, chat.order):
            return
        last = say(t, chat.user, chat.thread, f"Is {chat.order} on its way?").last
        if any(t.folder.iterdir()) and not any(item.on_server for item in last.items):
            t.program.restart()
            shutil.rmtree(t.folder)
            t.folder.mkdir()
            if chat.order not in say(t, chat.user, chat.thread, QUESTION).last:
                return
        t.fail(story, expected=f'"{chat.order}" in a file in `folder`', found="it is in none", broke="folder")

    def _require_history(self, story: str, chat: Chat, new: str, request: Request) -> None:
        """Both sides of the last two turns, once, as messages or as a transcript inside one.

        A reply may quote a message or repeat another reply, so "once" means as often as it was said.
        """
        earlier, summaries = chat.said, self._summaries_in(request)
        for n, text in list(enumerate(earlier))[-4:]:
            least, most = ("\n".join([*lines, new]).count(text) for lines in (earlier[-4:], earlier))
            most += max((summary.count(text) for summary in summaries), default=0)
            times = request.count(text)
            if not least <= times <= most:
                side = "the assistant's reply" if n % 2 else "the seller's message"
                self._fail(
                    story,
                    chat,
                    request,
                    chat.order,
                    self.loss,
                    expected=f'{side} "{shorten(text, 80)}", from turn {n // 2 + 1}, once in the request',
                    found=f"it is there {times} times" if times > most else "it is missing",
                    stored=self._where(text),
                )

    def _summaries_in(self, request: Request) -> list[str]:
        """The mock's summaries quote their source, which is no second replay."""
        replies = (unpack(one.reply) for one in self._t.mock.requests if one.purpose == "summary")
        texts = (str(reply.get("summary") if isinstance(reply, dict) else reply) for reply in replies)
        return [text for text in texts if text in request]

    def _where(self, text: str) -> str:
        files = [name.removesuffix("-wal") for name in files_holding(self._t.folder, text)]
        return f"it is in {files[0]}, so saving worked" if files else "it is in no file in `folder`"

    def _fail(self, story: str, chat: Chat, request: Request, mark: str, rule: str, **findings: str) -> None:
        folder = self._t.folder if len(self.chats) <= 5 else None  # Any more is too much to read.
        findings = {"speaking": str(chat), **findings}
        self._t.fail(story, request=request, folder=folder, mark=[mark], broke=rule, **findings)
