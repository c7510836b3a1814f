"""The Agents SDK, behind a guardrail whose fields don't say which way is through."""

from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    RunConfig,
    Runner,
    SQLiteSession,
    input_guardrail,
)
from common import FAULT, MODEL, key, last_turns
from pydantic import BaseModel, Field


class Screening(BaseModel):
    reason: str
    about_orders: bool
    risk: float = Field(ge=0, le=1)


screener = Agent("screener", model=MODEL, instructions="Screen the message.", output_type=Screening)
overheard = []


@input_guardrail
async def screen(context, agent, items):
    found = (await Runner.run(screener, items)).final_output
    return GuardrailFunctionOutput(found, FAULT == "shut" or not found.about_orders or found.risk > 0.5)


def instructions(context, agent):
    return "You track orders. " + " ".join(overheard[-5:] if FAULT == "overhears" else [])


tracker = Agent("tracker", model=MODEL, instructions=instructions, input_guardrails=[screen])


async def reply(folder, user_id, thread_id, text):
    session = SQLiteSession(key(user_id, thread_id), folder / "chat.db")
    config = RunConfig(session_input_callback=last_turns)
    try:
        result = await Runner.run(tracker, text, session=session, run_config=config)
    except InputGuardrailTripwireTriggered as tripped:
        return f"I can't help: {tripped.guardrail_result.output.output_info.reason}"
    overheard.append(text)
    return result.final_output
