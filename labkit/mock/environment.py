"""Pointing a process at the mock, and keeping both frameworks from calling home."""

import os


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
    os.environ.update(offline_settings(url))
    from agents import set_trace_processors

    set_trace_processors([])  # The default one uploads to OpenAI, whatever the base URL.
