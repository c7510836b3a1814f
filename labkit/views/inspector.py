"""What the model saw, beside what is on disk."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from markupsafe import Markup

from ..judge.disk import Table, read_tables
from ..mock import Request
from .charts import stack
from .gist import gist, is_bookkeeping, layer_of, owner
from .html import MUTED, NOTHING, RULE, View, card, div, excerpt, fold, join, muted, plural, tag
from .parts import inputs_of, parts_of

_SHOWN, _HEAD, _TAIL = 12, 3, 6
_MOST = 60


def _heading(title: str, detail: str) -> Markup:
    inner = Markup('<b style="font-size:14px">{}</b> &nbsp;{}').format(title, muted(detail))
    return div(f"border-bottom:{RULE};padding-bottom:2px;margin-bottom:6px", inner)


def _labelled(layer: str, label: str, size: str, inner: str) -> Markup:
    right = tag("span", size, style=f"float:right;padding-left:8px;{MUTED}")
    return card(layer, div("font-size:12px", right, tag("b", layer), Markup(" &middot; "), label), inner)


def _shortened(pieces: Sequence[str], noun: str) -> Markup:
    """A long list with its middle folded away."""
    if len(pieces) <= _SHOWN:
        return join(pieces)
    middle = pieces[_HEAD:-_TAIL]
    cut = div(MUTED, f"{len(middle) - _MOST:,} of them are not drawn.") if len(middle) > _MOST else ""
    folded = fold(plural(len(middle), f"more {noun}"), *middle[:_MOST], cut)
    return join([*pieces[:_HEAD], folded, *pieces[-_TAIL:]])


def _outcome(request: Request) -> tuple[str, str]:
    if request.error:
        return f"Refused with {request.status}", request.error
    if isinstance(request.reply, str):
        return "Reply", request.reply
    return "Reply", "\n".join(f"call {call.name} {call.json}" for call in request.reply)


def draw_request(request: Request, mark: tuple[str, ...] = ()) -> View:
    embedding = request.purpose == "embedding"
    seen = "What was embedded" if embedding else "What the model saw"
    parts = inputs_of(request.prompt) if embedding else parts_of(request.prompt)
    by_layer: Counter[str] = Counter()
    for part in parts:
        by_layer[part.layer] += part.tokens
    detail = f"{plural(len(request.items), 'item')}, about {plural(by_layer.total(), 'token')}"
    cards = [_labelled(p.layer, p.label, plural(p.tokens, "token"), excerpt(p.text, mark)) for p in parts]
    title, outcome = _outcome(request)
    reply = card(
        "bad" if request.error else "", div("font-size:12px", tag("b", title)), excerpt(outcome, mark)
    )
    html = _heading(seen, detail) + stack(by_layer).html + _shortened(cards, "part")
    lines = [f"  [{part.layer}: {part.label}] {part.text[:160]}" for part in parts]
    lines = lines if len(lines) <= _SHOWN else [*lines[:_HEAD], "  ...", *lines[-_TAIL:]]
    text = [f"{seen} ({detail})", *lines, f"  {title}: {outcome[:300]}"]
    return View(html + div("margin-top:10px", reply), "\n".join(text))


def _draw_table(table: Table, mark: tuple[str, ...]) -> View:
    said = [(owner(row), text) for row in table.rows if (text := gist(row))]
    pieces = []
    for number, (who, text) in enumerate(said):
        # After a fold the owner is named again, or these rows would seem to be the owner's above it.
        after_fold = len(said) > _SHOWN and number == len(said) - _TAIL
        heads = bool(who) and (number == 0 or who != said[number - 1][0] or after_fold)
        heading = div(f"{MUTED};border-top:{RULE};margin-top:3px", who)
        pieces.append(heading + excerpt(text, mark) if heads else excerpt(text, mark))
    unseen = [one for one in mark if table.columns_holding(one) and not any(one in text for _, text in said)]
    extras = [f"column {', '.join(table.columns_holding(one))} holds {one}" for one in unseen]
    if not pieces and not extras:
        return NOTHING
    label = f"{table.file}, table {table.name}" if table.name else table.file
    size = plural(len(table.rows), "row" if table.name else "line")
    inner = _shortened(pieces, "row") + join(excerpt(extra, mark) for extra in extras)
    lines = [
        f"    {text[:160]}".replace("\n", "\n    ") for text in [text for _, text in said[-_SHOWN:]] + extras
    ]
    layer = layer_of(table)
    return View(_labelled(layer, label, size, inner), "\n".join([f"  [{layer}: {label}]", *lines]))


def draw_tables(tables: list[Table], mark: tuple[str, ...] = ()) -> View:
    views = [_draw_table(table, mark) for table in tables if not is_bookkeeping(table)]
    views = [view for view in views if view.html] or [
        View(card("", "Nothing is stored."), "  Nothing is stored.")
    ]
    heading = _heading("What is on disk", plural(len({table.file for table in tables}), "file"))
    html = heading + _shortened([view.html for view in views], "table")
    return View(html, "\n".join(["What is on disk", *(view.text for view in views[:_SHOWN])]))


def draw(request: Request | None, tables: list[Table] | None, mark: tuple[str, ...] = ()) -> View:
    sides = [draw_request(request, mark)] if request else []
    sides += [draw_tables(tables, mark)] if tables is not None else []
    width = f"width:{'47%' if len(sides) == 2 else '94%'};min-width:280px;max-width:700px"
    html = join(
        div(f"display:inline-block;vertical-align:top;{width};margin:4px 2% 4px 0", s.html) for s in sides
    )
    return View(html, "\n".join(side.text for side in sides))


def _marks(mark: str | Iterable[str]) -> tuple[str, ...]:
    return (mark,) if isinstance(mark, str) else tuple(mark)


def inspector(request: Request, folder: Path | str | None = None, mark: str | Iterable[str] = ()) -> View:
    """Draw what the model saw in `request`, beside what is stored in `folder`, with `mark` highlighted."""
    return draw(request, None if folder is None else read_tables(Path(folder)), _marks(mark))


def stored(folder: Path | str, mark: str | Iterable[str] = ()) -> View:
    """Draw what is stored in `folder`."""
    return draw(None, read_tables(Path(folder)), _marks(mark))
