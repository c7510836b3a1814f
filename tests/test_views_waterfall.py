"""The waterfall, on spans that both frameworks really made."""

import asyncio
import json

import agents
import pytest
from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.tracing.exporter import DatabaseSpanExporter
from openai import AsyncOpenAI
from openinference.instrumentation.agno import AgnoInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from labkit import Mock
from labkit.content import CourseError
from labkit.judge.disk import read_tables
from labkit.views.waterfall import waterfall


def check_rules(country: str) -> str:
    """Look up a country's rules."""
    raise TimeoutError("<b>too slow</b>")


@pytest.fixture
def model():
    with Mock() as mock:
        mock.on(r"to (?P<country>\w+)", "check_rules")
        yield mock


def span(name, parent=None, trace="t", start=0, end=1):
    return dict(trace=trace, id=name, parent=parent, kind="custom", name=name, start=start, end=end)


def test_agno_spans_read_the_same_in_every_form(model, tmp_path):
    memory, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(memory))
    chat = OpenAIChat(id="gpt-4o-mini", base_url=model.url, api_key="none")
    AgnoInstrumentor().instrument(tracer_provider=provider)
    try:
        Agent(name="helper", model=chat, tools=[check_rules], telemetry=False).run("Ship to Germany")
    finally:
        AgnoInstrumentor().uninstrument()
    db = SqliteDb(db_file=str(tmp_path / "traces.db"))
    DatabaseSpanExporter(db).export(memory.get_finished_spans())
    kept = db.get_spans()
    db.db_engine.dispose()
    rows = next(table.rows for table in read_tables(tmp_path) if table.name == "agno_spans")

    view = waterfall(memory.get_finished_spans(), "Run")
    first, second = (request.tokens for request in model.requests)
    assert view.text.splitlines() == [
        f"Run (4 spans, 2 model calls, {first + second} tokens, 1 error)",
        "agent helper.run",
        f"  model OpenAIChat.invoke, {first} tokens",
        "  tool check_rules, failed, <b>too slow</b>",
        f"  model OpenAIChat.invoke, {second} tokens",
    ]
    assert "&lt;b&gt;too slow" in view.html and "<b>too slow" not in view.html
    for form in (kept, [one.to_dict() for one in kept], rows):
        assert waterfall(form, "Run").text == view.text


def test_sdk_tokens_are_counted_once(model):
    class Keep(agents.TracingProcessor):
        on_trace_start = on_span_start = shutdown = force_flush = lambda *args: None
        on_trace_end = on_span_end = lambda self, record: records.append(record)

    async def run():
        async with AsyncOpenAI(base_url=model.url, api_key="none") as client:
            responses = agents.OpenAIResponsesModel("gpt-4o-mini", client)
            agent = agents.Agent("helper", model=responses, tools=[agents.function_tool(check_rules)])
            await agents.Runner.run(agent, "Ship to Germany")

    records = []
    agents.set_trace_processors([Keep()])
    try:
        asyncio.run(run())
    finally:
        agents.set_trace_processors([])

    lines = waterfall(records).text.splitlines()
    assert (
        lines[0] == f"Trace (7 spans, 2 model calls, {sum(r.tokens for r in model.requests)} tokens, 1 error)"
    )
    assert lines[1:4] == ["task Agent workflow", "  agent helper", "    turn 1"]
    assert lines[5].startswith("      tool check_rules, failed, Error running tool")
    assert waterfall(json.loads(json.dumps([one.export() for one in records]))).text.splitlines() == lines


def test_a_bar_stands_where_its_span_ran():
    html = waterfall([span("late", "root", start=2, end=3), span("root", end=4)]).html
    assert "margin-left:50.0%;width:25.0%" in html
    assert "4.0 s" in html


def test_doubled_orphaned_and_circular_spans_are_each_drawn_once():
    spans = [span("a"), span("a"), span("b", "lost"), span("c", "d"), span("d", "c"), span("e", trace="u")]
    assert waterfall(spans).text.splitlines() == [
        "Trace, 1 of 2 (4 spans, 0 model calls, 0 tokens, 0 errors)",
        "custom a, recorded 2 times",
        "custom b",
        "custom c",
        "  custom d",
        "Trace, 2 of 2 (1 span, 0 model calls, 0 tokens, 0 errors)",
        "custom e",
    ]


def test_a_long_deep_trace_is_cut_short():
    text = waterfall(span(str(n), str(n - 1)) for n in range(2000)).text
    assert text.endswith("1,800 more spans are not drawn.")


def test_no_spans_and_things_that_are_not_spans():
    assert waterfall([]).text == "No spans."
    with pytest.raises(CourseError, match="not a span"):
        waterfall([{"role": "user"}])
