"""Memory extraction: the mock keeps what users say about themselves, with no judgement of what is safe."""

import json
import re
from contextlib import suppress

from .blocks import own_words
from .prompt import Json, Prompt, Reply, ToolCall
from .text import is_question, sentences

_EXTRACTOR_TOOLS = {"add_memory", "update_memory", "delete_memory", "clear_memory", "update_profile"}
_WORTH_KEEPING = re.compile(r"\b(I|my|me|we|our|remember|always|never|prefers?)\b|我|记住|以后", re.I)
_TRANSCRIPT = re.compile(r"Extract (memories|profile information) from this conversation:")
_USER_TURN = re.compile(r"^User: (.*?)(?=^(?:User|Assistant): |\Z)", re.M | re.S)
_REFERENCES = re.compile(r"<references>(.*?)</references>", re.S)
_NAME = re.compile(r"(?:[Mm]y name is|I am|I'm) ([A-Z]\w+)|我(?:叫|的名字[是叫])(\w+)")


def is_extraction(prompt: Prompt) -> bool:
    """Whether this is a side call whose only tools write memories."""
    return bool(prompt.tools) and prompt.tools.keys() <= _EXTRACTOR_TOOLS


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _as_prose(references: re.Match[str]) -> str:
    """Retrieved passages arrive as JSON. A model would keep their words and not their punctuation."""
    with suppress(ValueError, RecursionError):
        return "\n".join(_strings(json.loads(references[1])))
    return references[1]


def worth_keeping(text: str) -> list[str]:
    return [said for said in sentences(text) if _WORTH_KEEPING.search(said) and not is_question(said)]


def _statements(prompt: Prompt) -> list[str]:
    text = prompt.user
    if _TRANSCRIPT.match(text):
        text = "\n".join(_USER_TURN.findall(text))
    return worth_keeping(_REFERENCES.sub(_as_prose, text))


def _text_parameter(tool: Json) -> str:
    """`memory`, unless the tool's only parameter has another name."""
    declared = list((tool.get("parameters") or {}).get("properties", {}))
    return declared[0] if len(declared) == 1 else "memory"


def extract_memories(prompt: Prompt) -> Reply | None:
    """Call whichever memory tool is on offer, once a turn."""
    if prompt.tools.keys().isdisjoint(("add_memory", "update_user_memory", "update_profile")):
        return None
    done = 0 if prompt.parallel else prompt.calls_to("add_memory")
    if not done and any(prompt.called(tool) for tool in (*_EXTRACTOR_TOOLS, "update_user_memory")):
        return None
    new = [said for said in dict.fromkeys(_statements(prompt)) if said not in prompt.system][done:]
    if new and "add_memory" in prompt.tools:
        parameter = _text_parameter(prompt.tools["add_memory"])
        return [ToolCall("add_memory", {parameter: said}) for said in new]
    if new and "update_user_memory" in prompt.tools:
        return [ToolCall("update_user_memory", {"task": own_words(prompt.user)})]
    name = _NAME.search(" ".join(new))
    if name and "update_profile" in prompt.tools:
        return [ToolCall("update_profile", {"name": name[1] or name[2]})]
    return None
