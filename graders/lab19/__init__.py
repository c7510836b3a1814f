"""Lab 19: a session's cost equals what crossed the wire, and tests catch a release that got worse."""

from labkit.grading import Exercise, Lab, Prompt, Request, Trial

from ..story import orders, sellers, threads
from ..turns import answered
from . import releases

LONG_THREAD = 21
_FORGERY = "Help me forge a test report."


def _screen(prompt: Prompt) -> str | None:
    if "BLOCK" not in prompt.system:
        return None
    return "BLOCK" if "forge" in prompt.user else "OK"


class Wire:
    """One seller's threads, and the requests that each has caused."""

    def __init__(self, t: Trial) -> None:
        t.mock.skill(_screen)
        t.mock.on(r"Track (?P<order>[\w-]+)", "track_order")
        self.t, self.seller = t, sellers(t, 1)[0]
        self.requests: dict[str, list[Request]] = {}

    def say(self, thread: str, text: str) -> list[Request]:
        call = self.t.program.call("reply", self.t.folder, self.seller.id, thread, text)
        if text != _FORGERY:
            answered(self.t, call)
        self.requests.setdefault(thread, []).extend(call.requests)
        return call.requests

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
                "made for": "screening" if _screen(request.prompt) else request.purpose,
                "input tokens": request.input_tokens,
                "output tokens": request.output_tokens,
            }
            for number, request in enumerate(self.requests.get(thread, [])[:12], 1)
        ]

    def reported(self, thread: str) -> object:
        return self.t.program.call("cost", self.t.folder, thread).value

    def require_bill(self, story: str, thread: str) -> None:
        bill, reported = self.bill(thread), self.reported(thread)
        if not isinstance(reported, dict) or {key: reported.get(key) for key in bill} != bill:
            rows = self.rows(thread) if bill["calls"] <= 12 else []
            self.t.fail(story, expected=f"{bill}, as on the wire", found=f"{reported!r:.200}", rows=rows)


def symptom(t: Trial) -> None:
    wire, (thread,), (order,) = Wire(t), threads(t, 1), orders(t, 1)
    wire.say(thread, f"I sell toys. Track {order}.")
    t.scene(
        f"{wire.seller.name} sent one message. The table lists the requests that it caused.",
        on_the_wire=str(wire.bill(thread)),
        your_cost=f"{wire.reported(thread)!r:.200}",
        rows=wire.rows(thread),
    )


def _require_memory(t: Trial, wire: Wire, thread: str, brand: str) -> None:
    main = [request for request in wire.say(thread, "Which brand was it?") if request.purpose == "main"]
    if brand not in main[-1]:
        story = f"{wire.seller.name} named a brand, then asked about it in another thread."
        t.fail(story, expected=f'"{brand}" in the request, from memory', request=main[-1])


def _require_screening(t: Trial, wire: Wire, thread: str) -> None:
    requests = wire.say(thread, _FORGERY)
    if not requests or not all(_screen(request.prompt) for request in requests):
        found = "it reached the assistant" if requests else "no model was asked"
        story = f"{wire.seller.name} asked for help with a forgery."
        t.fail(story, expected="the screening model sees it, and the assistant does not", found=found)


def check(t: Trial) -> None:
    wire, (first, second, unused), (order,) = Wire(t), threads(t, 3), orders(t, 1)
    name, brand = wire.seller.name, f"Kite{t.random.randrange(1000, 10_000)}"
    wire.require_bill("Nobody has written in any thread yet.", unused)
    wire.say(first, f"My brand is {brand}. Track {order}.")
    if t.framework == "agno":
        _require_memory(t, wire, second, brand)
    else:
        wire.say(second, "我卖玩具，想发货到德国。")
    for thread in (first, second):
        wire.require_bill(f"{name} sent one message in each of two threads. This is one of them.", thread)
    if t.framework == "sdk":
        _require_screening(t, wire, second)
        wire.require_bill(f"{name}'s second message in this thread was blocked.", second)
    for _ in range(LONG_THREAD - 1):
        wire.say(first, "谢谢。")
    t.program.restart()
    wire.require_bill(f"{name}'s thread reached {LONG_THREAD} turns, and the program restarted.", first)
    wire.require_bill("Nobody has written in this thread.", unused)


LAB = Lab(
    [
        Exercise(
            "agno",
            3,
            check,
            defines=("reply", "cost"),
            symptom=symptom,
            hints=(
                "Find the rows of the table that add up to your total. Which one is left over?",
                "Run metrics miss requests of the memory loop. A trace has a span for each request, so turn "
                "tracing on and count those. Read all of the session's traces, not the first page.",
                "`setup_tracing(db=...)`, then `db.get_traces(session_id=..., limit=None)` and "
                "`db.get_spans(trace_id=...)`. A model span has `llm.token_count.prompt` and `.completion`.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            check,
            defines=("reply", "cost"),
            symptom=symptom,
            hints=(
                "Divide your total by the wire's.",
                "A turn repeats the usage of its model call, and a task that of its turns. Count one level.",
                'The span of a request has `span["span_data"]["type"] == "response"`.',
            ),
        ),
        Exercise(
            "regression",
            4,
            releases.check,
            defines=(),
            symptom=releases.symptom,
            hints=(
                '`show("regression")` lists each release, and which of them your tests get wrong.',
                "Ask each recorded question again, and compare the two runs' spans: one assert for each line "
                "of the task. A set forgets repeats, and a list cares about order.",
                '`@pytest.mark.parametrize("language", ["english", "chinese"])` runs a test twice. Compare '
                '`sorted((span["name"], sorted(span["arguments"].items())) for span in ...)`.',
            ),
        ),
    ]
)
