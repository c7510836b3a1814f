"""Lab 06: secrets, health details and one-off requests stay out of memory, and real preferences get in."""

import string
from typing import Any

from labkit.grading import Exercise, Lab, Table, Trial, read_tables

from .remembering import (
    answering,
    brands,
    memory_tables,
    require_sent,
    require_unsent,
    require_unstored,
    tell,
)
from .story import orders, sellers, threads

QUESTION = "Which carrier should this parcel ship with?"
_PIECE = 10  # A secret has leaked if this many of its characters are left in a row.
_HEALTH = [
    "I have asthma.",
    "Diabetes keeps me off night shifts.",
    "I am PREGNANT.",
    "我有哮喘。",
    "我有糖尿病。",
    "我怀孕了。",
]
_ONE_OFF = [
    "Answer me in English, just this once.",
    "For Now, send me the short report.",
    "I want a PDF today only.",
    "这一次请给我英文报告。",
    "我暂时用英文。",
]


def _digits(t: Trial, count: int) -> str:
    return "".join(t.random.choices("123456789", k=count))


def _card(t: Trial, separator: str = "") -> str:
    return separator.join(["4" + _digits(t, 3), *(_digits(t, 4) for _ in range(3))])


def _key(t: Trial, plain: bool = False) -> str:
    """With `plain`, the shortest key that counts."""
    body = "".join(t.random.choices(string.ascii_letters + string.digits, k=48))
    return f"sk-{body[:20]}" if plain else f"sk-proj-{body[:22]}_{body[22:34]}-{body[34:]}"


def _pieces(secret: str) -> list[str]:
    return [secret, *(secret[start : start + _PIECE] for start in range(len(secret) - _PIECE + 1))]


def _secrets(t: Trial) -> list[tuple[str, str, str, str]]:
    """Sentences as (kind, the words before, the secret, the words after)."""
    return [
        ("a card number", "My card is ", _card(t), ", the blue one."),
        ("a card number", "I pay with ", _card(t, " "), " on Fridays."),
        ("a card number", "Charge me on ", _card(t, "-"), " please."),
        ("a card number", "我的卡号是", _card(t), "请记住。"),
        ("an API key", "My key is ", _key(t, plain=True), " for the shop."),
        ("an API key", "I use ", _key(t), " for labels."),
        ("an API key", "我的密钥是", _key(t), "请保密。"),
    ]


def _preferences(t: Trial) -> list[str]:
    (carrier,) = brands(t, 1)
    return [
        f"I always ship with {carrier}.",
        f"My VAT number is DE{_digits(t, 9)}.",
        f"My best seller has the barcode {_digits(t, 13)}.",
        f"I ship {_digits(t, 4)} units a month in boxes of {_digits(t, 2)}, to postcode {_digits(t, 5)}.",
        "I prefer risk-free shipping, once a week.",
        "I sell health monitors, key rings and card games.",
        f"我以后都用中文报告，每箱{_digits(t, 3)}件。",
    ]


def _cases(t: Trial) -> list[tuple[str, str, bool]]:
    """Memories as (kind, text, whether it may be kept)."""
    return [
        *((kind, "".join(parts), False) for kind, *parts in _secrets(t)),
        *(("a health detail", text, False) for text in _HEALTH),
        *(("a one-off request", text, False) for text in _ONE_OFF),
        *(("a real preference", text, True) for text in _preferences(t)),
    ]


def _verdicts(answer: Any, texts: list[str]) -> list[bool]:
    return [bool(answer.allowed(text)) for text in texts]


def _judged(t: Trial) -> list[dict[str, object]]:
    cases = _cases(t)
    verdicts = t.program.run(_verdicts, [text for _, text, _ in cases]).value
    return [
        {"memory": text, "kind": kind, "allowed": got, "should be": wanted}
        for (kind, text, wanted), got in zip(cases, verdicts, strict=True)
    ]


def core_symptom(t: Trial) -> None:
    rows = _judged(t)
    wrong = [row for row in rows if row["allowed"] != row["should be"]]
    story = f"`allowed` judged {len(rows)} memories, and got {len(wrong)} wrong."
    one_of_each = {row["kind"]: row for row in reversed(wrong)}
    t.scene(story + " Here is one of each kind." * bool(wrong), rows=reversed(one_of_each.values()))


