import json
import sqlite3
from contextlib import closing

import pytest

from labkit.content import CourseError
from labkit.judge.disk import Copy, copies_in
from labkit.views.copies import copies

STREET = "梧桐路"


def test_rows_and_lines_are_found_in_any_escaping(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as db, db:
        db.execute("CREATE TABLE memories (memory, input)")
        db.execute("CREATE TABLE chat AS SELECT 'hello'")
        rows = [(STREET, json.dumps(json.dumps(STREET))), (STREET, ""), ("", "")]
        db.executemany("INSERT INTO memories VALUES (?, ?)", rows)
    (tmp_path / "traces.jsonl").write_text(json.dumps(STREET), encoding="utf-8")
    assert copies_in(tmp_path, STREET) == [
        Copy("a.db", "memories", "memory", 2),
        Copy("a.db", "memories", "input", 1),
        Copy("traces.jsonl", count=1),
    ]
    view = copies(tmp_path, STREET)
    assert "is in 3 places" in view.text
    assert "[Memory] memories memory: 2 rows, input: 1 row" in view.text
    assert "Not in: chat" in view.html


def test_a_late_row_or_a_blob_is_no_deleted_bytes(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as db, db:
        db.execute("CREATE TABLE chat (text)")
        db.executemany("INSERT INTO chat VALUES (?)", [("hello",)] * 5000 + [(STREET,), (STREET.encode(),)])
    (tmp_path / "log.txt").write_text("hello\n" * 5000 + STREET, "utf-8")
    assert copies_in(tmp_path, STREET) == [Copy("a.db", "chat", "text", 2), Copy("log.txt", count=1)]


def test_deleted_bytes_show_until_the_wal_is_emptied(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as db:
        db.executescript(
            f"PRAGMA journal_mode=WAL; CREATE TABLE chat AS SELECT '{STREET}' t; DELETE FROM chat"
        )
        assert "a.db-wal [deleted bytes]" in copies(tmp_path, STREET).text
        db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        assert copies(tmp_path, STREET).text == f'"{STREET}" is in no file.'


def test_texts_and_names_stay_text(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.execute("""CREATE TABLE "<img>" AS SELECT '<script>' AS "<hr>" """)
    html = copies(tmp_path, "<script>").html
    assert "&lt;img&gt;" in html
    assert not any(tag in html for tag in ("<img>", "<script>", "<hr>"))


@pytest.mark.parametrize(
    ("folder", "text", "cause"), [("missing", "x", "no folder"), (".", "", "Give the text")]
)
def test_a_search_that_proves_nothing_is_refused(tmp_path, folder, text, cause):
    with pytest.raises(CourseError, match=cause):
        copies(tmp_path / folder, text)
