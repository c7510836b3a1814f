"""Tables and bar charts."""

from collections.abc import Iterable, Mapping

from markupsafe import Markup

from .html import LAYERS, MUTED, RULE, View, colour, div, excerpt, join, marked, tag

CELL = f"text-align:left;vertical-align:top;padding:3px 10px;border-bottom:{RULE}"
TABLE = "margin:0;font-size:13px;border-collapse:collapse;table-layout:auto;color:inherit"


def _title(title: str) -> Markup:
    return div("font-weight:bold;margin:4px 0", title) if title else Markup()


def _cell(text: str, mark: tuple[str, ...]) -> Markup:
    """A short word, such as a date or a file's name, is never broken to make room for its neighbours."""
    is_word = len(text) <= 24 and len(text.split()) == 1
    inner = div("white-space:pre", marked(text, mark)) if is_word else excerpt(text, mark)
    return tag("td", inner, style=CELL)


def table(rows: Iterable[Mapping[str, object]], title: str = "", mark: Iterable[str] = ()) -> View:
    """Dicts as a table, with the texts in `mark` highlighted."""
    rows, mark = list(rows), tuple(mark)
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[str(row.get(name, "")) for name in names] for row in rows]
    head = tag("tr", *(tag("th", name, style=CELL) for name in names))
    body = (tag("tr", *(_cell(cell, mark) for cell in line)) for line in cells)
    html = tag("table", head, *body, style=TABLE) if rows else div(MUTED, "No rows.")
    text = [title, *(" | ".join(cell[:200] for cell in line) for line in [names, *cells])]
    return View(_title(title) + html, "\n".join(filter(None, text)))


def _segment(share: float, tone: str) -> Markup:
    return div(f"float:left;height:14px;width:{share * 100:.1f}%;background-color:{colour(tone, 0.85)}", "")


def _track(inner: str) -> Markup:
    return div(f"height:14px;overflow:hidden;white-space:nowrap;background-color:{colour('', 0.12)}", inner)


def bars(values: Mapping[str, float], title: str = "", *, layer: str = "Context", top: float = 0) -> View:
    """A labelled bar for each value. `top` fixes the scale, which otherwise fits the largest."""
    scale = max([top, *values.values()]) or 1
    rows = join(
        div(
            "display:flex;align-items:center;margin:2px 0",
            div("width:28%;padding-right:8px;text-align:right", label)
            + div("width:56%", _track(_segment(max(value, 0) / scale, layer)))
            + div("padding-left:8px", f"{value:,g}"),
        )
        for label, value in values.items()
    )
    text = [title, *(f"{label}: {value:,g}" for label, value in values.items())]
    return View(_title(title) + rows, "\n".join(filter(None, text)))


def legend(entries: Iterable[tuple[str, str]]) -> Markup:
    """A coloured square and a label for each pair of a tone and a label."""
    entry = Markup('<span style="color:{}">&#9632;</span>&nbsp;{}')
    entries_drawn = (entry.format(colour(tone), label) for tone, label in entries)
    return div("font-size:12px", join(entries_drawn, Markup(" &nbsp; ")))


def stack(parts: Mapping[str, int], total: int = 0) -> View:
    """One bar cut into parts, with a legend. A label that starts with a layer's name gets its colour."""
    scale = max(total, sum(parts.values())) or 1
    tones = {label: next((layer for layer in LAYERS if label.startswith(layer)), "") for label in parts}
    bar = join(_segment(int(size / scale * 1000) / 1000, tones[label]) for label, size in parts.items())
    key = legend(
        (tones[label], join([label, f"{size:,}"], Markup("&nbsp;"))) for label, size in parts.items()
    )
    text = ", ".join(f"{label} {size:,}" for label, size in parts.items())
    return View(div("margin:4px 0", _track(bar) + key), text)
