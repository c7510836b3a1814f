"""The small pieces that every view is built from.

Text takes its colour from the page and tints are translucent, so light and dark themes both work.
Colour never carries meaning alone: whatever is tinted is also labelled. Text is escaped unless it is `Markup`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup, escape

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

    html: Markup
    text: str = ""

    def __post_init__(self) -> None:
        # A reader's own view may give its HTML as a str. Half a surrogate pair could not be saved.
        object.__setattr__(self, "html", Markup(self.html.encode(errors="replace").decode()))

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading "$5 and $6" as a formula.
        style = "font-family:sans-serif;font-size:13px;line-height:1.45;max-width:980px"
        return str(tag("div", self.html, class_="tex2jax_ignore mathjax_ignore", style=style))

    def __repr__(self) -> str:
        return self.text


NOTHING = View(Markup())


def colour(tone: str, alpha: float = 1) -> str:
    """A layer's colour, "good" or "bad". Any other tone is grey."""
    red, green, blue = _COLOURS.get(tone, (128, 128, 128))
    return f"rgba({red},{green},{blue},{alpha})"


def join(pieces: Iterable[str], between: str = "") -> Markup:
    return escape(between).join(pieces)


def tag(name: str, *inner: str, **attributes: object) -> Markup:
    said = join(Markup(' {}="{}"').format(key.rstrip("_"), value) for key, value in attributes.items())
    return Markup("<{0}{1}>{2}</{0}>").format(name, said, join(inner))


def div(style: str, *inner: str) -> Markup:
    return tag("div", *inner, style=style)


def card(tone: str, *inner: str) -> Markup:
    style = f"border-left:4px solid {colour(tone)};background-color:{colour(tone, 0.11)}"
    return div(f"{style};padding:4px 10px;margin:4px 0", *inner)


def muted(text: str) -> Markup:
    return tag("span", text, style=MUTED)


def fold(summary: str, *inner: str) -> Markup:
    return tag("details", tag("summary", summary, style="cursor:pointer"), *inner)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def marked(text: str, mark: Iterable[str] = ()) -> Markup:
    """A text, with the texts in `mark` highlighted."""
    wanted = "|".join(re.escape(one) for one in sorted(mark, key=len, reverse=True) if one)
    pieces = re.split(f"({wanted})", text) if wanted else [text]
    style = "background-color:rgba(255,200,0,0.4);text-decoration:underline"
    return join(tag("b", piece, style=style) if n % 2 else piece for n, piece in enumerate(pieces))


def prose(text: str) -> Markup:
    """A sentence, with what stands in backticks set as code."""
    pieces = re.split(r"`([^`\n]+)`", text)
    return join(tag("code", piece) if n % 2 else piece for n, piece in enumerate(pieces))


def _word_start(text: str, position: int) -> int:
    """A cut moves back to the start of its word, unless the word is very long."""
    position = max(position, 0)
    word = re.search(r"(?<![A-Za-z0-9-])[A-Za-z0-9-]{1,20}\Z", text[max(position - 21, 0) : position])
    return position - len(word[0]) if word and position < len(text) else position


def excerpt(text: str, mark: Iterable[str] = (), length: int = 260, most: int = 20_000) -> Markup:
    """Escaped text. A long one is cut around its first marked word, with up to `most` characters a click away."""
    mark = tuple(mark)
    style = "white-space:pre-wrap;overflow-wrap:anywhere;word-break:break-word"
    if len(text) <= length * 1.3:  # A fold for the last few words would take more room than they do.
        return div(style, marked(text, mark))
    hit = min((text.find(one) for one in mark if one in text), default=0)
    start = _word_start(text, hit - length // 2)
    end = _word_start(text, start + length)
    short = ("... " if start else "") + text[start:end].strip() + (" ..." if end < len(text) else "")
    shown = min(len(text), most)
    label = f"{'all' if shown == len(text) else f'the first {shown:,} of'} {len(text):,} characters"
    more = fold(muted(label), div(style, marked(text[:shown], mark)))
    return div(style, marked(short, mark)) + more


def note(text: str, tone: str = "") -> View:
    """A sentence in a box. `tone` is a layer's name, "good" or "bad"."""
    return View(card(tone, prose(text)), text)


def column(*views: View) -> View:
    """Views one below another."""
    return View(join(div("margin:6px 0", view.html) for view in views), "\n".join(v.text for v in views))
