"""mem0's calls to extract memories. They ask for JSON in prose, with no schema."""

import json
import re

from .memory import worth_keeping
from .prompt import Prompt

_NEW_MESSAGES = re.compile(r"^## New Messages\n(.*?)^## Observation Date", re.M | re.S)
_USER_TURN = re.compile(r"^user: (.*?)(?=^(?:user|assistant|system): |\Z)", re.M | re.S)


def is_mem0s(prompt: Prompt) -> bool:
    return prompt.schema == {} and "You are a Memory Extractor" in prompt.system[:100]


def extract_for_mem0(prompt: Prompt) -> str | None:
    if not is_mem0s(prompt):
        return None
    said = "\n".join(_USER_TURN.findall("".join(_NEW_MESSAGES.findall(prompt.user))))
    found = [
        {"id": str(n), "text": text, "attributed_to": "user"} for n, text in enumerate(worth_keeping(said))
    ]
    return json.dumps({"memory": found}, ensure_ascii=False)
