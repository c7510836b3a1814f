"""Lab 08's `core`: notes are confirmed, superseded and fade."""

from typing import Any

from labkit.grading import Trial

from ..story import brands, codes, sellers
from .managing import NOTEBOOK, write_notes

OLD, NOW = "superseded", "current"


def _ships(carrier: str) -> str:
    return f"I ship with {carrier}."


def _require_notes(
    t: Trial, story: str, call: tuple[Any, ...], wanted: list[tuple[str, str]], rule: str
) -> None:
    name, *arguments = call
    with t.checking(name):
        notes = t.program.call(name, t.folder, *arguments).returned(list[dict[str, Any]], broke=name)
    got = [(str(note.get("text")), str(note.get("status"))) for note in notes]
    if (got != wanted) if name == "history" else (sorted(got) != sorted(wanted)):
        expected, found = (
            f"{len(one)} notes"
            if len(one) > 9
            else "; ".join(f"{text} ({status})" for text, status in one) or "nothing"
            for one in (wanted, got)
        )
        story = f"{story} Then `{name}` was called."
        t.fail(story, expected=expected, found=found, rows=notes[:9], broke=rule)


def symptom(t: Trial) -> None:
    (seller,), (old, new) = sellers(t, 1), brands(t, 2)
    t.program.call("remember", t.folder, seller.id, "season", "I am stocking up for Christmas.", 0)
    t.program.call("remember", t.folder, seller.id, "carrier", _ships(old), 300)
    t.program.call("remember", t.folder, seller.id, "carrier", _ships(new), 340)
    story = f"{seller.name} named {old} on day 300 and {new} on day 340. This is the carrier's `history`."
    notes = t.program.call("history", t.folder, seller.id, "carrier")
    t.scene(story, rows=notes.returned(list[dict[str, Any]], broke="history"))
    story = f"{seller.name} mentioned Christmas once, on day 0. This is what `recall` gives on day 365."
    notes = t.program.call("recall", t.folder, seller.id, 365)
    t.scene(story, rows=notes.returned(list[dict[str, Any]], broke="recall"))


def _check_many(t: Trial, user_id: str, today: int) -> None:
    """Years of notes, planted in a second folder."""
    t.folder = t.new_folder()
    first, *texts = map(_ships, codes(t, "LINE", 211))
    versions, topics = texts[:105], texts[105:]
    write_notes(
        t,
        [
            (user_id, "carrier", text, today - 1, NOW if text == versions[-1] else OLD, text[-11:-1])
            for text in versions
        ]
        + [(user_id, f"route {n}", text, today - 1, NOW, text[-11:-1]) for n, text in enumerate(topics)],
    )
    t.program.call("remember", t.folder, user_id, "carrier", first, today)
    story = "A seller with 105 other topics changed carrier for the 105th time."
    wanted = [*((text, OLD) for text in versions), (first, NOW)]
    _require_notes(t, story, ("history", user_id, "carrier"), wanted, "history")
    _require_notes(t, story, ("recall", user_id, today), [(text, NOW) for text in (first, *topics)], "recall")


def check(t: Trial) -> None:
    seller, other = sellers(t, 2)
    old, new, third = map(_ships, brands(t, 3))
    language, start = "报告请用中文。", t.random.randrange(1000, 20_000)
    other_id = f"{seller.id}1"

    def remember(topic: str, text: str, day: int, user_id: str = seller.id) -> None:
        with t.checking("supersede"):
            t.program.call("remember", t.folder, user_id, topic, text, start + day)

    def recalls(story: str, rule: str, day: int, *texts: str, user_id: str = seller.id) -> None:
        _require_notes(t, story, ("recall", user_id, start + day), [(text, NOW) for text in texts], rule)

    def has_history(story: str, rule: str, *texts: str, topic: str = "carrier") -> None:
        wanted = [(text, OLD if n < len(texts) else NOW) for n, text in enumerate(texts, 1)]
        _require_notes(t, story, ("history", seller.id, topic), wanted, rule)

    remember("carrier", third, 0, other_id)
    remember("language", language, 0, other_id)
    remember("language", language, 0)
    remember("carrier", old, 0)
    has_history(f"{seller.name} and {other.name} each chose a carrier and a language.", "history", old)
    remember("carrier", new, 10)
    t.program.restart()
    story = f"{seller.name} chose a language and a carrier, and changed carrier 10 days later."
    has_history(story, "supersede", old, new)
    has_history(f"{seller.name} has said nothing of this topic.", "history", topic="car")
    for age in (0, 89, 90, 91, 400):
        with t.checking("fresh"):
            fresh = bool(t.program.call("is_fresh", start, start + age).value)
        if fresh != (age <= 90):
            story = f"`is_fresh` was asked about a note confirmed exactly {age} days ago."
            t.fail(story, expected=not fresh, found=fresh, broke="fresh")
    recalls(
        f"{other.name} has a carrier too, and changed nothing.",
        "supersede",
        10,
        third,
        language,
        user_id=other_id,
    )
    recalls(story, "recall", 10, language, new)
    recalls("The language was confirmed exactly 90 days ago.", "recall", 90, language, new)
    recalls("The language was confirmed 91 days ago, and the carrier 81.", "recall", 91, new)

    remember("carrier", new, 95)
    story = f"{seller.name} said the same about the carrier again."
    has_history(story, "confirm", old, new)
    recalls(f"{story} That was 90 days ago.", "confirm", 185, new)
    recalls("Nothing has been confirmed for over a year.", "recall", 500)
    has_history("The carrier has faded, which deletes nothing.", "recall", old, new)

    remember("language", language, 500)
    story = f"{seller.name} repeated the language after its note had faded."
    has_history(story, "confirm", language, topic="language")
    recalls(story, "confirm", 500, language)
    remember("carrier", old, 500)
    story = f"{seller.name} returned to the first carrier, after the second had faded."
    has_history(story, "supersede", old, new, old)
    recalls(story, "recall", 500, language, old)
    remember("carrier", old, 501)
    has_history(f"{seller.name} then repeated the first carrier.", "confirm", old, new, old)

    alike = [third, third.lower(), third, f"{third} ", third, third[:-1]]
    for text in alike:
        remember("carrier", text, 502)
    story = f"In one day {seller.name} gave texts that differ by letter case, a space or a full stop."
    has_history(story, "supersede", old, new, old, *alike)
    remember("carrier for returns", alike[-1], 502)
    story = f"{seller.name} said the same on another topic."
    recalls(story, "supersede", 502, language, alike[-1], alike[-1])
    recalls(f"{other.name} has said nothing for 502 days.", "recall", 502, user_id=other_id)
    for user_id in (seller.id.upper(), f"{seller.id} "):
        remember("carrier", new, 502, user_id)
        story = f"A new seller, `{user_id!r}`, named a carrier. {seller.name} is `{seller.id!r}`."
        recalls(story, "recall", 502, new, user_id=user_id)
    has_history(story, "history", old, new, old, *alike)
    if (t.folder / NOTEBOOK).exists():
        _check_many(t, seller.id, start)
