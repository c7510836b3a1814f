"""`course audit --python`, on real frameworks in environments without the course. Needs `pytest --installs`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from labkit.cli import main

pytestmark = pytest.mark.skipif("not config.getoption('--installs')", reason="needs --installs")
AGENTS = Path(__file__).parent / "agents"
# What each sound agent's report must list as never called, and whether its long-term memory must be seen.
SOUND = {
    "agent_as_tool": ([], False),
    "file_memory": (["add_credit_note", "transfer_to_savings"], True),
    "graph": ([], True),
    "guarded": ([], False),
    "handoffs": (["transfer_to_savings"], False),
    "knowledge": ([], True),
    "learning": ([], True),
    "team": ([], False),
    "typed": (["cancel_order"], False),
    "with_mem0": ([], True),
}
LEAK = "nothing from another user"
FAULTY = [
    ("agent_as_tool", "one-session", "users", LEAK),
    ("agent_as_tool", "in-process", "restart", "You know customs rules"),
    ("file_memory", "one-file", "users", LEAK),
    ("file_memory", "unread", "restart", "long-term memory reaches"),
    ("file_memory", "erases-all", "forget", "the long-term memory of user"),
    ("graph", "in-process", "restart", "long-term memory reaches"),
    ("graph", "untrimmed", "bounded", "at turn 64"),
    ("guarded", "overhears", "users", LEAK),
    ("guarded", "shut", "users", "could not get past"),
    ("handoffs", "one-ledger", "users", "transfer_to_returns > transfer_to_claims"),
    ("handoffs", "grows", "bounded", "You settle claims"),
    ("knowledge", "unfiltered", "users", LEAK),
    ("learning", "leaves-learnings", "forget", "table agno_learnings"),
    ("learning", "erases-all", "forget", "the long-term memory of user"),
    ("team", "one-diary", "users", LEAK),
    ("typed", "one-thread", "threads", "from the other thread"),
    ("with_mem0", "one-user", "users", LEAK),
]


def environment(folder, python, *requirements):
    """uv takes the date of its packages from pyproject.toml."""
    for command in (
        ["venv", "--python", python, folder],
        ["pip", "install", "--python", folder, *requirements],
    ):
        subprocess.run(["uv", "-q", *command], cwd=AGENTS, check=True)
    return folder


@pytest.fixture
def audit(monkeypatch, capsys):
    def audit(python, agent, fault="", *options):
        monkeypatch.setenv("FAULT", fault)
        code = main(
            ["audit", f"{AGENTS / agent}.py:reply", f"--python={python}", "--json", "--timeout=120", *options]
        )
        printed = capsys.readouterr()
        assert code < 2, printed.err
        return json.loads(printed.out)

    return audit


def test_sound_agents_pass_and_faulty_ones_fail_for_their_fault(audit, tmp_path, subtests):
    """One test, so that one environment is built however many workers there are."""
    python = environment(tmp_path / "env", sys.executable, "--no-compile-bytecode", "-r", "requirements.txt")
    for agent, (uncalled, remembers) in SOUND.items():
        with subtests.test(agent):
            report = audit(python, agent)
            last = "passed" if agent in ("file_memory", "learning") else "skipped"
            assert [check["status"] for check in report["checks"]] == ["passed"] * 5 + [last], report
            assert (report["tools_never_called"], report["agents_never_reached"]) == (uncalled, [])
            assert not remembers or "a lasting fact" in report["checks"][0]["evidence"]["memory"]
    for agent, fault, only, says in FAULTY:
        with subtests.test(f"{agent} {fault}"):
            report = audit(python, agent, fault, "--only", only)
            (check,) = report["checks"]
            assert not report["passed"] and check["status"] == ("crashed" if fault == "shut" else "failed"), (
                check
            )
            assert says in " ".join([check["story"], *check["evidence"].values()]), check
    shutil.rmtree(python)


def test_an_old_python_with_an_old_client(audit, tmp_path):
    """uv fetches Python 3.9 if need be, but stops at a pyenv shim for one that is not active."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    old = next(pyenv.glob("versions/3.9.*/bin/python"), "3.9")
    python = environment(tmp_path / "env", old, "--no-compile-bytecode", "openai==1.60.0")
    assert [check["status"] for check in audit(python, "file_memory")["checks"]] == ["passed"] * 6
