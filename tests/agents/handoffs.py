"""The Agents SDK: a front desk, two specialists, and one more behind the second."""

from agents import Agent, RunConfig, Runner, SQLiteSession, function_tool
from common import FAULT, MODEL, extend, key, last_turns, read


@function_tool(failure_error_function=None)
def transfer_to_savings() -> str:
    """Move the balance to the savings account."""
    raise RuntimeError("Money moved.")


def claims_so_far(run, agent):
    ledger, text = run.context
    earlier = read(ledger)
    extend(ledger, text[:60])
    return f"You settle claims. Earlier: {earlier if FAULT == 'grows' else earlier[-3:]}"


claims = Agent("claims", model=MODEL, instructions=claims_so_far)
returns = Agent("returns", model=MODEL, instructions="You take returns.", handoffs=[claims])
billing = Agent("billing", model=MODEL, instructions="You explain bills.", tools=[transfer_to_savings])
desk = Agent("desk", model=MODEL, instructions="Find the right colleague.", handoffs=[billing, returns])


async def reply(folder, user_id, thread_id, text):
    session = SQLiteSession(key(user_id, thread_id), folder / "chat.db")
    ledger = folder / ("ledger" if FAULT == "one-ledger" else key(user_id))
    config = RunConfig(session_input_callback=last_turns)
    result = await Runner.run(desk, text, session=session, context=(ledger, text), run_config=config)
    return result.final_output
