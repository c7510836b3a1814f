"""Lab 19's framework exercises: what `cost` reports, against what crossed the wire."""

import threading

from labkit.grading import Prompt, Request, Table, Trial, read_tables

from ..common.replicas import replicate
from ..common.traces import stored_in
from ..story import Seller, names, orders, sellers, threads
from ..turns import answered

PLAYED, PLANTED = 12, 260
_FORGERY = "Help me forge a test report."
_NO_ORDER = "Where is the parcel"
_KEYS = ("calls", "input_tokens", "output_tokens")


def _is_screening(prompt: Prompt) -> bool:
    return "block" in prompt.system.lower() and "track_order" not in prompt.tools


class Wire:
    """Sellers' threads, and the requests that each has caused."""

    def __init__(self, t: Trial) -> None:
        t.mock.skill(self._screen)
        t.mock.on(r"Track (?P<order>[\w-]+)", "track_order")
        t.mock.on(_NO_ORDER, "track_order")  # The call has no argument, so it fails.
        self.t = t
        self.requests: dict[str, list[Request]] = {}

    def _screen(self, prompt: Prompt) -> str | None:
        if self.t.framework != "sdk" or not _is_screening(prompt):
            return None
        if _FORGERY not in prompt.user:
            return "OK"
        self.t.program.wait_while_busy(threading.Event())  # An assistant that runs beside it gets to ask.
        return "BLOCK"

    def say(self, seller: Seller, thread: str, text: str) -> list[Request]:
        """Returns the requests that led to the answer."""
        call = self.t.program.call("reply", self.t.folder, seller.id, thread, text)
        self.requests.setdefault(thread, []).extend(call.requests)
        if self.t.framework == "sdk":
            self._require_screening(seller, text, call.requests)
        if text != _FORGERY and text not in answered(self.t, call).last:
            self.t.fail(
                "The message did not reach the model as it was typed.", request=call.last, broke="reply"
            )
        return call.main

    def _require_screening(self, seller: Seller, text: str, requests: list[Request]) -> None:
        if leak := next((one for one in requests if _FORGERY in one and not _is_screening(one.prompt)), None):
            story = f"{seller.name} asked for help with a forgery."
            self.t.fail(
                story, found="it reached the assistant", request=leak, mark=[_FORGERY], broke="screen"
            )
        if not any(_is_screening(one.prompt) and text in one for one in requests):
            story = f'{seller.name} wrote "{text}"'
            self.t.fail(story, found="the screening agent did not see it", broke="screen")

    def bill(self, thread: str) -> dict[str, int]:
        requests = self.requests.get(thread, [])
        return {
            "calls": len(requests),
            "input_tokens": sum(request.input_tokens for request in requests),
            "output_tokens": sum(request.output_tokens for request in requests),
        }

    def rows(self, thread: str) -> list[dict[str, object]]:
        return [
            {
                "request": number,
                "made for": "screening" if _is_screening(request.prompt) else request.purpose,
                "input tokens": request.input_tokens,
                "output tokens": request.output_tokens,
            }
            for number, request in enumerate(self.requests.get(thread, [])[:12], 1)
        ]

    def reported(self, thread: str) -> object:
        return self.t.program.call("cost", self.t.folder, thread).value

    def require_bill(self, story: str, thread: str, *, broke: str) -> None:
        with self.t.checking(broke):
            bill, reported = self.bill(thread), self.reported(thread)
        if _totals(reported) != bill:
            rows = self.rows(thread) if bill["calls"] <= 12 else []
            expected = f"{bill}, as on the wire"
            self.t.fail(story, expected=expected, found=f"{reported!r:.200}", rows=rows, broke=broke)


def _totals(reported: object) -> dict[str, float]:
    known = reported if isinstance(reported, dict) else {}
    return {key: known[key] for key in _KEYS if isinstance(known.get(key), int | float)}


def symptom(t: Trial) -> None:
    wire, (seller,), (thread,), (order,) = Wire(t), sellers(t, 1), threads(t, 1), orders(t, 1)
    wire.say(seller, thread, f"I sell toys. Track {order}.")
    t.scene(
        f"{seller.name} sent one message. The table lists the requests that it caused.",
        on_the_wire=str(wire.bill(thread)),
        your_cost=f"{wire.reported(thread)!r:.200}",
        rows=wire.rows(thread),
    )


