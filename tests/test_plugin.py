"""The `mock_llm` fixture, in a project that is not this one."""

import re

from support import run_module

from labkit.content import ROOT

APP = """
import agents, openai
from agno.agent import Agent
from agno.models.openai import OpenAIChat

client = openai.OpenAI(max_retries=0)
agno_agent = Agent(model=OpenAIChat(id="gpt-4o-mini"))
sdk_agent = agents.Agent(name="assistant", model="gpt-4o-mini")

def ask(client, text):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content
"""
TESTS = """
import asyncio, os, sys
import agents, openai, pytest
from agents.tracing.processors import default_processor
import app

BEFORE = dict(os.environ)
ADDRESS = str(app.client.base_url)
kept = []

def test_nothing_is_loaded_until_a_test_asks():
    assert {name for name in sys.modules if name.startswith("labkit")} == {"labkit", "labkit.pytest_plugin"}

@pytest.mark.parametrize("again", [1, 2])
def test_module_level_clients_reach_a_clean_mock(mock_llm, again):
    assert (mock_llm.requests, mock_llm.window, mock_llm.live) == ([], 128_000, False)
    assert app.ask(app.client, "Hello.") == "Noted."
    assert app.agno_agent.run("Hello.").content == "Noted."
    assert asyncio.run(agents.Runner.run(app.sdk_agent, "Hello.")).final_output == "Noted."
    assert len(mock_llm.requests) == 3
    kept.append(openai.OpenAI(max_retries=0))
    mock_llm.skill(lambda prompt: "left over")
    mock_llm.window = 1

def test_traces_reach_the_projects_processor_and_not_the_uploader(mock_llm):
    class Own:
        spans = []
        on_span_end = spans.append
        def __getattr__(self, name):
            return lambda *args, **kwargs: None
    agents.add_trace_processor(Own())
    with agents.trace("one"), agents.custom_span("step"):
        pass
    assert len(Own.spans) == 1
    assert default_processor()._worker_thread is None

def test_everything_is_restored():
    now = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    assert now == {name: value for name, value in BEFORE.items() if name != "PYTEST_CURRENT_TEST"}
    assert str(app.client.base_url) == ADDRESS
    assert default_processor().on_span_end.__self__ is default_processor()

def test_a_client_that_outlives_its_test_is_told_so():
    with pytest.raises(openai.BadRequestError, match="kept the mock's address"):
        app.ask(kept[0], "Hello.")
"""


def test_the_fixture_and_its_documented_example_work_in_another_project(tmp_path, mock):
    """`mock` stands for all that must not be called: the real API, a proxy and a live endpoint."""
    example = re.search(
        r"```python\n(# test_.*?)```", (ROOT / "docs" / "your-agent.md").read_text("utf-8"), re.S
    )
    for name, source in {"app.py": APP, "test_app.py": TESTS, "test_example.py": example[1]}.items():
        (tmp_path / name).write_text(source, "utf-8")
    env = dict.fromkeys(("OPENAI_BASE_URL", "COURSE_LIVE_URL"), mock.url)
    env |= dict.fromkeys(("http_proxy", "https_proxy"), mock.url.removesuffix("/v1"))
    env |= {"no_proxy": "", "NO_PROXY": "", "OPENAI_API_KEY": "the-users-own"}
    done = run_module("pytest", "-q", "-p", "no:hypothesispytest", cwd=tmp_path, env=env)
    assert "7 passed" in done.stdout and done.returncode == 0, done.stdout + done.stderr
    assert mock.requests == []
