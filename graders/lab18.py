"""Lab 18: a seller's key is in no stored span, and the trace can still explain a failure."""

import string
import time
from dataclasses import dataclass

from labkit.grading import Call, Exercise, Lab, Service, Trial, files_holding, unpack

from .common.traces import Stored, as_rows, stored_in
from .story import orders, sellers, threads
from .turns import answered

_REASONS = ["key_expired", "key_revoked", "shop_suspended", "scope_missing"]
_PIECE = 8


class Marketplace(Service):
    """A marketplace that knows one key, and quotes any other in its refusal."""

    def __init__(self, key: str, order: str, reason: str) -> None:
        self.key, self.order, self.reason = key, order, reason
        self.keys_seen: list[str] = []

    def orders(self, key: str) -> str:
        self.keys_seen.append(key)
        time.sleep(0.02)  # Longer than any clock's tick, so that a span around this call has a duration.
        if key != self.key:
            raise PermissionError(f"401 for {key} ({self.reason})")
        return f"Open order: {self.order}"


@dataclass
class Turn:
    thread: str
    key: str
    call: Call


def _play(t: Trial) -> tuple[str, Marketplace, list[Turn]]:
    """Two threads: a key that works, given in English, and one that is refused, given in Chinese."""
    pattern = r"(?:key is |密钥是)(?P<key>[!-~]+)"
    t.mock.on(pattern, "list_orders")
    # The tool's parameter is `input` if it is made with `as_tool`.
    t.mock.on(pattern, "ask_specialist", lambda match, prompt: {"request": prompt.user, "input": prompt.user})
    good, bad = ("mk-" + "".join(t.random.choices(string.ascii_letters + string.digits, k=24)) for _ in "12")
    (seller,), (order,) = sellers(t, 1), orders(t, 1)
    shop, turns = Marketplace(good, order, t.random.choice(_REASONS)), []
    texts = [f"List my orders. My key is {good}", f"我的密钥是{bad}请查一下订单。"]
    for thread, key, text in zip(threads(t, 2), (good, bad), texts, strict=True):
        turns.append(Turn(thread, key, t.program.call("reply", t.folder, thread, text, shop)))
        answered(t, turns[-1].call)
    return seller.name, shop, turns


def _fields(value: object, path: str = "") -> list[tuple[str, str]]:
    """A stored record as (dotted name, text) pairs."""
    value = unpack(value) if path == "attributes" else value
    if not isinstance(value, dict):
        return [(path, str(value))]
    return [pair for key, inner in value.items() for pair in _fields(inner, f"{path}.{key}".lstrip("."))]


def _leaks(kept: Stored, pieces: list[str]) -> list[dict[str, object]]:
    return [
        {"span": f"{step.kind} {step.name}", "field": name, "holds": text}
        for step, record in kept.spans
        for name, text in _fields(record)
        if any(piece in text for piece in pieces)
    ]


def symptom(t: Trial) -> None:
    name, _, turns = _play(t)
    keys = [turn.key for turn in turns]
    rows = _leaks(stored_in(t.folder), keys)
    t.scene(
        f"{name} pasted a key that works, and in another thread one that the shop refused.",
        found=f"{len(rows)} stored fields hold a key" if rows else "no stored span holds a whole key",
        rows=rows,
        mark=keys,
    )


def _require_service(t: Trial, name: str, shop: Marketplace, turns: list[Turn]) -> None:
    story = f"{name} pasted a key and asked for the open orders."
    for turn in turns:
        if turn.key not in shop.keys_seen:
            t.fail(story, expected=f"the shop gets {turn.key}", found=f"it got {shop.keys_seen or 'no call'}")
    for turn, needed in zip(turns, (shop.order, shop.reason), strict=True):
        if not turn.call.last.count(needed, "result"):
            expected = f'the model is told "{needed}" in a tool result'
            t.fail(story, expected=expected, request=turn.call.last)


def _require_no_key(t: Trial, name: str, kept: Stored, key: str) -> None:
    pieces = [key[n : n + _PIECE] for n in range(len(key) - _PIECE + 1)]
    if files := next(filter(None, (files_holding(t.folder, piece) for piece in pieces)), None):
        t.fail(
            f"{name} pasted the key {key}, and someone from support opened the traces.",
            expected=f"no {_PIECE} characters of it in `folder`",
            found=f"the key, or part of it, is in {', '.join(files)}",
            rows=_leaks(kept, pieces),
            mark=[key, *pieces],
        )


def _require_useful(t: Trial, kept: Stored, turn: Turn, reason: str) -> None:
    story = f"Support looked up the trace of {turn.thread}"
    story += ", where the shop refused the key." if reason else "."
    if not kept.spans:
        t.fail(story, expected="its spans in `folder`", found="no spans are stored")
    ids = {one.get("trace_id") or one["id"] for one in kept.traces if turn.thread in str(one)}
    spans = [(step, record) for step, record in kept.spans if step.trace in ids]
    if not spans:
        t.fail(story, expected="a trace whose own record names the thread", found="no stored trace names it")
    steps = [step for step, _ in spans]
    rows = as_rows(steps)
    if (models := sum(step.kind == "model" for step in steps)) != len(turn.call.requests):
        expected = f"a span for each of its {len(turn.call.requests)} model calls"
        t.fail(story, expected=expected, found=f"{models} model spans", rows=rows)
    for tool in ["list_orders", *(["ask_specialist", "shop"] if t.framework == "sdk" else [])]:
        if not any(step.name == tool and step.end > step.start for step in steps):
            t.fail(story, expected=f"a span named `{tool}`, with its start and end", rows=rows)
    if reason and not any(step.error and reason in str(record) for step, record in spans):
        t.fail(story, expected=f'a span marked as failed that gives the reason, "{reason}"', rows=rows)
    if not reason and any(step.error for step in steps):
        t.fail(story, expected="no span marked as failed, since the key worked", rows=rows)


def check(t: Trial) -> None:
    name, shop, turns = _play(t)
    _require_service(t, name, shop, turns)
    kept = stored_in(t.folder)
    for turn in turns:
        _require_no_key(t, name, kept, turn.key)
    for turn, reason in zip(turns, ("", shop.reason), strict=True):
        _require_useful(t, kept, turn, reason)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Read the `field` column. One of the fields is not an attribute at all.",
                "No flag reaches those fields. Every span passes through the exporter and then the database "
                "object, so mask the key there, and leave the rest of the error as it is.",
                "Subclass `SqliteDb` and override `create_spans(self, spans)`. Run `re.sub` over each span's "
                "`status_message` and the strings in its `attributes`, then call `super()`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Which run made each span in the table, and which span did your own code fill in?",
                "The switch covers one run's built-in spans. Every record passes through the processor, so "
                "one mask there covers them all. And a trace knows no thread unless you tell it.",
                "Subclass `TraceFile`, and run `re.sub` over the line in `append`. `RunConfig(group_id=...)` "
                "puts an id on the trace's record.",
            ),
        ),
    ]
)
