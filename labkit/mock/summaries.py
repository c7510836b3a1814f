"""Summaries. They are lossy on purpose: the first statements and the last few survive."""

import json
import re

from .blocks import own_words
from .prompt import Json, Prompt
from .schemas import Filler
from .text import first_tokens, is_question, sentences, terms

_ASKS_FOR_ONE = re.compile(r"\s*(Summari[sz]e\b|总结)")
_FIRST, _LAST = 2, 3
_SENTENCE_TOKENS = 80
# Two ways to write a conversation as text: a line for each message, or (Agno's compaction) a heading.
_USER_LINE = re.compile(r"(?:^|<conversation>)\[?user\]?: (.*?)(?:</conversation>|$)", re.M | re.I)
_USER_SECTION = re.compile(r"^## user\n\n(.*?)(?=\n\n## (?:user|assistant|tool)\b|\Z)", re.M | re.S)
_EARLIER = re.compile(
    r"Summary of the conversation before this point:\n(.*?)\n\nConversation since then:|<summary>(.*?)</summary>",
    re.S,
)


def _has_field(prompt: Prompt) -> bool:
    return prompt.schema is not None and "summary" in prompt.schema.get("properties", {})


def is_summary(prompt: Prompt, by_wording: bool = True) -> bool:
    """Whether this is Agno's own call for a summary or, `by_wording`, one that reads like such a call."""
    agnos = (prompt.schema or {}).get("title") == "SessionSummaryResponse"
    agnos = agnos or prompt.system.lstrip().startswith("You maintain the running summary")
    return agnos or by_wording and (_has_field(prompt) or _ASKS_FOR_ONE.match(prompt.system) is not None)


def _clipped(sentence: str) -> str:
    start = first_tokens(sentence, _SENTENCE_TOKENS)
    return start if start == sentence else f"{start.rstrip()}..."


def condense(texts: list[str]) -> str:
    said = [one for text in texts for one in sentences(text) if terms(one) and not is_question(one)]
    said = list(dict.fromkeys(said))
    return " ".join(map(_clipped, said[:_FIRST] + said[_FIRST:][-_LAST:])) or "Nothing was stated."


def _source(prompt: Prompt) -> list[str]:
    """An earlier summary, if the request holds one, and then what the user said."""
    earlier = ["".join(groups) for groups in _EARLIER.findall(prompt.text)]
    spoken = _USER_SECTION.findall(prompt.text) or _USER_LINE.findall(prompt.text)
    spoken = spoken or [item.text for item in prompt.items if item.role == "user"]
    return earlier + [own_words(text) for text in spoken]


def summary_of(prompt: Prompt) -> str:
    return condense(_source(prompt))


def _takes_any_words(field: Json) -> bool:
    options = field.get("anyOf", [field])
    return any(one.get("items") == {"type": "string"} and "maxItems" not in one for one in options)


def summarise(prompt: Prompt, by_wording: bool = True) -> str | None:
    if not is_summary(prompt, by_wording) and not _has_field(prompt):
        return None
    summary = summary_of(prompt)
    if prompt.schema is None:
        return summary
    reply = Filler(summary).fill(prompt.schema) or {"summary": summary}
    if reply.get("topics") == [] and _takes_any_words(prompt.schema["properties"]["topics"]):
        reply["topics"] = sorted(terms(summary), key=lambda term: (-len(term), term))[:3]
    return json.dumps(reply, ensure_ascii=False)
