"""Writing CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable

_NUMBER_OR_DASH = re.compile(r"-?[\d.,]*")


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, quoted or not. An apostrophe stops that."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER_OR_DASH.fullmatch(cell.strip())
    return f"'{cell}" if formula else cell


def number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def to_csv(rows: Iterable[Iterable[str]], delimiter: str = ",", encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([as_text(cell) for cell in row] for row in rows)
    return text.getvalue().encode(encoding)
