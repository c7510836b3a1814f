"""A learner's progress. Links are relative to the notebooks folder."""

from itertools import groupby
from pathlib import Path

from ..workspace.outline import Standing, next_up
from .charts import CELL, TABLE
from .html import View, card, colour, column, muted, note, tag


def _row(one: Standing) -> str:
    lesson = tag("a", f"Lesson {one.lesson[:2]}", href=one.lesson)
    lab = tag("a", f"{one.lab}: {one.title}", href=f"../labs/{one.lab}/{one.lab}.ipynb")
    cells = (
        tag("td", cell, style=CELL) for cell in (lesson, lab, f"{one.score} / {one.max_score}", one.status)
    )
    return tag(
        "tr", *cells, style=f"background-color:{colour('good', 0.15 if one.status == 'solved' else 0)}"
    )


def _points(standings: list[Standing]) -> str:
    return f"{sum(one.score for one in standings)} of {sum(one.max_score for one in standings)} points"


def draw_standings(standings: list[Standing], workspace: Path) -> View:
    total, following = f"{_points(standings)}.", next_up(standings)
    ending = (
        f"Next: {following.lab}, after notebooks/{following.lesson}" if following else "Every lab is solved."
    )
    rows, lines = list[str](), list[str]()
    for unit, group in groupby(standings, lambda one: one.unit):
        labs = list(group)
        lines.append(f"{unit}: {_points(labs)}")
        rows += [tag("tr", tag("th", lines[-1], colspan=4, style=CELL)), *map(_row, labs)]
        lines += [f"  {one.lab}  {one.score:>2}/{one.max_score}  {one.status:<8} {one.title}" for one in labs]
    html = card("", tag("b", total), " ", ending) + tag("table", *rows, style=TABLE)
    source = f"Your progress in {workspace}"
    problems = (note(one.problem, "bad") for one in standings if one.problem)
    return column(
        View(muted(source), source), View(html, "\n".join([*lines, "", f"{total} {ending}"])), *problems
    )
