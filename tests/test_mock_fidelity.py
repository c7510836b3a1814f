"""What passes on the mock should pass on the real API, as the `openai` client's types describe it."""

import json

import httpx2
import openai
import pytest

from labkit import count_tokens

FLAT = {"type": "function", "name": "refund", "parameters": {"type": "object", "properties": {"order": {}}}}
NESTED = {"type": "function", "function": {key: FLAT[key] for key in ("name", "parameters")}}
HELLO = {"role": "user", "content": "Hello."}
CALL = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "done"}
LONG = "My parcel holds " + "many red toys and " * 20 + "a kite. What does my parcel hold?"


@pytest.fixture
def client(mock):
    return openai.OpenAI(base_url=mock.url, api_key="x", max_retries=0, _strict_response_validation=True)


def chat(client, content="Hello.", **options):
    return client.chat.completions.create(model="m", messages=[HELLO | {"content": content}], **options)


def respond(client, content="Hello.", **options):
    return client.responses.create(model="m", input=[HELLO | {"content": content}], **options)


@pytest.mark.parametrize(
    ("send", "options", "param"),
    [
        (chat, {"tools": [FLAT]}, "tools[0].function"),
        (respond, {"tools": [NESTED]}, "tools[0].name"),
        (respond, {"tools": [FLAT | {"name": "pay back"}]}, "tools[0].name"),
        (chat, {"tools": [NESTED | {"function": {"name": "a" * 65}}]}, "tools[0].function.name"),
        (chat, {"content": [{"type": "input_text", "text": "a"}]}, "messages[0].content[0].type"),
        (respond, {"content": [{"type": "text", "text": "a"}]}, "input[0].content[0].type"),
        (respond, {"content": [{"type": "output_text", "text": "a"}]}, "input[0].content[0].type"),
        (chat, {"content": None}, "messages[0].content"),
        (respond, {"content": None}, "input[0].content"),
        (chat, {"tools": [NESTED], "tool_choice": FLAT}, "tool_choice.function"),
        (respond, {"tools": [FLAT], "tool_choice": NESTED}, "tool_choice.function"),
        (respond, {"tool_choice": FLAT}, "tool_choice"),
        (chat, {"tool_choice": "required"}, "tool_choice"),
        (chat, {"response_format": {"type": "json_schema", "name": "a"}}, "response_format.json_schema"),
        (chat, {"response_format": {"type": "json_object"}}, "response_format"),
        (respond, {"extra_body": {"max_tokens": 50}}, "max_tokens"),
        (respond, {"max_output_tokens": 15}, "max_output_tokens"),
        (respond, {"metadata": {"turn": 1}}, "metadata"),
        (chat, {"metadata": dict.fromkeys("abcdefghijklmnopq", "")}, "metadata"),
    ],
)
def test_a_wrong_shape_or_size_is_refused(client, send, options, param):
    with pytest.raises(openai.BadRequestError) as refusal:
        send(client, **options)
    assert refusal.value.param == param


def test_every_reply_passes_the_clients_strict_validation(mock, client):
    mock.on("refund", "refund")
    for text in ("Hello.", "A refund."):
        assert chat(client, text, tools=[NESTED]) and respond(client, text, tools=[FLAT])
        assert list(chat(client, text, tools=[NESTED], stream=True, stream_options={"include_usage": True}))
        assert list(respond(client, text, tools=[FLAT], stream=True))
    items = [HELLO, CALL, OUTPUT, {"role": "assistant", "content": "Done."}]
    assert client.responses.compact(model="m", input=items).output
    assert (
        len(client.responses.input_items.list(client.responses.create(model="m", input=items).id).data) == 4
    )
    talk = client.conversations.create().id
    assert client.conversations.items.list(talk).data == []
    first = client.conversations.items.create(talk, items=items).data[0]
    assert client.conversations.items.retrieve(first.id, conversation_id=talk) == first
    assert (
        client.embeddings.create(model="e", input="a", encoding_format="float") and client.models.list().data
    )


