"""What the mock needs in order to play the model for an agent that nobody wrote rules for."""

import json
import re
from typing import Any

from ..mock import Prompt, Reply, ToolCall
from ..mock.memory import extract_memories, is_extraction
from ..mock.prompt import Json
from ..mock.summaries import is_summary

_MEMORY_TOOL = re.compile(
    r"remember|memori[sz]e|(save|store|add|write|record)_?\w*(memor|fact|preference)", re.I
)
_BLANKS: Json = {"array": [], "boolean": False, "integer": 0, "number": 0, "null": None}
_DEEPEST = 8


def _instance(schema: Json, text: str, root: Json, depth: int = 0) -> Any:
    """The least value that fits a JSON schema, with `text` for every string."""
    if depth > _DEEPEST:
        return None
    if "$ref" in schema:
        return _instance(root.get("$defs", {}).get(schema["$ref"].split("/")[-1], {}), text, root, depth + 1)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return _instance(options[0], text, root, depth + 1)
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    kind = schema.get("type", "object")
    if kind == "object":
        fields = schema.get("properties", {})
        return {n: _instance(fields[n], text, root, depth + 1) for n in schema.get("required") or fields}
    return _BLANKS.get(kind if isinstance(kind, str) else kind[0], text)


def _call(prompt: Prompt, tool: str, text: str) -> list[ToolCall]:
    schema = prompt.tools[tool].get("parameters") or {}
    return [ToolCall(tool, _instance(schema, text, schema))]


class StandIn:
    """A skill. It answers `message` with `answer`, and offers a lasting `fact` to a tool that saves memories."""

    def __init__(self) -> None:
        self.message = self.answer = self.fact = ""

    def __call__(self, prompt: Prompt) -> Reply | None:
        if is_summary(prompt) or is_extraction(prompt) or extract_memories(prompt):
            return None
        saver = next(filter(_MEMORY_TOOL.match, prompt.tools), None)
        if saver and self.fact and self.fact in prompt.user and not prompt.called(saver):
            return _call(prompt, saver, self.fact)
        # Only the reply to the user is recognisable: what a side call returns may rightly become a memory.
        text = self.answer if self.message in prompt.user else "Noted."
        if prompt.tool_choice not in ("auto", "none") and prompt.tools:
            forced = prompt.tool_choice if prompt.tool_choice in prompt.tools else list(prompt.tools)[-1]
            return _call(prompt, forced, text)
        return text if prompt.schema is None else json.dumps(_instance(prompt.schema, text, prompt.schema))
