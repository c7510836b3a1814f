"""Summaries. They are lossy on purpose: the first statements and the last few survive."""

import json
import re

from .prompt import Prompt
from .text import is_question, sentences, terms

_ASKS_FOR_ONE = re.compile(r"\s*(Summari[sz]e\b|You maintain the running summary|总结)")
_FIRST, _LAST = 2, 3


def is_summary(prompt: Prompt) -> bool:
    wants_field = prompt.schema is not None and "summary" in prompt.schema.get("properties", {})
    return wants_field or _ASKS_FOR_ONE.match(prompt.system) is not None


def condense(texts: list[str]) -> str:
    said = [one for text in texts for one in sentences(text) if terms(one) and not is_question(one)]
    said = list(dict.fromkeys(said))
    return " ".join(said[:_FIRST] + said[_FIRST:][-_LAST:]) or "Nothing was stated."


def summarise(prompt: Prompt) -> str | None:
    if not is_summary(prompt):
        return None
    spoken = re.findall(
        r"(?:^|<conversation>)\[?user\]?: (.*?)(?:</conversation>|$)", prompt.text, re.M | re.I
    )
    summary = condense(spoken or [item.text for item in prompt.items if item.role == "user"])
    if prompt.schema is None:
        return summary
    reply: dict[str, object] = {"summary": summary}
    if "topics" in prompt.schema.get("properties", {}):
        reply["topics"] = sorted(terms(summary), key=lambda term: (-len(term), term))[:3]
    return json.dumps(reply, ensure_ascii=False)
