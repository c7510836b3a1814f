"""Reading stored rows as a person would: which layer a table serves, and what a row says."""

import json
from collections.abc import Iterable
from typing import Any

from ..judge.disk import Table, unpack

_LAYER_WORDS = {
    "Memory": ("memor", "learning", "profile"),
    "Trace": ("span", "trace"),
    "State": ("state", "task", "snapshot", "progress", "approval"),
    "Context": ("handbook", "passage", "knowledge"),
}
_OWNERS = ("owner", "user_id", "session_id")
_TIMES = ("created_at", "updated_at")
_ENVELOPE = ("role", "content", "id", "type", "status", "phase", "provider_data", *_TIMES)
_DEEPEST = 20


def layer_of(table: Table) -> str:
    """A guess from the name of the table, or else of the file."""
    name = (table.name or table.file).lower()
    return next((layer for layer, words in _LAYER_WORDS.items() if any(w in name for w in words)), "Storage")


def is_bookkeeping(table: Table) -> bool:
    return not table.rows or table.name == "agno_schema_versions"


def as_text(value: Any) -> str:
    if isinstance(value, bytes):
        try:
            return as_text(value.decode()) if b"\0" not in value else f"({len(value):,} bytes, not text)"
        except UnicodeDecodeError:
            return f"({len(value):,} bytes, not text)"
    try:
        plain = unpack(value)
        return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False, default=repr)
    except RecursionError:
        return value if isinstance(value, str) else "(nested too deep to draw)"


def _fields(record: dict[str, Any], but: Iterable[str]) -> list[str]:
    hidden = set(but)
    return [
        f"{key}: {as_text(cell)}" for key, cell in record.items() if key not in hidden and cell is not None
    ]


def _message(message: dict[str, Any], in_run: bool) -> list[str]:
    """Agno keeps the instructions and the replayed history in each run, and much bookkeeping in each message."""
    if in_run and (message.get("from_history") or message["role"] in ("system", "developer")):
        return []
    content = message.get("content")
    if isinstance(content, list):
        texts = (part.get("text", part) if isinstance(part, dict) else part for part in content)
        content = " ".join(text if isinstance(text, str) else as_text(text) for text in texts)
    if message.get("tool_calls") and not content:
        return [f"{message['role']}: (calls a tool)"]
    filled = {key: cell for key, cell in message.items() if cell != []}
    others = [] if in_run or "from_history" in message else _fields(filled, _ENVELOPE)
    said = "; ".join(filter(None, [str(content or ""), *others]))
    return [f"{message['role']}: {said or '(empty)'}"]


def _said(value: Any, in_run: bool = False, depth: int = 0) -> list[str]:
    """The messages in a stored value, with whatever is stored beside them. Empty if it holds no message."""
    value = unpack(value)
    if depth > _DEEPEST or not isinstance(value, list | dict):
        return []
    if isinstance(value, list):
        each = [_said(item, in_run, depth + 1) for item in value]
        if in_run or not any(each):
            return [line for lines in each for line in lines]
        return [line for item, lines in zip(value, each, strict=True) for line in lines or [as_text(item)]]
    if value.get("type") == "function_call":
        return [f"call: {value.get('name')} {as_text(value.get('arguments'))}"]
    if value.get("type") == "function_call_output":
        return [f"result: {as_text(value.get('output'))}"]
    if "role" in value:
        return _message(value, in_run)
    in_run = in_run or "run_id" in value
    messages = _said(value.get("messages"), in_run, depth + 1)
    return messages + _fields(value, ["messages"]) if messages and not in_run else messages


def owner(row: dict[str, Any]) -> str:
    return ", ".join(f"{key} {row[key]}" for key in _OWNERS if row.get(key))


def _is_a_frameworks(row: dict[str, Any]) -> bool:
    """Whether it is a run, memory or item as Agno or the SDK stores it. Its other columns are bookkeeping."""
    marks = (
        {"run_id", "run_data"},
        {"memory_id", "topics"},
        {"session_id", "message_data"},
        {"session_type"},
    )
    return any(mark <= row.keys() for mark in marks) or row.keys() == {"session_id", *_TIMES}


def _gist(row: dict[str, Any], hidden: tuple[str, ...]) -> str:
    ours = _is_a_frameworks(row)
    in_run = ours and "message_data" not in row
    said = {key: lines for key, cell in row.items() if (lines := _said(cell, in_run))}
    if not said and "session_type" in row:  # Agno's row for a session.
        data = unpack(row.get("session_data"))
        kept = {
            "state": isinstance(data, dict) and data.get("session_state"),
            "summary": unpack(row.get("summary")),
        }
        return "\n".join(_fields({key: cell for key, cell in kept.items() if cell and cell != "null"}, ()))
    said = said or {key: [as_text(row[key])] for key in row if key == "memory" or row.keys() == {"line"}}
    lines = [line for group in said.values() for line in group]
    if ours:
        return "\n".join(lines or _fields(row, (*_OWNERS, *_TIMES, "id")))
    return "\n".join(lines + _fields(row, (*said, *_OWNERS, *_TIMES, *hidden)) or _fields(row, ()))


def gists(table: Table) -> list[tuple[str, str]]:
    """Each row's owner and what the row says, without its times or an id that only numbers the rows."""
    numbered = all(row.get("id") == number for number, row in enumerate(table.rows, 1))
    return [(owner(row), text) for row in table.rows if (text := _gist(row, ("id",) if numbered else ()))]
