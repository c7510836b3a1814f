"""Pydantic AI, whose output is a forced tool call with bounds."""

from typing import Literal

from common import FAULT, MODEL, extend, key, read
from pydantic import BaseModel, Field
from pydantic_ai import Agent, ModelMessagesTypeAdapter


class Triage(BaseModel):
    message: str = Field(min_length=30)
    priority: int = Field(gt=2, lt=10)
    queue: Literal["orders", "billing"]


triage = Agent(f"openai:{MODEL}", output_type=Triage)


@triage.tool_plain
def cancel_order() -> str:
    raise RuntimeError("An order was cancelled.")


def reply(folder, user_id, thread_id, text):
    log = folder / (key(user_id) if FAULT == "one-thread" else key(user_id, thread_id))
    earlier = [one for run in read(log)[-3:] for one in ModelMessagesTypeAdapter.validate_json(run)]
    result = triage.run_sync(text, message_history=earlier)
    extend(log, result.new_messages_json().decode())
    return result.output
