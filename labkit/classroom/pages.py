"""A student's feedback page and the class report. Each is one file that loads nothing and runs nothing."""

from collections import Counter
from collections.abc import Callable

from ..runner.answers import WRITTEN
from ..runner.labs import Lab
from ..views.charts import bars, table
from ..views.html import MUTED, card, div, fold, plural, prose, safe
from .checks import Verdict
from .rows import Row
from .sheets import number

_STYLE = """
body { font: 15px/1.5 sans-serif; max-width: 980px; margin: 2em auto; padding: 0 1em }
h2 { margin: 1.6em 0 0.4em; font-size: 1.2em }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: rgba(128,128,128,0.12); padding: 8px }
.class { border-collapse: collapse; font-size: 13px; width: 100% }
.class th, .class td { text-align: left; vertical-align: top; padding: 3px 10px; border-bottom: 1px solid #8886 }
.class td:last-child { overflow-wrap: anywhere }
"""


def _page(title: str, body: list[str]) -> bytes:
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">'
        f"<title>{safe(title)}</title><style>{_STYLE}</style></head>\n<body><h1>{safe(title)}</h1>\n"
        + "\n".join(body)
        + "\n</body></html>\n"
    ).encode(errors="replace")


def _who(row: Row) -> str:
    return f"{row.handin.name} ({row.handin.student})" if row.handin.name else row.handin.student


def feedback_page(lab: Lab, row: Row, verdicts: list[Verdict]) -> bytes:
    handin, marks, title = row.handin, row.marks, f"{lab.name}: {lab.title}"
    if not marks:
        reason = card("bad", f"<b>Not graded.</b> {prose(' '.join(handin.notes))}")
        advice = "<p>This is not a score of 0. Ask your instructor about handing in the lab's .ipynb file again.</p>"
        return _page(title, [f"<p>{safe(_who(row))}</p>", reason, advice])
    total = f"{number(marks.score)} of {lab.max_score + lab.written} points{' so far' * row.unmarked}"
    body = [f"<p>{safe(_who(row))}: <b>{total}</b></p>", div(MUTED, f"Graded from {safe(handin.file)}")]
    notes = handin.notes + [f"Late penalty: {number(marks.penalty)}."] * bool(marks.penalty)
    body += [card("", prose(note)) for note in notes]
    comments = dict(marks.comments)

    def comment(name: str) -> str:
        text = comments.pop(name, "")
        return text and card("", "<b>Marker's comment</b>" + div("white-space:pre-wrap", safe(text)))

    for verdict in verdicts:
        exercise, test = lab.exercise(verdict.id), f"{verdict.id}-test"
        own, score = exercise.cells[-1], marks.scores.get(test, 0)
        body += [f"<h2>{safe(verdict.id)}: {number(score)} of {exercise.points}</h2>", verdict.html]
        if score != verdict.score:
            body.append(card("", f"The check gave {verdict.score}; the gradebook now has {number(score)}."))
        body.append(comment(own))
        if own in handin.answers:
            body.append(fold("The code that was graded", f"<pre>{safe(handin.answers[own])}</pre>"))
    if lab.written:
        mark = (
            "not marked yet" if row.unmarked else f"{number(marks.scores.get(WRITTEN, 0))} of {lab.written}"
        )
        text = handin.answers.get(WRITTEN, "No response.")
        body += [f"<h2>Written answer: {mark}</h2>", f"<pre>{safe(text)}</pre>"]
    return _page(title, body + [comment(name) for name in list(comments)])


def _students(rows: list[Row], link: Callable[[Row], str]) -> str:
    lines = ["<tr><th>Student</th><th>Status</th><th>Score</th><th>Note</th></tr>"]
    for row in rows:
        who = f'<a href="{safe(link(row))}">{safe(_who(row))}</a>' if link(row) else safe(_who(row))
        cells = (who, row.handin.status, number(row.marks.score) if row.marks else "", prose(row.note))
        lines.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    return '<table class="class">' + "\n".join(lines) + "</table>"


def summary(rows: list[Row]) -> str:
    counts = Counter(row.handin.status for row in rows)
    parts = [f"{counts.pop('graded', 0)} graded", *(f"{n} {status}" for status, n in sorted(counts.items()))]
    late = sum(row.late for row in rows)
    return f"{plural(len(rows), 'student')}: {', '.join(parts)}." + f" {late} late." * bool(late)


def class_report(lab: Lab, rows: list[Row], messages: list[str], link: Callable[[Row], str]) -> bytes:
    scores = [row.marks.score for row in rows if row.marks]
    body = [f"<p>{safe(summary(rows))}</p>", *(card("", prose(message)) for message in messages)]
    if scores:
        failed = Counter(dict.fromkeys((exercise.id for exercise in lab.exercises), 0))
        failed.update(name for row in rows for name in row.stories)
        causes = Counter(pair for row in rows for pair in row.stories.items()).most_common(12)
        spread = {f"{number(score)} points": n for score, n in sorted(Counter(scores).items(), reverse=True)}
        body += [
            "<h2>Which checks failed most</h2>",
            bars(
                dict(failed.most_common()),
                f"Students who failed, of {len(scores)}",
                layer="Trace",
                top=len(scores),
            ).html,
            table({"Students": n, "Check": name, "How it failed": story} for (name, story), n in causes).html
            * bool(causes),
            f"<h2>Scores: mean {number(sum(scores) / len(scores))} of {lab.max_score + lab.written}</h2>",
            bars(spread, layer="Storage", top=len(scores)).html,
        ]
    groups = {
        "Not graded": [row for row in rows if not row.marks],
        "Graded, with a note": [row for row in rows if row.marks and row.note],
        "Graded": [row for row in rows if row.marks and not row.note],
    }
    body += [
        f"<h2>{heading} ({len(group)})</h2>{_students(group, link)}"
        for heading, group in groups.items()
        if group
    ]
    return _page(f"Class report, {lab.name}: {lab.title}", body)
