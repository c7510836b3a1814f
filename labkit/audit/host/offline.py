"""Pointing `openai` at the mock and stopping the SDK's uploads, as soon as the agent imports either."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ...mock.redirect import every_client_at, no_trace_uploads


class _AfterImport:
    """A finder that leaves the finding to the others."""

    def __init__(self, patches: dict[str, Callable[[], AbstractContextManager[None]]]) -> None:
        self._patches, self._applied = patches, ExitStack()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._patches:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, specs), None)
        if spec and spec.origin:
            run = spec.loader.exec_module

            def run_and_patch(module: ModuleType) -> None:
                run(module)
                self._applied.enter_context(self._patches[name]())

            spec.loader.exec_module = run_and_patch
        return spec


def keep_on(url: str) -> None:
    sys.meta_path.insert(
        0, _AfterImport({"openai": lambda: every_client_at(url), "agents": no_trace_uploads})
    )
