"""What the Trace unit's graders share: stored spans, read in either framework's format."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labkit.grading import Step, Trial, read_spans, read_tables, unpack


@dataclass
class Stored:
    """A folder's spans, each with the record that it was read from, and the records of whole traces."""

    spans: list[tuple[Step, dict[str, Any]]]
    traces: list[dict[str, Any]]

    def of_kind(self, kind: str) -> list[Step]:
        return [step for step, _ in self.spans if step.kind == kind]


def stored_in(folder: Path) -> Stored:
    """Agno's two tables, and the SDK's exports on the lines of any file. A malformed span is no span."""
    spans: list[tuple[Step, dict[str, Any]]] = []
    traces = []
    for table in read_tables(folder):
        for row in table.rows:
            record = row if table.name else unpack(row["line"])
            if not isinstance(record, dict):
                continue
            if "status_code" in record and "span_id" in record or record.get("object") == "trace.span":
                with suppress(Exception):
                    spans += [(step, record) for step in read_spans([record])]
            elif table.name == "agno_traces" or record.get("object") == "trace":
                traces.append(record)
    return Stored(spans, traces)


def require_once(t: Trial, story: str, steps: list[Step], *, broke: str) -> None:
    if len(steps) > (distinct := len({step.id for step in steps})):
        found = f"{len(steps)} records of {distinct} spans"
        t.fail(story, expected="each span stored once", found=found, rows=as_rows(steps)[-12:], broke=broke)


def as_rows(steps: Iterable[Step], most: int = 30) -> list[dict[str, object]]:
    """Spans as a table for a report, in the order they started, indented by depth."""
    ordered = sorted(steps, key=lambda step: step.start)
    depths: dict[str | None, int] = {}
    for step in ordered:
        depths[step.id] = depths.get(step.parent, -1) + 1
    return [
        {
            "span": "    " * depths[step.id] + f"{step.kind} {step.name}",
            "start": f"{step.start - ordered[0].start:.3f}",
            "end": f"{step.end - ordered[0].start:.3f}",
            "error": step.error,
        }
        for step in ordered[:most]
    ]
