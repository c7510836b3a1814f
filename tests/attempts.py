"""What attempts/labNN.toml says of a lab: its starters' faults, attempts at a repair, and harmless mutants."""

import tomllib
from functools import cache
from pathlib import Path

from labkit.content import solution_path
from labkit.notebook.reading import read_notebook


@cache
def listed(name):
    path = Path(__file__).parent / "attempts" / f"{name}.toml"
    return {"starter": {}, "attempt": [], "harmless": []} | tomllib.loads(path.read_text("utf-8"))


def source_of(attempt, name, cell):
    """An attempt is a whole `source`, or edits to a cell of the solution notebook (`base`; the answer)."""
    source = (
        attempt.get("source") or read_notebook(solution_path(name)).cell(attempt.get("base", cell)).source
    )
    for old, new in attempt.get("replace", []):
        assert old in source, f"nothing to replace: {old!r}"
        source = source.replace(old, new)
    return source
