"""Tool rules, and the order in which the mock's skills get their turn."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import takewhile
from typing import Any

from .blocks import own_words
from .errors import unsupported
from .memory import extract_memories
from .prompt import Json, Prompt, Reply, Skill, ToolCall
from .quoting import quote, say
from .summaries import summarise
from .text import shorten

Arguments = Json | Callable[[re.Match[str], Prompt], Json]
_MAX_RELAYED = 300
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
        if tool not in prompt.tools or prompt.called(tool):
            return None
        calls = []
        for match in compiled.finditer(own_words(prompt.user)):
            extra = arguments(match, prompt) if callable(arguments) else arguments or {}
            calls.append(ToolCall(tool, _fit(match.groupdict() | extra, prompt.tools[tool])))
        return calls or None

    return rule


def relay(prompt: Prompt) -> str | None:
    """Pass on the tool results that end the prompt."""
    results = list(takewhile(lambda item: item.role == "result", reversed(prompt.items)))[::-1]
    if results and all(item.tool in ("add_memory", "update_user_memory") for item in results):
        return say("noted", prompt)
    text = " ".join(item.text for item in results)
    return (shorten(text, _MAX_RELAYED) or say("noted", prompt)) if results else None


def answer(prompt: Prompt, skills: Iterable[Skill], by_wording: bool, own: Callable[[str], str]) -> Reply:
    """The first skill to answer wins: the caller's own, then the built-in ones.

    `own` may reword what the mock says when no skill answers.
    """
    forced = prompt.tool_choice not in ("auto", "none")
    built_in: list[Skill] = [partial(summarise, by_wording=by_wording), extract_memories]
    for skill in (*skills, *built_in):
        reply = skill(prompt)
        if isinstance(reply, str) and not forced:
            return reply
        if isinstance(reply, list):
            allowed = [call for call in reply if prompt.tool_choice in ("auto", "required", call.name)]
            if allowed:
                return allowed
    if forced:
        raise unsupported("a forced tool call that no rule matches; add one with mock.on(...)", "tool_choice")
    if prompt.schema is not None:
        raise unsupported("this structured output; answer it with mock.skill(...)", "response_format")
    return own(relay(prompt) or quote(prompt))
