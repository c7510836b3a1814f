"""The format number that everything a learner stores carries."""

import json
from pathlib import Path
from typing import Any

from ..content import CourseError
from .writing import write_atomically

FORMAT = 1


class NewerFormat(CourseError):
    """Something that a later release stored. It is neither read nor changed."""


def require_known(number: object, what: object) -> None:
    if isinstance(number, int) and number > FORMAT:
        raise NewerFormat(
            f"{what} is in format {number}, from a newer release of the course; this one reads format "
            f"{FORMAT}. It was left alone. Update the course to use it."
        )


def parse_record(data: bytes, what: object) -> dict[str, Any]:
    """A JSON object. A damaged one reads as empty."""
    try:
        record = json.loads(data)
        require_known(record.get("format"), what)
    except (ValueError, AttributeError, RecursionError):
        return {}
    return dict(record)


def read_record(path: Path) -> dict[str, Any]:
    try:
        return parse_record(path.read_bytes(), path)
    except OSError:
        return {}


def write_record(path: Path, **fields: object) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **fields}, indent=1).encode())


def table_in(record: dict[str, Any], key: str, kind: type) -> dict[str, Any]:
    """The entries under `key` whose values are of that kind."""
    table = record.get(key)
    entries = table.items() if isinstance(table, dict) else ()
    return {name: value for name, value in entries if isinstance(value, kind)}
