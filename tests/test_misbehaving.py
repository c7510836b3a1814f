"""Answers that misbehave cost one exercise and get a plain message. Harmless habits cost nothing."""

import textwrap

import pytest
from support import solved, starters

from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.notebook.source import Cell
from labkit.process.limits import Limits
from labkit.views.report import report

LAB = load_lab("lab01")
RIGHT = solved("lab01")["sdk"].source
LIMITS = Limits(seconds=1.5, memory=400 * 2**20)


def verdict(source, exercise="sdk", limits=None):
    return judge(LAB, LAB.exercise(exercise), {exercise: Cell("In[7]", source)}, limits=limits)


def inside(lines):
    """The right answer, with `lines` at the start of `reply`."""
    return RIGHT.replace("-> str:\n", "-> str:\n" + "".join(f"    {line}\n" for line in lines.split("\n")))


MISBEHAVING = {
    "loops": (inside("while True: pass"), "timed-out", "still running"),
    "loops at load": (RIGHT + "\nwhile True: pass", "timed-out", "still running"),
    "sleeps and ignores signals": (
        inside("import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\ntime.sleep(999)"),
        "timed-out",
        "still running",
    ),
    "sys.exit": (RIGHT + "\nimport sys; sys.exit(0)", "crashed", "exits the program"),
    "exit": (inside("exit()"), "crashed", "exits the program"),
    "os._exit": (inside("import os; os._exit(0)"), "crashed", "ended its own process"),
    "input": (inside("input('name? ')"), "crashed", "calls input()"),
    "breakpoint": (inside("breakpoint()"), "crashed", "calls breakpoint()"),
    "syntax": (RIGHT + "\ndef broken(:", "crashed", "def broken(:"),
    "null byte": (RIGHT + "\0", "crashed", "null bytes"),
    "recursion": (RIGHT + "\ndef down(): down()\ndown()", "crashed", "RecursionError"),
    "memory at once": (inside("b'x' * 2**33"), "crashed", "400 MiB of memory"),
    "memory by degrees": (
        inside("held = []\nwhile True: held.append(b'x' * 2**23)"),
        "crashed",
        "400 MiB of memory",
    ),
    "floods": (inside("while True: print('x' * 999)"), "crashed", "more than 4 MiB"),
    "returns a flood": (inside("return 'x' * 2**23"), "crashed", "more than 4 MiB"),
    "raises": (inside("1 / 0"), "crashed", "In[7], line 11: 1 / 0"),
    "leans on another cell": (inside("print(DB_FILE)"), "crashed", "move it into this cell"),
    "renames reply": (RIGHT.replace("def reply", "def answer"), "crashed", "does not define it"),
    "never asks the model": (inside("return 'DE-48213'"), "wrong", "without asking the model"),
    "calls another address": (
        inside("import httpx2, openai\nraise openai.APIConnectionError(request=httpx2.Request('POST', '/'))"),
        "crashed",
        "No request reached the mock",
    ),
    "returns the result object": (RIGHT.replace(".final_output", ".new_items[:0]"), "wrong", "must return"),
    "uses the other framework": (solved("lab01")["agno"].source, "wrong", "solved with the Agents SDK"),
}
HARMLESS = {
    "warns and prints": inside("import sys, warnings\nwarnings.warn('old')\nprint('调试', file=sys.stderr)"),
    "magics": "%%time\n%pip install x\n!ls\nfiles = !ls\n"
    + inside("%time x = 1\nPath?")
    + '\nNOTE = """\n%d\n"""',
    "magics from an exported script": "get_ipython().run_line_magic('load_ext', 'autoreload')\n"
    + inside("get_ipython().system('ls')"),
    "a shell line's output from an exported script": "files = get_ipython().getoutput('ls')\n" + RIGHT,
    "indented as a whole": textwrap.indent("%autoawait on\n" + RIGHT, "  ").replace("\n", "\r\n"),
    "demo call": RIGHT + "\nprint(await reply(Path('nowhere'), 'mei', 't', 'hi'))",
    "demo through main": RIGHT
    + "\nimport asyncio\nasync def main(): await reply(Path('.'), 'a', 'b', 'c')\nasyncio.run(main())",
    "demo with names from other cells": RIGHT
    + "\nresult = await reply(folder, 'a', 'b', 'c')\nprint(result)\ncheck('sdk')",
    "top-level await": "import asyncio\nawait asyncio.sleep(0)\n"
    + RIGHT
    + "\nawait Runner.run(agent, 'warm up')",
    "dataclass and future import": "from __future__ import annotations\nfrom dataclasses import dataclass\n"
    "@dataclass\nclass Key:\n    user: Later\n" + RIGHT,
    "windows line ends": RIGHT.replace("\n", "\r\n"),
    "leaves a thread running": RIGHT
    + "\nimport threading, time\nthreading.Thread(target=time.sleep, args=[999]).start()",
}


@pytest.mark.parametrize("kind", MISBEHAVING)
def test_a_misbehaving_answer_gets_a_plain_message(kind):
    source, status, message = MISBEHAVING[kind]
    result = verdict(source, limits=LIMITS if status == "timed-out" else Limits(memory=LIMITS.memory))
    text = report(result).text
    assert (result.status, result.score) == (status, 0), text
    assert message in text
    assert "Traceback" not in text and "labkit" not in text


@pytest.mark.parametrize("kind", HARMLESS)
def test_a_harmless_habit_costs_nothing(kind):
    result = verdict(HARMLESS[kind])
    assert result.status == "passed", report(result).text


def test_the_starter_is_unchanged_whatever_comments_it_gains():
    starter = starters("lab01")["sdk"].source
    assert verdict(f"{starter}\n\n# to do").status == "unchanged"
    assert verdict(f"{starter}\nx = 1").status == "wrong"


def test_a_missing_cell_is_told_apart():
    assert judge(LAB, LAB.exercise("sdk"), {}).status == "missing"


def test_what_an_answer_prints_is_offered_with_the_failure():
    assert "got this far" in report(verdict(inside("print('got this far')\n1 / 0"))).html


def test_an_answer_inherits_no_secret(monkeypatch):
    from labkit.process.launcher import default_launcher

    monkeypatch.setenv("OPENAI_API_KEY", "sk-real")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "sk-real")
    assert "sk-real" not in default_launcher().environment().values()
