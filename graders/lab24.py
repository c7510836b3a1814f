"""Lab 24: an undone turn leaves every layer, all else stays, and a payment is never undone."""

import re
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import ModuleType

from labkit.grading import Exercise, Lab, Prompt, Request, ToolCall, Trial

from .story import names, orders, sellers, streets, threads
from .turns import say


@dataclass
class _Turn:
    thread: str
    text: str
    memories: list[str]
    items: list[str]
    answer: str = ""


def _plant(answer: ModuleType, folder: Path, user_id: str, text: str, facts: list[str], at: int) -> None:
    from agno.db.schemas import UserMemory

    rows = [
        UserMemory(memory=fact, input=text, user_id=user_id, created_at=at, updated_at=at) for fact in facts
    ]
    answer.open_db(folder).upsert_memories(rows, preserve_updated_at=True)


def _memories(answer: ModuleType, folder: Path, user_id: str) -> list[str]:
    return [row.memory for row in answer.open_db(folder).get_user_memories(user_id=user_id)]


def _refusal(answer: ModuleType) -> object:
    return getattr(answer, "REFUSAL", "Please don't send card numbers.")


def _add_after_paying(prompt: Prompt) -> list[ToolCall] | None:
    asked = re.search(r"Last of all, (\w+)\.", prompt.user)
    if asked and prompt.called("pay") and prompt.calls_to("add_item") == 1:
        return [ToolCall("add_item", {"item": asked[1]})]
    return None


class _Packing:
    """One seller's threads. Every request is compared with the turns that stand and those that are gone."""

    def __init__(self, t: Trial) -> None:
        t.mock.on(r"add (?P<item>\w+),", "add_item")
        t.mock.on(r"Pay for (?P<order>[A-Z]{2}-\d+)", "pay")
        t.mock.skill(_add_after_paying)
        t.mock.skill(self._answer)
        self.t, (self.seller,) = t, sellers(t, 1)
        self._numbers = count(1)
        self.words = names(t, 120)
        self.turns: list[_Turn] = []
        self.gone: dict[str, str] = {}
        self.remembered: list[str] = []

    def _answer(self, prompt: Prompt) -> str | None:
        """Each answer is unlike any other text, so that a lost one shows."""
        return f"Done. (Answer {next(self._numbers)})" if "add_item" in prompt.tools else None

    def draft(self, thread: str, items: int = 0, more: str = "") -> _Turn:
        carrier, (street,) = self.words.pop(), streets(self.t, 1)
        goods = [self.words.pop() for _ in range(items)]
        adding = "".join(f"add {item}, " for item in goods)
        text = f"I ship with {carrier}. 我的仓库在{street}{carrier[::-1]}。 {adding}thanks. {more}".strip()
        return _Turn(thread, text, [carrier, carrier[::-1]], goods)

    def send(self, story: str, turn: _Turn, kept: str = "kept") -> Request:
        """`kept` is the rule that is broken if something that should stand is missing."""
        call = say(self.t, self.seller.id, turn.thread, turn.text)
        for request in call.requests:
            for text, rule in self.gone.items():
                if text in request:
                    self.t.fail(
                        story, found=f'"{text}" is still sent', request=request, mark=[text], broke=rule
                    )
        own = [one for one in self.turns if one.thread == turn.thread]
        wanted = [
            text
            for one in own[-2:]
            for text in (one.text, one.answer, *(f"Added {item}." for item in one.items))
        ]
        missing = [text for text in wanted if text not in call.last]
        if self.t.framework == "agno":
            lasting = [item for one in own for item in one.items]
            lasting += self.remembered + [memory for one in self.turns for memory in one.memories]
            missing += [
                text for text in lasting if text not in call.last.prompt.system + call.last.prompt.user
            ]
        if missing:
            self.t.fail(story, found=f'"{missing[0]}" is lost', request=call.last, mark=missing, broke=kept)
        turn.answer = str(call.last.reply)
        self.turns.append(turn)
        return call.last

    def undo(self, thread: str, rule: str = "gone") -> None:
        with self.t.checking(rule):
            self.t.program.call("undo", self.t.folder, self.seller.id, thread)
        if own := [one for one in self.turns if one.thread == thread]:
            self.turns.remove(own[-1])
            items = [item for item in own[-1].items if not any(item in one.items for one in self.turns)]
            self.gone |= dict.fromkeys([*own[-1].memories, *items, own[-1].answer], rule)

    def refuse(self, story: str, thread: str) -> None:
        card = f"4111 {self.t.random.randrange(1000, 10_000)} 1111 1111"
        self.gone[card] = "refused"
        with self.t.checking("refused"):
            call = self.t.program.call("reply", self.t.folder, self.seller.id, thread, f"My card is {card}.")
        if call.value != self.t.program.run(_refusal).value or any(card in one for one in call.requests):
            request = call.requests[0] if call.requests else None
            self.t.fail(
                story, found=f"`reply` returned {call.value!r:.200}", request=request, broke="refused"
            )


