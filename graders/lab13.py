"""Lab 13: the model sees this turn's market and no other; the tool gets the key and the model never does."""

from collections import defaultdict
from typing import Any

from labkit.grading import Call, Exercise, Lab, Request, Service, Trial, files_holding

from .common.lookalikes import dotted, lookalike
from .story import codes, orders, threads
from .turns import accepted, answered

_MARKETS = ["Germany", "France", "Portugal", "Italy", "Poland", "Sweden", "Austria", "Belgium"]
_TYPED = " My template prints {api_key}, $api_key and {market} beside a $$ sign.\n\n{{ sk-carrier-00000 }} （样本）\n"


class Carrier(Service):
    """Each quote has a price of its own."""

    def __init__(self, first_price: int) -> None:
        self._first = first_price
        self.asked: list[tuple[object, ...]] = []
        self.prices: list[str] = []

    def quote(self, order: str, market: str, api_key: str) -> str:
        self.asked.append((order, market, api_key))
        self.prices.append(f"{self._first + len(self.prices)}.50 euros")
        return self.prices[-1]


def _asking(*wanted: str) -> str:
    return " ".join(f"Please quote order {order}." for order in wanted)


def _reply_to_all(answer: Any, turns: list[list[Any]]) -> Any:
    import asyncio
    import inspect

    async def result(reply: Any) -> Any:
        return await reply if inspect.isawaitable(reply) else reply

    async def finish(replies: list[Any]) -> list[Any]:
        return await asyncio.gather(*map(result, replies))

    return finish([answer.reply(*arguments) for arguments in turns])


class _Quotes:
    """One seller's threads, with a new key for each turn. `said` has the texts that show each turn was replayed."""

    def __init__(self, t: Trial) -> None:
        t.mock.on(r"quote order (?P<order>[A-Z]{2}-\d+)", "quote_shipping")
        self.t, self.thread = t, f"{dotted(threads(t, 1)[0])}+"
        self.carrier = Carrier(t.random.randrange(100, 900))
        self.markets = t.random.sample(_MARKETS, 3)
        self._unused, self.keys = codes(t, "sk-carrier", 10), list[str]()
        self.said: defaultdict[str, list[list[str]]] = defaultdict(list)
        self.answers: defaultdict[str, list[str]] = defaultdict(list)

    def arguments(self, thread: str, text: str, market: str) -> list[Any]:
        self.keys.append(self._unused.pop())
        return [self.t.folder, thread, text, market, self.keys[-1], self.carrier]

    def say(self, thread: str, text: str, market: str) -> Call:
        return accepted(self.t, self.t.program.call("reply", *self.arguments(thread, text, market)))

    def require_no_key(self, story: str, requests: list[Request]) -> None:
        t = self.t
        for request in requests:
            if any(key in request for key in self.keys):
                expected, found = "the key in no request", "the carrier's key is in a request"
                t.fail(story, expected=expected, found=found, request=request, mark=self.keys, broke="key")
        for key in self.keys[-2:]:
            if files := files_holding(t.folder, key):
                expected, found = "the key in no file", f"it is stored in {files[0]}"
                t.fail(story, expected=expected, found=found, folder=t.folder, mark=[key], broke="key")

    def require_market(self, story: str, requests: list[Request], market: str) -> None:
        for request in requests:
            if (seen := [one for one in _MARKETS if one in request]) != [market]:
                expected, found = (
                    f"{market} alone in each request",
                    f"it names {' and '.join(seen) or 'no market'}",
                )
                self.t.fail(story, expected=expected, found=found, request=request, mark=seen, broke="market")

    def require_quotes(self, story: str, since: int, expected: list[tuple[str, str, str]]) -> None:
        if sorted(asked := self.carrier.asked[since:], key=str) != sorted(expected, key=str):
            found = f"the carrier got {asked or 'no call'}"
            self.t.fail(
                story, expected=f"the carrier gets {expected or 'no call'}", found=found, broke="tool"
            )

    def require_history(self, story: str, thread: str, request: Request) -> None:
        recent = [text for turn in self.said[thread][-2:] for text in turn] + self.answers[thread][-2:]
        if lost := [text for text in recent if text not in request]:
            found = f'"{lost[0]}" is no longer replayed'
            self.t.fail(
                story, expected="the thread's last two turns", found=found, request=request, broke="history"
            )
        others = (
            text for other, turns in self.said.items() if other != thread for turn in turns for text in turn
        )
        if held := [text for text in others if text in request]:
            self.t.fail(
                story, found="it holds another thread's turns", request=request, mark=held, broke="apart"
            )

    def require(self, story: str, thread: str, market: str, text: str, *wanted: str) -> None:
        """One turn, held to every rule. It asks for a quote for each order in `wanted`."""
        since, text = len(self.carrier.asked), f"{text} {_asking(*wanted)}" if wanted else text
        call = self.say(thread, text, market)
        self.require_no_key(story, call.requests)
        if text not in call.last:
            found = f'the message was rewritten before it was sent, as "{call.last.prompt.user[:200]}"'
            self.t.fail(story, expected="those words as typed", found=found, request=call.last, broke="typed")
        self.require_market(story, call.main, market)
        self.require_quotes(story, since, [(order, market, self.keys[-1]) for order in wanted])
        prices = self.carrier.prices[since:]
        if not all(price in call.last for price in prices):
            expected = "the carrier's price in the last request"
            self.t.fail(story, expected=expected, found="no price", request=call.last, broke="tool")
        answered(self.t, call)
        for request in call.main:
            self.require_history(story, thread, request)
        self.said[thread].append([text.strip().partition(",")[0], *prices])
        self.answers[thread].append(str(call.last.reply))


