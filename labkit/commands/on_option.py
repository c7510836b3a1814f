"""The `--on` option, which `course serve` and `course audit` share."""

import json
import re
from argparse import ArgumentParser
from contextlib import suppress

from ..content import CourseError
from ..mock.prompt import Json


def add_rules(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--on",
        nargs="+",
        action="append",
        default=[],
        metavar=("PATTERN TOOL", "JSON"),
        help="call TOOL when the user's message matches PATTERN, with named groups and JSON as its arguments",
    )


def rule_of(words: list[str]) -> tuple[str, str, Json]:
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
