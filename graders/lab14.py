"""Lab 14: every request leaves the reserve free and keeps what matters most, in English and Chinese."""

from collections import Counter
from typing import Any

from labkit.grading import Exercise, Lab, Request, Trial, count_tokens

from .context import codes, padded, turn
from .story import orders, threads

Part = dict[str, Any]
LIMIT = 1600
UNCUT = 1000


def _size(parts: list[Part]) -> int:
    return sum(count_tokens(part["text"]) + 3 for part in parts)


def _of(kind: str, parts: list[Part]) -> list[Part]:
    return [part for part in parts if part["kind"] == kind]


def _ranked(parts: list[Part]) -> list[Part]:
    return sorted(_of("passage", parts), key=lambda part: -part["score"])


def _essential(parts: list[Part]) -> dict[str, Part]:
    named = {
        "the instructions": _of("instructions", parts),
        "the seller's constraint": _of("constraint", parts),
        "the newest turn": _of("turn", parts)[-1:],
        "the best passage": _ranked(parts)[:1],
    }
    return {name: found[0] for name, found in named.items() if found}


def _parts(t: Trial, turns: int, passages: int, *, chinese: bool = False) -> list[Part]:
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
            "text": part["text"][:50],
        }
        for part in parts
    ]


def _pack(t: Trial, parts: list[Part], window: int, reserve: int) -> tuple[list[Part], dict[str, int]]:
    value = t.program.call("pack", parts, window, reserve).value
    match value:
        case [list() as kept, dict() as allocation] if all(part in parts for part in kept):
            return kept, allocation
    expected = "a list of the parts that were given, unaltered, and a dict"
    t.fail("`pack` must return `(kept, allocation)`.", expected=expected, found=f"{value!r:.200}")


def _fault(parts: list[Part], kept: list[Part], room: int) -> str:
    """The first rule of the task that this packing breaks, or ""."""
    used, turns = _size(kept), _of("turn", kept)
    cut = [part for part in parts if part not in kept]
    if lost := [name for name, part in _essential(parts).items() if part in cut]:
        return f"it cut {' and '.join(lost)}"
    if used > room:
        return f"it kept {used} tokens, {used - room} more than the reserve allows"
    if kept != [part for part in parts if part in kept]:
        return "the parts are repeated or out of their original order"
    if turns and turns != _of("turn", parts)[-len(turns) :]:
        return "it cut a turn and kept an older one"
    for gone in _of("passage", cut):
        if any(
            one["score"] < gone["score"] and _size([one]) >= _size([gone]) for one in _of("passage", kept)
        ):
            return "it cut a passage and kept a weaker one"
    if cut and _size(parts) <= room:
        return "it cut something although everything fits"
    if cut and used < room / 2:
        return f"it used {used} tokens, less than half the room"
    return ""


def _require_packed(t: Trial, what: str, parts: list[Part], window: int, reserve: int) -> None:
    kept, allocation = _pack(t, parts, window, reserve)
    story = f"`pack` got {what}: {_size(parts)} tokens, for a window of {window} with a reserve of {reserve}."
    if fault := _fault(parts, kept, window - reserve):
        t.fail(story, found=fault, rows=_rows(parts, kept), mark=["CUT"])
    spent: Counter[str] = Counter()
    for part in kept:
        spent[part["kind"]] += _size([part])
    if {kind: size for kind, size in allocation.items() if size} != spent:
        t.fail(story, expected=f"the allocation {dict(spent)}", found=str(allocation))


def core_symptom(t: Trial) -> None:
    parts = _parts(t, 8, 5)
    kept, _ = _pack(t, parts, 600, 120)
    story = f"`pack` got {_size(parts)} tokens, for a window of 600 with a reserve of 120."
    tokens = (
        f"{_size(kept)} used, of 480 allowed. Par is {_par(parts, 480)}: the fullest packing by the rules."
    )
    t.scene(story, tokens=tokens, rows=_rows(parts, kept), mark=["CUT"])


def check_core(t: Trial) -> None:
    for chinese in (False, True):
        what = f"a long conversation in {'Chinese' if chinese else 'English'}"
        parts = _parts(t, 14, 7, chinese=chinese)
        _require_packed(t, what, parts, t.random.randrange(650, 750), t.random.randrange(130, 180))
        least = _size(list(_essential(parts).values()))
        _require_packed(t, "room for the essentials alone", parts, least + 100, 100)
    _require_packed(t, "passages and no turns", _parts(t, 0, 8), 300, 0)
    _require_packed(t, "turns and no passages", _parts(t, 20, 0), 500, 100)
    parts = _parts(t, 4, 3)
    _require_packed(t, "parts that just fit", parts, _size(parts) + 100, 100)

    least = _size(list(_essential(parts).values()))
    call = t.program.attempt("pack", parts, least + 99, 100)
    if not call.error.startswith("ValueError"):
        story = f"The parts that must stay take {least} tokens, and there is room for {least - 1}."
        t.fail(story, expected="ValueError", found=call.error or "it returned as if they fitted")


