"""What a module in graders/ imports."""

from .mock import ApiError, Item, Prompt, Request, ToolCall, count_tokens
from .runner.disk import Table, copies_in, files_holding, read_tables, unpack
from .runner.labs import Exercise, Lab
from .runner.link import Service
from .runner.program import Call, Program
from .runner.trial import Trial

__all__ = [
    "ApiError",
    "Call",
    "Exercise",
    "Item",
    "Lab",
    "Program",
    "Prompt",
    "Request",
    "Service",
    "Table",
    "ToolCall",
    "Trial",
    "copies_in",
    "count_tokens",
    "files_holding",
    "read_tables",
    "unpack",
]
