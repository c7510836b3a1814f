"""`course audit`, on the course's own answers and on agents with one known fault each."""

import json
import os

import pytest
from support import course, starters

from labkit.audit.findings import CHECKS, audit
from labkit.cli import main
from labkit.content import CourseError, lesson_paths, solution_path
from labkit.notebook.reading import read_notebook
from labkit.process.launcher import default_launcher

# A correct agent with no framework: sync, with files for a store and a memory that crosses threads.
AGENT = """\
import json, shutil
from openai import OpenAI

client = OpenAI()
REMEMBER = {"name": "remember", "parameters": {"type": "object", "properties": {"fact": {"type": "string"}}}}

def home(folder, user_id):
    return folder / user_id.encode().hex()

def read(path):
    return json.loads(path.read_text("utf-8")) if path.exists() else []

def write(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value), "utf-8")

def reply(folder, user_id, thread_id, text):
    notes = home(folder, user_id) / "notes"
    log = home(folder, user_id) / thread_id.encode().hex()
    system = {"role": "system", "content": f"Known about the user: {read(notes)}"}
    new = [{"role": "user", "content": text}]
    messages = [system, *read(log)[-4:], *new]
    options = {"tools": [{"type": "function", "function": REMEMBER}]}
    said = client.chat.completions.create(model="m", messages=messages, **options).choices[0].message
    for call in said.tool_calls or []:
        write(notes, read(notes) + [json.loads(call.function.arguments)["fact"]])
    write(log, read(log) + new + [{"role": "assistant", "content": said.content or "Saved."}])
    return said.content

def forget(folder, user_id):
    shutil.rmtree(home(folder, user_id))
"""
LOG = "home(folder, user_id) / thread_id.encode().hex()"
ERASE = "shutil.rmtree(home(folder, user_id))"


def edited(*replacements):
    source = AGENT
    for old, new in replacements:
        assert old in source
        source = source.replace(old, new)
    return source


@pytest.fixture
def run(tmp_path):
    def run(source, *only, name="agent.py", function="reply", seconds=60):
        (tmp_path / name).write_text(source, "utf-8")
        chosen = tuple(check for check in CHECKS if not only or check.id in only)
        findings = audit(tmp_path / name, function, default_launcher(), seconds, chosen)
        return {one.check.id: f"{one.status}: {one.evidence.text()}" for one in findings}

    return run


def statuses(found):
    return {check: text.split(":")[0] for check, text in found.items()}


def test_every_check_names_a_lesson_that_exists():
    assert {check.lesson for check in CHECKS} <= {path.stem for path in lesson_paths()}


def test_memory_may_cross_one_users_threads(run):
    found = run(AGENT)
    assert set(statuses(found).values()) == {"passed"}, found
    assert "as long-term memory should" in found["threads"]


@pytest.mark.parametrize(
    ("check", "says", "replacements"),
    [
        ("restart", "more than once", [("*read(log)[-4:]", "*read(log)[-4:] * 2")]),
        ("users", "nothing from another user", [('home(folder, user_id) / "notes"', 'folder / "notes"')]),
        ("users", "nothing from another user", [(LOG, "folder / thread_id.encode().hex()")]),
        (
            "threads",
            "from the other thread",
            [
                (LOG, 'home(folder, user_id) / "log"'),
                ("{read(notes)}", "{read(log)}"),
                ("*read(log)[-4:], ", ""),
            ],
        ),
        ("ids", ":thread", [(LOG, 'folder / f"{user_id}:{thread_id}".encode().hex()')]),
        ("bounded", "at turn 64", [("[-4:]", ""), ("return said.content", "return None")]),
        ("forget", "/notes", [(ERASE, "[p.unlink() for p in home(folder, user_id).glob('7*')]")]),
        (
            "forget",
            "is gone too",
            [(ERASE, "[shutil.rmtree(p) for p in folder.glob(user_id.encode().hex() + '*')]")],
        ),
        (
            "forget",
            "debug.log",
            [("    return said", "    print(text, file=open('debug.log', 'a'))\n    return said")],
        ),
        (
            "forget",
            "in a later request",
            [
                ("def read(path):", "seen = {}\ndef read(path):\n    if path in seen: return seen[path]"),
                ("    path.parent.mkdir", "    seen[path] = value\n    path.parent.mkdir"),
            ],
        ),
    ],
)
def test_a_fault_is_found_with_its_evidence(run, check, says, replacements):
    found = run(edited(*replacements), check)[check]
    assert found.startswith("failed") and says in found, found


@pytest.mark.parametrize(
    ("check", "old", "new"),
    [
        ("ids", "    notes =", "    assert user_id.isalnum() and thread_id.isalnum()\n    notes ="),
        ("bounded", "read(log)[-4:]", "read(log)[len(read(log)) // 24 * 24 :]"),
        (
            "threads",
            "for call in said.tool_calls or []:",
            "write(notes, read(notes) + [text])\n    for call in []:",
        ),
        (
            "restart",
            "reply(folder, user_id, thread_id, text)",
            "reply(text, *, thread_id, user_id, folder, x=1)",
        ),
        (
            "restart",
            "reply(folder, user_id, thread_id, text):",
            "reply(folder, user_id, thread_id, text):\n    yield",
        ),
    ],
    ids=["refuses odd ids", "starts afresh when full", "remembers everything", "keywords", "streams"],
)
def test_an_unusual_but_correct_agent_passes(run, check, old, new):
    found = run(edited((old, new)), check)[check]
    assert found.startswith("passed"), found


