"""The inspector and the other drawings."""

import json
import re
import sqlite3
from contextlib import closing
from html.parser import HTMLParser

import ipywidgets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labkit import inspector, stored
from labkit.content import ROOT
from labkit.judge.disk import files_holding
from labkit.mock import Item, Prompt, Request
from labkit.views import bars, explore, note, sorter, stack, table
from labkit.views.html import LAYERS, excerpt
from labkit.views.parts import parts_of

HOSTILE = '<script>alert(1)</script><img src=x onerror="a()"> `<i>`'


def tags_in(html):
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *(name for name, _ in attributes)])
    parser.feed(html)
    return found


def request_of(*items, **fields):
    return Request("chat", {}, prompt=Prompt(items), **fields)


def test_each_part_is_labelled_by_layer():
    prompt = Prompt(
        (
            Item("system", "Help.\n<memories>- likes tea</memories>\n<session_state>{}</session_state>"),
            Item("user", "earlier"),
            Item("user", "now <references>rule 7</references>"),
        )
    )
    assert [(part.layer, part.label) for part in parts_of(prompt)] == [
        ("Context", "instructions"),
        ("Memory", "memories"),
        ("State", "state"),
        ("Storage", "user, earlier turn"),
        ("Context", "user, this turn"),
        ("Context", "passages"),
    ]


@given(st.lists(st.tuples(st.sampled_from(["system", "user", "call"]), st.text(), st.text())))
def test_the_parts_add_up_to_the_prompt(rows):
    prompt = Prompt(tuple(Item(role, f"{a}<state>{b}</state>") for role, a, b in rows), {"t": {"name": "t"}})
    assert sum(part.tokens for part in parts_of(prompt)) == prompt.tokens


def test_text_from_users_and_models_stays_text(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a&b.db")) as db, db:
        db.execute('CREATE TABLE "<i>" (session_id, "<img>")')
        db.execute('INSERT INTO "<i>" VALUES (?, ?)', [HOSTILE, HOSTILE * 20])
    request = request_of(Item("user", HOSTILE * 20), Item("call", HOSTILE, HOSTILE), reply=HOSTILE)
    views = [
        inspector(request, tmp_path, mark=["<script>", "amp"]),
        table([{HOSTILE: HOSTILE}], HOSTILE),
        bars({HOSTILE: 1}, HOSTILE),
        stack({HOSTILE: 1}),
        note(HOSTILE),
    ]
    for view in views:
        assert "alert(1)" in view.html
        assert not tags_in(view._repr_html_()) & {"script", "img", "onerror", "i"}


def test_the_disk_side_reads_escaped_chinese_and_leaves_no_file_behind(tmp_path):
    with closing(sqlite3.connect(tmp_path / "chat.db")) as db, db:
        db.execute("PRAGMA journal_mode=WAL")
        db.execute("CREATE TABLE messages (data)")
        db.execute(
            "INSERT INTO messages VALUES (?)", [json.dumps(json.dumps({"role": "user", "content": "玩具"}))]
        )
    assert "user: 玩具" in stored(tmp_path).text
    assert files_holding(tmp_path, "玩具") == [path.name for path in tmp_path.iterdir()] == ["chat.db"]


def test_rows_after_a_fold_are_not_shown_as_the_first_owners(tmp_path):
    with closing(sqlite3.connect(tmp_path / "chat.db")) as db, db:
        db.execute("CREATE TABLE messages (session_id, text)")
        db.executemany("INSERT INTO messages VALUES (?, ?)", [("mei", "toys")] * 5 + [("omar", "lamps")] * 10)
    after_fold = stored(tmp_path).html.partition("</details>")[2]
    assert after_fold.partition("lamps")[0].count("session_id omar") == 1


@pytest.mark.parametrize("shift", range(8))
def test_a_long_text_is_cut_between_words(shift):
    words = "battery " * 100
    shown = excerpt(f"{words}{'x' * shift} DE-48213 {words}", ["DE-48213"]).partition("<details>")[0]
    assert set(re.sub("<.*?>", "", shown).split()) - {"x" * shift} == {"...", "battery", "DE-48213"}


def test_a_long_text_unfolds_to_its_end(tmp_path):
    (tmp_path / "notes.txt").write_text("word " * 10_000 + "DE-2", "utf-8")
    html = inspector(request_of(Item("user", "word " * 10_000 + "DE-1")), tmp_path).html
    assert "DE-1" in html and "DE-2" in html


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        ({"data": '{"role": "user", "text": "hello"}'}, ["user: text: hello"]),
        (
            {"data": '{"role": "user", "content": "hi", "card": "4111"}', "shop": "toys"},
            ["4111", "shop: toys"],
        ),
        (
            {"data": '{"messages": [{"role": "system", "content": "Be brief."}, 7], "cart": 3}'},
            ["brief", "cart: 3"],
        ),
        ({"data": '{"role": "assistant", "tool_calls": [{}]}'}, ["(calls a tool)"]),
        (
            {"id": "DE-48213", "memory": "likes tea", "source": "chat"},
            ["id: DE-48213", "likes tea", "source: chat"],
        ),
        ({"user_id": "mei", "session_id": "chat-17"}, ["user_id: mei", "session_id: chat-17"]),
        ({"picture": b"\x89PNG\0", "note": "玩具".encode()}, ["5 bytes, not text", "note: 玩具"]),
        ({"data": "[" * 900 + "]" * 900}, ["[[["]),
    ],
)
def test_a_row_of_ones_own_is_drawn_whole(tmp_path, row, shown):
    with closing(sqlite3.connect(tmp_path / "a.db")) as db, db:
        db.execute(f"CREATE TABLE chat ({', '.join(row)})")
        db.execute(f"INSERT INTO chat VALUES ({', '.join('?' * len(row))})", list(row.values()))
    assert [text for text in shown if text not in stored(tmp_path).text] == []


def test_what_is_not_read_or_not_text_is_said_to_be_so(tmp_path):
    (tmp_path / "log.txt").write_text("line\n" * 5002, "utf-8")
    (tmp_path / "cat.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    html = stored(tmp_path).html
    assert "5,002 lines" in html and "Not read: 2 more lines" in html
    assert "16 bytes" in html and "IHDR" not in html


def test_a_huge_prompt_makes_a_small_drawing():
    view = inspector(request_of(*[Item("user", "word " * 5000)] * 200))
    assert len(view.html) < 300_000
    assert "200 items" in view.html


def test_a_widget_redraws_and_has_a_static_twin():
    slider = ipywidgets.IntSlider(2)
    panel = explore(lambda n: note(f"share is {8 // n}"), n=slider)
    assert "share is 4" in panel._repr_mimebundle_()["text/html"]
    slider.value = 8
    assert "share is 1" in panel.widget.children[-1].value
    slider.value = 0
    assert "ZeroDivisionError" in panel.widget.children[-1].value


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("assets/quizzes/*.toml")))
def test_each_quiz_item_has_one_right_layer_and_a_reason_for_each_miss(name):
    for question in sorter(name).widget.children:
        _, choice, verdict = question.children
        replies = []
        for layer in LAYERS:
            choice.value = layer
            replies.append(verdict.value)
        assert [sum(word in reply for reply in replies) for word in (">Yes. ", ">Not ")] == [1, 4]
