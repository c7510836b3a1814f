"""A learner's progress. Links are relative to the notebooks folder."""

from ..workspace.outline import Standing, next_up
from .charts import CELL, TABLE
from .html import View, card, colour, safe


def _link(target: str, text: str) -> str:
    return f'<a href="{safe(target)}">{safe(text)}</a>'


def _row(one: Standing) -> str:
    cells = [
        _link(one.lesson, f"Lesson {one.lesson[:2]}"),
        _link(f"../labs/{one.lab}/{one.lab}.ipynb", f"{one.lab}: {one.title}"),
        f"{one.score} / {one.max_score}",
        one.status,
    ]
    tint = colour("good", 0.15 if one.status == "solved" else 0)
    inner = "".join(f'<td style="{CELL}">{cell}</td>' for cell in cells)
    return f'<tr style="background-color:{tint}">{inner}</tr>'


def draw_standings(standings: list[Standing]) -> View:
    total = f"{sum(one.score for one in standings)} of {sum(one.max_score for one in standings)} points."
    following = next_up(standings)
    ending = (
        f"Next: {following.lab}, after notebooks/{following.lesson}" if following else "Every lab is solved."
    )
    lines = [f"{one.lab}  {one.score:>2}/{one.max_score}  {one.status:<8} {one.title}" for one in standings]
    html = (
        card("", f"<b>{total}</b> {safe(ending)}")
        + f'<table style="{TABLE}">{"".join(map(_row, standings))}</table>'
    )
    return View(html, "\n".join([*lines, "", f"{total} {ending}"]))