class _Chat:
    """A thread whose every request is held to the budget. With `strict` off it only keeps the table."""

    def __init__(self, t: Trial, thread: str, *, chinese: bool = False, strict: bool = True) -> None:
        self.t, self.thread, self.chinese, self.strict = t, thread, chinese, strict
        self.parts = _parts(t, 0, 7, chinese=chinese)
        self.boxes = codes(t, "BOX", 20)
        self.said: list[str] = []
        self.rows: list[dict[str, object]] = []

    def describe_carton(self, tokens: int) -> Request:
        return self.say(padded(f"{self.boxes.pop()}.", tokens, chinese=self.chinese))

    def say(self, text: str) -> Request:
        call = turn(self.t, text, self.thread, text, self.parts)
        self.said.append(text)
        for request in call.main:
            over = request.prompt.tokens - LIMIT
            row = {"turn": len(self.said), "tokens": request.prompt.tokens, "limit": LIMIT}
            self.rows.append(row | {"reserve": f"OVER by {over}" if over > 0 else "free"})
            if self.strict and (fault := self._fault(request)):
                story = (
                    f"Turn {len(self.said)} of a conversation in {'Chinese' if self.chinese else 'English'}."
                )
                self.t.fail(story, found=fault, rows=self.rows, request=request, mark=["OVER"])
        return call.last

    def _fault(self, request: Request) -> str:
        if request.prompt.tokens > LIMIT:
            return f"the request has {request.prompt.tokens} tokens, and the limit is {LIMIT}"
        wanted = {name: part["text"] for name, part in _essential(self.parts).items()}
        wanted |= {"the new message": self.said[-1], "the seller's previous message": self.said[-2:][0]}
        if lost := [name for name, text in wanted.items() if text not in request]:
            return f"the request lacks {' and '.join(lost)}"
        missing = [text for text in self.said if text not in request]
        if missing and 300 + sum(count_tokens(text) + 10 for text in self.said) <= UNCUT:
            return f"an earlier message was cut, although the whole conversation fits in {UNCUT} tokens"
        return ""


def _converse(t: Trial, english: _Chat, chinese: _Chat) -> None:
    for tokens in [100] * 6 + [250] * 3:
        english.describe_carton(tokens)
    for tokens in [250] * 4:
        chinese.describe_carton(tokens)
    t.program.restart()
    for tokens in [150, 250, 250]:
        request = chinese.describe_carton(tokens)
    if any(text in request for text in english.said):
        t.fail("A second thread was opened.", found="it holds the first thread's turns", request=request)


def agno_symptom(t: Trial) -> None:
    for thread, chinese in zip(threads(t, 2), (False, True), strict=True):
        chat = _Chat(t, thread, chinese=chinese, strict=False)
        for _ in range(7):
            chat.describe_carton(250)
        story = f"Seven messages of about 250 tokens each, in {'Chinese' if chinese else 'English'}."
        t.scene(story, rows=chat.rows, mark=["OVER"])


def check_agno(t: Trial) -> None:
    first, second = threads(t, 2)
    _converse(t, _Chat(t, first), _Chat(t, second, chinese=True))


def _ask_for_reports(t: Trial, chat: _Chat, wanted: list[str]) -> None:
    request = chat.say(" ".join(f"Read the report for {order}." for order in wanted))
    for order in wanted:
        if chat.strict and not request.count(f"Verdict for {order}: passed, with the K7 label.", "result"):
            story = f"The seller asked for the test report for {order}."
            t.fail(story, expected="its first line in a tool result", found="no verdict", request=request)


def sdk_symptom(t: Trial) -> None:
    t.mock.on(r"report for (?P<order>[A-Z]{2}-\d+)", "read_report")
    chat = _Chat(t, threads(t, 1)[0], strict=False)
    for _ in range(6):
        chat.describe_carton(250)
    _ask_for_reports(t, chat, orders(t, 1))
    t.scene("Six long messages, and then the seller asked for a test report.", rows=chat.rows, mark=["OVER"])


def check_sdk(t: Trial) -> None:
    t.mock.on(r"report for (?P<order>[A-Z]{2}-\d+)", "read_report")
    (first, second), wanted = threads(t, 2), orders(t, 3)
    english, chinese = _Chat(t, first), _Chat(t, second, chinese=True)
    _converse(t, english, chinese)
    _ask_for_reports(t, english, wanted[:1])
    _ask_for_reports(t, chinese, wanted[1:])
    chinese.describe_carton(250)


LAB = Lab(
    [
        Exercise(
            "core",
            4,
            check_core,
            defines=("pack",),
            symptom=core_symptom,
            hints=(
                "Read the rows marked CUT. What did the starter know about each one when it cut it?",
                "Age is the right order for turns only. List what may be cut, in the order it should go, and "
                "leave the four essentials off that list. The room is the window less the reserve.",
                'The list is `turns[:-1]` and `sorted(passages, key=lambda part: part["score"])[:-1]`. Remove '
                "from `kept` until it fits, and raise `ValueError` if the list runs out first.",
            ),
        ),
        Exercise(
            "agno",
            3,
            check_agno,
            defines=("reply",),
            symptom=agno_symptom,
            after=("core",),
            hints=(
                "The two conversations are the same size in tokens. How do they compare in characters?",
                "Agno guesses four characters to a token. It also measures before it adds the new message, so "
                "even a true count needs a threshold below the limit.",
                "`Compaction(token_counter=...)` takes a function `(messages, tools)`; add up "
                "`size(message.get_content_string())`. Take `size(text)` off `compact_at_tokens`.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            check_sdk,
            defines=("reply",),
            symptom=sdk_symptom,
            after=("core",),
            hints=(
                "The last turn made two requests. How many times did `fit` run?",
                "The session callback runs once, before any tool. Budget where every request passes, and clip "
                "each tool result before you count, or one report pushes out all the rest.",
                "`RunConfig(call_model_input_filter=fit)` calls `fit(data)`. Read `data.model_data.input` and "
                "`.instructions`, and return a `ModelInputData`. A result's text is its `output`.",
            ),
        ),
    ]
)
