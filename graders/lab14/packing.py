"""Lab 14's core: the parts of a request, and the rules by which `pack` may cut them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from labkit.grading import Trial, count_tokens, shorten

from ..story import codes, padded

Part = dict[str, Any]


def _size(parts: list[Part]) -> int:
    return sum(count_tokens(part["text"]) + 3 for part in parts)


def _of(kind: str, parts: list[Part]) -> list[Part]:
    return [part for part in parts if part["kind"] == kind]


def _ranked(parts: list[Part]) -> list[Part]:
    return sorted(_of("passage", parts), key=lambda part: -part["score"])


def essential(parts: list[Part]) -> dict[str, Part]:
    named = {
        "the instructions": _of("instructions", parts),
        "the seller's constraint": _of("constraint", parts),
        "the newest turn": _of("turn", parts)[-1:],
        "the best passage": _ranked(parts)[:1],
    }
    return {name: found[0] for name, found in named.items() if found}


def draw_parts(t: Trial, turns: int, passages: int, *, chinese: bool = False) -> list[Part]:
    days = t.random.randrange(11, 60)
    rule = (
        f"绝不走空运，{days}天内必须到货。"
        if chinese
        else f"Never ship by air, and deliver within {days} days."
    )
    parts: list[Part] = [
        {"kind": "instructions", "text": "You help cross-border sellers."},
        {"kind": "constraint", "text": rule},
    ]
    for code in codes(t, "BOX", turns):
        parts.append(
            {"kind": "turn", "text": padded(f"{code}.", t.random.randrange(25, 70), chinese=chinese)}
        )
    scores = sorted(t.random.sample(range(10, 100), passages))
    if passages > 2:  # The best is neither first nor last, so no position can stand in for the score.
        best = scores.pop()
        t.random.shuffle(scores)
        scores.insert(t.random.randrange(1, len(scores)), best)
    for code, score in zip(codes(t, "RULE", passages), scores, strict=True):
        text = padded(f"{code}.", t.random.randrange(45, 70), chinese=chinese)
        parts.append({"kind": "passage", "text": text, "score": score / 100})
    return parts


def _par(parts: list[Part], room: int) -> int:
    """The most tokens that a packing by the rules can use."""
    turns, ranked = _of("turn", parts)[::-1], _ranked(parts)
    fixed = _size(parts) - _size(turns + ranked)
    sizes = (
        fixed + _size(turns[: n + 1] + ranked[: m + 1]) for n in range(len(turns)) for m in range(len(ranked))
    )
    return max(size for size in sizes if size <= room)


def _rows(parts: list[Part], kept: list[Part]) -> list[dict[str, object]]:
    return [
        {
            "outcome": "kept" if part in kept else "CUT",
            "kind": part["kind"],
            "score": part.get("score", ""),
            "tokens": _size([part]),
            "text": shorten(part["text"], 48),
        }
        for part in parts
    ]


def _pack(t: Trial, parts: list[Part], window: int, reserve: int) -> tuple[list[Part], dict[str, int]]:
    call = t.program.attempt("pack", parts, window, reserve)
    if call.raised("ValueError"):
        least = _size(list(essential(parts).values()))
        story = f"The parts that must stay take {least} tokens, and there is room for {window - reserve}."
        t.fail(story, expected="a packing, since they fit", found=call.error, broke="essentials")
    if call.error:  # Any other exception is a crash, and `call` reports it with its line.
        with t.checking("result"):
            call = t.program.call("pack", parts, window, reserve)
    value = call.value
    match value:
        case [list() as kept, dict() as allocation] if all(part in parts for part in kept):
            return kept, allocation
    expected = "a list of the parts that were given, unaltered, and a dict"
    t.fail(
        "`pack` must return `(kept, allocation)`.", expected=expected, found=f"{value!r:.200}", broke="result"
    )


def _faults(parts: list[Part], kept: list[Part], room: int) -> Iterator[tuple[str, str]]:
    """Each rule that this packing breaks, and how. Turns with the same text count as different parts."""
    used, turns, rest = _size(kept), _of("turn", kept), iter(parts)
    if lost := [name for name, part in essential(parts).items() if part not in kept]:
        yield "essentials", f"it cut {' and '.join(lost)}"
    if used > room:
        yield "room", f"it kept {used} tokens, {used - room} more than the reserve allows"
    if not all(part in rest for part in kept):
        yield "result", "the parts are repeated or out of their original order"
    if turns and turns != _of("turn", parts)[-len(turns) :]:
        yield "order", "it cut a turn and kept an older one"
    for gone in (part for part in _of("passage", parts) if part not in kept):
        if any(
            one["score"] < gone["score"] and _size([one]) >= _size([gone]) for one in _of("passage", kept)
        ):
            yield "order", "it cut a passage and kept a weaker one"
    if kept != parts and _size(parts) <= room:
        yield "uncut", "it cut something although everything fits"
    if kept != parts and used < room / 2:
        yield "half", f"it used {used} tokens, less than half the room"


def _require_packed(t: Trial, what: str, parts: list[Part], window: int, reserve: int) -> None:
    kept, allocation = _pack(t, parts, window, reserve)
    story = f"`pack` got {what}: {_size(parts)} tokens, for a window of {window} with a reserve of {reserve}."
    for rule, found in _faults(parts, kept, window - reserve):
        t.fail(story, found=found, rows=_rows(parts, kept), mark=["CUT"], broke=rule)
    spent: Counter[str] = Counter()
    for part in kept:
        spent[part["kind"]] += _size([part])
    if {kind: size for kind, size in allocation.items() if size} != spent:
        t.fail(story, expected=f"the allocation {dict(spent)}", found=str(allocation), broke="result")


def _require_twins_apart(t: Trial) -> None:
    parts = draw_parts(t, 5, 0)
    turns = _of("turn", parts)
    for part in turns[::2]:
        part["text"] = "Yes, please go ahead."
    for count in (1, 3):
        room = _size(parts) - _size(turns[:-count])
        _require_packed(
            t, "five turns, of which the first, third and last have the same text", parts, room, 0
        )


def _mingled(t: Trial, parts: list[Part]) -> list[Part]:
    """The same parts with their kinds interleaved, and scores on both sides of 0."""
    queues = {kind: iter(_of(kind, parts)) for kind in ("constraint", "turn", "passage")}
    middle = _ranked(parts)[2]["score"]
    for part in _of("passage", parts):
        part["score"] = round(30 * (part["score"] - middle), 2)
    return parts[:1] + [next(queues[part["kind"]]) for part in t.random.sample(parts[1:], len(parts) - 1)]


def core_symptom(t: Trial) -> None:
    parts = draw_parts(t, 8, 5)
    kept, _ = _pack(t, parts, 600, 120)
    story = f"`pack` got {_size(parts)} tokens, for a window of 600 with a reserve of 120."
    tokens = (
        f"{_size(kept)} used, of 480 allowed. Par is {_par(parts, 480)}: the fullest packing by the rules."
    )
    t.scene(story, tokens=tokens, rows=_rows(parts, kept), mark=["CUT"])


def check_core(t: Trial) -> None:
    for chinese in (False, True):
        what = f"a long conversation in {'Chinese' if chinese else 'English'}"
        parts = draw_parts(t, 14, 7, chinese=chinese)
        if chinese:
            for part in _of("passage", parts):
                part["score"] = round(part["score"] - 1, 2)  # Even the best is below 0.
        least = _size(list(essential(parts).values()))
        _require_packed(t, "room for the essentials alone", parts, least + 100, 100)
        _require_packed(t, what, parts, t.random.randrange(650, 750), t.random.randrange(130, 180))
    _require_packed(t, "passages and no turns", draw_parts(t, 0, 8), 300, 0)
    _require_packed(t, "turns and no passages", draw_parts(t, 20, 0), 500, 100)
    parts = draw_parts(t, 4, 3)
    _require_packed(t, "parts that just fit", parts, _size(parts) + 100, 100)
    _require_packed(t, "one token too many", parts, _size(parts) + 99, 100)
    _require_twins_apart(t)
    mingled = _mingled(t, draw_parts(t, 9, 7))
    for room in range(400, 650, 35):
        _require_packed(t, "parts whose kinds are interleaved", mingled, room + 50, 50)
    many = draw_parts(t, 0, 0)
    for number, code in enumerate(codes(t, "BOX", 110)):
        many += [{"kind": "turn", "text": code}, {"kind": "passage", "text": code, "score": number}]
    _require_packed(t, "110 short turns and as many passages", many, _size(many), 0)

    least = _size(list(essential(parts).values()))
    call = t.program.attempt("pack", parts, least + 99, 100)
    if not call.raised("ValueError"):
        story = f"The parts that must stay take {least} tokens, and there is room for {least - 1}."
        found = call.error or "it returned as if they fitted"
        t.fail(story, expected="ValueError", found=found, broke="essentials")
