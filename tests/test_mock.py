"""The mock, through the stock `openai` client."""

import asyncio
import json
import socket
import urllib.error
import urllib.request

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labkit import ApiError, count_tokens

MODEL = "gpt-4o-mini"
PARAMETERS = {"type": "object", "properties": {"order": {"type": "string"}, "amount": {"type": "integer"}}}
REFUND = {"name": "refund", "parameters": PARAMETERS}
CALL = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "done"}
CHAT_CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "function": {"name": "refund", "arguments": "{}"}}],
}


def user(text):
    return {"role": "user", "content": text}


@pytest.fixture
def client(mock, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with openai.OpenAI(base_url=mock.url, api_key="sk-proj-very-secret", max_retries=0) as made:
        yield made


def chat(client, *messages, **options):
    return client.chat.completions.create(model=MODEL, messages=list(messages), **options)


def respond(client, *items, **options):
    return client.responses.create(model=MODEL, input=list(items), **options)


@pytest.mark.parametrize(
    ("fact", "question", "value"),
    [
        ("My order number is DE-48213.", "What is my order number?", "DE-48213"),
        ("我的仓库在深圳。", "我的仓库在哪里？", "深圳"),
        ("I sell wooden trains.", "What is my product?", "wooden trains"),
    ],
)
def test_it_knows_a_fact_only_when_it_is_sent(client, fact, question, value):
    assert value in chat(client, user(fact), user(question)).choices[0].message.content
    assert value in respond(client, user(fact), user(question)).output_text
    assert value not in chat(client, user(question)).choices[0].message.content
    assert value not in respond(client, user(question)).output_text


def test_it_does_not_quote_orders_to_the_model(client):
    system = {
        "role": "developer",
        "content": "You have the capability to retain memories from previous talks.",
    }
    assert (
        "capability" not in chat(client, system, user("What previous memories?")).choices[0].message.content
    )


def test_a_tool_rule_calls_once_with_typed_arguments_and_relays_the_result(mock, client):
    mock.on(r"refund (?P<order>\S+) (?P<amount>\d+)", "refund")
    tools = [{"type": "function", "function": REFUND}]
    asked = user("Please refund DE-1 40")
    message = chat(client, asked, tools=tools).choices[0].message
    (call,) = message.tool_calls
    assert json.loads(call.function.arguments) == {"order": "DE-1", "amount": 40}
    result = {"role": "tool", "tool_call_id": call.id, "content": "paid 40"}
    assert chat(client, asked, message.to_dict(), result, tools=tools).choices[0].message.content == "paid 40"
    assert chat(client, asked).choices[0].message.tool_calls is None


def test_streams_add_up_to_the_plain_reply(mock, client):
    messages = [user("My order number is DE-48213.\n"), user("What is my order number?")]
    whole = chat(client, *messages)
    chunks = list(chat(client, *messages, stream=True, stream_options={"include_usage": True}))
    assert "".join(c.choices[0].delta.content or "" for c in chunks[:-1]) == whole.choices[0].message.content
    assert chunks[-1].usage == whole.usage
    assert not any(chunk.usage for chunk in chat(client, *messages, stream=True))
    with client.responses.stream(model=MODEL, input=messages) as stream:
        text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        assert text == stream.get_final_response().output_text == whole.choices[0].message.content
    assert whole.usage.prompt_tokens == mock.last.input_tokens == sum(item.tokens for item in mock.last.items)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_sdk_streams_a_tool_call(mock, api, monkeypatch):
    import agents

    monkeypatch.setenv("no_proxy", "*")
    mock.on(r"refund (?P<order>\S+)", "refund")

    @agents.function_tool
    def refund(order: str) -> str:
        return f"refunded {order}"

    async def run():
        async with openai.AsyncOpenAI(base_url=mock.url, api_key="x") as client:
            kind = agents.OpenAIChatCompletionsModel if api == "chat" else agents.OpenAIResponsesModel
            agent = agents.Agent("a", model=kind(MODEL, client), tools=[refund])
            result = agents.Runner.run_streamed(
                agent, "refund DE-1", run_config=agents.RunConfig(tracing_disabled=True)
            )
            async for _ in result.stream_events():
                pass
            return result.final_output

    assert asyncio.run(run()) == "refunded DE-1"
    assert [(request.api, request.from_sdk) for request in mock.requests] == [(api, True)] * 2


def test_a_chain_of_responses_carries_history_but_not_instructions(mock, client):
    first = respond(client, user("My order number is DE-48213."), instructions="Be brief.")
    assert "DE-48213" in respond(client, user("What is my order?"), previous_response_id=first.id).output_text
    assert [item.on_server for item in mock.last.items] == [True, True, False]
    unstored = respond(client, user("Hello."), store=False)
    with pytest.raises(openai.BadRequestError, match="Previous response with id"):
        respond(client, user("Hello."), previous_response_id=unstored.id)


def test_a_conversation_is_kept_paged_edited_and_deleted(client):
    talk = client.conversations.create(items=[user(f"Fact {n}.") for n in range(20)]).id
    respond(client, user("My order number is DE-48213."), conversation=talk)
    assert "DE-48213" in respond(client, user("What is my order number?"), conversation=talk).output_text
    items = list(client.conversations.items.list(talk, order="asc"))
    assert [len(items), items[0].content[0].text] == [24, "Fact 0."]
    client.conversations.items.delete(items[0].id, conversation_id=talk)
    assert len(list(client.conversations.items.list(talk))) == 23
    client.conversations.delete(talk)
    with pytest.raises(openai.NotFoundError):
        respond(client, user("Hello."), conversation=talk)


@pytest.mark.parametrize(
    ("send", "items", "options", "start", "param"),
    [
        (respond, [OUTPUT], {}, "No tool call found for function call output", "input"),
        (respond, [CALL], {}, "No tool output found for function call", "input"),
        (respond, [CALL | {"id": "fc_1"}, OUTPUT] * 2, {}, "Duplicate item found with id", "input"),
        (respond, [user("word " * 60)], {}, "Your input exceeds the context window", "input"),
        (
            respond,
            [user("a")],
            {"previous_response_id": "r"},
            "Previous response with id",
            "previous_response_id",
        ),
        (
            chat,
            [user("a"), {"role": "tool", "tool_call_id": "c1"}],
            {},
            "Invalid parameter: mess",
            "messages.[1].role",
        ),
        (chat, [CHAT_CALL, user("a")], {}, "An assistant message with 'tool_calls'", "messages.[0].role"),
        (chat, [user("字" * 70)], {}, "This model's maximum context length", "messages"),
    ],
)
def test_it_refuses_what_the_real_api_refuses(mock, client, send, items, options, start, param):
    mock.window = 50
    with pytest.raises(openai.BadRequestError) as refusal:
        send(client, *items, **options)
    assert refusal.value.body["message"].startswith(start)
    assert (refusal.value.type, refusal.value.param) == ("invalid_request_error", param)
    assert (mock.last.status, mock.last.error) == (400, refusal.value.body["message"])


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda c: c.moderations.create(input="a"), "POST /moderations"),
        (lambda c: respond(c, user("a"), tools=[{"type": "web_search"}]), "web_search"),
        (lambda c: chat(c, user([{"type": "image_url", "image_url": {"url": "x"}}])), "image_url"),
        (lambda c: chat(c, user("a"), n=2), "more than one choice"),
        (lambda c: chat(c, "not a message"), "malformed"),
        (lambda c: chat(c), "'messages'"),
    ],
)
def test_an_unsupported_request_names_its_cause(client, ask, cause):
    with pytest.raises(openai.APIStatusError) as refusal:
        ask(client)
    assert cause in refusal.value.body["message"]


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff", b"[" * 100_000], ids=["cut", "list", "bytes", "deep"])
def test_a_body_that_is_no_json_object_is_refused(mock, body):
    request = urllib.request.Request(f"{mock.url}/responses", body, {"Content-Type": "application/json"})
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert refusal.value.code == 400
    assert "JSON" in json.load(refusal.value)["error"]["message"]


def test_a_skill_can_play_an_outage(mock, client):
    @mock.skill
    def outage(prompt):
        raise ApiError("Slow down.", status=429)

    with pytest.raises(openai.RateLimitError, match="Slow down"):
        chat(client, user("a"))


def test_it_listens_on_loopback_and_records_no_key(mock, client):
    import psutil

    chat(client, user("Hello."))
    port = int(mock.url.split(":")[2].split("/")[0])
    sockets = [c for c in psutil.Process().net_connections() if c.laddr.port == port and c.status == "LISTEN"]
    assert [(c.family, c.laddr.ip) for c in sockets] == [(socket.AF_INET, "127.0.0.1")]
    assert "very-secret" not in repr(vars(mock.last))


def test_token_estimates():
    assert [count_tokens(text) for text in ("", "two words", "1234567", "锂电池玩具", "a ... b")] == [
        0,
        2,
        3,
        4,
        3,
    ]


@given(st.text(), st.text())
def test_more_text_never_costs_fewer_tokens(one, other):
    assert count_tokens(f"{one} {other}") >= max(count_tokens(one), count_tokens(other))
