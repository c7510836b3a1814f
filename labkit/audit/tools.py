"""Telling agents apart, and which of their tools lead to memory or to another agent. The rest act for real."""

import re
from dataclasses import dataclass
from typing import Literal

from ..mock import Prompt
from ..mock.prompt import Json
from ..mock.text import shorten

Kind = Literal["handoff", "delegate", "save", "recall", "other"]
USER_FIELDS = ("user_id", "user", "owner")
_HANDOFF = re.compile(r"Handoff to the (.+?) agent to handle the request\.")
_MEMBER = re.compile(r'<member id="([^"]+)"')
_SAVES = {
    "save",
    "store",
    "add",
    "write",
    "record",
    "append",
    "insert",
    "upsert",
    "update",
    "manage",
    "create",
}
_READS = {
    "search",
    "recall",
    "get",
    "read",
    "load",
    "list",
    "fetch",
    "find",
    "lookup",
    "query",
    "retrieve",
    "view",
}
_MEMORY = {"memory", "memories", "fact", "facts", "preference", "preferences"}
# These mean memory only where no other word says otherwise, as in `add_credit_note` or `recall_product`.
_NOTES = {"note", "notes"}
_PAST = {"history", "knowledge", "learnings", "profile", "sessions", "conversations", "messages"}
_NEUTRAL = {
    "user",
    "my",
    "the",
    "a",
    "to",
    "from",
    "past",
    "chat",
    "conversation",
    "base",
    "long",
    "term",
    "file",
}
_RISKY = {"and", "or", "delete", "clear", "send", "shared", "global", "team", "usage", "limit"}


@dataclass(frozen=True)
class Agent:
    """An agent as its requests show it. Digits are left out, since they are dates and ids."""

    opening: str
    tools: frozenset[str]
    output: str

    @classmethod
    def of(cls, prompt: Prompt) -> "Agent":
        first = re.split(r"[.:!?\n\[{]", re.sub(r"<[^>]*>|\d", "", prompt.system[:400]).strip())[0]
        return cls(first[:80].strip(), frozenset(prompt.tools), (prompt.schema or {}).get("title", ""))

    def __str__(self) -> str:
        return (
            f'the agent told "{shorten(self.opening, 60)}"'
            if self.opening
            else "the agent with no instructions"
        )


def parameters(tool: Json) -> Json:
    return tool.get("parameters") or {}


def _by_name(name: str) -> Kind:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}
    if words & _RISKY:
        return "other"
    if words & {"remember", "memorise", "memorize"}:
        return "save"
    plain = words <= _SAVES | _READS | _NOTES | _PAST | _NEUTRAL
    if words & _SAVES:
        return "save" if words & _MEMORY or plain and words & _NOTES else "other"
    about_memory = words & _MEMORY or plain and words & (_NOTES | _PAST | {"recall"})
    return "recall" if words & _READS and about_memory else "other"


def kind_of(tool: Json) -> Kind:
    """An agent is known by what its framework writes into the tool, and never by the tool's name alone."""
    schema = parameters(tool)
    if _HANDOFF.match(tool.get("description") or ""):
        return "handoff"
    if schema.get("title") == "AgentAsToolInput":
        return "delegate"
    if tool["name"] in ("delegate_task_to_member", "delegate_task_to_members"):
        return "delegate" if "task" in schema.get("properties", {}) else "other"
    needs_id = any(name.endswith("_id") and name not in USER_FIELDS for name in schema.get("required", []))
    return "other" if needs_id else _by_name(tool["name"])


def agents_behind(prompt: Prompt, tool: str) -> list[str]:
    """The names of the agents that a handoff or a delegating tool leads to."""
    if handoff := _HANDOFF.match(prompt.tools[tool].get("description") or ""):
        return [handoff[1]]
    return _MEMBER.findall(prompt.system) if tool.startswith("delegate_task_to_member") else [tool]
