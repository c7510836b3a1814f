"""Pointing a process at the mock, and keeping both frameworks from calling home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_NO_PROXY = ("no_proxy", "NO_PROXY")
_users_own: dict[str, str | None] = {}


def offline_settings(url: str) -> dict[str, str]:
    return {
        "OPENAI_BASE_URL": url,
        "OPENAI_API_KEY": "mock-key",
        "AGNO_TELEMETRY": "false",
        # Both frameworks send loopback traffic to a configured proxy, and a SOCKS proxy crashes them even
        # when loopback is exempt. Only "*" cures both.
        "no_proxy": "*",
        "NO_PROXY": "*",
    }


def point_at(url: str) -> None:
    """Send every client that this process makes from now on to `url`."""
    if not _users_own:
        _users_own.update({name: os.environ.get(name) for name in _NO_PROXY})
    os.environ.update(offline_settings(url))
    from agents import set_trace_processors

    set_trace_processors([])  # The default one uploads to OpenAI, whatever the base URL.


def _apply(settings: dict[str, str | None]) -> None:
    for name, value in settings.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextmanager
def users_proxy_settings() -> Iterator[None]:
    """Undo, for a moment, what `point_at` did to the proxy settings."""
    ours = {name: os.environ.get(name) for name in _users_own}
    _apply(_users_own)
    try:
        yield
    finally:
        _apply(ours)
