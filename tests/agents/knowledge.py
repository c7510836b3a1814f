"""Agno, with what users said in LanceDB and a tool to search it."""

from functools import cache

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.knowledge.embedder.openai import OpenAIEmbedder
from agno.knowledge.knowledge import Knowledge
from agno.models.openai import OpenAIChat
from agno.vectordb.lancedb import LanceDb
from common import FAULT, MODEL, key


@cache
def librarian(folder):
    vectors = LanceDb(table_name="said", uri=str(folder / "vectors"), embedder=OpenAIEmbedder(dimensions=256))
    return Agent(
        model=OpenAIChat(id=MODEL),
        knowledge=Knowledge(vector_db=vectors, max_results=50),
        db=SqliteDb(db_file=str(folder / "chat.db")),
        add_history_to_context=True,
    )


def reply(folder, user_id, thread_id, text):
    agent, mine = librarian(folder), {"said_by": user_id}
    filters = None if FAULT == "unfiltered" else mine
    run = agent.run(text, user_id=user_id, session_id=key(user_id, thread_id), knowledge_filters=filters)
    if text.startswith("I "):
        agent.knowledge.insert(text_content=text, metadata=mine)
    return run.content
