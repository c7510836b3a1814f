"""Snapshots on a timeline: a lane for each field, and a bar for as long as its value holds."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from .html import MUTED, View, colour, div, tag

_CELL = "padding:2px 1px;border:0;background-color:transparent;text-align:center;vertical-align:bottom"


def _bar(value: str, length: int, tone: str) -> str:
    box = f"border:1px solid {colour(tone)};background-color:{colour(tone, 0.18)};padding:4px 3px"
    return tag("td", div(box, value) if value else "", colspan=length, style=_CELL)


def timeline(snapshots: Iterable[Mapping[str, object]], *, label: str = "event") -> View:
    """A column for each snapshot, headed by its `label` field. Every other field is a lane."""
    snapshots = list(snapshots)
    if not snapshots:
        return View(div(MUTED, "Nothing has happened."), "Nothing has happened.")
    fields = dict.fromkeys([label, *(name for snapshot in snapshots for name in snapshot)])
    lanes = {name: ["" if one.get(name) is None else str(one[name]) for one in snapshots] for name in fields}
    rows = []
    for number, (name, values) in enumerate(lanes.items()):
        if name == label:
            cells: list[str] = [
                tag("td", value, style=f"{_CELL};{MUTED};padding:2px 6px") for value in values
            ]
        else:
            tone = "State" if number == 1 else ""
            cells = [_bar(value, len(list(same)), tone) for value, same in groupby(values)]
        head = tag("th", name, style=f"{_CELL};text-align:right;vertical-align:middle;padding-right:8px")
        rows.append(tag("tr", head, *cells, style="background-color:transparent"))
    style = "margin:0;font-size:13px;border-collapse:collapse;table-layout:auto;color:inherit"
    text = "\n".join(f"{name}: {' | '.join(values)}" for name, values in lanes.items())
    return View(div("overflow-x:auto", tag("table", *rows, style=style)), text)