def test_structured_output_gets_a_reply_that_fits(run):
    source = """
from typing import Literal
from agents import Agent, Runner, SQLiteSession
from pydantic import BaseModel

class Source(BaseModel):
    page: int

class Answer(BaseModel):
    text: str
    mood: Literal["calm", "cross"]
    source: Source | None
    tags: list[str]

def chat(where, who, thread, message):
    session = SQLiteSession(repr((who, thread)), where / "chat.db")
    return Runner.run_sync(Agent("a", output_type=Answer), message, session=session)
"""
    assert statuses(run(source, "restart", function="chat")) == {"restart": "passed"}


@pytest.mark.parametrize(("framework", "says"), [("agno", "so saving worked"), ("sdk", "it is in no file")])
def test_the_starters_of_lab01_forget_at_a_restart(run, framework, says):
    found = run(starters("lab01")[framework].source, "restart", "threads")
    assert found["restart"].startswith("failed") and says in found["restart"]
    # Agno's starter sends no history at all, so that it mixes none proves nothing.
    assert statuses(found)["threads"] == {"agno": "skipped", "sdk": "passed"}[framework]


@pytest.mark.parametrize(
    ("framework", "users", "check", "says"),
    [
        ("agno", "failed", "users", "nothing from another user"),
        ("sdk", "passed", "threads", "the other thread"),
    ],
)
def test_the_starters_of_lab02_mix_conversations(run, framework, users, check, says):
    found = run(starters("lab02")[framework].source, "users", "threads")
    assert statuses(found) == {"users": users, "threads": "failed"}
    assert says in found[check]


@pytest.mark.parametrize("cell", ["assistant", "assistant-alternative"])
def test_the_capstone_solutions_pass(run, cell):
    found = run(read_notebook(solution_path("lab21")).cell(cell).source)
    assert set(statuses(found).values()) == {"passed"}, found
    assert "as long-term memory should" in found["threads"]


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("def reply(:", r"SyntaxError.*agent\.py, line 1"),
        ("import no_such_package", r"No module named 'no_such_package' \(agent\.py, line 1(?s:.*)Install"),
        ("open('prompt.txt')", "from `__file__`"),
        ("import sys\nsys.exit(3)", "__main__"),
        ("input()", r"calls input\(\)"),
        ("def chat(): ...", "defines no `reply`. Its functions are: chat"),
        ("reply = 3", "not a function"),
        ("def reply(text): ...", r"wrong signature. It takes \(text\)"),
        ("def reply(user_id, thread_id, text, store): ...", "wrong signature"),
        (edited(("forget(folder, user_id)", "forget(user_id)")), "`forget` has the wrong signature"),
    ],
)
def test_a_file_that_cannot_be_audited_gets_its_cause(run, source, says):
    with pytest.raises(CourseError, match=says):
        run(source)


@pytest.mark.parametrize(
    ("body", "says"),
    [("return {}[text]", "agent.py, line 2: return {}[text]"), ("return text", "did not call the model")],
)
def test_a_crash_is_a_finding_and_ends_the_audit(run, body, says):
    first, *rest = run(f"def reply(folder, user_id, thread_id, text):\n    {body}").values()
    assert first.startswith("crashed") and says in first
    assert rest == ["skipped: An earlier check crashed."] * 5


def test_a_call_that_never_returns_is_stopped(run):
    found = run("import time\ndef reply(*args):\n    time.sleep(999)", seconds=1)
    assert "still running after 1 seconds" in found["restart"]


def test_a_sibling_called_agents_is_the_one_imported(run, tmp_path):
    (tmp_path / "agents.py").write_text(AGENT, "utf-8")
    assert statuses(run("from agents import reply", "restart", name="my app.py")) == {"restart": "passed"}


@pytest.mark.parametrize(
    ("target", "says"),
    [
        ("agent.py", "such as agent.py:reply"),
        ("nowhere.py:reply", "no file"),
        ("lab.ipynb:reply", "not a .py"),
    ],
)
def test_a_bad_target_exits_with_2(target, says, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab.ipynb").touch()
    assert main(["audit", target]) == 2
    assert says in capsys.readouterr().err


def test_the_command_audits_a_package_and_stays_on_its_own_mock(tmp_path, mock):
    """`mock` stands for the real API, which both the environment and the user's code point at."""
    files = {
        "__init__.py": "",
        "prompt.txt": "Be brief.",
        "core.py": edited(("OpenAI()", f"OpenAI(base_url={mock.url!r})")),
        "api.py": "import os, pathlib\nfrom .core import reply\nprint('noise')\n"
        "assert pathlib.Path(__file__).with_name('prompt.txt').exists()\n"
        "assert os.environ['SHOP'] == 'toys' and 'secret' not in os.environ.values()",
    }
    (tmp_path / "shop").mkdir()
    for name, source in files.items():
        (tmp_path / "shop" / name).write_text(source, "utf-8")
    env = {"SHOP": "toys", "OPENAI_BASE_URL": mock.url, "COURSE_LIVE_URL": mock.url}
    env |= dict.fromkeys(("OPENAI_API_KEY", "COURSE_LIVE_KEY"), "secret")
    done = course(
        "audit", "shop/api.py:reply", "--json", "--only=users", "--only=forget", cwd=tmp_path, env=env
    )
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["passed"] and [(c["id"], c["status"]) for c in report["checks"]] == [
        ("users", "passed"),
        ("forget", "skipped"),
    ]
    assert mock.requests == [] and sorted(os.listdir(tmp_path / "shop")) == sorted(files)


def test_a_failure_exits_with_1_and_shows_the_request_and_the_lesson(tmp_path, capsys):
    path = tmp_path / "agent.py"
    path.write_text(edited((LOG, 'home(folder, user_id) / "log"')), "utf-8")
    assert main(["audit", f"{path}:reply", "--only", "threads"]) == 1
    printed = capsys.readouterr().out
    assert "What the model saw" in printed and "notebooks/02-whose-conversation.ipynb" in printed
