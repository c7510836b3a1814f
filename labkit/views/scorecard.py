"""All of a lab's verdicts on one card."""

from collections.abc import Sequence

from ..judge.results import Result
from .html import MUTED, View, card, div, join, prose, tag
from .report import VERDICTS


def draw_scorecard(title: str, lines: Sequence[tuple[str, Result]]) -> View:
    """Each line is an exercise's heading and its result. A failed line gives its story."""
    results = [result for _, result in lines]
    total = f"{title}: {sum(one.score for one in results)} of {sum(one.max_score for one in results)} points"
    html, text = [div("font-size:16px;font-weight:bold;margin:4px 0", total)], [total]
    for heading, result in lines:
        verdict = f"{VERDICTS[result.status]}, {result.score} of {result.max_score}"
        inner = tag("b", verdict, style="float:right;padding-left:12px")
        inner += div("font-size:14px", prose(heading))
        if result.evidence:
            inner += div(MUTED, prose(f'{result.evidence.story} `check("{result.id}")` shows the evidence.'))
        html.append(card("bad" if result.evidence else "good", inner))
        text.append(f"  {heading}  {verdict}")
    return View(join(html), "\n".join(text))
