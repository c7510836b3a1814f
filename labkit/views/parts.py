"""Cutting a prompt into parts, each named by the layer that it came from."""

from dataclasses import dataclass

from ..mock import Item, Prompt, count_tokens
from ..mock.blocks import split_blocks

_BLOCK_LAYERS = {"memories": "Memory", "state": "State", "summary": "Storage"}


@dataclass(frozen=True)
class Part:
    layer: str
    label: str
    text: str
    tokens: int


def _item_parts(item: Item, earlier: bool) -> list[Part]:
    replayed = earlier and item.role != "system"
    layer = "Storage" if replayed else "Context"
    who = {
        "system": "instructions",
        "call": f"call to {item.tool}",
        "result": f"result of {item.tool or 'a tool'}",
    }
    when = ", held by the server" if item.on_server else ", earlier turn" if replayed else ", this turn"
    label = who.get(item.role, item.role) + (when if item.role != "system" else "")
    pieces = split_blocks(item.text) or [("", "")]
    sizes = [count_tokens(text) for _, text in pieces]
    sizes[0] += item.tokens - sum(sizes)  # The item's own overhead, so that the parts add up.
    return [
        Part(
            layer if replayed else _BLOCK_LAYERS.get(kind, layer),
            (kind + when if replayed else kind) if kind else label,
            text,
            size,
        )
        for (kind, text), size in zip(pieces, sizes, strict=True)
    ]


def parts_of(prompt: Prompt) -> list[Part]:
    """The parts in the order sent. Their tokens add up to the prompt's."""
    tools = Part("Context", "tool schemas", ", ".join(prompt.tools), count_tokens(prompt.tool_text))
    items = (_item_parts(item, n < prompt.turn_start) for n, item in enumerate(prompt.items))
    return ([tools] if prompt.tools else []) + [part for parts in items for part in parts]


def inputs_of(prompt: Prompt) -> list[Part]:
    """The texts of a call for embeddings."""
    texts = enumerate((item.text for item in prompt.items), 1)
    return [Part("Context", f"input {number}", text, count_tokens(text)) for number, text in texts]
