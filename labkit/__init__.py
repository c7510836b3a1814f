"""What the course's notebooks import. Names load on first use, so that `course` starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .lab.cells import check, hint, scorecard, show, solution, start_lab
    from .lesson import in_new_process, scratch, start
    from .mock import ApiError, Mock, ToolCall, count_tokens
    from .overview import progress, restore
    from .views import inspector, stored

_HOMES = {
    ".lab.cells": ("check", "hint", "scorecard", "show", "solution", "start_lab"),
    ".lesson": ("in_new_process", "scratch", "start"),
    ".mock": ("ApiError", "Mock", "ToolCall", "count_tokens"),
    ".overview": ("progress", "restore"),
    ".views": ("inspector", "stored"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
