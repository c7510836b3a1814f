"""Throwaway turns in each framework. They import and build much on first use; forks inherit the result."""

import asyncio
import importlib
import os
import tempfile
import threading
from contextlib import closing
from pathlib import Path

from ..mock import Mock
from ..mock.environment import point_at
from .frameworks import import_frameworks
from .heap import kept_for_good

_MESSAGES = ("ping", "I always ping.", "What do I do?")


def _ping(word: str) -> str:
    """Return the word."""
    return word


async def _agno_turns(file: Path, messages: tuple[str, ...]) -> None:
    from agno.agent import Agent
    from agno.db.sqlite import SqliteDb
    from agno.models.openai import OpenAIChat

    for text in messages:
        with closing(SqliteDb(db_file=str(file))) as db:
            model = OpenAIChat(id="gpt-4o-mini")
            agent = Agent(
                model=model, db=db, tools=[_ping], add_history_to_context=True, update_memory_on_run=True
            )
            await agent.arun(text, user_id="warm", session_id="warm")


async def _sdk_turns(messages: tuple[str, ...]) -> None:
    import agents
    from openai import AsyncOpenAI

    # A client of its own leaves the SDK's shared one unmade.
    async with AsyncOpenAI() as client:
        model = agents.OpenAIResponsesModel("gpt-4o-mini", client)
        runner = agents.Agent(
            "warm", instructions="Answer.", model=model, tools=[agents.function_tool(_ping)]
        )
        with closing(agents.SQLiteSession("warm")) as session:
            for text in messages:
                await agents.Runner.run(runner, text, session=session)


@kept_for_good()
def warm_up(rounds: int = 1) -> None:
    """With three rounds Python also specialises the code, which pays when a whole class is to be judged."""
    import_frameworks()
    with Mock() as mock, tempfile.TemporaryDirectory() as folder:
        mock.on("(?P<word>ping)", "_ping")
        point_at(mock.url)
        asyncio.run(_agno_turns(Path(folder, "warm.db"), _MESSAGES * rounds))
        asyncio.run(_sdk_turns(_MESSAGES * rounds))
    del os.environ["OPENAI_BASE_URL"]
    for thread in threading.enumerate():  # A thread would not survive the fork, but its locks would.
        if thread is not threading.current_thread():
            thread.join(0.2)


@kept_for_good()
def import_tracing() -> None:
    """Agno's instrumentor imports every model that Agno has, which takes half a second."""
    for name in ("agno.tracing.exporter", "agno.workflow", "rich.status"):
        importlib.import_module(name)
    importlib.import_module("openinference.instrumentation.agno").find_model_subclasses()
