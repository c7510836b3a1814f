"""The Responses wire format."""

import base64
import time
from collections import Counter
from collections.abc import Iterator

from .errors import ApiError, missing, unsupported
from .prompt import Item, Json, Prompt
from .recording import Request
from .shapes import check_responses, metadata_of
from .wire import chunks, new_id, prompt_from, role_of, text_of


def input_items(body: Json) -> list[Json]:
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def conversation_id(body: Json) -> str | None:
    named = body.get("conversation")
    return named["id"] if isinstance(named, dict) else named


def parse(body: Json, held: list[Json]) -> Prompt:
    """`held` is the history that the request names and the server holds."""
    items = (
        [Item("system", text_of(body["instructions"], "instructions"))] if body.get("instructions") else []
    )
    names: dict[str, str] = {}
    for n, raw in enumerate(held + input_items(body)):
        kind, on_server, param = raw.get("type", "message"), n < len(held), f"input[{n - len(held)}]"
        if kind == "message":
            items.append(Item(role_of(raw, param), text_of(raw.get("content"), param), on_server=on_server))
        elif kind == "function_call":
            names[raw["call_id"]] = raw["name"]
            items.append(Item("call", str(raw["arguments"]), raw["name"], raw["call_id"], on_server))
        elif kind == "function_call_output":
            text = text_of(raw["output"], param)
            items.append(Item("result", text, names.get(raw["call_id"], ""), raw["call_id"], on_server))
        elif kind == "compaction":
            summary = base64.b64decode(raw["encrypted_content"]).decode()
            items.append(Item("system", f"<summary>{summary}</summary>", on_server=on_server))
        elif kind != "reasoning":
            raise unsupported(f"input items of type {kind!r}", param)
    return prompt_from(body, items, (body.get("text") or {}).get("format"))


def validate(body: Json, held: list[Json], prompt: Prompt, window: int) -> None:
    """Refuse what the real endpoint refuses."""
    for option in ("background", "prompt", "context_management"):
        if body.get(option):
            raise unsupported(f"the option {option!r}", option)
    if body.get("truncation") == "auto":
        raise unsupported("automatic truncation", "truncation")
    check_responses(body, prompt)
    if not held and not input_items(body):
        raise missing("input")
    for item_id, times in Counter(raw.get("id") for raw in held + input_items(body)).items():
        if item_id and times > 1:
            raise ApiError(
                f"Duplicate item found with id {item_id}. Remove duplicates and try again.", "input"
            )
    calls: list[str] = []
    for item in prompt.items:
        if item.role == "call":
            calls.append(item.call_id)
        elif item.role == "result" and item.call_id not in calls:
            raise ApiError(
                f"No tool call found for function call output with call_id {item.call_id}.", "input"
            )
    answered = {item.call_id for item in prompt.items if item.role == "result"}
    for call_id in calls:
        if call_id not in answered:
            raise ApiError(f"No tool output found for function call {call_id}.", "input")
    if prompt.tokens > window:
        raise ApiError(
            f"Your input exceeds the context window of this model ({prompt.tokens} tokens, of {window}).",
            "input",
            "context_length_exceeded",
        )


def _envelope(request: Request, kind: str, output: list[Json]) -> Json:
    usage = {
        "input_tokens": request.input_tokens,
        "input_tokens_details": {"cached_tokens": request.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": request.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": request.tokens,
    }
    return {
        "id": new_id("resp"),
        "object": kind,
        "created_at": int(time.time()),
        "output": output,
        "usage": usage,
    }


def render(request: Request) -> Json:
    output: list[Json]
    if isinstance(request.reply, str):
        content = [{"type": "output_text", "text": request.reply, "annotations": []}]
        output = [{"id": new_id("msg"), "type": "message", "role": "assistant", "content": content}]
    else:
        output = [
            {"id": new_id("fc"), "type": "function_call", "call_id": new_id("call")}
            | {"name": call.name, "arguments": call.json}
            for call in request.reply
        ]
    body, status = request.body, "incomplete" if request.cut else "completed"
    conversation = conversation_id(body)
    return _envelope(request, "response", [item | {"status": status} for item in output]) | {
        **{
            key: body.get(key)
            for key in ("model", "instructions", "max_output_tokens", "previous_response_id")
        },
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if request.cut else None,
        "conversation": {"id": conversation} if conversation else None,
        "metadata": metadata_of(body),
        "parallel_tool_calls": request.prompt.parallel,
        "tool_choice": body.get("tool_choice") or "auto",
        "tools": body.get("tools") or [],
    }


def render_compaction(request: Request) -> Json:
    """One opaque item. The real one is encrypted; this one is only encoded."""
    sealed = base64.b64encode(str(request.reply).encode()).decode()
    item = {"id": new_id("cmp"), "type": "compaction", "encrypted_content": sealed}
    return _envelope(request, "response.compaction", [item])


def _item_events(index: int, item: Json) -> Iterator[tuple[str, Json]]:
    at = {"output_index": index, "item_id": item["id"]}
    empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
    yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
    if item["type"] == "message":
        part, at = item["content"][0], at | {"content_index": 0}
        yield "content_part.added", at | {"part": part | {"text": ""}}
        for piece in chunks(part["text"]):
            yield "output_text.delta", at | {"delta": piece, "logprobs": []}
        yield "output_text.done", at | {"text": part["text"], "logprobs": []}
        yield "content_part.done", at | {"part": part}
    else:
        yield "function_call_arguments.delta", at | {"delta": item["arguments"]}
        yield "function_call_arguments.done", at | {"arguments": item["arguments"], "name": item["name"]}
    yield "output_item.done", {"output_index": index, "item": item}


def stream(response: Json) -> Iterator[Json | str]:
    started: Json = {"response": response | {"status": "in_progress", "output": [], "usage": None}}
    events = [("created", started), ("in_progress", started)]
    events += [event for n, item in enumerate(response["output"]) for event in _item_events(n, item)]
    events.append((response["status"], {"response": response}))
    for number, (kind, fields) in enumerate(events):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}
