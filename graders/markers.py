"""Made-up texts that can be followed through requests and files."""

from labkit.grading import Trial

_SYLLABLES = ["ka", "lu", "mo", "ri", "zu", "vo", "ty", "no", "pi", "su"]
_CHARACTERS = "梧桐枫杏柳樟榆槐桂莲"


def names(t: Trial, count: int) -> list[str]:
    """Distinct made-up names of one length, such as Kaluzumori. No id or timestamp can hold one."""
    numbers = t.random.sample(range(10_000, 100_000), count)
    return ["".join(_SYLLABLES[int(digit)] for digit in str(number)).capitalize() for number in numbers]


def streets(t: Trial, count: int) -> list[str]:
    """Distinct Chinese street names, which JSON stores escaped."""
    numbers = t.random.sample(range(1000, 10_000), count)
    return ["".join(_CHARACTERS[int(digit)] for digit in str(number)) + "路" for number in numbers]
