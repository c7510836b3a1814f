"""`course serve` and its page."""

import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx2
import openai
import pytest

from labkit import ApiError
from labkit.cli import main
from labkit.mock.server import Server, Verbatim, listen
from labkit.mock.stores import BoundedHistory
from labkit.serve import site as site_module
from labkit.serve.site import Site

http = httpx2.Client(trust_env=False, timeout=60)
REFUND = {"name": "refund", "parameters": {"properties": {"order": {}, "reason": {}}}}


def ask(url, text, **options):
    client = openai.OpenAI(base_url=url, api_key="none", http_client=http, max_retries=0)
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}], **options)


@pytest.fixture
def site(tmp_path):
    with Site(listen(), 1000, tmp_path) as running:
        yield running


@contextmanager
def served(*options, live=""):
    """The real command. Yields its base URL and what it printed."""
    command = [sys.executable, "-m", "labkit", "serve", "--port", "0", *options]
    env = os.environ | {"COURSE_LIVE_URL": live}
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", env=env) as process:
        try:
            printed = ""
            while "Inspector:" not in printed and (line := process.stdout.readline()):
                printed += line
            yield re.search(r"OPENAI_BASE_URL ?= ?'(.*)'", printed)[1], printed
        finally:
            process.kill()


def test_the_command_serves_the_mock_with_its_rules():
    with served("--on", r"refund (?P<order>\S+)", "refund", '{"reason": "late"}') as (url, printed):
        reply = ask(url, "refund DE-1", tools=[{"type": "function", "function": REFUND}])
        assert http.get(f"{url}/models").json()["data"]
    assert reply.choices[0].message.tool_calls[0].function.arguments == '{"order": "DE-1", "reason": "late"}'
    assert "OPENAI_AGENTS_DISABLE_TRACING" in printed and "Live" not in printed


