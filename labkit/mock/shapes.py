"""Refusing what the `openai` client's types rule out: the other API's shapes, bad names and sizes."""

import re
from typing import Any

from .errors import ApiError, invalid, missing
from .prompt import Json, Prompt

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_CHAT_ONLY = ("messages", "response_format", "max_tokens", "max_completion_tokens", "reasoning_effort")
_RESPONSES_ONLY = (
    "input",
    "instructions",
    "text",
    "max_output_tokens",
    "previous_response_id",
    "conversation",
)


def _require(value: Json, key: str, at: str) -> Any:
    if value.get(key) is None:
        raise missing(f"{at}.{key}")
    return value[key]


def _forbid(value: Json, keys: tuple[str, ...], at: str = "") -> None:
    for key in keys:
        if key in value:
            raise ApiError(f"Unknown parameter: '{at}{key}'.", at + key, "unknown_parameter")


def _check_name(named: Json, at: str) -> None:
    if not _NAME.fullmatch(_require(named, "name", at)):
        raise invalid(f"{at}.name", "expected up to 64 letters, digits, underscores and dashes")


def _check_call(call: Json, at: str) -> None:
    _check_name(call, at)
    if not isinstance(_require(call, "arguments", at), str):
        raise invalid(f"{at}.arguments", "expected a string of JSON", "invalid_type")


def _check_content(content: Any, kinds: tuple[str, ...], at: str) -> None:
    if not isinstance(content, str | list):
        raise invalid(at, "expected a string or an array of parts", "invalid_type")
    for n, part in enumerate(content if isinstance(content, list) else ()):
        if part.get("type") not in kinds:
            raise invalid(f"{at}[{n}].type", f"expected {' or '.join(map(repr, kinds))}")
        _require(part, "refusal" if part["type"] == "refusal" else "text", f"{at}[{n}]")


def check_range(value: Any, param: str, least: int, most: int | None = None) -> None:
    if value is not None and not (isinstance(value, int) and value >= least):
        raise invalid(param, f"expected a whole number of at least {least}", "integer_below_min_value")
    if value is not None and most is not None and value > most:
        raise invalid(param, f"expected at most {most}", "integer_above_max_value")


def metadata_of(body: Json) -> Json:
    pairs = dict(body.get("metadata") or {})
    fit = all(len(key) <= 64 and isinstance(value, str) and len(value) <= 512 for key, value in pairs.items())
    if len(pairs) > 16 or not fit:
        raise invalid("metadata", "expected up to 16 strings of 512 characters, under keys of up to 64")
    return pairs


def _check_choice(prompt: Prompt) -> None:
    if prompt.tool_choice == "required" and not prompt.tools:
        raise invalid("tool_choice", "'required' needs 'tools'")
    for name in {prompt.tool_choice, *(prompt.allowed or ())} - {"auto", "none", "required"}:
        if name not in prompt.tools:
            raise invalid("tool_choice", f"there is no tool named {name!r} in 'tools'")


def _check_json_mode(output_format: Json, prompt: Prompt, at: str) -> None:
    if output_format.get("type") == "json_object" and "json" not in prompt.text.lower():
        raise invalid(at, "the messages must contain the word 'json' to use the type 'json_object'")


def check_chat(body: Json, prompt: Prompt) -> None:
    _forbid(body, _RESPONSES_ONLY)
    for n, message in enumerate(body["messages"]):
        at, spoken = f"messages[{n}]", message["role"] == "assistant"
        if message.get("content") is not None or not (message.get("tool_calls") or message.get("refusal")):
            _check_content(
                message.get("content"), ("text", "refusal") if spoken else ("text",), f"{at}.content"
            )
        for m, call in enumerate(message.get("tool_calls") or []):
            _require(call, "type", f"{at}.tool_calls[{m}]")
            _check_call(call["function"], f"{at}.tool_calls[{m}].function")
    for n, tool in enumerate(body.get("tools") or []):
        _check_name(_require(tool, "function", f"tools[{n}]"), f"tools[{n}].function")
    if isinstance(choice := body.get("tool_choice"), dict):
        _require(choice, _require(choice, "type", "tool_choice"), "tool_choice")
    output_format = body.get("response_format") or {}
    if output_format.get("type") == "json_schema":
        _check_name(_require(output_format, "json_schema", "response_format"), "response_format.json_schema")
    for cap in ("max_tokens", "max_completion_tokens"):
        check_range(body.get(cap), cap, 1)
    _check_json_mode(output_format, prompt, "response_format")
    _check_choice(prompt)
    metadata_of(body)


def check_items(items: list[Json], param: str) -> None:
    for n, item in enumerate(items):
        at, kind = f"{param}[{n}]", item.get("type", "message")
        if kind == "message":
            _forbid(item, ("tool_calls", "tool_call_id"), f"{at}.")
            spoken = ("output_text", "refusal") if _require(item, "role", at) == "assistant" else ()
            _check_content(item.get("content"), ("input_text", *spoken), f"{at}.content")
        elif kind == "function_call":
            _check_call(item, at)
        elif kind == "function_call_output":
            _check_content(item.get("output"), ("input_text",), f"{at}.output")


def check_responses(body: Json, prompt: Prompt) -> None:
    _forbid(body, _CHAT_ONLY)
    if isinstance(body.get("input"), list):
        check_items(body["input"], "input")
    for n, tool in enumerate(body.get("tools") or []):
        _check_name(tool, f"tools[{n}]")
    if isinstance(choice := body.get("tool_choice"), dict):
        _forbid(choice, ("function", "allowed_tools"), "tool_choice.")
    output_format = (body.get("text") or {}).get("format") or {}
    if output_format.get("type") == "json_schema":
        _check_name(output_format, "text.format")
    check_range(body.get("max_output_tokens"), "max_output_tokens", 16)
    _check_json_mode(output_format, prompt, "text.format")
    _check_choice(prompt)
    metadata_of(body)
