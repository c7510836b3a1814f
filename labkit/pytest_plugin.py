"""The `mock_llm` fixture. Pytest loads this file for every project, so it imports nothing until asked."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

import pytest

if TYPE_CHECKING:
    from .mock import Mock, Prompt


def _refuse(prompt: "Prompt") -> NoReturn:
    from .mock import ApiError

    raise ApiError(
        "This client was made during a test that used `mock_llm`, and has kept the mock's address. "
        "Ask for `mock_llm` in this test too, or make a new client."
    )


@pytest.fixture(scope="session")
def _mock_llm_server() -> Iterator["Mock"]:
    """One for the whole run: whatever outlives a test keeps the first base URL that it saw."""
    from .mock import Mock

    with Mock() as mock:
        yield mock


@pytest.fixture
def mock_llm(_mock_llm_server: "Mock", monkeypatch: pytest.MonkeyPatch) -> Iterator["Mock"]:
    """The course's mock model, with no requests or rules yet. Every OpenAI client talks to it in this test."""
    from .mock.environment import offline_settings
    from .mock.model import DEFAULT_WINDOW
    from .mock.redirect import every_client_at, no_trace_uploads

    mock = _mock_llm_server
    mock.reset()
    mock.window = DEFAULT_WINDOW
    for name, value in offline_settings(mock.url).items():
        monkeypatch.setenv(name, value)
    with every_client_at(mock.url), no_trace_uploads():
        yield mock
    mock.reset()
    mock.skill(_refuse)
