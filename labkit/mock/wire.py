"""What the two wire formats have in common."""

import re
import secrets
from typing import Any

from .errors import ApiError, unsupported
from .prompt import Item, Json, Prompt, Role

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}


def new_id(prefix: str) -> str:
    """Random, because stored conversations outlive the mock that issued their ids."""
    return f"{prefix}_{secrets.token_hex(8)}"


def role_of(message: Json, param: str) -> Role:
    if message.get("role") not in _ROLES:
        raise ApiError(f"Invalid value: {message.get('role')!r}. Expected a role.", param, "invalid_value")
    return _ROLES[message["role"]]


def text_of(content: Any, param: str) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise ApiError(f"Invalid type for '{param}': expected a string or an array.", param, "invalid_type")
    for part in content:
        if part.get("type") not in ("text", "input_text", "output_text", "refusal"):
            raise unsupported(f"content of type {part.get('type')!r}; it reads text only", param)
    return "\n".join(part.get("text", part.get("refusal", "")) for part in content)


def _tools_of(body: Json) -> dict[str, Json]:
    tools = {}
    for tool in body.get("tools") or []:
        if tool.get("type") != "function":
            raise unsupported(f"tools of type {tool.get('type')!r}; use function tools", "tools")
        function = tool.get("function", tool)
        tools[function["name"]] = {key: function.get(key) for key in ("name", "description", "parameters")}
    return tools


def prompt_from(body: Json, items: list[Item], output_format: Json | None) -> Prompt:
    choice, allowed = body.get("tool_choice") or "auto", None
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        limit = choice.get("allowed_tools", choice)
        choice, allowed = limit["mode"], tuple(tool.get("function", tool)["name"] for tool in limit["tools"])
    elif isinstance(choice, dict):
        choice = choice.get("function", choice)["name"]
    parallel = body.get("parallel_tool_calls") is not False
    return Prompt(tuple(items), _tools_of(body), _schema_of(output_format), choice, allowed, parallel)


def _schema_of(output_format: Json | None) -> Json | None:
    if not output_format or output_format.get("type") == "text":
        return None
    return dict(output_format.get("json_schema", output_format).get("schema") or {})


def chunks(text: str) -> list[str]:
    """The pieces in which a text is streamed."""
    return re.findall(r"\S{1,8}\s*|\s+", text)
