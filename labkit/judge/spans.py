"""Both frameworks' spans, read into one shape."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..content import CourseError
from .disk import unpack

_AGNO_KINDS = {"LLM": "model"}
_SDK_KINDS = {"response": "model", "generation": "model", "function": "tool"}


@dataclass(frozen=True)
class Step:
    """One span. Times are in seconds. Only a model call has tokens, so that they add up."""

    trace: str
    id: str
    parent: str | None
    kind: str
    name: str
    start: float
    end: float
    tokens: int
    error: str


def _seconds(time: datetime | str) -> float:
    return (datetime.fromisoformat(time) if isinstance(time, str) else time).timestamp()


def _from_agno(span: Mapping[str, Any]) -> Step:
    attributes = unpack(span["attributes"]) or {}
    kind = attributes.get("openinference.span.kind", "span")
    counts = (attributes.get(f"llm.token_count.{side}", 0) for side in ("prompt", "completion"))
    return Step(
        span["trace_id"],
        span["span_id"],
        span["parent_span_id"],
        _AGNO_KINDS.get(kind, kind.lower()),
        span["name"],
        _seconds(span["start_time"]),
        _seconds(span["end_time"]),
        sum(counts) if kind == "LLM" else 0,
        (span.get("status_message") or "no message") if span["status_code"] == "ERROR" else "",
    )


def _from_sdk(span: Mapping[str, Any]) -> Step:
    data = span["span_data"]
    if "sdk_span_type" in (data.get("data") or {}):  # Tasks and turns are exported as custom spans.
        data = {**data["data"], "type": data["data"]["sdk_span_type"]}
    kind = _SDK_KINDS.get(data["type"], data["type"])
    name = data.get("name") or data.get("turn") or data.get("to_agent") or data.get("model") or data["type"]
    usage = data.get("usage") or {}
    error = span.get("error") or {}
    detail = (error.get("data") or {}).get("error")
    return Step(
        span["trace_id"],
        span["id"],
        span["parent_id"],
        kind,
        str(name),
        _seconds(span["started_at"]),
        _seconds(span["ended_at"] or span["started_at"]),
        usage.get("input_tokens", 0) + usage.get("output_tokens", 0) if kind == "model" else 0,
        ": ".join(str(part) for part in (error.get("message") or "no message", detail) if part)
        if error
        else "",
    )


def _from_plain(span: Mapping[str, Any]) -> Step:
    return Step(
        span.get("trace", ""),
        span["id"],
        span["parent"],
        str(span["kind"]),
        str(span["name"]),
        float(span["start"]),
        float(span["end"]),
        int(span.get("tokens") or 0),
        str(span.get("error") or ""),
    )


def _as_mapping(span: Any) -> Any:
    if hasattr(span, "instrumentation_scope"):  # OpenTelemetry's own span.
        from agno.tracing.schemas import Span

        span = Span.from_otel_span(span)
    if hasattr(span, "to_dict"):
        return span.to_dict()
    return span.export() if hasattr(span, "export") else span


def read_spans(spans: Iterable[Any]) -> list[Step]:
    """The spans as steps. The SDK's records of whole traces, which have no times, are left out."""
    steps = []
    for span in spans:
        record = _as_mapping(span)
        try:
            if record is not None and record.get("object") != "trace":
                read = _from_sdk if "span_data" in record else _from_plain if "kind" in record else _from_agno
                steps.append(read(record))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise CourseError(f"This is not a span of Agno or the Agents SDK: {span!r:.80}") from error
    return steps
