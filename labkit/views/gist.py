"""Reading stored rows as a person would: which layer a table serves, and what a row says."""

import json
from typing import Any

from ..judge.disk import Table, unpack

_LAYER_WORDS = {
    "Memory": ("memor", "learning", "profile"),
    "Trace": ("span", "trace"),
    "State": ("state", "task", "snapshot", "progress", "approval"),
    "Context": ("handbook", "passage", "knowledge"),
}
_OWNERS = ("owner", "user_id", "session_id")
_NOISE = ("id", "created_at", "updated_at")


def layer_of(table: Table) -> str:
    """A guess from the name of the table, or else of the file."""
    name = (table.name or table.file).lower()
    return next((layer for layer, words in _LAYER_WORDS.items() if any(w in name for w in words)), "Storage")


def is_bookkeeping(table: Table) -> bool:
    return not table.rows or table.name == "agno_schema_versions"


def as_text(value: Any) -> str:
    value = unpack(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)


def _said(value: Any) -> list[str]:
    """The messages in a stored value: an SDK item, an Agno run, or a list of either."""
    value = unpack(value)
    if isinstance(value, list):
        return [line for item in value for line in _said(item)]
    if (
        not isinstance(value, dict)
        or value.get("from_history")
        or value.get("role") in ("system", "developer")
    ):
        return []
    if value.get("type") == "function_call":
        return [f"call: {value.get('name')} {as_text(value.get('arguments'))}"]
    if value.get("type") == "function_call_output":
        return [f"result: {as_text(value.get('output'))}"]
    if "role" not in value:
        return _said(value.get("messages"))
    content = value.get("content")
    if isinstance(content, list):
        content = " ".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return [f"{value['role']}: {content or '(calls a tool)'}"]


def owner(row: dict[str, Any]) -> str:
    return ", ".join(f"{key} {row[key]}" for key in _OWNERS if row.get(key))


def gist(row: dict[str, Any]) -> str:
    """What a row says, without ids and times. It is empty for a row that only heads a session."""
    if said := [line for cell in row.values() for line in _said(cell)]:
        return "\n".join(said)
    if "session_type" in row:  # Agno's row for a session.
        data = unpack(row.get("session_data"))
        row = {
            "state": isinstance(data, dict) and data.get("session_state"),
            "summary": unpack(row.get("summary")),
        }
        row = {key: cell for key, cell in row.items() if cell and cell != "null"}
    for only in ("line", "memory"):
        if only in row:
            return as_text(row[only])
    shown = {key: cell for key, cell in row.items() if key not in _OWNERS + _NOISE and cell is not None}
    return "\n".join(f"{key}: {as_text(cell)}" for key, cell in shown.items())
