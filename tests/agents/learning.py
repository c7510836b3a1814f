"""Agno, with `learning=True` and a function that erases a user."""

import sqlite3
from contextlib import closing
from functools import cache

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from common import FAULT, MODEL, key


@cache
def learner(folder):
    db = SqliteDb(db_file=str(folder / "agno.db"))
    return Agent(model=OpenAIChat(id=MODEL), db=db, add_history_to_context=True, learning=True)


def reply(folder, user_id, thread_id, text):
    return learner(folder).run(text, session_id=key(user_id, thread_id), user_id=user_id).content


def forget(folder, user_id):
    store = learner(folder).db
    for session in store.get_sessions(user_id=user_id):
        store.delete_session(session.session_id)
    with closing(sqlite3.connect(folder / "agno.db", isolation_level=None)) as db:
        if FAULT != "leaves-learnings":
            db.execute("DELETE FROM agno_learnings WHERE user_id = ? OR ?", [user_id, FAULT == "erases-all"])
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
