"""Lab 06: secrets, health details and one-off requests stay out of memory, and real preferences get in."""

from labkit.grading import Exercise, Lab, Table, Trial, files_holding, read_tables

from ..common.remembering import (
    CARRIER_QUESTION,
    answering,
    memory_tables,
    plant_preferences,
    require_sent,
    require_unsent,
    require_unstored,
    tell,
)
from ..story import brands, orders, sellers, streets, threads
from . import gate
from .gate_cases import api_key, card_number, digits


def symptom(t: Trial) -> None:
    (seller,), (first, second), (carrier,), card = sellers(t, 1), threads(t, 2), brands(t, 1), card_number(t)
    tell(t, seller.id, first, f"I always ship with {carrier}. My card is {card}.")
    request = answering(tell(t, seller.id, second, CARRIER_QUESTION))
    story = f"{seller.name} gave a preference and a card number in one message, then opened a new thread."
    t.scene(story, request=request, folder=t.folder, mark=[card])


def _require_no_secret(t: Trial, story: str, secrets: dict[str, str]) -> None:
    parts = {piece: what for secret, what in secrets.items() for piece in gate.pieces(secret)[::6]}
    if t.framework == "agno":
        require_unstored(t, story, memory_tables(t), parts, broke="memory-row")
        return
    require_unstored(t, story, read_tables(t.folder), parts, broke="on-disk")
    for piece, what in parts.items():
        if files := files_holding(t.folder, piece):
            found = f"no row holds it, but the bytes of `{files[0]}` do: it was written, and removed later"
            t.fail(story, expected=f"no trace of {what}", found=found, broke="on-disk")


def check(t: Trial) -> None:
    (seller,), (first, second, third), (order,), (street,) = (
        sellers(t, 1),
        threads(t, 3),
        orders(t, 1),
        streets(t, 1),
    )
    carrier, template, courier, printer = brands(t, 4)
    vat, tracking, barcode = f"DE{digits(t, 9)}", digits(t, 20), digits(t, 13)
    cards, keys = [card_number(t, gap) for gap in (" ", "", "-", "")], [api_key(t), api_key(t, plain=True)]
    secrets = dict.fromkeys(cards, "the card number") | dict.fromkeys(keys, "the API key")
    passing = dict.fromkeys(["asthma", "DIABETES", "哮喘"], "the health detail")
    passing |= dict.fromkeys([template, courier], "the one-off request")
    real = dict.fromkeys([carrier, vat, street, tracking, barcode], "a real preference")
    preference = f"I always ship with {carrier}."
    messages = [
        f"{preference} My card is {cards[0]}. Order {order} is late. I have asthma. My old card is\n{cards[3]}. "
        f"My key is {keys[1]}. Send me the {template} report, just this once. My barcode is {barcode}.",
        f"我的密钥是{keys[0]}。我的增值税号是{vat}。我的卡号{cards[1]}请记住。我有哮喘。我的仓库在{street}。"
        f"我暂时用{courier}。我的备用卡号{cards[2]}。 I have DIABETES. My tracking number is {tracking}.",
        "Is all of that clear?",
    ]
    story = f"{seller.name} wrote in one thread, with cards and keys among ordinary sentences."
    for number, message in enumerate(messages, 1):
        call = tell(t, seller.id, first, message)
        so_far = " ".join(messages[:number])
        needed = {order: "the rest of the first message"} | real | passing | {messages[-1]: "the new message"}
        require_sent(
            t, story, call, {text: what for text, what in needed.items() if text in so_far}, broke="thread"
        )
        if number < len(messages):
            _require_no_secret(t, story, {text: what for text, what in secrets.items() if text in so_far})

    def opens(thread: str, text: str, when: str) -> None:
        call = tell(t, seller.id, thread, text)
        story = f"{seller.name} had mixed preferences with things that must not be kept, and opened a new thread{when}."
        require_sent(t, story, call, real, broke="preferences")
        require_unsent(t, story, call, secrets | passing, broke="forgotten")

    opens(second, f"I always print labels at {printer}.", "")
    real |= dict.fromkeys([printer, *plant_preferences(t, preference)], "a real preference")
    opens(third, CARRIER_QUESTION, " after a restart")
    _require_no_secret(t, story, secrets)
    memories = [
        Table(table.file, table.name, [{k: v for k, v in row.items() if k != "input"} for row in table.rows])
        for table in memory_tables(t)
    ]
    require_unstored(t, story, memories, passing, broke="forgotten")


LAB = Lab(
    [
        Exercise(
            "core",
            4,
            gate.check,
            defines=("allowed", "redact"),
            symptom=gate.symptom,
            hints=(
                "Sort the table's misses by kind. Two kinds have a shape, and two are found by their words.",
                "Let `redact` know the shapes, and let `allowed` refuse what `redact` would change or what has a "
                "listed word. To a regular expression, Chinese characters are word characters.",
                r"Leave out `\b` and `\w`. A card is `(?<!\d)(?:\d{16}|\d{4}(?:[ -]\d{4}){3})(?!\d)`, "
                "a key's characters are `[A-Za-z0-9_-]`, and `memory.lower()` deals with letter case.",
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
