"""A student's feedback page and the class report."""

from collections import Counter
from collections.abc import Callable

from markdown_it import MarkdownIt
from markupsafe import Markup

from ...judge.labs import Lab
from ...views.charts import bars, table
from ...views.html import View, plural
from ...views.pages import render
from ...views.report import VERDICTS
from .rows import Row
from .sheets import number
from .term import Term

# HTML stays text, and a picture would be fetched from wherever it says.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")


def _page(template: str, title: str, **values: object) -> bytes:
    return render(template, title=title, number=number, **values).encode(errors="replace")


def feedback_page(lab: Lab, row: Row) -> bytes:
    comments = {}
    for cell, text in row.marks.comments.items() if row.marks else ():
        then, version = row.record.commented.get(cell, ["", 0])
        comments[cell] = (Markup(_MARKDOWN.render(text)), version if then == text else row.record.number)
    return _page("feedback.html", f"{lab.name}: {lab.title}", lab=lab, row=row, comments=comments)


def term_page(term: Term) -> bytes:
    behind = [(person, why) for person in term.people if (why := term.behind(person))]
    return _page("term.html", "The term", term=term, behind=behind, plural=plural)


def summary(rows: list[Row]) -> str:
    counts = Counter(row.handin.status for row in rows)
    parts = [f"{counts.pop('graded', 0)} graded", *(f"{n} {status}" for status, n in sorted(counts.items()))]
    late = sum(row.late for row in rows)
    return f"{plural(len(rows), 'student')}: {', '.join(parts)}." + (f" {late} late." if late else "")


def _charts(lab: Lab, rows: list[Row]) -> list[tuple[str, View]]:
    if not (scores := [row.marks.score for row in rows if row.marks]):
        return []
    failed = Counter(dict.fromkeys((exercise.id for exercise in lab.exercises), 0))
    stories = [
        (
            one.id,
            f"{VERDICTS[one.status]}. {'Still the starter.' if one.status == 'unchanged' else one.story}",
        )
        for row in rows
        for one in row.failures
    ]
    failed.update(name for name, _ in stories)
    failures = bars(
        dict(failed.most_common()), f"Students who failed, of {len(scores)}", layer="Trace", top=len(scores)
    )
    common = Counter(stories).most_common(12)
    causes = [{"Students": n, "Check": name, "How it failed": story} for (name, story), n in common]
    spread = {f"{number(score)} points": n for score, n in sorted(Counter(scores).items(), reverse=True)}
    mean = f"Scores: mean {number(sum(scores) / len(scores))} of {lab.max_score + lab.written}"
    charts = [("Which checks failed most", failures), *([("", table(causes))] if causes else [])]
    return [*charts, (mean, bars(spread, layer="Storage", top=len(scores)))]


def class_report(lab: Lab, rows: list[Row], messages: list[str], link: Callable[[Row], str]) -> bytes:
    groups = {
        "Not graded": [row for row in rows if row.handin.status != "graded"],
        "Graded, with a note": [row for row in rows if row.handin.status == "graded" and row.note],
        "Graded": [row for row in rows if row.handin.status == "graded" and not row.note],
    }
    parts = {"summary": summary(rows), "messages": messages, "charts": _charts(lab, rows), "groups": groups}
    return _page("class_report.html", f"Class report, {lab.name}: {lab.title}", link=link, **parts)
