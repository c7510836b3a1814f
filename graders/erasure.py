"""Texts that can be followed through a folder, and the check that they have left it."""

from collections.abc import Iterable

from labkit.grading import Trial
from labkit.runner.disk import copies_in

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


def remains(t: Trial, texts: Iterable[str]) -> list[dict[str, object]]:
    """A row for each place in the folder that holds any of `texts`."""
    places: dict[tuple[str, str], list[str]] = {}
    for text in texts:
        for copy in copies_in(t.folder, text):
            places.setdefault((copy.file, copy.place), []).append(text)
    return [
        {"File": file, "Where": place, "Still holds": ", ".join(found)}
        for (file, place), found in sorted(places.items())
    ]


def require_erased(t: Trial, story: str, texts: Iterable[str]) -> None:
    if rows := remains(t, texts):
        found = "; ".join(f"{row['File']}, {row['Where']}" for row in rows)
        t.fail(story, expected="no copy in any file", found=found, rows=rows)
