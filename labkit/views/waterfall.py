"""Traces as waterfalls: a row for each span, under its parent, with a bar for when it ran."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from markupsafe import Markup

from ..judge.spans import Step, read_spans
from .html import RULE, View, card, colour, column, div, excerpt, join, muted, note, plural, tag

_MOST = 200
_DEEPEST = 10


def _nested(steps: list[Step]) -> Iterator[tuple[int, Step]]:
    """Each span once, with its depth. A span whose parent is missing stands at the top."""
    waiting = {step.id: step for step in sorted(steps, key=lambda step: step.start)}
    children = defaultdict(list)
    for step in waiting.values():
        children[step.parent].append(step)
    # Roots come first. Only spans that are their own ancestors are left after them.
    stack = [(0, step) for step in sorted(waiting.values(), key=lambda step: step.parent in waiting)][::-1]
    while stack:
        depth, step = stack.pop()
        if waiting.pop(step.id, None):
            yield min(depth, _DEEPEST), step
            stack += [(depth + 1, child) for child in reversed(children[step.id])]


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _bar(step: Step, start: float, length: float) -> str:
    left = min((step.start - start) / length * 100, 99.4)
    width = max((step.end - step.start) / length * 100, 0.6)
    tone = colour("bad") if step.error else colour("Trace" if step.kind in ("model", "tool") else "", 0.7)
    bar = div(f"height:12px;margin-left:{left:.1f}%;width:{width:.1f}%;background-color:{tone}", "")
    return div(f"height:12px;overflow:hidden;background-color:{colour('', 0.1)}", bar)


def _row(step: Step, depth: int, copies: int, bar: str) -> View:
    repeated = f"recorded {copies} times" if copies > 1 else ""
    flags = ", ".join(filter(None, ["failed" if step.error else "", repeated]))
    tokens = plural(step.tokens, "token") if step.tokens else ""
    indent = f"padding-left:{depth * 14}px;word-break:break-word"
    label = join([muted(step.kind), step.name[:120], tag("b", flags)], " ")
    html = div(
        "display:flex;align-items:center;margin:2px 0",
        div("width:40%", div(indent, label))
        + div("width:39%", bar)
        + div("width:9%;text-align:right", _duration(step.end - step.start))
        + div("width:12%;text-align:right", tokens),
    )
    html += div(indent, card("bad", excerpt(step.error))) if step.error else ""
    words = (f"{step.kind} {step.name[:120]}", tokens, flags, step.error[:300])
    return View(html, "  " * depth + ", ".join(filter(None, words)))


def _trace(steps: list[Step], heading: str) -> View:
    copies = Counter(step.id for step in steps)
    nested = list(_nested(steps))
    start = min(step.start for step in steps)
    length = max(step.end for step in steps) - start
    totals = [
        plural(len(nested), "span"),
        plural(sum(step.kind == "model" for _, step in nested), "model call"),
        plural(sum(step.tokens for _, step in nested), "token"),
        plural(sum(bool(step.error) for _, step in nested), "error"),
    ]
    detail = ", ".join(totals)
    rows = [_row(s, depth, copies[s.id], _bar(s, start, length or 1)) for depth, s in nested[:_MOST]]
    if len(nested) > _MOST:
        rows.append(note(f"{len(nested) - _MOST:,} more spans are not drawn."))
    head = Markup("<b>{}</b> &nbsp;{}").format(heading, muted(f"{detail}, {_duration(length)}"))
    html = div(f"border-bottom:{RULE};margin-bottom:4px", head) + join(row.html for row in rows)
    return View(html, "\n".join([f"{heading} ({detail})", *(row.text for row in rows)]))


def waterfall(spans: Iterable[Any], title: str = "") -> View:
    """Draw spans with their nesting, durations, tokens and errors, one waterfall for each trace.

    It takes Agno's stored spans (objects, dicts or table rows), OpenTelemetry's spans, and the Agents
    SDK's spans or their `export()` dicts, in any order. Tokens are shown on model calls only.
    A span of your own is a dict with `id`, `parent`, `kind`, `name`, `start` and `end` (in seconds), and
    optionally `trace`, `tokens` and `error`.
    """
    traces = defaultdict(list)
    for step in sorted(read_spans(spans), key=lambda step: step.start):
        traces[step.trace].append(step)
    if not traces:
        return note(f"{title}: no spans." if title else "No spans.")
    views = [
        _trace(steps, (title or "Trace") + (f", {n} of {len(traces)}" if len(traces) > 1 else ""))
        for n, steps in enumerate(traces.values(), 1)
    ]
    return column(*views)
