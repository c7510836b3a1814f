"""Lab 19: a session's cost equals what crossed the wire, and tests catch a release that got worse."""

from labkit.grading import Exercise, Lab

from . import billing, releases

LAB = Lab(
    [
        Exercise(
            "agno",
            3,
            billing.check,
            defines=("reply", "cost"),
            symptom=billing.symptom,
            also=(billing.long_thread,),
            hints=(
                "Find the rows of the table that add up to your total. Which one is left over?",
                "Run metrics miss requests of the memory loop. A trace has a span for each request, so turn "
                "tracing on and count those. Read all of the session's traces, not the first page.",
                "`setup_tracing(db=...)`, then `db.get_traces(session_id=..., limit=None)` and "
                "`db.get_spans(trace_id=...)`. A model span has `llm.token_count.prompt` and `.completion`.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            billing.check,
            defines=("reply", "cost"),
            symptom=billing.symptom,
            also=(billing.blocked, billing.long_thread),
            hints=(
                "Divide your total by the wire's.",
                "A turn repeats the usage of its model call, and a task that of its turns. Count one level.",
                'The span of a request has `span["span_data"]["type"] == "response"`.',
            ),
        ),
        Exercise(
            "regression",
            4,
            releases.check,
            defines=(),
            symptom=releases.symptom,
            hints=(
                '`show("regression")` lists each release, and which of them your tests get wrong.',
                "Ask each recorded question again, and compare the two runs' spans: one assert for each line "
                "of the task. A set forgets repeats, and a list cares about order.",
                '`@pytest.mark.parametrize("language", ["english", "chinese"])` runs a test twice. Compare '
                '`sorted((span["name"], sorted(span["arguments"].items())) for span in ...)`.',
            ),
        ),
    ],
    imports=("pytest", "labkit.grading"),
)
