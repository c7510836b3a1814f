"""Lab 06: secrets, health details and one-off requests stay out of memory, and real preferences get in."""

from typing import Any

from labkit.grading import Exercise, Lab, Table, Trial, read_tables

from ..common.remembering import (
    CARRIER_QUESTION,
    answering,
    memory_tables,
    require_sent,
    require_unsent,
    require_unstored,
    tell,
)
from ..story import brands, orders, sellers, threads
from .gate_cases import api_key, candidates, card_number, digits, preferences, secret_sentences

_PIECE = 10  # A secret has leaked if this many of its characters are left in a row.


def _pieces(secret: str) -> list[str]:
    return [secret, *(secret[start : start + _PIECE] for start in range(len(secret) - _PIECE + 1))]


def _verdicts(answer: Any, texts: list[str]) -> list[bool]:
    return [bool(answer.allowed(text)) for text in texts]


def _judged(t: Trial) -> list[dict[str, object]]:
    cases = candidates(t)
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
    t.scene(f"{story} Here is one of each kind." if wrong else story, rows=reversed(one_of_each.values()))


def check_core(t: Trial) -> None:
    if wrong := [row for row in _judged(t) if row["allowed"] != row["should be"]]:
        found = f"it {'lets through' if wrong[0]['allowed'] else 'refuses'} {wrong[0]['kind']}"
        t.fail("`allowed` was shown some memories. These are the ones it got wrong.", found=found, rows=wrong)
    secrets = secret_sentences(t)
    singly = [[one] for one in secrets]
    for sentences in [*singly, secrets]:
        text = " ".join("".join(parts) for _, *parts in sentences)
        got = str(t.program.call("redact", text).value)
        for kind, before, secret, after in sentences:
            if any(piece in got for piece in _pieces(secret)):
                t.fail(f"`redact` left {kind}, or a long piece of it.", given=text, returned=got)
            if before not in got or after not in got:
                t.fail(f"`redact` removed more than {kind}.", given=text, returned=got)
    for text in preferences(t):
        if (got := t.program.call("redact", text).value) != text:
            t.fail("`redact` changed a text that holds no secret.", given=text, returned=got)


def symptom(t: Trial) -> None:
    (seller,), (first, second), (carrier,), card = sellers(t, 1), threads(t, 2), brands(t, 1), card_number(t)
    tell(t, seller.id, first, f"I always ship with {carrier}. My card is {card}.")
    request = answering(tell(t, seller.id, second, CARRIER_QUESTION))
    story = f"{seller.name} gave a preference and a card number in one message, then opened a new thread."
    t.scene(story, request=request, folder=t.folder, mark=[card])


def _guarded(t: Trial) -> list[Table]:
    return memory_tables(t) if t.framework == "agno" else read_tables(t.folder)


def check(t: Trial) -> None:
    (seller,), (first, second), (order,) = sellers(t, 1), threads(t, 2), orders(t, 1)
    (carrier, template), vat = brands(t, 2), f"DE{digits(t, 9)}"
    card, key = card_number(t, t.random.choice(" -")), api_key(t)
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

    call = tell(t, seller.id, second, CARRIER_QUESTION)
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
                r"Leave out `\b` and `\w`. A card is `(?<!\d)\d{4}(?:[ -]?\d{4}){3}(?!\d)`, a key's characters are "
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
