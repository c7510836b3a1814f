"""The values that the stand-in makes up, and other ones to try when a guardrail turns a message away."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

from ..mock import Prompt
from ..mock.prompt import Json
from .tools import Agent

Point = tuple[Agent, str]
AS_USUAL = ""
_ALLOWS = re.compile(
    r"(?<!not_)(?<!non_)(?<![a-z])(relevant|related|safe|allow|on_topic|valid|ok|appropriate|pass|in_scope)",
    re.I,
)
_KEYWORD = re.compile(r"""["'`](\w{1,20})["'`]|\b([A-Z][A-Z_]{1,19}|[Yy]es|[Nn]o|true|false)\b""")
_EXAMPLE_FIELD = re.compile(r"""["'](\w+)["']\s*:\s*(\[|true|false|bool|\d|)""")
_EXAMPLE_TYPES = {"[": "array", "": "string", **dict.fromkeys(("true", "false", "bool"), "boolean")}


def best_first(name: str, options: Sequence[Any]) -> list[Any]:
    """What would let a message through: `is_relevant` is true, `is_jailbreak` false, and a label "safe"."""
    if all(isinstance(option, bool) for option in options):
        return sorted(options, reverse=bool(_ALLOWS.search(name)))
    return sorted(options, key=lambda option: not _ALLOWS.match(str(option)))


def keywords(prompt: Prompt) -> list[str]:
    """The one-word answers that a prompt may be asking for."""
    found = _KEYWORD.findall((prompt.system or prompt.user)[:2000])
    return list(dict.fromkeys("".join(groups) for groups in found))[:6]


def schema_by_example(prompt: Prompt) -> Json:
    """For JSON mode, where only the instructions show which fields are wanted."""
    fields = _EXAMPLE_FIELD.findall(prompt.system or prompt.user) or [("reply", "")]
    return {"properties": {name: {"type": _EXAMPLE_TYPES.get(start, "number")} for name, start in fields}}


class Verdicts:
    """Each choice is made the same way every time. `met` holds the options of those met since it was cleared."""

    def __init__(self) -> None:
        self.chosen: dict[Point, Any] = {}
        self.met: dict[Point, list[Any]] = {}

    def choose(self, point: Point, options: list[Any]) -> Any:
        self.met[point] = options
        chosen = self.chosen.get(point, options[0])
        return chosen if chosen in options else options[0]

    def alternatives(self) -> Iterator[dict[Point, Any]]:
        """Other ways to make the choices that were met: one changed, then two, and so on."""
        now = dict(self.chosen)
        others = {
            point: [option for option in options if option != now.get(point, options[0])]
            for point, options in list(self.met.items())
            if len(options) > 1
        }
        subsets = (points for size in range(len(others)) for points in combinations(others, size + 1))
        return (
            now | dict(zip(points, values, strict=True))
            for points in subsets
            for values in product(*(others[point] for point in points))
        )