def test_a_conversation_has_limits_and_metadata(client):
    talk = client.conversations.create(metadata={"user": "mei"}).id
    assert client.conversations.retrieve(talk).metadata == {"user": "mei"}
    assert client.conversations.update(talk, metadata={"user": "omar"}).metadata == {"user": "omar"}
    with pytest.raises(openai.BadRequestError, match="at most 20"):
        client.conversations.items.create(talk, items=[HELLO] * 21)
    with pytest.raises(openai.BadRequestError, match="at most 100"):
        client.conversations.items.list(talk, limit=101)
    assert client.conversations.items.list(talk, limit=100).data == []


def test_deleting_a_conversation_leaves_its_items(client):
    talk = client.conversations.create(items=[HELLO]).id
    client.conversations.delete(talk)
    with pytest.raises(openai.NotFoundError):
        client.conversations.retrieve(talk)
    (item,) = client.conversations.items.list(talk)
    client.conversations.items.delete(item.id, conversation_id=talk)
    assert client.conversations.items.list(talk).data == []


def test_a_stored_response_is_read_and_deleted(client):
    made = respond(client, metadata={"user": "mei"})
    assert client.responses.retrieve(made.id) == made and made.metadata == {"user": "mei"}
    client.responses.delete(made.id)
    for gone in (made, respond(client, store=False)):
        with pytest.raises(openai.NotFoundError):
            client.responses.retrieve(gone.id)
    with pytest.raises(openai.BadRequestError, match="Previous response"):
        respond(client, previous_response_id=made.id)


def test_a_cap_cuts_the_reply(client):
    (choice,) = chat(client, LONG, max_completion_tokens=5).choices
    assert (choice.finish_reason, count_tokens(choice.message.content)) == ("length", 5)
    *_, last = respond(client, LONG, max_output_tokens=16, stream=True)
    assert (last.type, last.response.incomplete_details.reason) == (
        "response.incomplete",
        "max_output_tokens",
    )
    assert count_tokens(last.response.output_text) == last.response.usage.output_tokens == 16
    assert respond(client, max_output_tokens=16).status == "completed"


def test_without_parallel_calls_they_come_one_by_one(mock, client):
    mock.on(r"(?P<order>DE-\d)", "refund")
    options = {"model": "m", "tools": [FLAT], "parallel_tool_calls": False}
    response, orders = client.responses.create(input="DE-1 and DE-2", **options), []
    while not response.output_text:
        (call,) = response.output
        orders.append(json.loads(call.arguments)["order"])
        result = [OUTPUT | {"call_id": call.call_id}]
        response = client.responses.create(input=result, previous_response_id=response.id, **options)
    assert orders == ["DE-1", "DE-2"]


def test_only_an_allowed_tool_is_called(mock, client):
    mock.on("Hello", "pay")
    limit = {"mode": "auto", "tools": [{"type": "function", "name": "refund"}]}
    tools = [FLAT, FLAT | {"name": "pay"}]
    assert respond(client, tools=tools, tool_choice={"type": "allowed_tools"} | limit).output_text == "Noted."
    choice = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [NESTED]}}
    said = chat(client, tools=[NESTED, NESTED | {"function": {"name": "pay"}}], tool_choice=choice)
    assert said.choices[0].message.tool_calls[0].function.name == "refund"


def test_a_body_may_come_in_chunks_but_not_nest_without_end(mock):
    def post(*pieces):
        return httpx2.post(f"{mock.url}/responses", content=iter(pieces), trust_env=False)

    assert post(b'{"model": "m", ', b'"input": "Hello."}').status_code == 200
    for depth in (300, 950, 100_000):
        refused = post(b'{"model": "m", "input": "a", "x": ', b"[" * depth, b"]" * depth, b"}")
        assert refused.status_code == 400 and "nested" in refused.text
