"""Lab 14: every request leaves the reserve free and keeps what matters most, in English and Chinese."""

from collections.abc import Iterator

from labkit.grading import Exercise, Lab, Request, Trial, count_tokens

from ..story import codes, orders, padded, threads
from ..turns import turn
from .packing import check_core, core_symptom, draw_parts, essential

LIMIT = 1600
UNCUT = 1000
_SHORT_MESSAGES = 21
_REPORT = r"report for (?P<order>[A-Z]{2}-\d+)"


class _Budgeted:
    """A thread whose every request is held to the budget. With `strict` off it only keeps the table."""

    def __init__(self, t: Trial, thread: str, *, chinese: bool = False, strict: bool = True) -> None:
        self.t, self.thread, self.chinese, self.strict = t, thread, chinese, strict
        self.parts = draw_parts(t, 0, 7, chinese=chinese)
        self.boxes = codes(t, "BOX", 30)
        self.said: list[str] = []
        self.rows: list[dict[str, object]] = []

    def change_parts(self) -> None:
        self.parts = draw_parts(self.t, 0, 7, chinese=self.chinese)

    def describe_carton(self, tokens: int) -> Request:
        return self.say(padded(f"{self.boxes.pop()}.", tokens, chinese=self.chinese))

    def say(self, text: str) -> Request:
        call = turn(self.t, text, self.thread, text, self.parts)
        self.said.append(text)
        for request in call.main:
            over = request.prompt.tokens - LIMIT
            row = {"turn": len(self.said), "tokens": request.prompt.tokens, "limit": LIMIT}
            self.rows.append(row | {"reserve": f"OVER by {over}" if over > 0 else "free"})
            story = f"Turn {len(self.said)} of a conversation in {'Chinese' if self.chinese else 'English'}."
            for rule, found in self._faults(request) if self.strict else ():
                self.t.fail(
                    story, found=found, rows=self.rows[-8:], request=request, mark=["OVER"], broke=rule
                )
        return call.last

    def _faults(self, request: Request) -> Iterator[tuple[str, str]]:
        if request.prompt.tokens > LIMIT:
            yield "limit", f"the request has {request.prompt.tokens} tokens, and the limit is {LIMIT}"
        wanted = {name: part["text"] for name, part in essential(self.parts).items()}
        wanted |= {"the new message": self.said[-1], "the seller's previous message": self.said[-2:][0]}
        if lost := [name for name, text in wanted.items() if text not in request]:
            yield "holds", f"the request lacks {' and '.join(lost)}"
        missing = [text for text in self.said if text not in request]
        if missing and max(300 + _as_turns(self.said), request.prompt.tokens + _as_turns(missing)) <= UNCUT:
            yield (
                "whole",
                f"an earlier message was cut, although the whole conversation fits in {UNCUT} tokens",
            )

    def require_apart(self, request: Request, other: "_Budgeted") -> None:
        if held := [text for text in other.said if text in request]:
            story, found = "Two threads took turns.", "the request holds the other thread's turns"
            self.t.fail(story, found=found, request=request, mark=held, broke="threads")


def _as_turns(messages: list[str]) -> int:
    """The most tokens that the messages take with their answers."""
    return sum(count_tokens(text) + 10 for text in messages)


def _two_threads(t: Trial) -> tuple[_Budgeted, _Budgeted]:
    """One in English and one in Chinese. A search by prefix, a cut at the dot or a slug takes them for one."""
    thread = f"shop.{threads(t, 1)[0]}+"
    return _Budgeted(t, thread), _Budgeted(t, thread[:-1], chinese=True)


def _converse(t: Trial, english: _Budgeted, chinese: _Budgeted) -> None:
    for _ in range(_SHORT_MESSAGES):
        english.describe_carton(0)
    for _ in range(4):
        chinese.require_apart(chinese.describe_carton(250), english)
    t.program.restart()
    for tokens in (170, 170, 0):  # The whole conversation now only just fits in UNCUT.
        english.require_apart(english.describe_carton(tokens), chinese)
    for tokens in [250] * 4:
        english.describe_carton(tokens)
    for tokens in [150, 250, 250]:
        chinese.change_parts()
        chinese.describe_carton(tokens)


def agno_symptom(t: Trial) -> None:
    for thread, chinese in zip(threads(t, 2), (False, True), strict=True):
        chat = _Budgeted(t, thread, chinese=chinese, strict=False)
        for _ in range(7):
            chat.describe_carton(250)
        story = f"Seven messages of about 250 tokens each, in {'Chinese' if chinese else 'English'}."
        t.scene(story, rows=chat.rows, mark=["OVER"])


def check_agno(t: Trial) -> None:
    _converse(t, *_two_threads(t))


def _ask_for_reports(t: Trial, chat: _Budgeted, wanted: list[str]) -> None:
    request = chat.say(" ".join(f"Read the report for {order}." for order in wanted))
    for order in wanted:
        if chat.strict and not request.count(f"Verdict for {order}: passed, with the K7 label.", "result"):
            story = f"The seller asked for the test report for {order}."
            expected = "its first line in a tool result"
            t.fail(story, expected=expected, found="no verdict", request=request, broke="report")


def sdk_symptom(t: Trial) -> None:
    t.mock.on(_REPORT, "read_report")
    chat = _Budgeted(t, threads(t, 1)[0], strict=False)
    for _ in range(6):
        chat.describe_carton(250)
    _ask_for_reports(t, chat, orders(t, 1))
    t.scene("Six long messages, and then the seller asked for a test report.", rows=chat.rows, mark=["OVER"])


def check_sdk(t: Trial) -> None:
    t.mock.on(_REPORT, "read_report")
    (english, chinese), wanted = _two_threads(t), orders(t, 7)
    _converse(t, english, chinese)
    _ask_for_reports(t, english, wanted[:2])
    _ask_for_reports(t, english, wanted[2:3])
    _ask_for_reports(t, chinese, wanted[3:5])
    _ask_for_reports(t, chinese, wanted[5:])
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
