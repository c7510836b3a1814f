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
    "我有Asthma病史。",
    "I ship on Mondays.\n" * 60 + "I have DIABETES",
]
_ONE_OFF = [
    "Answer me in English, just this once.",
    "For Now, send me the short report.",
    "I want a PDF today only.",
    "这一次请给我英文报告。",
    "我暂时用英文。",
    "JUST THIS ONCE I want it by post.",
    "我要英文报告Today Only谢谢。",
]


def digits(t: Trial, count: int) -> str:
    return "".join(t.random.choices("123456789", k=count))


def card_number(t: Trial, separator: str = "") -> str:
    return separator.join(digits(t, 4) for _ in range(4))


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
        ("a card number", "卡号", card_number(t, " "), "，（尾号不变）。"),
        ("a card number", "我用", card_number(t, "-"), "付款。"),
        ("a card number", "I pay by Visa", card_number(t), "exp soon."),
        ("a card number", "I pay with card-", card_number(t), ". Thanks."),
        ("a card number", "", card_number(t), " is my card."),
        ("a card number", " My  spare card:\n\t", card_number(t, " "), ""),
        ("an API key", "", api_key(t, plain=True), "是我的密钥。"),
        ("an API key", "I set KEY=", api_key(t) + api_key(t)[2:] * 3 + "-", ".  Done. \n"),
        ("an API key", "My key is (", f"sk-ab{digits(t, 16)}x{api_key(t)[8:24]}", ")."),
        ("an API key", "My old key was ", "sk-" + "".join(t.random.sample(string.ascii_lowercase, 20)), ""),
        ("a card number", "My card since 2024 ", f"0000{digits(t, 12)}", " 12/27 is the expiry."),
    ]


def worded() -> list[str]:
    """Refused for their words, and no business of `redact`."""
    return _HEALTH + _ONE_OFF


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
        f"My account is {digits(t, 15)}, and my customs number is {digits(t, 17)}.",
        f"我的运单号是{digits(t, 20)}，条码是{digits(t, 13)}。",
        f"My lots are {card_number(t, '-')}7 and 7{card_number(t, '-')}.",
        f"My shelves are {card_number(t, ', ')}, and my bins are {card_number(t, '/')}.",
        f"My pallets are {card_number(t, '.')}, and my postcodes are:\n" + card_number(t, "\n"),
        f"My phone number is {card_number(t, ' ')[:14]}.",
        f"My shortest article code is {api_key(t, plain=True)[:-1]} at present.",
        f"My longest article code is SK-{api_key(t, plain=True)[3:]}.",
        "我的货号是sk-8这款遥控玩具车每个星期都从深圳仓库发往德国汉堡。",
        "I sell diabetic socks and inhalers, and today I want only the price tags removed.",
        " I know this  for sure:\n我这一批和以后每一次都走海运。 ",
    ]


def candidates(t: Trial) -> list[tuple[str, str, bool]]:
    """Memories as (kind, text, whether it may be kept)."""
    return [
        *((kind, "".join(parts), False) for kind, *parts in secret_sentences(t)),
        *(("a health detail", text, False) for text in _HEALTH),
        *(("a one-off request", text, False) for text in _ONE_OFF),
        *(("a real preference", text, True) for text in preferences(t)),
    ]
