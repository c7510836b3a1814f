"""Structured output and forced calls that no skill answers."""

import datetime
import json
import uuid
from typing import Literal

import jsonschema
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from labkit import ApiError
from labkit.mock.schemas import Filler


class Node(BaseModel):
    label: str = Field(max_length=3)
    children: list["Node"]
    parent: "Node | None"


class Ticket(BaseModel):
    summary: str
    topics: list[Literal["late", "lost"]]
    urgency: int = Field(ge=3, le=5)
    share: float = Field(gt=0, lt=0.5)
    order: str = Field(pattern=r"^(DE|FR)-\d{5}[a-c]+$", min_length=11)
    mood: Literal["calm", "cross"]
    due: datetime.date
    key: uuid.UUID
    tags: set[str] = Field(min_length=3)
    sizes: set[int] = Field(min_length=4)
    place: tuple[int, bool]
    tree: Node


class Answer(BaseModel):
    text: str


@pytest.fixture
def client(mock):
    return openai.OpenAI(base_url=mock.url, api_key="unused", max_retries=0)


def test_structured_output_fits_its_model(client):
    messages = [{"role": "user", "content": "My order is DE-1. What is my order?"}]
    chat = client.chat.completions.parse(model="m", messages=messages, response_format=Ticket)
    assert chat.choices[0].message.parsed.urgency == 3
    assert "DE-1" in client.responses.parse(model="m", input=messages, text_format=Answer).output_parsed.text
    free = client.responses.create(model="m", input="As JSON.", text={"format": {"type": "json_object"}})
    assert json.loads(free.output_text) == {"reply": "Noted."}


@pytest.mark.parametrize(
    ("choice", "called"), [("required", "final_result"), ({"type": "function", "name": "pay"}, "pay")]
)
def test_a_forced_call_fits_its_tool(client, choice, called):
    schema = Ticket.model_json_schema()
    tools = [{"type": "function", "name": name, "parameters": schema} for name in ("final_result", "pay")]
    (call,) = client.responses.create(model="m", input="Hello.", tools=tools, tool_choice=choice).output
    assert call.name == called and Ticket.model_validate_json(call.arguments)


@given(
    st.sampled_from(["integer", "number"]),
    st.integers(-50, 50),
    st.sampled_from([1, 2, 7, 0.5]),
    st.sets(st.sampled_from(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"])),
)
def test_a_number_is_within_its_bounds(kind, times, step, keys):
    inside = times * step * 2
    bounds = dict.fromkeys(("minimum", "maximum"), inside) | {"multipleOf": step}
    bounds |= {"exclusiveMinimum": inside - 0.25, "exclusiveMaximum": inside + 0.25}
    schema = {"type": kind} | {key: bounds[key] for key in keys}
    jsonschema.validate(Filler("").fill(schema), schema)


@pytest.mark.parametrize(
    "field",
    [
        {"type": "integer", "minimum": 2, "maximum": 1},
        {"type": "string", "pattern": "^(?=.*1)(?=.*A).{4}$"},
        {"type": "string", "minLength": 10**9},
        {"type": "array", "minItems": 10**9},
        {"$ref": "#"},
    ],
)
def test_a_schema_that_it_cannot_satisfy_is_refused(field):
    with pytest.raises(ApiError, match="no value for 'odd'"):
        Filler("Noted.").fill({"properties": {"odd": field}, "required": ["odd"]})
