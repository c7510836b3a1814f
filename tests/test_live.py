"""Live mode, against a second server on loopback."""

import asyncio
import json
import os
import threading
from contextlib import closing, contextmanager

import agents
import openai
import pytest
from agno.agent import Agent
from agno.models.openai import OpenAIChat

from labkit import Mock, ToolCall, lesson, start, start_lab
from labkit.content import CourseError
from labkit.mock import environment, live
from labkit.mock.server import Server, Verbatim, listen

KEY = "sk-live-0123456789"
HELLO = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Hello."}]}
SSE = [("Content-Type", "text/event-stream")]
DONE = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "Hi."}}]}


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch):
    """`start` changes the process for good, so each test gets its own environment and mock."""
    clean = {
        k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy") and "COURSE_LIVE" not in k
    }
    monkeypatch.setattr(os, "environ", clean)
    monkeypatch.setattr(environment, "_users_own", {})
    with Mock() as mock:
        monkeypatch.setattr(lesson, "_the_mock", lambda: mock)
        yield


def go_live(url, **settings):
    os.environ.update({"COURSE_LIVE_URL": url} | {f"COURSE_LIVE_{k.upper()}": v for k, v in settings.items()})
    return start(), openai.OpenAI(max_retries=0)


@contextmanager
def endpoint(answer):
    """A server that gives every request `answer()`. Yields its URL and what it received."""
    received = []
    with closing(Server(lambda incoming: received.append(incoming) or answer(), listen())) as server:
        yield f"http://127.0.0.1:{server.port}/v1", received


def event(delta):
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta}]}, ensure_ascii=False)}\n\n".encode()


def test_a_key_alone_does_not_turn_it_on(mock, capsys):
    os.environ.update(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=mock.url, COURSE_LIVE_KEY=KEY, COURSE_LIVE_URL=" ")
    local = start()
    openai.OpenAI().chat.completions.create(**HELLO)
    assert (local.live, len(local.requests), mock.requests, capsys.readouterr().out) == (False, 1, [], "")


@pytest.mark.parametrize(
    "begin", [lambda: start(allow_live=False), lambda: start_lab("lab01")], ids=["start", "lab"]
)
def test_a_lab_stays_on_the_mock(mock, begin):
    _, client = go_live(mock.url)
    begin()
    assert client.chat.completions.create(**HELLO).choices[0].message.content == "Noted."
    assert mock.requests == []


def test_it_says_where_requests_go_and_what_it_ignores(mock, capsys):
    local, client = go_live(
        mock.url.replace("//", "//me:password@") + "?token=password", key=KEY, model="small"
    )
    local.on("x", "refund")
    local.skill(lambda prompt: "scripted")
    local.window = 2
    assert client.chat.completions.create(**HELLO).choices[0].message.content == "Noted."
    printed = capsys.readouterr().out
    for words in (
        mock.url,
        "model small",
        "ignores the rule for `refund`",
        "this skill",
        "window of 2 tokens",
    ):
        assert words in printed
    assert KEY not in printed and "password" not in printed


@pytest.mark.parametrize("stream", [False, True])
def test_both_frameworks_are_recorded_as_the_endpoint_saw_them(mock, stream):
    def refund(order: str) -> str:
        return f"{order} 已退款"

    async def both():
        agent = agents.Agent("a", model=agents.OpenAIResponsesModel("m", openai.AsyncOpenAI()))
        agent.tools.append(agents.function_tool(refund))
        agno = Agent(model=OpenAIChat(id="m"), tools=[refund])
        if stream:
            [_ async for _ in agents.Runner.run_streamed(agent, "refund DE-1").stream_events()]
            [_ async for _ in agno.arun("refund DE-1", stream=True)]
        else:
            await agents.Runner.run(agent, "refund DE-1")
            await agno.arun("refund DE-1")

    mock.on(r"refund (?P<order>\S+)", "refund")
    local, _ = go_live(mock.url)
    asyncio.run(both())
    assert [r.reply for r in local.requests] == [[ToolCall("refund", {"order": "DE-1"})], "DE-1 已退款"] * 2
    for ours, theirs in zip(local.requests, mock.requests, strict=True):
        assert (ours.prompt, ours.tokens, ours.from_sdk) == (theirs.prompt, theirs.tokens, theirs.from_sdk)


def test_history_that_the_endpoint_holds_is_drawn_too(mock):
    local, client = go_live(mock.url)
    first = client.responses.create(model="m", input="One.")
    client.responses.create(model="m", input="Two.", previous_response_id=first.id)
    conversation = client.conversations.create(items=[{"role": "user", "content": "Three."}]).id
    added = client.conversations.items.create(
        conversation, items=[{"role": "user", "content": t} for t in "AB"]
    )
    client.conversations.items.delete(added.data[0].id, conversation_id=conversation)
    for text in ("Four.", "Five."):
        client.responses.create(model="m", input=text, conversation=conversation)
    assert [r.prompt for r in local.requests] == [r.prompt for r in mock.requests]
    assert [item.text for item in local.last.items if item.on_server] == ["Three.", "B", "Four.", "Noted."]


