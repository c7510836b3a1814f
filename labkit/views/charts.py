"""Tables and bar charts."""

from collections.abc import Iterable, Mapping

from .html import LAYERS, MUTED, RULE, View, colour, div, excerpt, safe

CELL = f"text-align:left;vertical-align:top;padding:3px 10px;border-bottom:{RULE}"
TABLE = "margin:0;font-size:13px;border-collapse:collapse;table-layout:auto;color:inherit"


def _title(title: str) -> str:
    return div("font-weight:bold;margin:4px 0", safe(title)) if title else ""


def _cell(text: str, mark: tuple[str, ...]) -> str:
    """A short word, such as a date or a file's name, is never broken to make room for its neighbours."""
    is_word = len(text) <= 24 and len(text.split()) == 1
    inner = div("white-space:pre", safe(text, mark)) if is_word else excerpt(text, mark)
    return f'<td style="{CELL}">{inner}</td>'


def table(rows: Iterable[Mapping[str, object]], title: str = "", mark: Iterable[str] = ()) -> View:
    """Dicts as a table, with the texts in `mark` highlighted."""
    rows, mark = list(rows), tuple(mark)
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[str(row.get(name, "")) for name in names] for row in rows]
    head = "".join(f'<th style="{CELL}">{safe(name)}</th>' for name in names)
    lines = ("".join(_cell(cell, mark) for cell in line) for line in cells)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    html = f'<table style="{TABLE}"><tr>{head}</tr>{body}</table>' if rows else div(MUTED, "No rows.")
    text = [title, *(" | ".join(cell[:200] for cell in line) for line in [names, *cells])]
    return View(_title(title) + html, "\n".join(filter(None, text)))


def _segment(share: float, tone: str) -> str:
    return div(f"float:left;height:14px;width:{share * 100:.1f}%;background-color:{colour(tone, 0.85)}", "")


def _track(inner: str) -> str:
    return div(f"height:14px;overflow:hidden;white-space:nowrap;background-color:{colour('', 0.12)}", inner)


def bars(values: Mapping[str, float], title: str = "", *, layer: str = "Context", top: float = 0) -> View:
    """A labelled bar for each value. `top` fixes the scale, which otherwise fits the largest."""
    scale = max([top, *values.values()]) or 1
    rows = "".join(
        div(
            "display:flex;align-items:center;margin:2px 0",
            div("width:28%;padding-right:8px;text-align:right", safe(label))
            + div("width:56%", _track(_segment(max(value, 0) / scale, layer)))
            + div("padding-left:8px", f"{value:,g}"),
        )
        for label, value in values.items()
    )
    text = [title, *(f"{label}: {value:,g}" for label, value in values.items())]
    return View(_title(title) + rows, "\n".join(filter(None, text)))


def stack(parts: Mapping[str, int], total: int = 0) -> View:
    """One bar cut into parts, with a legend. A label that starts with a layer's name gets its colour."""
    scale = max(total, sum(parts.values())) or 1
    tones = {label: next((layer for layer in LAYERS if label.startswith(layer)), "") for label in parts}
    bar = "".join(_segment(int(size / scale * 1000) / 1000, tones[label]) for label, size in parts.items())
    legend = " &nbsp; ".join(
        f'<span style="color:{colour(tones[label])}">&#9632;</span>&nbsp;{safe(label)}&nbsp;{size:,}'
        for label, size in parts.items()
    )
    text = ", ".join(f"{label} {size:,}" for label, size in parts.items())
    return View(div("margin:4px 0", _track(bar) + div("font-size:12px", legend)), text)
