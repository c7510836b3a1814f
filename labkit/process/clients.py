"""Work that each `openai` client would do in an answer's process, and that changes no request."""

from functools import cache
from typing import Any

import httpcore2
from openai._utils import _transform, is_given

_by_types = _transform.async_transform
_WITHOUT_ALIASES = ("openai.types.chat.", "openai.types.responses.")  # Elsewhere a key may be renamed.


def _is_json(value: object) -> bool:
    if type(value) is dict:
        return all(map(_is_json, value.values()))
    if type(value) is list:
        return all(map(_is_json, value))
    return value is None or type(value) in (str, int, float, bool)


async def _to_json(data: Any, expected_type: object) -> Any:
    """The client walks a body beside every type that it might have, to turn models and dates into JSON."""
    if type(data) is dict and getattr(expected_type, "__module__", "").startswith(_WITHOUT_ALIASES):
        given = {key: value for key, value in data.items() if is_given(value)}
        if _is_json(given):
            return given
    return await _by_types(data, expected_type)


def spare_clients() -> None:
    vars(_transform)["async_transform"] = _to_json
    vars(httpcore2)["default_ssl_context"] = cache(httpcore2.default_ssl_context)
