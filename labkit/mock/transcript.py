"""Reading a real endpoint's traffic into a `Request`. What can't be read is still passed on."""

import base64
import json
from contextlib import suppress
from typing import Any

from . import chat, embeddings, responses
from .errors import ApiError
from .prompt import Item, Json, Prompt, ToolCall
from .recording import Request
from .text import count_tokens

UNREADABLE = (ApiError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_KNOWN_ITEMS = ("message", "function_call", "function_call_output", "reasoning")


def _as_text(item: Json) -> Json:
    """The item with a placeholder for each thing that is not text, such as an image."""
    if (kind := item.get("type", "message")) not in _KNOWN_ITEMS:
        return {"role": "system", "content": f"[{kind}]"}
    return item | {
        key: [p if p["type"] in _TEXT_PARTS else {"type": "text", "text": f"[{p['type']}]"} for p in parts]
        for key in ("content", "output")
        if isinstance(parts := item.get(key), list)
    }


def prompt_of(request: Request, held: list[Json]) -> Prompt:
    try:
        if request.api == "embeddings":
            return embeddings.parse(request.body)
        body = request.body | {
            "tools": [t for t in request.body.get("tools") or [] if t["type"] == "function"]
        }
        if request.api == "chat":
            return chat.parse(body | {"messages": list(map(_as_text, body["messages"]))})
        given = list(map(_as_text, responses.input_items(body)))
        return responses.parse(body | {"input": given}, list(map(_as_text, held)))
    except UNREADABLE:
        return Prompt((Item("user", json.dumps(request.body, ensure_ascii=False)),))


def _call(name: str, arguments: str) -> ToolCall:
    with suppress(TypeError, ValueError):
        return ToolCall(name, dict(json.loads(arguments or "{}")))
    return ToolCall(name, {"unreadable arguments": arguments})


class Transcript:
    """Fills in a request's reply and usage as they arrive. `response` is a finished Responses object."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._unread = b""
        self._text = ""
        self._calls: dict[int, tuple[str, str]] = {}
        self._usage: Json = {}
        self.response: Json | None = None

    def read_stream(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self.read(line.removeprefix(b"data:"))

    def read(self, data: bytes) -> None:
        """Take in a whole body, or one event of a stream."""
        with suppress(*UNREADABLE):
            event = json.loads(data)
            payload = event.get("response", event)
            if error := payload if payload.get("type") == "error" else payload.get("error"):
                self._request.error = str(error.get("message", error) if isinstance(error, dict) else error)
            self._usage = payload.get("usage") or self._usage
            if payload.get("type") == "response.output_text.delta":
                self._text += payload["delta"]
            elif payload.get("choices"):
                self._read_choice(payload["choices"][0])
            elif payload.get("output"):
                self._read_output(payload)
            elif payload.get("data"):
                self._read_vectors(payload["data"])
            self._update()

    def _read_choice(self, choice: Json) -> None:
        message = choice.get("delta") or choice.get("message") or {}
        self._text += message.get("content") or message.get("refusal") or ""
        for position, call in enumerate(message.get("tool_calls") or []):
            index, more = call.get("index", position), call["function"]
            name, arguments = self._calls.get(index, ("", ""))
            self._calls[index] = (name or more.get("name") or "", arguments + (more.get("arguments") or ""))

    def _read_output(self, response: Json) -> None:
        self.response, output = response, response["output"]
        parts = (part for item in output if item["type"] == "message" for part in item["content"])
        self._text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
        calls = (item for item in output if item["type"] == "function_call")
        self._calls = {n: (call["name"], call["arguments"]) for n, call in enumerate(calls)}

    def _read_vectors(self, data: list[Json]) -> None:
        first = data[0]["embedding"]
        size = len(base64.b64decode(first)) // 4 if isinstance(first, str) else len(first)
        self._request.reply = embeddings.describe(len(data), size)

    def _reported(self, *names: str) -> Any:
        return next((self._usage[name] for name in names if self._usage.get(name) is not None), None)

    def _update(self) -> None:
        request = self._request
        if request.api != "embeddings":
            request.reply = [_call(*call) for call in self._calls.values()] or self._text
        request.input_tokens = int(self._reported("prompt_tokens", "input_tokens") or request.prompt.tokens)
        said = self._text + "".join(arguments for _, arguments in self._calls.values())
        request.output_tokens = int(
            self._reported("completion_tokens", "output_tokens") or count_tokens(said)
        )
        details = self._reported("prompt_tokens_details", "input_tokens_details") or {}
        request.cached_tokens = int(details.get("cached_tokens") or 0)
