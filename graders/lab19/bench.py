"""The assistant that lab 19's tests are run against, and real pytest to run them.

This file's text is sent to the answer's process and runs there.
"""

import asyncio
import builtins
import contextlib
import copy
import inspect
import io
import json
import linecache
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import agents
import openai
import pytest

from labkit.grading import plain_python, read_spans

Json = dict[str, Any]
_OPTIONS = ["-x", "-q", "--color=no", "--capture=sys", "--import-mode=importlib"]
_OPTIONS += ["--noconftest", "--disable-plugin-autoload", "--disable-warnings", "-c", "pytest.ini"]
_UNUSED = "cacheprovider doctest faulthandler junitxml pastebin setuponly setupplan unraisableexception"
_OPTIONS += [f"-pno:{name}" for name in _UNUSED.split()]


class _Collector(agents.TracingProcessor):
    def __init__(self) -> None:
        self.spans: list[agents.Span[Any]] = []

    def on_span_start(self, span: agents.Span[Any]) -> None:
        self.spans.append(span)

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        """A span is kept when it starts, and read after the run."""

    on_span_end = on_trace_start = on_trace_end = force_flush = shutdown = _ignore


async def _answer(release: Json, question: str) -> str:
    def find_order(order: str) -> str:
        """Look up an order."""
        if release["courier_down"]:
            raise TimeoutError
        return f"{order}: toys with lithium batteries."

    def check_rules(country: str) -> str:
        """Look up a country's shipping rules."""
        return f"{country}: allowed with a test report."

    def hold_order(order: str) -> str:
        """Keep an order at the depot."""
        return f"{order}: held."

    tools: list[agents.Tool] = [agents.function_tool(one) for one in (find_order, check_rules, hold_order)]
    assistant = agents.Agent(
        "assistant", instructions=release["instructions"], model="gpt-4o-mini", tools=tools
    )
    if release["template"]:
        assistant.tool_use_behavior = lambda context, results: agents.ToolsToFinalOutputResult(
            True, " ".join(result.output for result in results)
        )
    with agents.trace("question"):
        if release["screens"]:
            # The API refuses to continue a response that it does not have.
            previous = "resp_expired" if release["screen_fails"] else None
            with contextlib.suppress(openai.APIStatusError):
                screen = agents.Agent("screen", model="gpt-4o-mini")
                await agents.Runner.run(screen, question, previous_response_id=previous)
        return str((await agents.Runner.run(assistant, question)).final_output)


def record(answer: ModuleType, release: Json, question: str) -> Json:
    """One real run of a release, with its model and tool spans in the order they started."""
    collector = _Collector()
    agents.set_trace_processors([collector])
    said = asyncio.run(_answer(release, question))
    spans = [
        {
            "kind": step.kind,
            "name": step.name,
            "arguments": json.loads(span.span_data.input) if step.kind == "tool" else {},
            "tokens": step.tokens,
            "error": step.error,
        }
        for span, step in zip(collector.spans, read_spans(collector.spans), strict=True)
        if step.kind in ("model", "tool")
    ]
    return {"question": question, "answer": said, "spans": spans}


class _Fixtures:
    def __init__(self, run: Callable[[str], Json], recordings: Json) -> None:
        self._run, self._recordings = run, recordings
        self._runs: dict[str, Json] = {}
        self.failed: list[str] = []

    @pytest.fixture(scope="session")
    def recordings(self) -> Json:
        return copy.deepcopy(self._recordings)

    @pytest.fixture(scope="session")
    def ask(self) -> Callable[[str], Json]:
        def ask(question: str) -> Json:
            if not isinstance(question, str):
                raise TypeError(f"ask() takes the question as a string, not a {type(question).__name__}.")
            if question not in self._runs:
                self._runs[question] = self._run(question)
            return copy.deepcopy(self._runs[question])

        return ask

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.failed.append(report.nodeid.partition("::")[2])


def _cell_with_tests(answer: ModuleType) -> str:
    """The source of the cell that defined the tests. pytest needs a file to rewrite their asserts."""
    classes = [
        one for _, one in inspect.getmembers(answer, inspect.isclass) if one.__module__ == answer.__name__
    ]
    for owner in (answer, *classes):
        for name, test in inspect.getmembers(owner, inspect.isfunction):
            if name.startswith("test") or name == "runTest":
                label = inspect.unwrap(test).__code__.co_filename
                return plain_python("".join(linecache.getlines(label)))
    return ""


def run_tests(answer: ModuleType, release: Json, recordings: Json) -> Json:
    """Run the learner's cell as a test file, up to its first failure."""
    same = {
        one["question"]: one for language, one in recordings.items() if language not in release["languages"]
    }

    def run(question: str) -> Json:
        if question in same and release["saves_elsewhere"]:
            return record(answer, release | {"screens": False, "template": True}, question)
        return same.get(question) or record(answer, release, question)

    fixtures = _Fixtures(run, recordings)
    traceback = "--tb=no" if release["broken"] else "--tb=short"  # Nobody reads why a broken release failed.
    # The file has no imports for what the lab's given cell defines.
    given = {name: value for name, value in vars(answer).items() if not hasattr(builtins, name)}
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    os.environ["COLUMNS"] = "100"
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder, contextlib.chdir(folder):
        Path("pytest.ini").touch()
        Path("test_regression.py").write_text(_cell_with_tests(answer), encoding="utf-8")
        with contextlib.redirect_stdout(io.StringIO()) as output, mock.patch.dict(vars(builtins), given):
            code = pytest.main([*_OPTIONS, traceback, "test_regression.py"], plugins=[fixtures])
    sys.modules.pop("test_regression", None)
    return {"code": int(code), "failed": fixtures.failed, "output": output.getvalue()}
