"""A check's verdict, with its evidence."""

from collections.abc import Iterable

from ..judge.results import Evidence, Result
from ..notebook.source import Cell
from .charts import table
from .html import NOTHING, View, card, column, div, join, muted, prose, tag
from .inspector import draw

VERDICTS = {
    "passed": "Passed",
    "unchanged": "Unchanged",
    "wrong": "Not yet",
    "crashed": "Crashed",
    "timed-out": "Timed out",
    "missing": "No answer",
    "unjudged": "Not judged",
}


def scene(evidence: Evidence, lead: str = "", tone: str = "") -> View:
    """A story and its findings in a box, with the drawings below."""
    findings = join(
        div(
            "display:flex;margin-top:2px",
            div("min-width:84px;padding-right:8px;font-weight:bold", label)
            + div("white-space:pre-wrap;word-break:break-word", prose(text[:2000])),
        )
        for label, text in evidence.labelled().items()
    )
    box = card(tone, div("font-size:14px", tag("b", lead), " ", prose(evidence.story)), findings)
    views = [View(box, f"{lead} {evidence.text()}".strip())]
    if evidence.rows:
        views.append(table(evidence.rows[:60], mark=evidence.mark))
    if evidence.request or evidence.tables is not None:
        views.append(draw(evidence.request, evidence.tables, evidence.mark))
    return column(*views)


def _listing(title: str, text: str) -> View:
    style = "white-space:pre-wrap;word-break:break-word;font-family:monospace;max-height:24em;overflow:auto"
    return View(tag("details", tag("summary", muted(title)), div(style, text[:50_000]), open=""))


def printed(result: Result) -> View:
    if not result.output.strip():
        return NOTHING
    return _listing("What your code printed", result.output)


def judged(cells: Iterable[Cell]) -> View:
    """The code behind a verdict, for where it may not be what is on the screen."""
    title = "The code that was judged, as you ran it in {}. If you have edited it since, run it again."
    return column(*(_listing(title.format(cell.label), cell.source) for cell in cells))


def report(result: Result, label: str = "") -> View:
    """`label` says which cell was judged."""
    lead = VERDICTS[result.status] + (f" ({label})." if label else ".")
    if result.evidence is None:
        return column(
            scene(Evidence(f"{result.score} of {result.max_score} points."), lead, "good"), printed(result)
        )
    if result.status == "unchanged":
        lead += " This is still the starter."
    return column(scene(result.evidence, lead, "" if result.score is None else "bad"), printed(result))
