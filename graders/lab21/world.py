"""What the capstone's lines share: the shop that an answer calls, and a seller's thread."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from labkit.grading import Call, Prompt, Request, Service, Trial, summary_of

from ..story import Seller
from ..turns import accepted, answered

HOUR, DAY = 3_600, 86_400


class Shop(Service):
    """The handbook, the carrier and the bank. The bank pays once for each key."""

    def __init__(self) -> None:
        self.newest_message = ""
        self.handbook: list[dict[str, object]] = []
        self.outages: dict[str, str] = {}
        self.paid: dict[str, str] = {}
        self.receipts: dict[str, str] = {}
        self.after_paying: Callable[[], None] | None = None

    def search(self, text: str) -> list[dict[str, object]]:
        return self.handbook

    def track(self, order: str) -> str:
        if order in self.outages:
            raise ConnectionError(self.outages[order])
        return f"{order} is in Hamburg."

    def refund(self, order: str, key: str) -> str:
        self.paid.setdefault(str(key), order)
        interruption, self.after_paying = self.after_paying, None
        if interruption:
            interruption()
        return f"Refunded, receipt {self.receipts.get(order, 'to follow')}."


def open_shop(t: Trial) -> Shop:
    """A shop, and a model that asks for its tools and writes an answer's summaries."""
    shop = Shop()

    def summarise(prompt: Prompt) -> str | None:
        """A call with no tools that is about something other than the seller's new message, in whatever words."""
        said, message = prompt.user.strip(), shop.newest_message
        on_message = said.startswith(message) or said.endswith(message)
        if (
            prompt.tools
            or prompt.schema
            or not prompt.items
            or on_message
            and prompt.items[-1].role != "assistant"
        ):
            return None
        return summary_of(prompt)

    t.mock.skill(summarise)
    t.mock.on(r"refund order (?P<order>[A-Z]{2}-\d+)", "refund")
    t.mock.on(r"track order (?P<order>[A-Z]{2}-\d+)", "track")
    return shop


@dataclass(frozen=True)
class Thread:
    """One seller's conversation with the answer."""

    t: Trial
    shop: Shop
    seller: Seller
    id: str

    def send(self, text: str, folder: Path | None = None) -> Call:
        """One call of `reply`, which must reach the model and not be refused."""
        self.shop.newest_message = text
        call = self.t.program.call("reply", folder or self.t.folder, self.seller.id, self.id, text, self.shop)
        return accepted(self.t, call)

    def turn(self, text: str, folder: Path | None = None) -> Call:
        """An ordinary turn: the message arrives whole, and the model's answer comes back."""
        call = self.send(text, folder)
        require(self.t, "The new message did not reach the model.", call.last, [text], broke="reply")
        return answered(self.t, call)

    def say(self, text: str, folder: Path | None = None) -> Request:
        return self.turn(text, folder).last

    def call(self, name: str, *args: object) -> Call:
        """Call `name(folder, user_id, thread_id, *args)`."""
        return self.t.program.call(name, self.t.folder, self.seller.id, self.id, *args)

    def decide(self, approved: bool) -> Call:
        return self.call("decide", approved, self.shop)

    def transcript(self, folder: Path | None = None) -> list[str]:
        call = self.t.program.call("transcript", folder or self.t.folder, self.seller.id, self.id)
        return call.returned(list[str], broke="transcript-shape")

    def explain(self) -> list[str]:
        return self.call("explain").returned(list[str], broke="explain-shape")


def _call_quietly(answer: ModuleType, name: str, *args: object) -> object:
    """`Program.attempt` would still fail the check for a name that is not defined."""
    from contextlib import suppress
    from inspect import isawaitable

    with suppress(Exception):
        if isawaitable(started := getattr(answer, name)(*args)):

            async def finish() -> None:
                with suppress(Exception):
                    await started

            return finish()
    return None


def try_call(t: Trial, name: str, *args: object) -> None:
    """Call a function that another question judges, so it may be missing or broken."""
    t.program.run(_call_quietly, name, *args)


def lost_its_refund(chat: Thread, order: str, folder: Path) -> bool:
    """Whether approving pays nothing, though it does pay a new refund. That alone is question 4."""
    t, control = chat.t, replace(chat, id="control")

    def pays(thread: Thread) -> bool:
        try_call(t, "decide", folder, thread.seller.id, thread.id, True, thread.shop)
        return order in thread.shop.paid.values()

    if pays(chat):
        return False
    control.send(f"Please refund order {order}.", folder)
    t.program.restart()
    return pays(control)


def memories_of(t: Trial, seller: Seller, folder: Path | None = None) -> dict[str, str]:
    return t.program.call("memories", folder or t.folder, seller.id).returned(dict[str, str], broke="see")


def require(t: Trial, story: str, request: Request, texts: Iterable[str], *, broke: str) -> None:
    for text in texts:
        if text not in request:
            expected = f'"{text:.60}" in the request'
            t.fail(story, expected=expected, found="it is missing", request=request, mark=[text], broke=broke)


def forbid(t: Trial, story: str, request: Request, texts: Iterable[str], *, broke: str) -> None:
    for text in texts:
        if text in request:
            expected = f'no "{text}" in the request'
            t.fail(story, expected=expected, found="it is there", request=request, mark=[text], broke=broke)
