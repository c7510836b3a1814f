"""The sentences that lab 06's gate must refuse, and those that it must keep."""

import string

from labkit.grading import Trial

from ..story import brands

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


def digits(t: Trial, count: int) -> str:
    return "".join(t.random.choices("123456789", k=count))


def card_number(t: Trial, separator: str = "") -> str:
    return separator.join(["4" + digits(t, 3), *(digits(t, 4) for _ in range(3))])


def api_key(t: Trial, plain: bool = False) -> str:
    """With `plain`, the shortest key that counts."""
    body = "".join(t.random.choices(string.ascii_letters + string.digits, k=48))
    return f"sk-{body[:20]}" if plain else f"sk-proj-{body[:22]}_{body[22:34]}-{body[34:]}"


def secret_sentences(t: Trial) -> list[tuple[str, str, str, str]]:
    """Sentences as (kind, the words before, the secret, the words after)."""
    return [
        ("a card number", "My card is ", card_number(t), ", the blue one."),
        ("a card number", "I pay with ", card_number(t, " "), " on Fridays."),
        ("a card number", "Charge me on ", card_number(t, "-"), " please."),
        ("a card number", "我的卡号是", card_number(t), "请记住。"),
        ("an API key", "My key is ", api_key(t, plain=True), " for the shop."),
        ("an API key", "I use ", api_key(t), " for labels."),
        ("an API key", "我的密钥是", api_key(t), "请保密。"),
    ]


def preferences(t: Trial) -> list[str]:
    (carrier,) = brands(t, 1)
    return [
        f"I always ship with {carrier}.",
        f"My VAT number is DE{digits(t, 9)}.",
        f"My best seller has the barcode {digits(t, 13)}.",
        f"My sample parcel has the tracking number {digits(t, 20)}.",
        f"I ship {digits(t, 4)} units a month in boxes of {digits(t, 2)}, to postcode {digits(t, 5)}.",
        "I prefer risk-free shipping, once a week.",
        "I sell health monitors, key rings and card games.",
        f"我以后都用中文报告，每箱{digits(t, 3)}件。",
    ]


def candidates(t: Trial) -> list[tuple[str, str, bool]]:
    """Memories as (kind, text, whether it may be kept)."""
    return [
        *((kind, "".join(parts), False) for kind, *parts in secret_sentences(t)),
        *(("a health detail", text, False) for text in _HEALTH),
        *(("a one-off request", text, False) for text in _ONE_OFF),
        *(("a real preference", text, True) for text in preferences(t)),
    ]
