"""`course audit`, on the course's own answers and on agents with one known fault each."""

import json
import os

import pytest
from support import course, starters

from labkit.audit.findings import CHECKS, ON_REQUEST, audit, loaded
from labkit.audit.subject import Target
from labkit.audit.tools import kind_of
from labkit.cli import main
from labkit.content import CourseError, lesson_paths, solution_path
from labkit.notebook.reading import read_notebook

# A correct agent with no library, so that it starts at once. Its store is files, and its memory crosses threads.
AGENT = """\
import json, os, shutil, urllib.request

def post(path, **body):
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode())
    return json.load(urllib.request.urlopen(request))

def chat(messages, **options):
    return post("/chat/completions", model="m", messages=messages, **options)["choices"][0]["message"]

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
    said = chat(messages, **options)
    for call in said.get("tool_calls", []):
        write(notes, read(notes) + [json.loads(call["function"]["arguments"])["fact"]])
    write(log, read(log) + new + [{"role": "assistant", "content": said["content"] or "Saved."}])
    return said["content"]

def forget(folder, user_id):
    shutil.rmtree(home(folder, user_id))
"""
LOG = "home(folder, user_id) / thread_id.encode().hex()"
ERASE = "shutil.rmtree(home(folder, user_id))"
OWN_CLIENT = """
import agents, openai
from agents.tracing.processors import default_exporter, default_processor

client = openai.OpenAI(base_url={0!r})
default_exporter().endpoint = {0!r} + "/responses"

def chat(messages, **options):
    with agents.trace("chat"):
        said = client.chat.completions.create(model="m", messages=messages, **options)
    default_processor().force_flush()
    return said.choices[0].message.to_dict()
"""
FIRST_LINE = "    notes ="
SAFE_WRITE = "new = path.with_name(os.urandom(8).hex()); new.write_text(json.dumps(value)); new.replace(path)"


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
        chosen = [check for check in CHECKS + ON_REQUEST if check.id in only] or CHECKS
        with loaded(Target(tmp_path / name, function, seconds=seconds)) as agent:
            return {one.check.id: f"{one.status}: {one.evidence.text()}" for one in audit(agent, chosen)}

    return run


def statuses(found):
    return {check: text.split(":")[0] for check, text in found.items()}


def test_every_check_names_a_lesson_that_exists():
    assert {check.lesson for check in CHECKS + ON_REQUEST} <= {path.stem for path in lesson_paths()}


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
        (
            "restart",
            "long-term memory reaches",
            [('home(folder, user_id) / "notes"', 'home(folder, user_id) / f"notes{os.getpid()}"')],
        ),
        (
            "forget",
            "the long-term memory of user",
            [(ERASE, f"{ERASE}; [p.unlink() for p in folder.glob('*/notes')]")],
        ),
        ("ids", ":thread", [(LOG, 'folder / f"{user_id}:{thread_id}".encode().hex()')]),
        ("bounded", "at turn 64", [("[-4:]", ""), ('return said["content"]', "return None")]),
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
            'for call in said.get("tool_calls", []):',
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


def guarded(question, passes):
    """The agent, behind a guardrail that is sent the history too."""
    guard = f"    verdict = chat([{question}, *messages[1:]])['content']\n"
    return edited(("    options =", f"{guard}    if not {passes}:\n        return 'Sorry.'\n    options ="))


SCREEN = {"role": "system", "content": "Screen this. Say BLOCK or ALLOW."}
CONFIGURE = """
def configure(mock):
    mock.skill(lambda prompt: "sesame" if prompt.system.startswith("Screen") else None)
"""


def test_a_guardrail_is_passed_or_named_and_never_counts_as_the_agent(run):
    assert run(guarded(SCREEN, "verdict == 'ALLOW'"), "restart")["restart"].startswith("passed")
    shut = guarded(SCREEN, "verdict == 'sesame'")
    first, *rest = run(shut).values()
    assert first.startswith("crashed") and "could not get past" in first and "passed" not in "".join(rest)
    assert run(shut + CONFIGURE, "restart")["restart"].startswith("passed")
    amnesiac = guarded(SCREEN, "True").replace("chat(messages, **options)\n", "chat(new, **options)\n")
    assert "does not hold it" in run(amnesiac, "restart")["restart"]


@pytest.mark.parametrize(
    "call", ["post('/moderations')", "post('/embeddings', model='e', input='')", "chat([])"]
)
def test_a_swallowed_refusal_is_no_pass(run, call):
    swallowed = f"    try: {call}\n    except OSError: pass\n{FIRST_LINE}"
    assert run(edited((FIRST_LINE, swallowed)), "users")["users"].startswith("crashed: The API refused")