def test_the_command_honours_live_mode_and_says_so(mock):
    mock.skill(lambda prompt: "From the endpoint.")
    with served("--on", "x", "refund", live=mock.url) as (url, printed):
        ask(url, "Hello.")
        feed = http.get(url.replace("v1", "feed")).json()
    assert mock.url in printed and "ignores the rule for `refund`" in printed
    assert mock.url in feed["source"] and "From the endpoint." in feed["drawing"]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--on", "(", "refund"], "not a regular expression"),
        (["--on", "refund"], "a tool's name"),
        (["--on", "x", "refund", "[1]"], "must be a JSON object"),
        (["--folder", __file__], "is a file"),
        (["--window", "0"], "at least 1"),
        (["--port", "70000"], "choose another"),
        ([], "choose another"),
    ],
)
def test_a_bad_option_or_a_busy_port_is_named(options, says, capsys):
    with listen() as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1]), *options]) == 2
    assert says in capsys.readouterr().err


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.invalid"},
        {"Host": "localhost.rebound.invalid:80"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_another_site_is_refused(site, headers):
    assert http.get(f"{site.page}feed", headers=headers).status_code == 403
    assert (
        http.post(f"{site.url}/responses", headers=headers, json={"model": "m", "input": "x"}).status_code
        == 403
    )
    assert site.requests == []


def test_only_the_newest_requests_are_kept(site, monkeypatch):
    monkeypatch.setattr(site_module, "MAX_REQUESTS", 3)
    monkeypatch.setattr(site_module, "MAX_CHARACTERS", 1500)
    for number in range(1, 6):
        ask(site.url, f"Message {number}.")
    feed = http.get(f"{site.page}feed?show=1").json()
    assert [(one["number"], one["text"]) for one in feed["requests"]] == [
        (n, f"Message {n}.") for n in (5, 4, 3)
    ]
    assert (feed["dropped"], feed["shown"]) == (2, 5)
    for _ in range(2):
        ask(site.url, "long " * 200)
    assert len(site.requests) == 1


def test_a_folder_too_large_to_read_every_second_is_not_drawn(site, tmp_path):
    for number in range(site_module.MAX_FILES + 1):
        (tmp_path / f"{number}.txt").write_text("Stored words", "utf-8")
    ask(site.url, "Hello.")
    drawing = http.get(f"{site.page}feed").json()["drawing"]
    assert "over 200 files" in drawing and "Hello." in drawing and "Stored words" not in drawing


def test_a_folder_may_come_later_and_hold_many_folders(tmp_path):
    with Site(listen(), 1000, tmp_path / "data") as site:
        assert "no folder" in http.get(f"{site.page}feed").json()["drawing"]
        for number in range(150):
            (tmp_path / "data" / str(number)).mkdir(parents=True)
            (tmp_path / "data" / str(number) / "chat.txt").write_text("Stored words", "utf-8")
        assert "150 files" in http.get(f"{site.page}feed").json()["drawing"]


def test_every_refused_request_is_listed(site):
    http.post(f"{site.url}/moderations", json={})
    http.get(f"{site.url}/conversations/gone")
    http.post(f"{site.url}/responses", content=b"{")
    feed = http.get(f"{site.page}feed").json()
    assert [(one["text"], one["facts"]) for one in feed["requests"]] == [
        ("POST /responses", "error 400"),
        ("GET /conversations/gone", "error 404"),
        ("POST /moderations", "error 404"),
    ]
    assert "not valid JSON" in feed["drawing"]


def test_a_request_is_drawn_and_sent_once_however_often_the_page_asks(site, monkeypatch):
    drawn, draw = [], site_module.draw_request
    monkeypatch.setattr(site_module, "draw_request", lambda *given: drawn.append(1) or draw(*given))
    with pytest.raises(openai.BadRequestError):
        ask(site.url, "word " * 2000)
    digest = http.get(f"{site.page}feed").json()["digest"]
    assert http.get(f"{site.page}feed?have={digest}").json()["drawing"] is None and drawn == [1]


def test_a_chains_shared_history_counts_once():
    history = BoundedHistory(limit=200_000)
    other = history.serve("POST", [], {}, {})["id"]
    for number in range(50):
        body = {"input": "word " * 400, "previous_response_id": f"r{number - 1}" if number else None}
        history.keep(body, history.named_by(body), {"id": f"r{number}", "output": []})
    assert len(history.named_by({"previous_response_id": "r49"})) == 50
    assert history.named_by({"conversation": other}) == []


def test_server_side_history_is_bounded():
    history = BoundedHistory(limit=5000)
    used, unused = (history.serve("POST", [], {}, {})["id"] for _ in range(2))
    for number in range(10):
        history.keep({"input": "Hello.", "conversation": used}, [], {"id": f"r{number}", "output": []})
    assert len(history.named_by({"conversation": used})) == 10 and history.named_by(
        {"previous_response_id": "r9"}
    )
    for gone in ({"conversation": unused}, {"previous_response_id": "r0"}):
        with pytest.raises(ApiError, match="not found"):
            history.named_by(gone)


def test_the_page_follows_requests_and_no_other_page_can_read_it(page, site, tmp_path):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto(site.page)
    expect(page.locator("#empty")).to_contain_text(site.url)

    markup = '<img src="data:," onerror="document.title = 1"> 订单 DE-1'
    (tmp_path / "chat.txt").write_text("Stored words", "utf-8")
    ask(site.url, markup)
    drawing = page.locator("#drawing")
    expect(drawing).to_contain_text(markup)
    expect(drawing).to_contain_text("Stored words")
    assert page.locator("body img").count() == 0

    with pytest.raises(openai.BadRequestError):
        ask(site.url, "word " * 2000)
    expect(drawing).to_contain_text("Refused with 400")
    page.get_by_role("button", name="Request 1").click()
    ask(site.url, "Third.")
    expect(page.get_by_role("button")).to_have_text([re.compile(f"Request {n}") for n in (3, 2, 1)])
    page.get_by_label("Highlight").fill("DE-1")
    expect(drawing.locator("b", has_text="DE-1")).to_be_visible()
    page.get_by_label("Follow the newest").check()
    expect(drawing).to_contain_text("Third.")
    assert errors == []

    other = page.context.browser.new_page()
    with closing(
        Server(lambda _: Verbatim(200, [("Content-Type", "text/html")], b"Other"), listen())
    ) as server:
        other.goto(f"http://127.0.0.1:{server.port}/")
        read = "url => fetch(url).then(response => response.text(), () => 'refused')"
        assert other.evaluate(read, f"{site.page}feed") == "refused"
        post = (
            """url => fetch(url, {method: 'POST', mode: 'no-cors', body: '{"model": "m", "input": "x"}'})"""
        )
        other.evaluate(post + ".then(() => {}, () => {})", f"{site.url}/responses")
    assert len(site.requests) == 3

    site.close()
    page.bring_to_front()
    expect(page.get_by_role("status")).to_contain_text("has stopped")
