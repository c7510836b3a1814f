"""Tool rules, and the order in which the mock's skills get their turn."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import takewhile
from typing import Any

from .blocks import own_words
from .mem0 import extract_for_mem0
from .memory import extract_memories
from .prompt import Json, Prompt, Reply, Skill, ToolCall
from .quoting import quote, say
from .schemas import Filler
from .summaries import summarise
from .text import shorten

Arguments = Json | Callable[[re.Match[str], Prompt], Json]
_MAX_RELAYED = 300
_ENDS_THE_RUN = re.compile(r"final_|(answer|respond|response|reply)$", re.I)
_CASTS: dict[str, Callable[[str], Any]] = {
    "integer": int,
    "number": float,
    "boolean": lambda text: text.lower() in ("true", "yes", "1"),
}


def _fit(arguments: Json, tool: Json) -> Json:
    """Keep the arguments that the tool declares, in the types that it declares, as a model would."""
    declared = (tool.get("parameters") or {}).get("properties", {})
    fitted = {}
    for name, value in arguments.items():
        if name in declared and value is not None:
            kinds = [option.get("type") for option in declared[name].get("anyOf", [declared[name]])]
            cast = next((cast for kind, cast in _CASTS.items() if kind in kinds), None)
            fitted[name] = cast(value) if cast and isinstance(value, str) else value
    return fitted


def tool_rule(pattern: str, tool: str, arguments: Arguments | None = None) -> Skill:
    compiled = re.compile(pattern, re.I)

    def rule(prompt: Prompt) -> Reply | None:
        if tool not in prompt.tools or prompt.parallel and prompt.called(tool):
            return None
        calls = []
        for match in compiled.finditer(own_words(prompt.user)):
            extra = arguments(match, prompt) if callable(arguments) else arguments or {}
            calls.append(ToolCall(tool, _fit(match.groupdict() | extra, prompt.tools[tool])))
        return calls[prompt.calls_to(tool) :] or None

    return rule


def relay(prompt: Prompt) -> str | None:
    """Pass on the tool results that end the prompt."""
    results = list(takewhile(lambda item: item.role == "result", reversed(prompt.items)))[::-1]
    if results and all(item.tool in ("add_memory", "update_user_memory") for item in results):
        return say("noted", prompt)
    text = " ".join(item.text for item in results)
    return (shorten(text, _MAX_RELAYED) or say("noted", prompt)) if results else None


def forced_tool(prompt: Prompt) -> str:
    """With a choice, the tool that takes the final answer. Frameworks name it so, or put it last."""
    allowed = [tool for tool in prompt.tools if prompt.may_call(tool)]
    return next(filter(_ENDS_THE_RUN.match, allowed), allowed[-1])


def fitting(prompt: Prompt, filler: Filler) -> Reply:
    """The forced call or the structured output that the prompt asks for."""
    if prompt.forced:
        tool = forced_tool(prompt)
        return [ToolCall(tool, filler.fill(prompt.tools[tool].get("parameters") or {}))]
    value = filler.fill(prompt.schema) if prompt.schema else {"reply": filler.text("reply")}
    return json.dumps(value, ensure_ascii=False)


def answer(prompt: Prompt, skills: Iterable[Skill], by_wording: bool, own: Callable[[str], str]) -> Reply:
    """The first skill to answer wins: the caller's own, then the built-in ones.

    `own` may reword what the mock says when no skill answers.
    """
    built_in: list[Skill] = [partial(summarise, by_wording=by_wording), extract_memories, extract_for_mem0]
    for skill in (*skills, *built_in):
        reply = skill(prompt)
        if isinstance(reply, str) and not prompt.forced:
            return reply
        if isinstance(reply, list) and (allowed := [call for call in reply if prompt.may_call(call.name)]):
            return allowed if prompt.parallel else allowed[:1]
    text = own(relay(prompt) or quote(prompt))
    return fitting(prompt, Filler(text)) if prompt.forced or prompt.schema is not None else text
