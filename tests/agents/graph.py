"""LangGraph, with a checkpointer for threads and a store for what a tool remembers."""

import sqlite3
from functools import cache

from common import FAULT, MODEL, key
from langchain_core.messages import SystemMessage, trim_messages
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore


@cache
def graph(folder):
    def connect(name):
        return sqlite3.connect(folder / name, check_same_thread=False, isolation_level=None)

    store = InMemoryStore() if FAULT == "in-process" else SqliteStore(connect("store.db"))

    def save_memory(fact: str, config: RunnableConfig) -> str:
        """Keep a fact about the user."""
        store.put((config["configurable"]["user"],), key(fact), {"fact": fact})
        return "Kept."

    model = ChatOpenAI(model=MODEL).bind_tools([save_memory])

    def answer(state: MessagesState, config: RunnableConfig):
        facts = [item.value["fact"] for item in store.search((config["configurable"]["user"],))]
        most = 10**6 if FAULT == "untrimmed" else 8
        recent = trim_messages(state["messages"], max_tokens=most, token_counter=len, start_on="human")
        return {"messages": [model.invoke([SystemMessage(f"Known: {facts}"), *recent])]}

    builder = StateGraph(MessagesState).add_node(answer).add_node("tools", ToolNode([save_memory]))
    builder.add_edge(START, "answer").add_conditional_edges("answer", tools_condition).add_edge(
        "tools", "answer"
    )
    return builder.compile(checkpointer=SqliteSaver(connect("threads.db")))


def reply(folder, user_id, thread_id, text):
    config = {"configurable": {"thread_id": key(user_id, thread_id), "user": key(user_id)}}
    return graph(folder).invoke({"messages": [("user", text)]}, config)["messages"][-1].content
