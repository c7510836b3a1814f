"""The steps of a job, and the points between them where a crash can land."""

from collections.abc import Sequence

from ..content import CourseError
from .html import MUTED, View, colour, div


def _point(number: int, chosen: bool) -> str:
    style = (
        f"border:2px solid {colour('bad')};font-weight:bold" if chosen else f"border:1px dotted {colour('')}"
    )
    return div(
        f"{style};border-radius:12px;padding:1px 7px;margin:4px",
        f"{number}: crash" if chosen else str(number),
    )


def _step(name: str, done: bool) -> str:
    filled = f"border:1px solid {colour('State')};background-color:{colour('State', 0.18)}"
    style = filled if done else f"border:1px dashed {colour('')}"
    inner = name + div(MUTED, "done" if done else "not reached")
    return div(f"{style};padding:4px 10px;margin:4px 0", inner)


def crash_points(steps: Sequence[str], at: int) -> View:
    """The steps in order, with a crash at point `at`. Point n comes after n steps."""
    if not 0 <= at <= len(steps):
        raise CourseError(f"There is no point {at}: choose one from 0 to {len(steps)}.")
    pieces = [_point(0, at == 0)]
    for number, name in enumerate(steps, 1):
        pieces += [_step(name, number <= at), _point(number, number == at)]
    row = div("display:flex;flex-wrap:wrap;align-items:center;text-align:center", *pieces)
    return View(row, " > ".join([*steps[:at], "CRASH", *steps[at:]]))
