"""What the Context unit's graders share: a checked turn, and messages of a chosen size."""

from itertools import cycle

from labkit.grading import Trial, count_tokens

_FILLER = {
    False: [
        "The carton holds remote control cars with their batteries fitted.",
        "Our warehouse weighed everything again this morning.",
        "The driver collects from the loading bay behind the building.",
        "Each model comes with printed instructions and a charging cable.",
    ],
    True: [
        "这一箱装的是遥控玩具车，电池已经装好。",
        "仓库今天早上又把货物称了一遍。",
        "司机会到大楼后面的装卸区取货。",
        "每个型号都附有说明书和充电线。",
    ],
}


def codes(t: Trial, prefix: str, count: int) -> list[str]:
    """Distinct codes of one length, such as BOX-48213."""
    return [f"{prefix}-{number}" for number in t.random.sample(range(10_000, 100_000), count)]


def padded(opening: str, tokens: int, *, chinese: bool = False) -> str:
    """`opening`, followed by as many sentences as fit in `tokens`."""
    text, filler = opening, cycle(_FILLER[chinese])
    while count_tokens(longer := text + " " * (not chinese) + next(filler)) <= tokens:
        text = longer
    return text
