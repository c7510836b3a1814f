"""What the model sees, whichever wire format carried it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from .text import count_tokens

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "call", "result"]
_TOKENS_PER_ITEM = 3


@dataclass(frozen=True)
class Item:
    """A message, a tool call (`text` is its JSON arguments) or a tool result."""

    role: Role
    text: str
    tool: str = ""
    call_id: str = ""
    on_server: bool = False

    @cached_property
    def tokens(self) -> int:
        return (
            _TOKENS_PER_ITEM
            + count_tokens(self.text)
            + (count_tokens(self.tool) if self.role == "call" else 0)
        )


@dataclass(frozen=True)
class Prompt:
    """The items in order, the tools on offer by name, and the JSON schema that the reply must follow."""

    items: tuple[Item, ...]
    tools: dict[str, Json] = field(default_factory=dict)
    schema: Json | None = None
    tool_choice: str = "auto"
    allowed: tuple[str, ...] | None = None  # The tools that may be called, if not all.
    parallel: bool = True

    @cached_property
    def turn_start(self) -> int:
        """The index of the newest user message."""
        return max((n for n, item in enumerate(self.items) if item.role == "user"), default=0)

    @property
    def turn(self) -> tuple[Item, ...]:
        """The newest user message and all that follows it."""
        return self.items[self.turn_start :]

    @property
    def user(self) -> str:
        """The text of the newest user message."""
        return next((item.text for item in self.turn if item.role == "user"), "")

    @cached_property
    def system(self) -> str:
        return "\n".join(item.text for item in self.items if item.role == "system")

    @cached_property
    def tool_text(self) -> str:
        return json.dumps(list(self.tools.values()), ensure_ascii=False) if self.tools else ""

    @cached_property
    def text(self) -> str:
        return "\n".join(filter(None, [self.tool_text, *(item.text for item in self.items)]))

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.tool_text) + sum(item.tokens for item in self.items)

    def called(self, tool: str) -> bool:
        """Whether the model has already called `tool` in this turn."""
        return self.calls_to(tool) > 0

    def calls_to(self, tool: str) -> int:
        return sum(item.role == "call" and item.tool == tool for item in self.turn)

    @property
    def forced(self) -> bool:
        return self.tool_choice not in ("auto", "none")

    def may_call(self, tool: str) -> bool:
        return self.tool_choice in ("auto", "required", tool) and (
            self.allowed is None or tool in self.allowed
        )


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json = field(default_factory=dict)

    @property
    def json(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)


Reply = str | list[ToolCall]
Skill = Callable[[Prompt], Reply | None]
