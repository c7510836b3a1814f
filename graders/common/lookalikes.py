"""Pairs of ids that become one if an answer changes their letter case or cuts them at the dot."""

from labkit.grading import Trial


def dotted(name: str) -> str:
    return f"{name}.EU"


def lookalike(t: Trial, used: str) -> str:
    """Another id than the `dotted` one that the answer has already `used`.

    If it named a file after that id, case alone won't do: Windows and macOS would open the same file.
    """
    return f"{used}0" if any(used in path.name for path in t.folder.rglob("*")) else used.lower()