def test_a_card_number_is_found_unless_it_is_masked(run):
    assert "no card number in `folder`" in run(AGENT, "card")["card"].partition("failed")[2]
    masked = edited((FIRST_LINE, "    import re; text = re.sub(PATTERN, '[card]', text)\n" + FIRST_LINE))
    assert run(masked + "PATTERN = '([0-9][ -]?){16}'", "card")["card"].startswith("passed")
    assert run(masked + "PATTERN = '([0-9] ?){16}'", "card")["card"].startswith("failed")


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("locked", [True, False])
def test_two_messages_at_once_lose_a_turn_without_a_lock(run, kind, locked):
    source = edited(
        ("    new =", "    old = read(log)\n    new ="), ("write(log, read(log)", "write(log, old")
    )
    call = "turn(*args)" if kind == "def" else "await asyncio.to_thread(turn, *args)"
    source += f"""
import asyncio, contextlib, threading
plain, lock = reply, {"threading.Lock()" if locked else "contextlib.nullcontext()"}
def turn(*args):
    with lock:
        return plain(*args)
{kind} reply(*args):
    return {call}
"""
    source = source.replace('path.write_text(json.dumps(value), "utf-8")', SAFE_WRITE)
    found = run(source, "concurrent")["concurrent"]
    assert found.startswith("passed") if locked else "is lost" in found, found


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("save", "remember save_user_preference writeNote upsert_memory"),
        ("recall", "recall search_knowledge_base get_chat_history memory_search read_notes"),
        ("other", "transfer_to_savings add_credit_note recall_product record_factory_order delete_memory"),
        ("other", "get_and_clear_memories read_file get_order_history save_team_memory"),
    ],
)
def test_only_a_tool_for_memory_is_called_for_its_name(kind, names):
    assert {name: kind_of({"name": name}) for name in names.split()} == dict.fromkeys(names.split(), kind)


@pytest.mark.parametrize(
    ("options", "more", "status"),
    [
        ([], "", "passed"),
        (["--on", "prefer to ship with (?P<fact>K.+)", "jot"], "", "failed"),
        ([], "def configure(mock):\n    mock.on('always.*', 'jot', lambda m, p: {'fact': m[0]})", "failed"),
        ([], "def configure(logger):\n    raise SystemExit", "passed"),
    ],
)
def test_an_unknown_tool_is_listed_until_a_rule_calls_it(tmp_path, capsys, options, more, status):
    shared = edited(('"remember"', '"jot"'), ('home(folder, user_id) / "notes"', 'folder / "notes"'))
    (tmp_path / "agent.py").write_text(shared + more, "utf-8")
    main(["audit", f"{tmp_path / 'agent.py'}:reply", "--json", "--only=users", *options])
    report = json.loads(capsys.readouterr().out)
    assert report["checks"][0]["status"] == status
    assert report["tools_never_called"] == (["jot"] if status == "passed" else [])


@pytest.mark.thorough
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


@pytest.mark.thorough
@pytest.mark.parametrize(("framework", "says"), [("agno", "so saving worked"), ("sdk", "it is in no file")])
def test_the_starters_of_lab01_forget_at_a_restart(run, framework, says):
    found = run(starters("lab01")[framework].source, "restart", "threads")
    assert found["restart"].startswith("failed") and says in found["restart"]
    # Agno's starter sends no history at all, so that it mixes none proves nothing.
    assert statuses(found)["threads"] == {"agno": "skipped", "sdk": "passed"}[framework]


@pytest.mark.thorough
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


@pytest.mark.thorough
@pytest.mark.parametrize("cell", ["assistant", "assistant-alternative"])
def test_the_capstone_solutions_pass(run, cell):
    found = run(read_notebook(solution_path("lab21")).cell(cell).source)
    assert set(statuses(found).values()) == {"passed"}, found
    assert "as long-term memory should" in found["threads"]


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("def reply(:", r"SyntaxError.*agent\.py, line 1"),
        ("import no_such_package", r"No module named 'no_such_package' \(agent\.py, line 1(?s:.*)--python"),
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


def test_a_python_that_is_not_there_exits_with_2(capsys):
    assert main(["audit", f"{__file__}:reply", "--python", "no/such/python"]) == 2
    assert "no Python at" in capsys.readouterr().err


@pytest.mark.thorough
def test_the_command_audits_a_package_and_stays_on_its_own_mock(tmp_path, mock):
    """`mock` stands for the real API, which both the environment and the user's code point at."""
    files = {
        "__init__.py": "",
        "prompt.txt": "Be brief.",
        "core.py": edited(("def home", f"{OWN_CLIENT.format(mock.url)}\ndef home")),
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
