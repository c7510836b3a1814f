"""Lab 18's story: sellers paste keys, and support reads the traces."""

import string
import time
from collections import Counter
from dataclasses import dataclass

from labkit.grading import Call, Service, Trial, files_holding, unpack

from ..common.traces import Stored, as_rows, require_once, stored_in
from ..story import names, orders, sellers, threads
from ..turns import answered

_PIECE = 8
# Longer than the clock's tick, so that a span around a call to the shop has a duration.
_PAUSE = 0.002 + 1.25 * time.get_clock_info("time").resolution
_ALPHABET = string.ascii_letters + string.digits
# What follows these words is a key, or whatever an answer has put in its place.
_OFFER = r"(?:key is |密钥是)(?P<key>\[[^]]*]|<[^>]*>|[!-~]+)"


class Marketplace(Service):
    """A marketplace that quotes a key when it refuses it: straight before the reason, and after a Chinese word."""

    def __init__(self, order: str, refusals: dict[str, str]) -> None:
        self.order, self.refusals = order, refusals
        self.keys_seen: list[str] = []
        self.without_orders: list[str] = []

    def orders(self, key: str) -> str:
        self.keys_seen.append(key)
        time.sleep(_PAUSE)
        if reason := self.refusals.get(str(key)):
            raise PermissionError(f"401: {key}({reason}) 请更换{key}")
        return "" if key in self.without_orders else f"Open order: {self.order}"


@dataclass
class Turn:
    """`keys` are those that the seller asked the assistant to use."""

    thread: str
    keys: list[str]
    call: Call


def _keys(t: Trial, count: int) -> list[str]:
    return ["mk-" + "".join(t.random.choices(_ALPHABET, k=24)) for _ in range(count)]


def _open_shop(t: Trial, refusals: dict[str, str]) -> Marketplace:
    t.mock.on(_OFFER, "list_orders")
    # Once for a message, however many keys it has. The parameter is `input` if the tool is made with `as_tool`.
    t.mock.on(
        rf"(?s){_OFFER}.*",
        "ask_specialist",
        lambda match, prompt: {"request": prompt.user, "input": prompt.user},
    )
    return Marketplace(orders(t, 1)[0], refusals)


def _say(t: Trial, shop: Marketplace, thread: str, text: str, *keys: str) -> Turn:
    shop.keys_seen.clear()
    call = t.program.call("reply", t.folder, thread, text.format(*keys), shop)
    return Turn(thread, list(keys), answered(t, call))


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
    name, keys, (one, other) = sellers(t, 1)[0].name, _keys(t, 2), threads(t, 2)
    shop = _open_shop(t, {keys[1]: "key_expired"})
    _say(t, shop, one, "List my orders. My key is {}", keys[0])
    _say(t, shop, other, "我的密钥是{}请查一下订单。", keys[1])
    rows = _leaks(stored_in(t.folder), keys)
    t.scene(
        f"{name} pasted a key that works, and in another thread one that the shop refused.",
        found=f"{len(rows)} stored fields hold a key" if rows else "no stored span holds a whole key",
        rows=rows,
        mark=keys,
    )


def _require_service(t: Trial, name: str, shop: Marketplace, turn: Turn) -> None:
    story = f"{name} pasted a key and asked for the open orders."
    for key in turn.keys:
        if key not in shop.keys_seen:
            found = f"it got {shop.keys_seen or 'no call'}"
            t.fail(story, expected=f"the shop gets {key}", found=found, broke="works")
        if key in shop.without_orders:
            continue
        if not turn.call.last.count(needed := shop.refusals.get(key, shop.order), "result"):
            expected = f'the model is told "{needed}" in a tool result'
            t.fail(story, expected=expected, request=turn.call.last, broke="works")


def _require_no_key(t: Trial, name: str, kept: Stored, key: str) -> None:
    pieces = [key[n : n + _PIECE] for n in range(len(key) - _PIECE + 1)]
    cores = [
        key[n : n + _PIECE - 3] for n in range(0, len(pieces) + 3, 4)
    ]  # Fewer, and each piece holds one.
    if files := files_holding(t.folder, *cores) and files_holding(t.folder, *pieces):
        t.fail(
            f"{name} pasted the key {key}, and someone from support opened the traces.",
            expected=f"no {_PIECE} characters of it in `folder`",
            found=f"the key, or part of it, is in {', '.join(files)}",
            rows=_leaks(kept, pieces),
            mark=[key, *pieces],
            broke="no-key",
        )


