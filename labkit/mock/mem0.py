"""mem0's calls to extract memories. They ask for JSON in prose, with no schema."""

import ast
import json
import re

from .memory import worth_keeping
from .prompt import Json, Prompt

_EXTRACTOR = "You are a Memory Extractor"
# mem0 1.0 makes two calls: one lists facts, and the other decides what to do with each.
_LISTER, _MANAGER = "You are a Personal Information Organizer", "You are a smart memory manager"
_NEW_MESSAGES = re.compile(r"^## New Messages\n(.*?)^## Observation Date", re.M | re.S)
_USER_TURN = re.compile(r"^user: (.*?)(?=^(?:user|assistant|system): |\Z)", re.M | re.S)
_NEW_FACTS = re.compile(r"The new retrieved facts are mentioned.*?```\s*(\[.*\])\s*```", re.S)


def _role(prompt: Prompt) -> str:
    opening = prompt.items[0].text[:100] if prompt.schema == {} and prompt.items else ""
    return next((role for role in (_EXTRACTOR, _LISTER, _MANAGER) if role in opening), "")


def is_mem0s(prompt: Prompt) -> bool:
    return bool(_role(prompt))


def _facts(transcript: str) -> list[str]:
    return worth_keeping("\n".join(_USER_TURN.findall(transcript)))


def _added(facts: list[str]) -> Json:
    fixed = {"event": "ADD", "attributed_to": "user"}
    return {"memory": [{"id": str(n), "text": fact} | fixed for n, fact in enumerate(facts)]}


def extract_for_mem0(prompt: Prompt) -> str | None:
    if not (role := _role(prompt)):
        return None
    if role == _EXTRACTOR:
        reply = _added(_facts("".join(_NEW_MESSAGES.findall(prompt.user))))
    elif role == _LISTER:
        reply = {"facts": _facts(prompt.user)}
    else:
        reply = _added(
            [fact for facts in _NEW_FACTS.findall(prompt.user) for fact in ast.literal_eval(facts)]
        )
    return json.dumps(reply, ensure_ascii=False)
