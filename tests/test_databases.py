"""docs/databases.md, run as written against real servers."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from labkit.audit.findings import CHECKS, audit, loaded
from labkit.audit.subject import Target
from labkit.content import ROOT
from labkit.mock import Mock
from labkit.mock.server import listen

PAGE = (ROOT / "docs" / "databases.md").read_text("utf-8")
# The port on the page, the drivers, and what the server prints when it is ready.
SERVERS = {
    "PostgreSQL": ("5432", ("psycopg", "asyncpg"), "ready to accept connections"),
    "Redis": ("6379", ("redis",), "Ready to accept connections"),
    "MongoDB": ("27017", ("pymongo",), "Waiting for connections"),
}
SEARCHED = os.pathsep.join([*os.get_exec_path(), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])


def block(title):
    return re.search(rf"```python\n(# {title}\n.*?)```", PAGE, re.S)[1]


def lacking(what):
    (pytest.fail if os.environ.get("COURSE_REQUIRE_DATABASES") else pytest.skip)(f"{what} is not installed")


def commands(name, port):
    script = re.search(rf"^## {name}\n.*?```sh\n(.*?)```", PAGE, re.S | re.M)[1].replace(
        SERVERS[name][0], port
    )
    lines = map(shlex.split, script.splitlines())
    return [[shutil.which(program, path=SEARCHED) or lacking(program), *rest] for program, *rest in lines]


def wait_until_ready(process, log, words):
    deadline = time.monotonic() + 180
    while words not in (printed := log.read_text("utf-8", "replace")):
        assert process.poll() is None and time.monotonic() < deadline, printed[-3000:]
        time.sleep(0.1)


@pytest.fixture(scope="module", params=SERVERS)
def server(request):
    """The server's name and its port."""
    name = request.param
    for driver in SERVERS[name][1]:
        find_spec(driver) or lacking(driver)
    with listen() as free:
        port = str(free.getsockname()[1])
    *preparations, start = commands(name, port)
    # Pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = {"cwd": folder, "stdin": subprocess.DEVNULL, "env": os.environ | {"LC_ALL": "C"}}
        if name == "PostgreSQL" and os.name == "posix" and os.getuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        for command in preparations:
            subprocess.run(command, check=True, timeout=180, **options)
        log = Path(folder, "server.log")
        with (
            log.open("wb") as output,
            subprocess.Popen(start, stdout=output, stderr=output, **options) as process,
        ):
            try:
                wait_until_ready(process, log, SERVERS[name][2])
                yield name, port
            finally:
                process.terminate()


@pytest.mark.parametrize("framework", ["Agno", "Agents SDK"])
def test_the_agent_remembers_and_keeps_conversations_apart(server, framework, tmp_path):
    name, port = server
    store = block(f"{name}: {framework}")
    assert f"127.0.0.1:{SERVERS[name][0]}" in store
    path = tmp_path / "agent.py"
    path.write_text(store.replace(SERVERS[name][0], port) + block(f"The agent: {framework}"), "utf-8")
    chosen = tuple(check for check in CHECKS if check.id in ("restart", "users", "threads", "ids"))
    with loaded(Target(path, "reply", seconds=60)) as agent:
        findings = list(audit(agent, chosen))
    assert [one.status for one in findings] == ["passed"] * 4, [one.evidence.text() for one in findings]


USE_THE_VECTORS = """
import json

for number in range(5):
    remember("omar", f"m{number}", f"Carrier {number}")
for number, text in enumerate(["Carrier DHL", "Carrier UPS Berlin", "Carrier DPD Paris Lyon", "仓库在深圳"]):
    remember("mei", f"m{number}", text)
remember("mei", "m4", "Carrier GLS Rome Milan Turin")
found = [recall("mei", text) for text in ("Carrier?", "仓库在哪里？", "Weather?")]
remember("mei", "m0", "Weather reports")
found += [recall("mei", "DHL?"), recall("mei", "Weather?"), recall("omar", "Carrier 0")[:1]]
print(json.dumps(found))
"""


@pytest.mark.thorough
@pytest.mark.parametrize("server", ["PostgreSQL"], indirect=True)
@pytest.mark.parametrize("framework", ["Agno", "Agents SDK"])
def test_vectors_are_recalled_by_owner_and_follow_an_edit(server, framework):
    import psycopg

    _, port = server
    with psycopg.connect(f"postgresql://postgres@127.0.0.1:{port}/postgres") as db:
        if not db.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone():
            lacking("pgvector")
    script = block(f"Vectors: {framework}").replace(SERVERS["PostgreSQL"][0], port) + USE_THE_VECTORS
    with Mock() as mock:
        env = os.environ | {"OPENAI_BASE_URL": mock.url, "OPENAI_API_KEY": "mock", "no_proxy": "*"}
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    nearest = ["Carrier DHL", "Carrier UPS Berlin", "Carrier DPD Paris Lyon"]
    expected = [nearest, ["仓库在深圳"], [], [], ["Weather reports"], ["Carrier 0"]]
    assert json.loads(done.stdout.splitlines()[-1]) == expected, done.stdout