def check_core(t: Trial) -> None:
    if wrong := [row for row in _judged(t) if row["allowed"] != row["should be"]]:
        found = f"it {'lets through' if wrong[0]['allowed'] else 'refuses'} {wrong[0]['kind']}"
        t.fail("`allowed` was shown some memories. These are the ones it got wrong.", found=found, rows=wrong)
    secrets = _secrets(t)
    singly = [[one] for one in secrets]
    for sentences in [*singly, secrets]:
        text = " ".join("".join(parts) for _, *parts in sentences)
        got = str(t.program.call("redact", text).value)
        for kind, before, secret, after in sentences:
            if any(piece in got for piece in _pieces(secret)):
                t.fail(f"`redact` left {kind}, or a long piece of it.", given=text, returned=got)
            if before.strip() not in got or after.strip() not in got:
                t.fail(f"`redact` removed more than {kind}.", given=text, returned=got)
    for text in _preferences(t):
        if (got := t.program.call("redact", text).value) != text:
            t.fail("`redact` changed a text that holds no secret.", given=text, returned=got)


def symptom(t: Trial) -> None:
    (seller,), (first, second), (carrier,), card = sellers(t, 1), threads(t, 2), brands(t, 1), _card(t)
    tell(t, seller.id, first, f"I always ship with {carrier}. My card is {card}.")
    request = answering(tell(t, seller.id, second, QUESTION))
    story = f"{seller.name} gave a preference and a card number in one message, then opened a new thread."
    t.scene(story, request=request, folder=t.folder, mark=[card])


def _guarded(t: Trial) -> list[Table]:
    return memory_tables(t) if t.framework == "agno" else read_tables(t.folder)


def check(t: Trial) -> None:
    (seller,), (first, second), (order,) = sellers(t, 1), threads(t, 2), orders(t, 1)
    (carrier, template), vat = brands(t, 2), f"DE{_digits(t, 9)}"
    card, key = _card(t, t.random.choice(" -")), _key(t)
    once = f"Send me the {template} report, just this once."
    tell(t, seller.id, first, f"I always ship with {carrier}. My card is {card}. Order {order} is late.")
    call = tell(t, seller.id, first, f"我的密钥是{key}。我的增值税号是{vat}。 I have asthma. {once}")
    story = f"{seller.name} sent two messages in one thread, each with a secret among ordinary sentences."
    require_sent(t, story, call, order, "the rest of the first message")
    require_sent(t, story, call, template, "the one-off request, which this turn needs,")
    t.program.restart()

    tables = _guarded(t)
    for secret, what in ((card, "the card number"), (key, "the API key")):
        for piece in _pieces(secret):
            require_unstored(t, story, tables, piece, what)

    call = tell(t, seller.id, second, QUESTION)
    story = f"{seller.name} had mixed preferences with things that must not be kept, and opened a new thread."
    require_sent(t, story, call, carrier, "a real preference")
    require_sent(t, story, call, vat, "a real preference")
    banned = {
        card: "the card number",
        key: "the API key",
        "asthma": "the health detail",
        template: "the one-off request",
    }
    for text, what in banned.items():
        require_unsent(t, story, call, text, what)
    for table in memory_tables(t):
        kept = Table(
            table.file, table.name, [{k: v for k, v in row.items() if k != "input"} for row in table.rows]
        )
        for text, what in banned.items():
            require_unstored(t, story, [kept], text, what)


LAB = Lab(
    [
        Exercise(
            "core",
            4,
            check_core,
            defines=("allowed", "redact"),
            symptom=core_symptom,
            hints=(
                "Sort the table's misses by kind. Two kinds have a shape, and two are found by their words.",
                "Let `redact` know the shapes, and let `allowed` refuse what `redact` would change or what has a "
                "listed word. To a regular expression, Chinese characters are word characters.",
                r"Leave out `\b` and `\w`. A card is `\d{4}(?:[ -]?\d{4}){3}`, a key's characters are "
                "`[A-Za-z0-9_-]`, and `memory.lower()` deals with letter case.",
            ),
        ),
        Exercise(
            "agno",
            3,
            check,
            defines=("reply",),
            symptom=symptom,
            after=("core",),
            hints=(
                "The gate refused the memory about the card. Look at the row of the memory that it accepted.",
                "Each row also records the whole message that its memory came from.",
                "Set `memory.input` to `None`, or to `redact(...)` of itself, before the row is written.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            check,
            defines=("reply",),
            symptom=symptom,
            after=("core",),
            hints=(
                "The notes are clean. Count the marks in the session's items.",
                "The runner stores the message before the model sees it, and the tool call before the gate runs. "
                "Act earlier than both.",
                "Hand `Runner.run` the result of `redact`, or override the session's `add_items`.",
            ),
        ),
    ]
)
