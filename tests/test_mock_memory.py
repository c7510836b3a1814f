"""The mock's extractor really fills each of Agno's memory stores, and a hand-made tool."""

import pytest
from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat

from labkit.judge.disk import read_tables
from labkit.mock import Item, Prompt, ToolCall
from labkit.mock.memory import extract_memories

MODES = ["update_memory_on_run", "enable_agentic_memory", "learning"]


@pytest.fixture
def agent_with(mock, tmp_path):
    def build(**settings):
        model = OpenAIChat(id="gpt-4o-mini", base_url=mock.url, api_key="unused")
        db = SqliteDb(db_file=str(tmp_path / "agno.db"))
        return Agent(model=model, db=db, telemetry=False, **settings)

    return build


def offered(text, system="", parameter="memory"):
    tool = {"name": "add_memory", "parameters": {"properties": {parameter: {"type": "string"}}}}
    return extract_memories(Prompt((Item("system", system), Item("user", text)), {"add_memory": tool}))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("chatter", "fact"),
    [("The sky is grey.", "I prefer green tea."), ("天气不错。", "我喜欢喝绿茶。")],
    ids=["en", "zh"],
)
def test_a_statement_is_stored_and_reaches_only_its_users_next_session(
    mock, tmp_path, agent_with, mode, chatter, fact
):
    agent = agent_with(**{mode: True})
    agent.run(f"{chatter}\n{fact}", user_id="ann", session_id="first")
    holding = {table.name for table in read_tables(tmp_path) if table.columns_holding(fact)}
    assert ("agno_learnings" if mode == "learning" else "agno_memories") in holding

    agent.run("Hello.", user_id="ann", session_id="second")
    assert mock.last.count(fact, "system") == 1
    assert chatter not in mock.last
    agent.run("Hello.", user_id="bob", session_id="third")
    assert fact not in mock.last


@pytest.mark.parametrize(
    ("text", "name"), [("My name is Ann.", "Ann"), ("我的名字是小安。", "小安")], ids=["en", "zh"]
)
def test_learning_fills_the_profile(mock, agent_with, text, name):
    agent = agent_with(learning=True)
    agent.run(text, user_id="ann", session_id="first")
    agent.run("Hello.", user_id="ann", session_id="second")
    assert f"Name: {name}" in mock.last


def test_a_passage_in_the_users_message_is_kept_without_its_json(agent_with):
    passage = {"content": 'We never sell "loose" tea. Tins are blue.', "page": 3}
    agent = agent_with(
        update_memory_on_run=True, add_knowledge_to_context=True, knowledge_retriever=lambda **_: [passage]
    )
    agent.run("Which tea is there?", user_id="ann")
    assert [row.memory for row in agent.get_user_memories("ann")] == ['We never sell "loose" tea.']


def test_questions_repeats_and_known_facts_are_left_out():
    calls = offered("Do I like tea? I row. I row. I swim.", system="<memories>I swim.</memories>")
    assert calls == [ToolCall("add_memory", {"memory": "I row."})]


def test_a_tools_only_parameter_may_have_any_name():
    assert offered("I row.", parameter="fact") == [ToolCall("add_memory", {"fact": "I row."})]
