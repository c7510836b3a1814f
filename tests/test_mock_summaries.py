"""Both frameworks' summaries and compaction work against the mock, and lose the middle of a conversation."""

import asyncio

import agents
import pytest
from agno.agent import Agent
from agno.compaction import Compaction
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from openai import AsyncOpenAI, OpenAI

from labkit import count_tokens
from labkit.mock.blocks import split_blocks

SAID = [
    "My order number is DE-48213.",
    "我卖玩具。",
    "The pallet is blue.",
    "The driver is late.",
    "The invoice is signed.",
    "The crate is sealed.",
    "The label is printed.",
]
SUMMARY = " ".join(SAID[:2] + SAID[-3:])
QUESTION = "What is my order number?"


def summaries_in(request):
    return [text for item in request.items for kind, text in split_blocks(item.text) if kind == "summary"]


@pytest.fixture
def agno_agent(mock, tmp_path):
    db = SqliteDb(db_file=str(tmp_path / "chat.db"))
    model = OpenAIChat(id="gpt-4o-mini", base_url=mock.url, api_key="none")
    yield lambda **options: Agent(model=model, db=db, session_id="one", telemetry=False, **options)
    db.db_engine.dispose()


def test_agno_session_summary_is_written_after_each_run_and_sent_with_the_next(mock, agno_agent):
    agent = agno_agent(enable_session_summaries=True)
    for text in SAID:
        agent.run(text)
    assert [request.purpose for request in mock.requests] == ["main", "summary"] * len(SAID)
    assert agent.get_session_summary().summary == SUMMARY
    assert "DE-48213" in agent.run(QUESTION).content
    assert SUMMARY in summaries_in(mock.last)[0]
    assert "pallet" not in mock.last


def test_agno_compaction_folds_its_earlier_summary_into_the_next(mock, agno_agent):
    compaction = Compaction(compact_at_tokens=None, uncompacted_runs=1)
    agent = agno_agent(add_history_to_context=True, compaction=compaction)
    for batch in (SAID[:4], [*SAID[4:], "Thank you."]):
        for text in batch:
            agent.run(text)
        result = agent.compact()
    assert result.record.summary == SUMMARY
    assert agent.run(QUESTION).content == 'I have this: "My order number is DE-48213."'
    assert SUMMARY in summaries_in(mock.last)[0]
    assert "pallet" not in mock.last
    assert "searchable" not in agent.run("Is the full text stored?").content


def test_sdk_compaction_session_replaces_the_stored_turns(mock):
    async def converse():
        async with AsyncOpenAI(base_url=mock.url, api_key="none") as client:
            agent = agents.Agent("assistant", model=agents.OpenAIResponsesModel("gpt-4o-mini", client))
            config = agents.RunConfig(tracing_disabled=True)
            store = agents.SQLiteSession("one")
            session = agents.OpenAIResponsesCompactionSession(
                "one", store, client=client, should_trigger_compaction=lambda _: True
            )
            for text in SAID:
                await agents.Runner.run(agent, text, session=session, run_config=config)
            items = await store.get_items()
            result = await agents.Runner.run(agent, QUESTION, session=session, run_config=config)
            store.close()
            return items, result.final_output

    items, answer = asyncio.run(converse())
    assert [item["type"] for item in items] == ["compaction"]
    assert summaries_in(mock.last) == [f"<summary>{SUMMARY}</summary>"]
    assert "DE-48213" in answer


@pytest.mark.parametrize(
    "messages",
    [
        SAID,
        ["\n".join(f"user: {text}\nassistant: Noted." for text in SAID)],
        [f"<summary>{' '.join(SAID[:4])}</summary>", *SAID[4:]],
        [f"{text}\n<references>\nA passage.\n</references>" for text in SAID],
    ],
    ids=["messages", "transcript", "earlier summary", "appended blocks"],
)
def test_a_summary_by_hand_holds_only_what_the_user_said(mock, messages):
    asked = [{"role": "system", "content": "Summarise this."}]
    asked += [{"role": "user", "content": text} for text in messages]
    with OpenAI(base_url=mock.url, api_key="none") as client:
        response = client.chat.completions.create(model="gpt-4o-mini", messages=asked)
    assert response.choices[0].message.content == SUMMARY


def test_a_summary_is_short_however_long_the_sentences_are(mock, agno_agent):
    agent = agno_agent(enable_session_summaries=True)
    for number in range(5):
        agent.run(f"第{number}箱{'装的是遥控玩具车，' * 35}已经封好。")
    summary = agent.get_session_summary().summary
    assert all(f"第{number}箱" in summary for number in range(5))
    assert count_tokens(summary) <= 5 * 81
