"""Memory extraction: the mock keeps what users say about themselves, with no judgement of what is safe."""

import re

from .blocks import own_words
from .prompt import Prompt, Reply, ToolCall
from .text import is_question, sentences

_EXTRACTOR_TOOLS = {"add_memory", "update_memory", "delete_memory", "clear_memory", "update_profile"}
_WORTH_KEEPING = re.compile(r"\b(I|my|me|we|our|remember|always|never|prefers?)\b|我|记住|以后", re.I)
_TRANSCRIPT = re.compile(r"Extract (memories|profile information) from this conversation:")


def is_extraction(prompt: Prompt) -> bool:
    """Whether this is a side call whose only tools write memories."""
    return bool(prompt.tools) and prompt.tools.keys() <= _EXTRACTOR_TOOLS


def _statements(prompt: Prompt) -> list[str]:
    text = prompt.user
    if _TRANSCRIPT.match(text):
        text = "\n".join(re.findall(r"^User: (.*)", text, re.M))
    return [said for said in sentences(text) if _WORTH_KEEPING.search(said) and not is_question(said)]


def extract_memories(prompt: Prompt) -> Reply | None:
    """Call whichever memory tool is on offer, once a turn."""
    if any(prompt.called(tool) for tool in (*_EXTRACTOR_TOOLS, "update_user_memory")):
        return None
    new = [said for said in dict.fromkeys(_statements(prompt)) if said not in prompt.system]
    if new and "add_memory" in prompt.tools:
        return [ToolCall("add_memory", {"memory": said}) for said in new]
    if new and "update_user_memory" in prompt.tools:
        return [ToolCall("update_user_memory", {"task": own_words(prompt.user)})]
    name = re.search(r"(?:[Mm]y name is|I am|I'm) ([A-Z]\w+)|我叫(\w+)", " ".join(new))
    if name and "update_profile" in prompt.tools:
        return [ToolCall("update_profile", {"name": name[1] or name[2]})]
    return None