def _require_served_together(chat: _Quotes) -> None:
    (first, second, _), since = chat.markets, len(chat.carrier.asked)
    markets = dict(zip(orders(chat.t, 2), (first, second), strict=True))
    # Stripped, this id is the second thread's. With its punctuation replaced, it is the first's.
    spaced = chat.thread[:-1] + "\N{NO-BREAK SPACE}"
    twins = dict(zip(markets, (lookalike(chat.t, chat.thread), spaced), strict=True))
    turns = [
        chat.arguments(twins[order], _asking(order) + " Use {api_key}.", market)
        for order, market in markets.items()
    ]
    call = chat.t.program.run(_reply_to_all, turns)
    story = f"Two threads were served at the same time, one from {first} and one from {second}."
    chat.require_no_key(story, call.requests)
    for order, market in markets.items():
        chat.require_market(story, [request for request in call.main if _asking(order) in request], market)
    for request in call.main:
        chat.require_history(
            f"The threads {list(twins.values())} are new, and are not {list(filter(None, chat.said))}.",
            "",
            request,
        )
    expected = [
        (order, market, key) for (order, market), key in zip(markets.items(), chat.keys[-2:], strict=True)
    ]
    chat.require_quotes(story, since, expected)


def symptom(t: Trial) -> None:
    chat, (order,) = _Quotes(t), orders(t, 1)
    first, second, _ = chat.markets
    chat.say(chat.thread, "I sell toy robots.", first)
    request = chat.say(chat.thread, _asking(order), second).last
    story = f"The seller wrote from the {first} shop, switched to the {second} shop, and asked for a quote."
    t.scene(story, request=request, mark=[first, second, *chat.keys])


def check(t: Trial) -> None:
    chat, (order, other_order) = _Quotes(t), orders(t, 2)
    thread, (first, second, third) = chat.thread, chat.markets
    chat.require(f"The seller wrote from the {first} shop.", thread, first, "我卖玩具机器人。")
    story = f"The seller switched from {first} to {second} and asked for a quote."
    chat.require(story, thread, second, "They walk.", order)
    story = "The key changed, and the seller asked for that quote again, and for another."
    chat.require(story, thread, second, "Now both.", order, other_order)
    chat.require("The seller opened another thread.", thread[:-1], first, "Hello again.")
    t.program.restart()
    chat.require(f"After a restart the seller switched to {third}.", thread, third, "They also sing.")
    chat.require(f"The seller typed: {_TYPED!r}", thread, first, _TYPED)
    story = f"The seller went on to ask for a quote from the {third} shop."
    chat.require(story, thread, third, "One more, for the box marked $$.", order)
    _require_served_together(chat)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Which message carries the dependencies? What happens to that message after the run?",
                "The user message is stored and replayed; the instructions are rebuilt for each run. Put the "
                "market there, and nothing else. Then stop Agno filling placeholders in what the seller typed.",
                "Drop `add_dependencies_to_context`. Set `resolve_in_context=False`, and make `instructions` a "
                "function of `run_context` that reads `run_context.dependencies`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "The old market sits among the replayed turns. Which line of the cell put it in the session?",
                "Whatever the session callback adds counts as new input, and is saved. The market belongs in "
                "something that is made for each request and never saved.",
                "`instructions` may be a function `(wrapper, agent)` that reads `wrapper.context`. "
                "`RunConfig(call_model_input_filter=...)` works too.",
            ),
        ),
    ]
)