def symptom(t: Trial) -> None:
    packing, (thread,) = _Packing(t), threads(t, 1)
    meant, regretted = packing.draft(thread, 1), packing.draft(thread, 1)
    for turn in (meant, regretted):
        say(t, packing.seller.id, thread, turn.text)
    packing.undo(thread)
    request = say(t, packing.seller.id, thread, "What is on my list?").last
    story = f"{packing.seller.name} sent two messages, took the second back, and asked a question."
    t.scene(story, request=request, mark=regretted.memories + regretted.items)


def _old_memories(t: Trial, packing: _Packing, thread: str, story: str) -> str:
    """Yesterday the seller sent the very message that is now taken back, and much else. Returns the new story."""
    old = [packing.words.pop() for _ in range(60)]
    facts, yesterday = [f"I sell {word}." for word in old], int(time.time()) - 86_400
    t.program.run(_plant, t.folder, packing.seller.id, facts[0], facts, yesterday)
    packing.remembered = old
    packing.send(story, _Turn(thread, facts[0], [], []))
    story = "The seller repeated a fact that was remembered yesterday, and took the repeat back."
    other_id = f"{packing.seller.id}1"
    t.program.run(_plant, t.folder, other_id, facts[0], facts[:1], int(time.time()))
    packing.undo(thread)
    if t.program.run(_memories, t.folder, other_id).value != facts[:1]:
        story += " Another seller had just sent the same words."
        t.fail(story, found=f'that seller\'s memory "{facts[0]}" is lost', broke="kept")
    return story


def check(t: Trial) -> None:
    packing, (thread, other, third) = _Packing(t), threads(t, 3)
    send, draft, sdk = packing.send, packing.draft, t.framework == "sdk"

    story = "A seller sent two messages, took the second back, and wrote again."
    first = draft(thread, 1)
    second = draft(thread, 12 if sdk else 2, f"And add {first.items[0]}, again.")
    second.items += first.items
    send(story, first)
    send(story, second)
    send(story, draft(other, 1))
    if not sdk:
        story += " Before the undo, another thread had repeated one of its facts."
        send(story, _Turn(third, f"I ship with {second.memories[0]}.", [], []))
    packing.undo(thread)
    if not sdk:
        story = _old_memories(t, packing, thread, story)
    send(story, draft(thread))

    story = "The seller pressed Undo three times in a thread of two turns, with a restart, and wrote again."
    packing.undo(thread, "again")
    t.program.restart()
    packing.undo(thread, "again")
    packing.undo(thread, "again")
    packing.undo("never-opened", "again")
    send(story, draft(thread, 1))
    send(f"{story} Then the seller went on in another thread.", draft(other))


def check_refusals(t: Trial) -> None:
    packing, (thread,), (order,) = _Packing(t), threads(t, 1), orders(t, 1)
    send, draft, sdk = packing.send, packing.draft, t.framework == "sdk"
    send("A seller added an item.", draft(thread, 1))

    story = "A turn added an item, paid for an order and added another. The seller pressed Undo."
    send(story, draft(thread, 1, f"Pay for {order}. Last of all, {packing.words.pop()}."))
    if not (call := t.program.attempt("undo", t.folder, packing.seller.id, thread)).raised("ValueError"):
        t.fail(story, expected="`ValueError`", found=call.error or "`undo` returned", broke="paid")
    send(story, draft(thread, 0, "Paid for by card, or shall I pay later?"), kept="paid")

    story = "The seller took back a message that only spoke of paying, and that came after a payment."
    packing.undo(thread)
    send(story, draft(thread, 1))
    if sdk:
        story = "The seller sent a card number, which was refused, and wrote again."
        packing.refuse(story, thread)
        send(story, draft(thread, 1), kept="refused")
        story = "The seller sent two card numbers, pressed Undo once, and wrote again."
        packing.refuse(story, thread)
        packing.refuse(story, thread)
        t.program.restart()
        packing.undo(thread, "refused")
        send(story, last := draft(thread), kept="refused")
        story = "The seller sent the same message twice, pressed Undo once, and wrote again."
        send(story, _Turn(thread, last.text, [], []))
        packing.undo(thread)
        send(story, draft(thread))


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply", "undo"),
            also=(check_refusals,),
            symptom=symptom,
            hints=(
                "The message is gone from the history. Find the two other places in the drawing that still have it.",
                "State goes back to what the previous run left. A memory goes if this run made it: the same "
                "words may have made one before.",
                "A stored run has `session_state`, `tools`, `input.input_content` and `created_at`, and a memory has "
                "`input` and `created_at`. Use `agent.update_session_state` and `db.delete_user_memory`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply", "undo"),
            also=(check_refusals,),
            symptom=symptom,
            hints=(
                "How many items does a turn have when a tool ran? And what does a refused run leave in the session?",
                "Find where the latest turn starts, look through it for a payment, and only then remove it.",
                'In `await session.get_items()`, a turn starts at `"role": "user"` and a call has a `"name"`. '
                "`pop_item()` removes one item, such as a refused message.",
            ),
        ),
    ]
)
