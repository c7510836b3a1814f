"""The small pieces that every view is built from.

Text takes its colour from the page and tints are translucent, so light and dark themes both work.
Colour never carries meaning alone: whatever is tinted is also labelled.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

_COLOURS = {
    "Storage": (0, 114, 178),
    "Memory": (0, 158, 115),
    "State": (230, 159, 0),
    "Context": (170, 100, 200),
    "Trace": (213, 94, 0),
    "good": (0, 158, 115),
    "bad": (220, 50, 47),
}
LAYERS = ("Storage", "Memory", "State", "Context", "Trace")
MUTED = "font-size:12px;opacity:0.8"
RULE = "1px solid rgba(128,128,128,0.4)"


@dataclass(frozen=True, repr=False)
class View:
    """Safe HTML, and the same content as plain text for terminals."""

    html: str
    text: str = ""

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading "$5 and $6" as a formula.
        style = "font-family:sans-serif;font-size:13px;line-height:1.45;max-width:980px"
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{self.html}</div>'

    def __repr__(self) -> str:
        return self.text


def colour(tone: str, alpha: float = 1) -> str:
    """A layer's colour, "good" or "bad". Any other tone is grey."""
    red, green, blue = _COLOURS.get(tone, (128, 128, 128))
    return f"rgba({red},{green},{blue},{alpha})"


def div(style: str, inner: str) -> str:
    return f'<div style="{style}">{inner}</div>'


def card(tone: str, inner: str) -> str:
    style = f"border-left:4px solid {colour(tone)};background-color:{colour(tone, 0.11)}"
    return div(f"{style};padding:4px 10px;margin:4px 0", inner)


def fold(summary: str, inner: str) -> str:
    return f'<details><summary style="cursor:pointer">{summary}</summary>{inner}</details>'


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def safe(value: Any, mark: Iterable[str] = ()) -> str:
    """Escape a value, and highlight the texts in `mark`."""
    text = str(value).encode(errors="replace").decode()
    wanted = "|".join(re.escape(one) for one in sorted(mark, key=len, reverse=True) if one)
    pieces = re.split(f"({wanted})", text) if wanted else [text]
    style = "background-color:rgba(255,200,0,0.4);text-decoration:underline"
    return "".join(
        f'<b style="{style}">{escape(p)}</b>' if n % 2 else escape(p) for n, p in enumerate(pieces)
    )


def prose(text: str) -> str:
    """Escape a sentence, and set what stands in backticks as code."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", safe(text))


def _word_start(text: str, position: int) -> int:
    """A cut moves back to the start of its word, unless the word is very long."""
    position = max(position, 0)
    word = re.search(r"(?<![A-Za-z0-9-])[A-Za-z0-9-]{1,20}\Z", text[max(position - 21, 0) : position])
    return position - len(word[0]) if word and position < len(text) else position


def excerpt(text: str, mark: Iterable[str] = (), length: int = 260) -> str:
    """Escaped text. A long one is cut around its first marked word, with more a click away."""
    mark = tuple(mark)
    style = "white-space:pre-wrap;overflow-wrap:anywhere;word-break:break-word"
    if len(text) <= length * 1.3:  # A fold for the last few words would take more room than they do.
        return div(style, safe(text, mark))
    hit = min((text.find(one) for one in mark if one in text), default=0)
    start = _word_start(text, hit - length // 2)
    end = _word_start(text, start + length)
    short = "... " * (start > 0) + text[start:end].strip() + " ..." * (end < len(text))
    shown = min(len(text), 2000)
    label = f"{'all' if shown == len(text) else f'the first {shown:,} of'} {len(text):,} characters"
    more = fold(f'<span style="{MUTED}">{label}</span>', div(style, safe(text[:shown], mark)))
    return div(style, safe(short, mark)) + more


def note(text: str, tone: str = "") -> View:
    """A sentence in a box. `tone` is a layer's name, "good" or "bad"."""
    return View(card(tone, prose(text)), text)


def column(*views: View) -> View:
    """Views one below another."""
    return View("".join(div("margin:6px 0", view.html) for view in views), "\n".join(v.text for v in views))
