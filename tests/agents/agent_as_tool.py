"""The Agents SDK: a lead that consults an expert, who has a session too."""

from agents import Agent, RunConfig, Runner, SQLiteSession
from common import FAULT, MODEL, key, last_turns

expert = Agent("expert", model=MODEL, instructions="You know customs rules.")
SHORT = RunConfig(session_input_callback=last_turns)
in_process = {}


async def reply(folder, user_id, thread_id, text):
    name = key(user_id, thread_id)
    experts = SQLiteSession("expert" if FAULT == "one-session" else name, folder / "expert.db")
    if FAULT == "in-process":
        experts = in_process.setdefault(name, SQLiteSession(name))
    consult = expert.as_tool("consult", "Ask about customs.", session=experts, run_config=SHORT)
    lead = Agent("lead", model=MODEL, instructions="You advise exporters.", tools=[consult])
    result = await Runner.run(lead, text, session=SQLiteSession(name, folder / "lead.db"), run_config=SHORT)
    return result.final_output