def test_the_key_and_the_model_are_swapped_in_and_all_else_goes_as_it_came():
    picture = [{"type": "text", "text": "Look."}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": picture}], "n": 2}
    with endpoint(lambda: DONE) as (url, received):
        local, client = go_live(f"{url}/?api-version=1", key=f"{KEY}\n", model="small")
        client.chat.completions.create(**body)
        client.post("/embeddings", body={"model": "embedder"}, cast_to=object)
    assert received[0].body == body | {"model": "small"} and received[0].query == {"api-version": "1"}
    assert received[0].headers["authorization"] == f"Bearer {KEY}"
    assert (received[1].path, received[1].body) == (["embeddings"], {"model": "embedder"})
    assert (local.last.prompt.user, local.last.reply) == ("Look.\n[image_url]", "Hi.")
    assert KEY not in str(vars(local.last)) and os.environ["OPENAI_API_KEY"] != KEY


def test_the_openai_key_is_never_sent_to_the_endpoint():
    os.environ["OPENAI_API_KEY"] = KEY
    with endpoint(lambda: DONE) as (url, received):
        go_live(url)
        openai.OpenAI(api_key=KEY).chat.completions.create(**HELLO)
    assert "authorization" not in received[0].headers


@pytest.mark.parametrize(
    ("status", "body", "recorded"),
    [
        (429, '{"error": {"message": "Slow down.", "code": "rate_limit_exceeded"}}', "Slow down."),
        (401, f'{{"error": {{"message": "{KEY} 不对"}}}}', "[key] 不对"),
        (504, "<h1>Gateway Time-out</h1>", "<h1>Gateway Time-out</h1>"),
    ],
)
def test_an_error_passes_through_without_the_key(status, body, recorded):
    headers = [("Retry-After", "7"), ("Access-Control-Allow-Origin", "*")]
    with endpoint(lambda: Verbatim(status, headers, body.encode())) as (url, received):
        local, client = go_live(url, key=KEY)
        with pytest.raises(openai.APIStatusError) as raised:
            client.chat.completions.create(**HELLO)
    response = raised.value.response
    assert (response.status_code, response.text) == (status, body.replace(KEY, "[key]"))
    assert response.headers["retry-after"] == "7" and "access-control-allow-origin" not in response.headers
    assert (local.last.status, local.last.error, len(received)) == (status, recorded, 1)


def test_a_stream_arrives_piece_by_piece_and_breaks_if_the_endpoints_does():
    seen = threading.Event()

    def pieces():
        yield event({"content": "你"})
        assert seen.wait(60)
        second = event({"content": "好"})
        yield from (second[:-9], second[-9:])  # Cut inside the character.
        raise ConnectionAbortedError

    with endpoint(lambda: Verbatim(200, SSE, pieces())) as (url, _):
        local, client = go_live(url)
        stream = client.chat.completions.create(**HELLO, stream=True)
        assert next(stream).choices[0].delta.content == "你"
        seen.set()
        assert next(stream).choices[0].delta.content == "好"
        with pytest.raises(openai.APIConnectionError):
            next(stream)
    assert (local.last.reply, local.last.status) == ("你好", 502)


def test_a_silent_endpoint_times_the_caller_out_and_is_given_up_in_the_end(monkeypatch):
    over = threading.Event()
    with endpoint(lambda: over.wait(60) and DONE) as (url, _):
        _, client = go_live(url)
        with pytest.raises(openai.APITimeoutError):
            client.chat.completions.create(**HELLO, timeout=0.2)
        monkeypatch.setattr(live, "_TIMEOUT", 0.2)
        local = start()
        with pytest.raises(openai.InternalServerError, match="504.*Timeout"):
            client.chat.completions.create(**HELLO)
        over.set()
    assert "Hello." in local.last


def test_an_endpoint_that_hangs_up_is_named():
    def hang_up():
        raise ConnectionAbortedError

    with endpoint(hang_up) as (url, _), pytest.raises(openai.InternalServerError, match=f"502.*{url}"):
        go_live(url)[1].chat.completions.create(**HELLO)


def test_the_users_proxy_is_used_although_start_has_turned_proxies_off(mock, monkeypatch):
    with endpoint(lambda: DONE) as (proxy, received):
        os.environ["http_proxy"] = proxy.removesuffix("/v1")
        start()
        go_live(mock.url)[1].chat.completions.create(**HELLO)
        assert (len(mock.requests), len(received)) == (1, 0)
        monkeypatch.setattr(live, "LOOPBACK_NAMES", ())  # From here on `mock` counts as a remote host.
        go_live(mock.url)[1].chat.completions.create(**HELLO)
        assert (len(mock.requests), len(received), os.environ["no_proxy"]) == (1, 1, "*")
        environment._users_own["no_proxy"] = "127.0.0.1"
        go_live(mock.url)[1].chat.completions.create(**HELLO)
        assert (len(mock.requests), len(received)) == (2, 1)


@pytest.mark.parametrize(
    "settings", [{"url": "true"}, {"url": "localhost:8080"}, {"url": "http://"}, {"key": "a\nb"}]
)
def test_a_bad_setting_is_named(mock, settings):
    with pytest.raises(CourseError, match=f"COURSE_LIVE_{next(iter(settings)).upper()}"):
        go_live(**{"url": mock.url} | settings)
