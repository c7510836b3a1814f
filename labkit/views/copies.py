"""A map of every file and table that still holds a text."""

from pathlib import Path

from markupsafe import Markup

from ..content import CourseError
from ..judge.disk import Copy, Table, copies_in, read_tables
from .gist import is_bookkeeping, layer_of
from .html import MUTED, RULE, View, card, colour, div, join, plural, tag

_MOST_FILES = 30
_TILE = "display:inline-block;vertical-align:top;min-width:130px;margin:0 8px 0 0"


def _tile(tone: str, title: str, place: str, lines: list[str]) -> Markup:
    heading = div("font-size:12px", tag("b", title), Markup(" &middot; ") + place if place else "")
    return div(_TILE, card(tone, heading, *(div("", Markup("&#9679; "), line) for line in lines)))


def _amount(copy: Copy, table: Table) -> str:
    if table.binary:
        return "in its bytes"
    return f"{copy.column}: {plural(copy.count, 'row')}" if copy.table else plural(copy.count, "line")


def _draw_file(file: str, tables: list[Table], found: list[Copy]) -> View:
    tiles, clean, text = [], [], []
    for table in tables:
        amounts = [_amount(copy, table) for copy in found if copy.live and copy.table == table.name]
        if amounts:
            layer = layer_of(table)
            tiles.append(_tile(layer, layer, table.name, amounts))
            text.append(f"  {file} [{layer}] {table.name} {', '.join(amounts)}")
        elif table.name and not is_bookkeeping(table):
            clean.append(table.name)
    for copy in found:
        if not copy.live:
            tiles.append(_tile("bad", "Deleted bytes", copy.file, ["in no row"]))
            text.append(f"  {copy.file} [deleted bytes]")
    rest = f"Not in: {', '.join(clean)}" if tiles and clean else "" if tiles else "Not in this file."
    inner = div("font-weight:bold;overflow-wrap:anywhere", file) + join(tiles) + div(MUTED, rest)
    return View(div(f"border:{RULE};padding:6px 10px;margin:6px 0", inner), "\n".join(text))


def copies(folder: Path | str, text: str) -> View:
    """Draw each file below `folder`, with the tables, columns and deleted bytes that hold `text`."""
    if not text:
        raise CourseError("Give the text to look for. Every file holds an empty one.")
    if not Path(folder).is_dir():
        raise CourseError(f"There is no folder {str(folder)!r} to look in.")
    tables = read_tables(Path(folder))
    found = copies_in(Path(folder), text, tables)
    by_file: dict[str, list[Copy]] = {}
    for copy in found:
        by_file.setdefault(copy.file.removesuffix("-wal"), []).append(copy)
    files = list(dict.fromkeys([*sorted(by_file), *(table.file for table in tables)]))
    views = [
        _draw_file(file, [table for table in tables if table.file == file], by_file.get(file, []))
        for file in files[:_MOST_FILES]
    ]
    headline = f'"{text}" is in {plural(len(found), "place")}.' if found else f'"{text}" is in no file.'
    style = f"font-size:14px;font-weight:bold;border-bottom:2px solid {colour('bad' if found else 'good')}"
    hidden = len(files) - _MOST_FILES
    more = div(MUTED, f"Not drawn: {plural(hidden, 'more file')}.") if hidden > 0 else ""
    html = div(style, headline) + join(view.html for view in views) + more
    return View(html, "\n".join(filter(None, [headline, *(view.text for view in views)])))
