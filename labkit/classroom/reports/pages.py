"""A student's feedback page and the class report."""

from collections import Counter
from collections.abc import Callable

from ...judge.labs import Lab
from ...views.charts import bars, table
from ...views.html import View, plural
from ...views.pages import render
from ..scoring.rubric import Verdict
from .rows import Row
from .sheets import number


def _page(template: str, title: str, **values: object) -> bytes:
    return render(template, title=title, number=number, **values).encode(errors="replace")


def feedback_page(lab: Lab, row: Row, verdicts: list[Verdict]) -> bytes:
    comments = dict(row.marks.comments) if row.marks else {}
    return _page(
        "feedback.html", f"{lab.name}: {lab.title}", lab=lab, row=row, verdicts=verdicts, comments=comments
    )


def summary(rows: list[Row]) -> str:
    counts = Counter(row.handin.status for row in rows)
    parts = [f"{counts.pop('graded', 0)} graded", *(f"{n} {status}" for status, n in sorted(counts.items()))]
    late = sum(row.late for row in rows)
    return f"{plural(len(rows), 'student')}: {', '.join(parts)}." + (f" {late} late." if late else "")


def _charts(lab: Lab, rows: list[Row]) -> list[tuple[str, View]]:
    if not (scores := [row.marks.score for row in rows if row.marks]):
        return []
    failed = Counter(dict.fromkeys((exercise.id for exercise in lab.exercises), 0))
    failed.update(name for row in rows for name in row.stories)
    failures = bars(
        dict(failed.most_common()), f"Students who failed, of {len(scores)}", layer="Trace", top=len(scores)
    )
    common = Counter(pair for row in rows for pair in row.stories.items()).most_common(12)
    causes = [{"Students": n, "Check": name, "How it failed": story} for (name, story), n in common]
    spread = {f"{number(score)} points": n for score, n in sorted(Counter(scores).items(), reverse=True)}
    mean = f"Scores: mean {number(sum(scores) / len(scores))} of {lab.max_score + lab.written}"
    charts = [("Which checks failed most", failures), *([("", table(causes))] if causes else [])]
    return [*charts, (mean, bars(spread, layer="Storage", top=len(scores)))]


def class_report(lab: Lab, rows: list[Row], messages: list[str], link: Callable[[Row], str]) -> bytes:
    groups = {
        "Not graded": [row for row in rows if not row.marks],
        "Graded, with a note": [row for row in rows if row.marks and row.note],
        "Graded": [row for row in rows if row.marks and not row.note],
    }
    parts = {"summary": summary(rows), "messages": messages, "charts": _charts(lab, rows), "groups": groups}
    return _page("class_report.html", f"Class report, {lab.name}: {lab.title}", link=link, **parts)
