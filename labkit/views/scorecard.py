"""All of a lab's verdicts on one card."""

from collections.abc import Sequence

from ..judge.results import Result
from .html import MUTED, View, card, div, join, prose, tag
from .report import VERDICTS


def draw_scorecard(title: str, lines: Sequence[tuple[str, Result]]) -> View:
    """Each line is an exercise's heading and its result. A failed line gives its story."""
    results = [result for _, result in lines]
    total = (
        f"{title}: {sum(one.score or 0 for one in results)} of {sum(one.max_score for one in results)} points"
    )
    if any(one.score is None for one in results):
        total += " so far"
    html, text = [div("font-size:16px;font-weight:bold;margin:4px 0", total)], [total]
    for heading, result in lines:
        points = "" if result.score is None else f", {result.score} of {result.max_score}"
        verdict = VERDICTS[result.status] + points
        inner = tag("b", verdict, style="float:right;padding-left:12px")
        inner += div("font-size:14px", prose(heading))
        text.append(f"  {heading}  {verdict}")
        if result.evidence:
            if sentence := result.evidence.sentence:
                inner += div("", prose(f"\u201c{sentence}\u201d"))
                text.append(f"    {sentence}")
            inner += div(MUTED, prose(f'{result.evidence.story} `check("{result.id}")` shows the evidence.'))
        html.append(card("" if result.score is None else "bad" if result.evidence else "good", inner))
    return View(join(html), "\n".join(text))
