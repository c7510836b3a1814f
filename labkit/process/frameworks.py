"""Both frameworks, as an answer's process has them."""

import importlib
import sys
import traceback
from functools import cache
from typing import Any

AGNO_MARK = " Agno"
_MODULES = ("agents", "agno.agent", "agno.db.sqlite", "agno.models.openai", "openai.resources")


def _mark_agnos_requests() -> None:
    """The SDK names itself in User-Agent. Agno does not, so its requests would look like plain `openai` code's."""
    from openai._base_client import BaseClient

    plain = vars(BaseClient)["user_agent"].fget

    def user_agent(client: Any) -> str:
        callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
        return str(plain(client)) + (AGNO_MARK if any(name.startswith("agno.") for name in callers) else "")

    BaseClient.user_agent = property(user_agent)  # type: ignore[assignment, method-assign]


@cache
def import_frameworks() -> None:
    for name in _MODULES:
        importlib.import_module(name)
    from .clients import spare_clients
    from .reuse import reuse_schemas

    _mark_agnos_requests()
    reuse_schemas()
    spare_clients()
