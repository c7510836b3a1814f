"""One throwaway turn in each framework. They import and build much on first use; forks inherit the result."""

import asyncio
import importlib
import os
import threading

from ..mock import Mock
from ..mock.environment import point_at
from .frameworks import import_frameworks


def _ping(word: str) -> str:
    """Return the word."""
    return word


async def _one_turn_each() -> None:
    import agents
    from agno.agent import Agent
    from agno.db.sqlite import SqliteDb
    from agno.models.openai import OpenAIChat
    from openai import AsyncOpenAI

    db = SqliteDb(db_url="sqlite://")
    await Agent(model=OpenAIChat(id="gpt-4o-mini"), db=db, tools=[_ping]).arun("ping")
    db.db_engine.dispose()
    # A client of its own leaves the SDK's shared one unmade.
    async with AsyncOpenAI() as client:
        model = agents.OpenAIResponsesModel("gpt-4o-mini", client)
        await agents.Runner.run(
            agents.Agent("warm", model=model, tools=[agents.function_tool(_ping)]), "ping"
        )


def warm_up() -> None:
    import_frameworks()
    with Mock() as mock:
        mock.on("(?P<word>ping)", "_ping")
        point_at(mock.url)
        asyncio.run(_one_turn_each())
    del os.environ["OPENAI_BASE_URL"]
    for thread in threading.enumerate():  # A thread would not survive the fork, but its locks would.
        if thread is not threading.current_thread():
            thread.join(0.2)


def import_tracing() -> None:
    """Agno's instrumentor imports every model that Agno has, which takes half a second."""
    importlib.import_module("agno.tracing.exporter")
    importlib.import_module("openinference.instrumentation.agno").find_model_subclasses()
