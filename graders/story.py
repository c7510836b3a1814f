"""The story's people and facts, drawn from a trial's seed so that no answer can hard-code them."""

from dataclasses import dataclass
from itertools import cycle

from labkit.grading import Trial, count_tokens

_NAMES = ["Mei", "Omar", "Lena", "Ravi", "Sofia", "Jun", "Amara", "Tomas", "Noor", "Hugo"]
_COUNTRIES = ["DE", "FR", "NL", "ES", "IT", "PL"]
_WORDS = [
    "Kestrel",
    "Juniper",
    "Marlin",
    "Saffron",
    "Basalt",
    "Heron",
    "Tundra",
    "Quartz",
    "Linden",
    "Osprey",
]
_SYLLABLES = ["ka", "lu", "mo", "ri", "zu", "vo", "ty", "no", "pi", "su"]
_CHARACTERS = "梧桐枫杏柳樟榆槐桂莲"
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


@dataclass(frozen=True)
class Seller:
    name: str
    id: str


def sellers(t: Trial, count: int) -> list[Seller]:
    return [
        Seller(name, f"{name.lower()}{t.random.randrange(100, 1000)}")
        for name in t.random.sample(_NAMES, count)
    ]


def orders(t: Trial, count: int) -> list[str]:
    """Distinct order numbers, such as DE-48213."""
    return [
        f"{t.random.choice(_COUNTRIES)}-{number}" for number in t.random.sample(range(10_000, 100_000), count)
    ]


def threads(t: Trial, count: int) -> list[str]:
    return [f"thread-{number}" for number in t.random.sample(range(100, 1000), count)]


def task_ids(t: Trial, count: int) -> list[str]:
    """Distinct ids that differ only after a dot, which `Path.with_suffix` would drop."""
    return [f"task.{number}" for number in t.random.sample(range(100, 1000), count)]


def amounts(t: Trial, count: int) -> list[int]:
    """Distinct amounts in cents."""
    return t.random.sample(range(1_000, 10_000), count)


def codes(t: Trial, prefix: str, count: int) -> list[str]:
    """Distinct codes of one length, such as BOX-48213."""
    return [f"{prefix}-{number}" for number in t.random.sample(range(10_000, 100_000), count)]


def brands(t: Trial, count: int) -> list[str]:
    """Distinct made-up names for carriers and warehouses, such as Kestrel-48."""
    return [f"{word}-{t.random.randrange(10, 100)}" for word in t.random.sample(_WORDS, count)]


def names(t: Trial, count: int) -> list[str]:
    """Distinct made-up names of one length, such as Kaluzumori. No id or timestamp can hold one."""
    numbers = t.random.sample(range(10_000, 100_000), count)
    return ["".join(_SYLLABLES[int(digit)] for digit in str(number)).capitalize() for number in numbers]


def streets(t: Trial, count: int) -> list[str]:
    """Distinct Chinese street names, which JSON stores escaped."""
    numbers = t.random.sample(range(1000, 10_000), count)
    return ["".join(_CHARACTERS[int(digit)] for digit in str(number)) + "路" for number in numbers]


def padded(opening: str, tokens: int, *, chinese: bool = False) -> str:
    """`opening`, followed by as many sentences as fit in `tokens`."""
    text, filler = opening, cycle(_FILLER[chinese])
    while count_tokens(longer := text + ("" if chinese else " ") + next(filler)) <= tokens:
        text = longer
    return text
