"""A short text that matches a regular expression, for a schema's `pattern`."""

import re
import string
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_ALPHABET = string.ascii_letters + string.digits + string.punctuation + " \u4e00"


def _character(node: Any) -> str:
    accepts = _compiler.compile(_parser.SubPattern(_parser.State(), [node])).match
    return next(filter(accepts, _ALPHABET), "")


def _spell(nodes: Any, extra: int) -> str:
    text = ""
    for node in nodes:
        kind, value = str(node[0]), node[1]
        if kind == "LITERAL":
            text += chr(value)
        elif kind in ("IN", "ANY", "NOT_LITERAL"):
            text += _character(node)
        elif kind == "BRANCH":
            text += _spell(value[1][0], extra)
        elif kind == "SUBPATTERN":
            text += _spell(value[3], extra)
        elif kind.endswith("_REPEAT"):
            text += _spell(value[2], extra) * min(value[0] + extra, value[1], 1000)
    return text


def matching(pattern: str, shortest: int, longest: int) -> str | None:
    """None if no simple text does, as with a pattern that looks ahead."""
    nodes = _parser.parse(pattern)
    texts = (_spell(nodes, extra) for extra in range(min(shortest, 100) + 1))
    return next((t for t in texts if shortest <= len(t) <= longest and re.search(pattern, t)), None)
