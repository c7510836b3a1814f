"""`course serve`"""

import json
import re
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from ..content import CourseError
from ..mock.environment import offline_settings
from ..mock.live import endpoint_from_environment
from ..mock.model import DEFAULT_WINDOW
from ..mock.prompt import Json
from ..mock.server import listen
from ..serve.site import Site


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8765, help="default %(default)s; 0 takes any free port")
    parser.add_argument("--folder", type=Path, help="also draw what your program stores in this folder")
    parser.add_argument("--window", type=int, default=DEFAULT_WINDOW, help="refuse requests of more tokens")
    parser.add_argument(
        "--on",
        nargs="+",
        action="append",
        default=[],
        metavar=("PATTERN TOOL", "JSON"),
        help="call TOOL when the user's message matches PATTERN, with named groups and JSON as its arguments",
    )


def _rule(words: list[str]) -> tuple[str, str, Json]:
    if len(words) not in (2, 3):
        raise CourseError("--on takes a pattern, a tool's name and, if you like, a JSON object. Quote each.")
    pattern, tool, extra = [*words, "{}"][:3]
    try:
        re.compile(pattern)
    except re.error as error:
        raise CourseError(f"The pattern for {tool} is not a regular expression: {error}.") from None
    with suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(extra), dict):
            return pattern, tool, given
    raise CourseError(f"The arguments for {tool} must be a JSON object, not {extra}")


def _settings(url: str) -> str:
    settings = offline_settings(url) | {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
    line = "  $env:{} = '{}'" if sys.platform == "win32" else "  export {}='{}'"
    return "\n".join(line.format(*setting) for setting in settings.items())


def run(args: Namespace) -> int:
    rules = [_rule(words) for words in args.on]
    if args.window < 1:
        raise CourseError("--window must be at least 1.")
    if args.folder and not args.folder.is_dir():
        raise CourseError(f"There is no folder {args.folder}.")
    endpoint = endpoint_from_environment()
    try:
        listener = listen(args.port)
    except (OSError, OverflowError) as error:
        raise CourseError(f"Cannot listen on port {args.port}; choose another with --port. {error}") from None
    with Site(listener, args.window, args.folder, endpoint) as site, suppress(KeyboardInterrupt):
        print(endpoint.announcement() if endpoint else "The mock model answers. Nothing leaves this machine.")
        for rule in rules:
            site.on(*rule)
        print(f"\nRun your program in a terminal with these settings:\n\n{_settings(site.url)}\n")
        print(f"Inspector: {site.page}  (Ctrl+C stops the server)", flush=True)
        while True:
            time.sleep(3600)
    return 0
