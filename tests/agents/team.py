"""An Agno team. Its second member keeps a diary."""

from functools import cache

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.team import Team
from common import FAULT, MODEL, extend, key, read


@cache
def database(folder):
    return SqliteDb(db_file=str(folder / "team.db"))


def reply(folder, user_id, thread_id, text):
    diary = folder / ("diary" if FAULT == "one-diary" else key(user_id))
    model = OpenAIChat(id=MODEL)

    def instructions():
        earlier = read(diary)[-3:]
        extend(diary, text[:60])
        return f"You chase carriers. Diary: {earlier}"

    members = [
        Agent(name="Packer", model=model, instructions="You pack parcels."),
        Agent(name="Chaser", model=model, instructions=instructions),
    ]
    team = Team(id="depot", members=members, model=model, db=database(folder), add_history_to_context=True)
    return team.run(text, user_id=user_id, session_id=key(user_id, thread_id)).content
