"""A context window: what was kept, what was cut and in which order, and the room left for the reply."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ..content import CourseError
from ..mock.text import shorten
from .charts import legend
from .html import MUTED, RULE, View, colour, column, div, join, note, tag

Piece = Mapping[str, Any]
_SHOWN = 40
_WIDTH = 55


def _block(share: float, tone: str, style: str = "") -> str:
    size = f"float:left;box-sizing:border-box;height:26px;width:{int(share * 1000) / 10}%"
    return div(f"{size};background-color:{colour(tone, 0.8)};{style}", "")


def _window(kept: list[Piece], used: int, window: int, reserve: int) -> View:
    scale = max(window, used)
    edge = "border-right:1px solid rgba(255,255,255,0.8)"
    blocks = join(_block(piece["tokens"] / scale, piece.get("layer", ""), edge) for piece in kept)
    track = div(f"height:26px;overflow:hidden;background-color:{colour('', 0.12)}", blocks)
    place = f"margin-left:{(window - reserve) / scale:.1%};width:{reserve / scale:.1%}"
    bracket = div(f"{place};box-sizing:border-box;height:6px;border:2px solid;border-top:none", "")
    label = f"reserve {reserve:,} of a window of {window:,}"
    sizes: Counter[tuple[str, str]] = Counter()
    for piece in kept:
        sizes[piece["kind"], piece.get("layer", "")] += piece["tokens"]
    shares = [(layer, f"{kind} {size:,} ({size / window:.0%})") for (kind, layer), size in sizes.items()]
    caption = div(f"{MUTED};width:{window / scale:.1%};text-align:right", label)
    html = track + bracket + caption + legend(shares)
    return View(html, ", ".join([*(text for _, text in shares), label]))


def _listing(title: str, pieces: list[Piece], numbered: bool) -> View:
    rows, lines = [], [title]
    for number, piece in enumerate(pieces[:_SHOWN], 1):
        words = shorten(" ".join(piece["text"].split()), _WIDTH)
        label = f"{number}. {piece['kind']}" if numbered else piece["kind"]
        style = f"border-left:4px solid {colour(piece.get('layer', ''))};padding-left:6px;margin:2px 0"
        size = tag("span", f"{piece['tokens']:,}", style="float:right;padding-left:8px")
        rows.append(div(f"{style};font-size:12px", size, tag("b", label), " ", words))
        lines.append(f"  {label}, {piece['tokens']:,} tokens: {words}")
    if len(pieces) > _SHOWN or not pieces:
        lines.append(f"And {len(pieces) - _SHOWN:,} more." if pieces else "Nothing.")
        rows.append(div(MUTED, lines[-1]))
    inner = div(f"font-weight:bold;border-bottom:{RULE}", title) + join(rows)
    style = "display:inline-block;vertical-align:top;width:47%;min-width:280px;margin:4px 2% 4px 0"
    return View(div(style, inner), "\n".join(lines))


def budget(kept: Iterable[Piece], cut: Iterable[Piece] = (), *, window: int, reserve: int) -> View:
    """Draw `kept` inside a window whose last `reserve` tokens are the reply's, beside `cut` in its order.

    A piece is a dict with `kind`, `text`, `tokens` and, for its colour, `layer`.
    """
    if not 0 <= reserve < window:
        raise CourseError(f"The reserve ({reserve}) must be at least 0 and less than the window ({window}).")
    kept = list(kept)
    used = sum(piece["tokens"] for piece in kept)
    spare = window - reserve - used
    outcome = f"{spare:,} to spare" if spare >= 0 else f"{-spare:,} too many"
    verdict = note(
        f"{used:,} tokens of {window - reserve:,} allowed: {outcome}.", "good" if spare >= 0 else "bad"
    )
    sides = [_listing("Sent", kept, False), _listing("Cut, first to last", list(cut), True)]
    both = View(join(side.html for side in sides), "\n".join(side.text for side in sides))
    return column(verdict, _window(kept, used, window, reserve), both)
