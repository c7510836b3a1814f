"""What the model saw, beside what is on disk."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from markupsafe import Markup

from ..judge.disk import Table, read_tables
from ..mock import Request
from .charts import stack
from .gist import gists, is_bookkeeping, layer_of
from .html import MUTED, NOTHING, RULE, View, card, div, excerpt, fold, join, muted, plural, tag
from .parts import inputs_of, parts_of

_SHOWN, _HEAD, _TAIL = 12, 3, 6
_MOST = 60
ROOM = 200_000  # The characters that one side's folds may hold between them.
_LEAST_FOLD = 2000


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


def _share(texts: Iterable[str], room: int) -> int:
    long = sum(len(text) > _LEAST_FOLD for text in texts)
    return max(_LEAST_FOLD, room // min(long or 1, _HEAD + _MOST + _TAIL))


def _outcome(request: Request) -> tuple[str, str]:
    if request.error:
        return f"Refused with {request.status}", request.error
    if isinstance(request.reply, str):
        return "Reply", request.reply
    return "Reply", "\n".join(f"call {call.name} {call.json}" for call in request.reply)


def draw_request(request: Request, mark: tuple[str, ...] = (), room: int = ROOM) -> View:
    embedding = request.purpose == "embedding"
    seen = "What was embedded" if embedding else "What the model saw"
    parts = inputs_of(request.prompt) if embedding else parts_of(request.prompt)
    by_layer: Counter[str] = Counter()
    for part in parts:
        by_layer[part.layer] += part.tokens
    detail = f"{plural(len(request.items), 'item')}, about {plural(by_layer.total(), 'token')}"
    title, outcome = _outcome(request)
    most = _share([outcome, *(part.text for part in parts)], room)
    cards = [
        _labelled(p.layer, p.label, plural(p.tokens, "token"), excerpt(p.text, mark, most=most))
        for p in parts
    ]
    reply = card(
        "bad" if request.error else "",
        div("font-size:12px", tag("b", title)),
        excerpt(outcome, mark, most=most),
    )
    html = _heading(seen, detail) + stack(by_layer).html + _shortened(cards, "part")
    lines = [f"  [{part.layer}: {part.label}] {part.text[:160]}" for part in parts]
    lines = lines if len(lines) <= _SHOWN else [*lines[:_HEAD], "  ...", *lines[-_TAIL:]]
    text = [f"{seen} ({detail})", *lines, f"  {title}: {outcome[:300]}"]
    return View(html + div("margin-top:10px", reply), "\n".join(text))


def _draw_table(table: Table, mark: tuple[str, ...], room: int) -> View:
    said = [("", "This file is not text.")] if table.binary else gists(table)
    most = _share((text for _, text in said), room)
    pieces = []
    for number, (who, text) in enumerate(said):
        # After a fold the owner is named again, or these rows would seem to be the owner's above it.
        after_fold = len(said) > _SHOWN and number == len(said) - _TAIL
        heads = bool(who) and (number == 0 or who != said[number - 1][0] or after_fold)
        heading = div(f"{MUTED};border-top:{RULE};margin-top:3px", who)
        pieces.append(join([heading if heads else "", excerpt(text, mark, most=most)]))
    unseen = [one for one in mark if table.columns_holding(one) and not any(one in text for _, text in said)]
    places = {
        one: f"column {', '.join(table.columns_holding(one))}" if table.name else "It" for one in unseen
    }
    extras = [f"{place} holds {one}" for one, place in places.items()]
    noun = "row" if table.name else "line"
    if table.more and not table.binary:
        extras.append(f"Not read: {plural(table.more, f'more {noun}')} after the first {len(table.rows):,}.")
    if not pieces and not extras:
        return NOTHING
    label = f"{table.file}, table {table.name}" if table.name else table.file
    size = plural(table.binary, "byte") if table.binary else plural(len(table.rows) + table.more, noun)
    inner = _shortened(pieces, "row") + join(excerpt(extra, mark) for extra in extras)
    lines = [
        f"    {text[:160]}".replace("\n", "\n    ") for text in [text for _, text in said[-_SHOWN:]] + extras
    ]
    layer = layer_of(table)
    return View(_labelled(layer, label, size, inner), "\n".join([f"  [{layer}: {label}]", *lines]))


def draw_tables(tables: list[Table], mark: tuple[str, ...] = (), room: int = ROOM) -> View:
    drawn = [table for table in tables if not is_bookkeeping(table)]
    views = [_draw_table(table, mark, room // len(drawn)) for table in drawn]
    views = [view for view in views if view.html] or [
        View(card("", "Nothing is stored."), "  Nothing is stored.")
    ]
    heading = _heading("What is on disk", plural(len({table.file for table in tables}), "file"))
    html = heading + _shortened([view.html for view in views], "table")
    return View(html, "\n".join(["What is on disk", *(view.text for view in views[:_SHOWN])]))


def draw(request: Request | None, tables: list[Table] | None, mark: tuple[str, ...] = ()) -> View:
    sides = [draw_request(request, mark)] if request else []
    return side_by_side(sides if tables is None else [*sides, draw_tables(tables, mark)])


def side_by_side(sides: list[View]) -> View:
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
