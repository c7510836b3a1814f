"""The Chat Completions wire format."""

import time
from collections.abc import Iterator

from .errors import ApiError, missing, unsupported
from .prompt import Item, Json, Prompt
from .recording import Request
from .shapes import check_chat
from .wire import chunks, new_id, prompt_from, role_of, text_of


def parse(body: Json) -> Prompt:
    if not body.get("messages"):
        raise missing("messages")
    items: list[Item] = []
    names: dict[str, str] = {}
    for n, message in enumerate(body["messages"]):
        text = text_of(message.get("content"), f"messages[{n}].content")
        if message.get("role") == "tool":
            call_id = message.get("tool_call_id", "")
            items.append(Item("result", text, names.get(call_id, ""), call_id))
            continue
        calls = message.get("tool_calls") or []
        if text or not calls:
            items.append(Item(role_of(message, f"messages[{n}].role"), text))
        for call in calls:
            names[call["id"]] = call["function"]["name"]
            items.append(Item("call", str(call["function"]["arguments"]), names[call["id"]], call["id"]))
    return prompt_from(body, items, body.get("response_format"))


def validate(body: Json, prompt: Prompt, window: int) -> None:
    """Refuse what the real endpoint refuses."""
    if body.get("n") not in (None, 1):
        raise unsupported("more than one choice", "n")
    waiting: list[str] = []
    asked_at = 0
    messages: list[Json] = [*body["messages"], {}]
    for n, message in enumerate(messages):
        if message.get("role") == "tool":
            if message.get("tool_call_id") not in waiting:
                raise ApiError(
                    "Invalid parameter: messages with role 'tool' must be a response to a preceding "
                    "message with 'tool_calls'.",
                    f"messages.[{n}].role",
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            raise ApiError(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to "
                f"each 'tool_call_id'. These have no response: {', '.join(waiting)}",
                f"messages.[{asked_at}].role",
            )
        else:
            waiting, asked_at = [call["id"] for call in message.get("tool_calls") or []], n
    check_chat(body, prompt)
    needed = prompt.tokens + (body.get("max_completion_tokens") or body.get("max_tokens") or 0)
    if needed > window:
        raise ApiError(
            f"This model's maximum context length is {window} tokens. However, you requested {needed} tokens.",
            "messages",
            "context_length_exceeded",
        )


def render(request: Request) -> Json:
    message: Json = {"role": "assistant", "content": request.reply}
    if not isinstance(request.reply, str):
        message["content"] = None
        message["tool_calls"] = [
            {
                "id": new_id("call"),
                "type": "function",
                "function": {"name": call.name, "arguments": call.json},
            }
            for call in request.reply
        ]
    finish = "tool_calls" if "tool_calls" in message else "length" if request.cut else "stop"
    return {
        "id": new_id("chatcmpl"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": {
            "prompt_tokens": request.input_tokens,
            "completion_tokens": request.output_tokens,
            "total_tokens": request.tokens,
            "prompt_tokens_details": {"cached_tokens": request.cached_tokens},
        },
    }


def stream(completion: Json, body: Json) -> Iterator[Json | str]:
    head = {key: completion[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    choice = completion["choices"][0]
    deltas: list[Json] = [{"role": "assistant", "content": ""}]
    deltas += [{"content": piece} for piece in chunks(choice["message"]["content"] or "")]
    deltas += [
        {"tool_calls": [{"index": n, **c}]} for n, c in enumerate(choice["message"].get("tool_calls", []))
    ]
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if (body.get("stream_options") or {}).get("include_usage"):
        yield head | {"choices": [], "usage": completion["usage"]}
    yield "[DONE]"
