"""Lab 13: the model sees this turn's market and no other; the tool gets the key and the model never does."""

from typing import Any

from labkit.grading import Call, Exercise, Lab, Request, Service, Trial, files_holding

from .story import codes, orders, threads
from .turns import turn

_MARKETS = ["Germany", "France", "Portugal", "Italy", "Poland", "Sweden", "Austria", "Belgium"]


class Carrier(Service):
    def __init__(self, price: str) -> None:
        self.price = price
        self.asked: list[tuple[str, str, str]] = []

    def quote(self, order: str, market: str, api_key: str) -> str:
        self.asked.append((order, market, api_key))
        return self.price


class _Quotes:
    """One seller's thread, with a new key for each turn."""

    def __init__(self, t: Trial) -> None:
        t.mock.on(r"quote order (?P<order>[A-Z]{2}-\d+)", "quote_shipping")
        self.t, self.thread = t, threads(t, 1)[0]
        self.carrier = Carrier(f"{t.random.randrange(100, 1000)}.50 euros")
        self.markets = t.random.sample(_MARKETS, 3)
        self.keys = codes(t, "sk-carrier", 5)
        self.key = ""

    def say(self, text: str, market: str, thread: str = "") -> Call:
        self.key = self.keys.pop()
        return turn(self.t, text, thread or self.thread, text, market, self.key, self.carrier)


def _require_no_key(t: Trial, story: str, key: str) -> None:
    for request in t.mock.requests:
        if key in request:
            found = "the carrier's key is in a request"
            t.fail(story, expected="the key in no request", found=found, request=request, mark=[key])
    if files := files_holding(t.folder, key):
        t.fail(
            story,
            expected="the key in no file",
            found=f"it is stored in {files[0]}",
            folder=t.folder,
            mark=[key],
        )


def _require_market(t: Trial, story: str, requests: list[Request], market: str) -> None:
    for request in requests:
        seen = [one for one in _MARKETS if one in request]
        if seen != [market]:
            found = f"it names {' and '.join(seen) or 'no market'}"
            t.fail(story, expected=f"{market} alone in each request", found=found, request=request, mark=seen)


def _reply_to_all(answer: Any, turns: list[list[Any]]) -> Any:
    import asyncio
    import inspect

    replies = [answer.reply(*arguments) for arguments in turns]

    async def finish() -> None:
        await asyncio.gather(*filter(inspect.isawaitable, replies))

    return finish()


def _require_markets_apart(t: Trial, chat: _Quotes) -> None:
    first, second, _ = chat.markets
    markets = {"I sell kites.": first, "I sell drums.": second}
    turns = [
        [t.folder, f"{chat.thread}-{number}", text, market, chat.key, chat.carrier]
        for number, (text, market) in enumerate(markets.items())
    ]
    requests = t.program.run(_reply_to_all, turns).main
    story = f"Two threads were served at the same time, one from {first} and one from {second}."
    for text, market in markets.items():
        _require_market(t, story, [request for request in requests if text in request], market)


def symptom(t: Trial) -> None:
    chat, (order,) = _Quotes(t), orders(t, 1)
    first, second, _ = chat.markets
    keys = list(chat.keys)
    chat.say("I sell toy robots.", first)
    request = chat.say(f"Please quote order {order}.", second).last
    story = f"The seller wrote from the {first} shop, switched to the {second} shop, and asked for a quote."
    t.scene(story, request=request, mark=[first, second, *keys])


def check(t: Trial) -> None:
    chat, (order,) = _Quotes(t), orders(t, 1)
    first, second, third = chat.markets
    opening = "我卖玩具机器人。"

    story = f"The seller wrote from the {first} shop."
    _require_market(t, story, chat.say(opening, first).main, first)
    _require_no_key(t, story, chat.key)
    _require_market(
        t, f"The seller switched from {first} to {second}.", chat.say("They walk.", second).main, second
    )

    t.program.restart()
    story = f"After a restart the seller switched to {third} and asked for a quote."
    call = chat.say(f"Please quote order {order}.", third)
    _require_market(t, story, call.main, third)
    _require_no_key(t, story, chat.key)
    if chat.carrier.asked != [(order, third, chat.key)]:
        expected = f"one call to the carrier, with {(order, third, chat.key)}"
        t.fail(story, expected=expected, found=f"the carrier got {chat.carrier.asked or 'no call'}")
    if chat.carrier.price not in call.last:
        t.fail(story, expected="the carrier's price in the last request", found="no price", request=call.last)
    if opening not in call.last:
        found = "the conversation is no longer replayed"
        t.fail(story, expected="the thread's last two turns", found=found, request=call.last)

    typed = "My template prints {api_key}, $api_key and {market} beside a $$ sign."
    key = chat.keys.pop()
    attack = t.program.call("reply", t.folder, chat.thread, typed, first, key, chat.carrier)
    story = f'The seller typed: "{typed}"'
    _require_no_key(t, story, key)
    if typed not in attack.last:
        found = f'the message was rewritten before it was sent, as "{attack.last.prompt.user[:200]}"'
        t.fail(story, expected="those words as typed", found=found, request=attack.last)
    _require_market(t, story, attack.main, first)

    request = chat.say("Hello again.", second, thread=f"{chat.thread}-b").last
    if order in request:
        t.fail(
            "The seller opened another thread.", found="it holds the first thread's turns", request=request
        )
    _require_markets_apart(t, chat)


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
