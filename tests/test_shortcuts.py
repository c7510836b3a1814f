"""What an answer's process spares the frameworks changes nothing that the answer can see."""

import asyncio
import importlib
import inspect
import pkgutil
from datetime import date

import pytest
from openai import omit
from openai._utils import async_transform
from openai.types.beta.agents.session_create_params import SessionCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import ResponseOutputText
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from support import solved

from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.process import clients

_TEXT = ResponseOutputText(type="output_text", text="Noted.", annotations=[])
_TURN = [{"role": "user", "content": "你好"}, {"type": "function_call_output", "call_id": "1", "output": ""}]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ({"messages": _TURN[:1], "tools": omit, "seed": None}, CompletionCreateParamsNonStreaming),
        ({"messages": tuple(_TURN[:1])}, CompletionCreateParamsNonStreaming),
        ({"input": _TURN, "store": False, "text": omit}, ResponseCreateParamsNonStreaming),
        ({"input": [{"role": "assistant", "content": [_TEXT]}]}, ResponseCreateParamsNonStreaming),
        ({"text": {"verbosity": omit}, "metadata": {"on": date.min}}, ResponseCreateParamsNonStreaming),
        ({"async_": True}, SessionCreateParamsNonStreaming),
    ],
)
def test_a_body_is_what_the_stock_client_makes(body, kind):
    assert asyncio.run(clients._to_json(body, kind)) == asyncio.run(async_transform(body, kind))


@pytest.mark.parametrize("prefix", clients._WITHOUT_ALIASES)
def test_no_key_of_those_bodies_is_renamed(prefix):
    package = importlib.import_module(prefix.rstrip("."))
    names = [one.name for one in pkgutil.walk_packages(package.__path__, prefix) if "_param" in one.name]
    sources = {name: inspect.getsource(importlib.import_module(name)) for name in names}
    assert names and [name for name, source in sources.items() if "PropertyInfo(alias" in source] == []


def in_an_answers_process(driver):
    lab, seen = load_lab("lab01"), []
    result = judge(
        lab,
        lab.exercise("agno"),
        solved("lab01"),
        scenario=lambda t: seen.append(t.program.run(driver, t.folder).value),
    )
    assert result.status == "passed", result.evidence.text()
    return seen[0]


def test_databases_share_no_rows_and_a_deleted_one_starts_empty():
    def driver(answer, folder):
        from contextlib import closing

        from agno.db.schemas import UserMemory
        from agno.db.sqlite import SqliteDb

        def after_adding(name, text):
            with closing(SqliteDb(db_file=str(folder / name))) as db:
                db.upsert_user_memory(UserMemory(text, user_id="mei"))
                return sorted(one.memory for one in db.get_user_memories(user_id="mei"))

        seen = [after_adding(*step) for step in ("a1", "b2", "a3", "b4")]
        (folder / "a").unlink()
        return [*seen, after_adding("a", "5")]

    assert in_an_answers_process(driver) == [["1"], ["2"], ["1", "3"], ["2", "4"], ["5"]]


def test_a_new_database_has_the_tables_that_stock_agno_makes(tmp_path):
    def driver(answer, folder):
        import sqlite3
        from contextlib import closing

        from agno.db.sqlite import SqliteDb

        def made(name, **options):
            with closing(SqliteDb(db_file=str(folder / name), **options)) as db:
                for kind in ("sessions", "runs", "memories", "traces", "spans"):
                    db._get_table(kind, create_table_if_not_found=True)
            with closing(sqlite3.connect(folder / name)) as db:
                queries = "name, sql FROM sqlite_master", "table_name, version FROM agno_schema_versions"
                return [list(row) for query in queries for row in db.execute(f"SELECT {query} ORDER BY 1")]

        return [made("a"), made("b"), made("c", session_table="chats"), made("d", session_table="chats")]

    assert in_an_answers_process(driver) == driver(None, tmp_path)


def test_a_table_that_was_altered_is_read_afresh():
    def driver(answer, folder):
        import sqlite3
        from contextlib import closing

        from agno.db.sqlite import SqliteDb

        def columns():
            with closing(SqliteDb(db_file=str(folder / "chat.db"))) as db:
                try:
                    return db._get_table("memories", create_table_if_not_found=True).columns.keys()
                except Exception as error:
                    return str(error)

        seen = [columns(), columns()]
        for change in ("ADD COLUMN extra", "DROP COLUMN feedback"):
            with closing(sqlite3.connect(folder / "chat.db")) as db:
                db.execute(f"ALTER TABLE agno_memories {change}")
            seen.append(columns())
        return seen

    made, reused, widened, narrowed = in_an_answers_process(driver)
    assert made == reused and widened == [*made, "extra"]
    assert "invalid schema" in narrowed