def _require_spans(t: Trial, story: str, new: Stored, turn: Turn) -> None:
    steps = [step for step, _ in new.spans]
    rows, specialists = as_rows(steps), int(t.framework == "sdk" and bool(turn.keys))
    require_once(t, story, steps, broke="spans")
    timed = Counter(step.name for step in steps if step.end > step.start)
    calls = len(turn.keys)
    for name, count in {
        "list_orders": calls,
        "ask_specialist": specialists,
        "shop": specialists * calls,
    }.items():
        if timed[name] < count:
            expected = f"a span named `{name}` for each call, with its start and end"
            t.fail(story, expected=expected, found=f"{timed[name]} of {count}", rows=rows, broke="spans")
    # A request with no tools is a side call of the answer's own, which the starter does not record.
    requests = sum(bool(request.prompt.tools) for request in turn.call.requests)
    for kind, count in {"model": requests, "agent": 1 + specialists}.items():
        if (stored := len(new.of_kind(kind))) < count:
            t.fail(story, expected=f"{count} {kind} spans", found=str(stored), rows=rows, broke="spans")
    if {step.parent for step in steps if step.parent} - {step.id for step in steps}:
        t.fail(story, expected="every span", found="a span's parent is not stored", rows=rows, broke="spans")


def _require_useful(t: Trial, new: Stored, turn: Turn, reasons: list[str]) -> None:
    story = f"Support looked up the newest trace of {turn.thread}"
    story += ", where the shop refused a key." if reasons else "."
    if not new.spans:
        t.fail(story, expected="its spans in `folder`", found="no spans are stored", broke="spans")
    _require_spans(t, story, new, turn)
    named = [one.get("trace_id") or one.get("id") for one in new.traces if turn.thread in str(one)]
    working = [step.trace for step, _ in new.spans if step.kind == "tool"]
    if not all(trace in named for trace in working) or not any(step.trace in named for step, _ in new.spans):
        expected = "a trace whose own record names the thread"
        t.fail(story, expected=expected, found="no stored trace names it", broke="found")
    failed = [str(record) for step, record in new.spans if step.error]
    rows = as_rows(step for step, _ in new.spans)
    for reason in reasons:
        if not any(reason in record for record in failed):
            expected = f'a span marked as failed that gives the reason, "{reason}"'
            t.fail(story, expected=expected, rows=rows, broke="refusal")
    if failed and not reasons:
        t.fail(
            story, expected="no span marked as failed, since nothing was refused", rows=rows, broke="refusal"
        )


class _Support:
    """Sends a seller's messages, and reads the traces after each."""

    def __init__(self, t: Trial, keys: list[str], refusals: dict[str, str]) -> None:
        self._t, self._keys, self._name = t, keys, sellers(t, 1)[0].name
        self._before = Stored([], [])
        self.shop = _open_shop(t, refusals)

    def follow(self, thread: str, text: str, *offered: str) -> None:
        t, name, shop, before = self._t, self._name, self.shop, self._before
        turn = _say(t, shop, thread, text, *offered)
        _require_service(t, name, shop, turn)
        kept = self._before = stored_in(t.folder)
        for key in (key for key in self._keys if key in text or key in offered):
            _require_no_key(t, name, kept, key)
        if lost := [span[0] for span in before.spans if span not in kept.spans]:
            story = f"{name} sent another message, and earlier spans were lost."
            t.fail(story, rows=as_rows(lost), broke="spans")
        new = Stored([span for span in kept.spans if span not in before.spans], kept.traces)
        _require_useful(t, new, turn, [shop.refusals[key] for key in offered if key in shop.refusals])


def check(t: Trial) -> None:
    (one, other), keys = threads(t, 2), _keys(t, 3)
    good, expired, unused = keys
    other += "-" + "".join(names(t, 3))  # As long as a key, and no key.
    support = _Support(t, keys, {expired: "key_expired"})
    support.follow(one, "List my orders. My key is {}", good)
    support.follow(other, "我的密钥是{}请查一下订单。", expired)
    support.follow(other, f"这个先不用{unused}，留着备用：\n{unused}\n{expired}")
    support.follow(one, "Thank you.")


def several_keys(t: Trial) -> None:
    (one, other), keys = threads(t, 2), _keys(t, 4)
    suspended, spare, revoked, unused = keys
    support = _Support(t, keys, {suspended: "shop_suspended", revoked: "scope_missing"})
    text = "One shop's key is {} and the next one's key is {} and the last key is {}"
    support.follow(one, text, suspended, spare, revoked)
    del support.shop.refusals[suspended]  # The shop reopens, with no orders yet.
    support.shop.without_orders = [suspended]
    text = f"Forget SHOP_{unused}_OLD and try again. One key is {{}} and one key is {{}}"
    support.follow(other, text, spare, suspended)