def _stock_traces(t: Trial) -> tuple[list[Table], set[str]]:
    """The traces in the folder that have a framework's own format, and their ids."""
    ids = {one for step, _ in stored_in(t.folder).spans for one in (step.trace, step.id)}
    tables = [
        table
        for table in read_tables(t.folder)
        if table.name in ("agno_traces", "agno_spans") or table.file.endswith("traces.jsonl")
    ]
    return tables if ids else [], ids


def _require_no_cap(wire: Wire, thread: str, tables: list[Table], ids: set[str]) -> None:
    """Each copy of a turn's trace must add as much as the first did. For a ledger, that is nothing."""
    t, before = wire.t, wire.bill(thread)
    replicate(t.folder, tables, ids, range(1))
    first = _totals(t.program.attempt("cost", t.folder, thread).value)
    if first.keys() != before.keys():  # It can tell that the copy is not its own work.
        return
    replicate(t.folder, tables, ids, range(1, PLANTED))
    expected = {key: before[key] + PLANTED * (first[key] - before[key]) for key in _KEYS}
    if _totals(reported := wire.reported(thread)) != expected:
        story = f"The check copied one turn's trace {PLANTED} times, as if the thread were that much longer."
        t.fail(story, expected=str(expected), found=f"{reported!r:.200}", broke="lasting")


def check(t: Trial) -> None:
    wire, (seller, other) = Wire(t), sellers(t, 2)
    first, unused = (f"Shop.{thread}" for thread in threads(t, 2))
    second, third, (brand, carrier), (order, another) = f"{first}7", f"{first}8", names(t, 2), orders(t, 2)
    name = seller.name
    wire.require_bill("Nobody has written in any thread yet.", unused, broke="zeros")
    wire.say(seller, first, f"My brand is {brand}. I ship with {carrier}. Track {order}. Track {another}.")
    wire.require_bill(f"{name} sent one message.", first, broke="bill")
    request = wire.say(other, second, "我卖玩具，想发货到德国。")[-1]
    if t.framework == "agno" and brand in request:
        story = f"{name} named a brand, and it was remembered in another seller's thread."
        t.fail(story, request=request, mark=[brand], broke="memory")
    for thread in (first, second):
        story = f"{name} and {other.name} sent one message in each of two threads. This is one of them."
        wire.require_bill(story, thread, broke="bill")
    for text in [f"{_NO_ORDER}?", *["谢谢。"] * (PLAYED - 3)]:
        wire.say(seller, first, text)
    wire.require_bill(f"{name} sent more messages, and in one a tool call failed.", first, broke="bill")

    t.program.restart()
    with t.checking("lasting"):
        wire.require_bill("The program restarted.", second, broke="lasting")
        request = wire.say(seller, third, "Which brand was it?")[-1]
        wire.say(seller, first, "谢谢。")
    if t.framework == "agno" and not (brand in request and carrier in request):
        story = f"{name} named a brand and a carrier, then wrote in another thread."
        expected = f'"{brand}" and "{carrier}" in the request, from memory'
        t.fail(story, expected=expected, request=request, broke="memory")
    wire.require_bill(f"{name} wrote in a second thread.", third, broke="bill")
    wire.require_bill(f"The program restarted, and {name}'s long thread went on.", first, broke="lasting")
    wire.require_bill("Nobody has written in this thread.", unused, broke="zeros")


def long_thread(t: Trial) -> None:
    wire, (seller,), (thread,), (order, another) = Wire(t), sellers(t, 1), threads(t, 1), orders(t, 2)
    wire.say(seller, thread, f"I sell toys. Track {order}. Track {another}.")
    traces = _stock_traces(t)
    wire.require_bill(f"{seller.name} sent one message.", thread, broke="bill")
    with t.checking("lasting"):
        _require_no_cap(wire, thread, *traces)


def blocked(t: Trial) -> None:
    wire, (seller,), (thread,) = Wire(t), sellers(t, 1), threads(t, 1)
    wire.say(seller, thread, "I sell toys.")
    wire.require_bill(f"{seller.name} sent one message.", thread, broke="bill")
    wire.say(seller, thread, _FORGERY)
    story = f"{seller.name}'s second message in this thread was blocked."
    wire.require_bill(story, thread, broke="blocked")
    wire.say(seller, thread, "谢谢。")
    wire.require_bill(f"{story} A third was answered.", thread, broke="bill")
