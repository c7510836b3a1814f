"""Keeping code that we did not write on the mock, for a while.

The audit's host runs this too, in Python 3.9 or later and beside any version of either library.
"""

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch


@contextmanager
def every_client_at(url: str) -> Iterator[None]:
    """A client reads OPENAI_BASE_URL and the proxy settings once, when it is made. This overrules both."""
    import openai
    from openai import _base_client

    http = getattr(_base_client, "httpx2", None) or sys.modules["httpx"]
    address = http.URL(f"{url}/")

    def without_proxy(usual: Any) -> Any:
        return lambda client, to: client._transport if to.netloc == address.netloc else usual(client, to)

    with ExitStack() as patches:
        for api in (openai.OpenAI, openai.AsyncOpenAI):
            base_url = inspect.getattr_static(api, "base_url").getter(lambda _: address)
            patches.enter_context(patch.object(api, "base_url", base_url))
        for client in (http.Client, http.AsyncClient):
            patches.enter_context(
                patch.object(client, "_transport_for_url", without_proxy(client._transport_for_url))
            )
        yield


@contextmanager
def no_trace_uploads() -> Iterator[None]:
    """Starve the Agents SDK's uploader. The project's own trace processors keep working."""
    with ExitStack() as patches:
        with suppress(ImportError):  # `agents` may be a package of the project's own.
            from agents.tracing.processors import default_processor

            for hook in ("on_trace_start", "on_span_end"):
                patches.enter_context(patch.object(default_processor(), hook, lambda _: None))
        yield
