"""Our faults are not judged. Wording, side calls and the kind of an exception never change a verdict."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from support import filled_in, save, solved

from labkit.cli import main
from labkit.commands import check as check_command
from labkit.grading import Service
from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.notebook.source import Cell
from labkit.process.launcher import ForkLauncher, Launcher
from labkit.process.limits import Limits
from labkit.views.report import report
from labkit.views.scorecard import draw_scorecard
from labkit.workspace.progress import verdicts

LAB = load_lab("lab01")
AGNO, SDK = (solved("lab01")[name].source for name in ("agno", "sdk"))


def verdict(source=SDK, exercise="sdk", **options):
    return judge(LAB, LAB.exercise(exercise), {exercise: Cell("In[7]", source)}, **options)


def hello(t):
    return t.program.call("reply", t.folder, "mei", "one", "Hello.")


def typo_in_the_scenario(t):
    return hello(t).lats


def typo_in_a_skill(t):
    t.mock.skill(lambda prompt: prompt.lats)
    hello(t)


def typo_in_a_service(t):
    class Bank(Service):
        def pay(self):
            return self.lats

    def driver(answer, bank):
        bank.pay()

    t.program.run(driver, Bank())


def typo_in_a_driver(t):
    def driver(answer):
        return lats  # noqa: F821

    t.program.run(driver)


@pytest.mark.parametrize(
    "scenario", [typo_in_the_scenario, typo_in_a_skill, typo_in_a_service, typo_in_a_driver]
)
def test_a_fault_in_a_grader_is_not_judged(scenario):
    result = verdict(scenario=scenario)
    assert (result.status, result.score) == ("unjudged", None)
    assert "lats" in result.evidence.findings["Found"] and ", line " in result.evidence.findings["Where"]
    assert "Not judged" in draw_scorecard("Lab", [("SDK", result)]).text


def test_a_fault_records_nothing_and_scores_nothing(tmp_path, monkeypatch, capsys):
    broken = replace(LAB, exercises=[replace(LAB.exercises[0], check=typo_in_the_scenario), LAB.exercises[1]])
    monkeypatch.setattr(check_command, "load_lab", lambda name: broken)
    (tmp_path / "notebooks").mkdir()
    path = save(filled_in("lab01", agno=AGNO, sdk=SDK), tmp_path / "labs/lab01/lab01.ipynb")
    assert main(["check", str(path), "--json"]) == 2
    (scores,) = json.loads(capsys.readouterr().out)
    assert [scores["score"], *(one["score"] for one in scores["exercises"])] == [None, None, 5]
    assert verdicts(tmp_path, "lab01") == {"sdk": "passed"}


@pytest.mark.parametrize("kind", [Launcher, ForkLauncher])
def test_a_library_that_does_not_load_is_not_judged(kind, tmp_path, monkeypatch):
    (tmp_path / "pydantic_core.py").write_text("raise ImportError('DLL load failed')", "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with closing(kind()) as launcher:
        result = verdict(launcher=launcher)
    assert result.status == "unjudged" and "DLL load failed" in result.evidence.text()


@pytest.mark.thorough
def test_a_fork_that_dies_gives_way_to_spawn_and_slow_imports_cost_the_answer_nothing(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os\nos.register_at_fork(after_in_child=lambda: os._exit(6))", "utf-8"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with closing(ForkLauncher()) as launcher:
        result = verdict(AGNO, "agno", scenario=hello, launcher=launcher, limits=Limits(seconds=1))
    assert result.status == "passed", report(result).text


def test_what_the_mock_cannot_do_is_not_judged():
    searching = SDK.replace('name="assistant"', 'name="a", tools=[__import__("agents").WebSearchTool()]')
    assert verdict(searching).status == "unjudged"


SIDE_CALL = """
    from openai import OpenAI
    asked = [{"role": "system", "content": "Name the topic."}, {"role": "user", "content": text}]
    OpenAI().chat.completions.create(model="gpt-4o-mini", messages=asked)
"""
RIGHT = {
    "asks for a summary": lambda source: source.replace("You help", "Summarize shipping rules for"),
    "sounds like compaction": lambda source: source.replace(
        "You help", "You maintain the running summary for"
    ),
    "side call before": lambda source: source.replace("-> str:\n", f"-> str:{SIDE_CALL}"),
    "side call after": lambda source: source.replace("\n    return ", f"{SIDE_CALL}    return "),
}


@pytest.mark.parametrize("kind", RIGHT)
@pytest.mark.parametrize("exercise", ["agno", "sdk"])
def test_wording_and_side_calls_change_no_verdict(exercise, kind):
    source = solved("lab01")[exercise].source
    assert RIGHT[kind](source) != source
    result = verdict(RIGHT[kind](source), exercise)
    assert result.status == "passed", report(result).text


@pytest.mark.parametrize("exercise", ["agno", "sdk"])
def test_plain_openai_code_earns_neither_exercise(exercise):
    source = f"import agno.agent, agents\ndef reply(folder, user_id, thread_id, text):{SIDE_CALL}"
    result = verdict(source, exercise, scenario=hello)
    assert (result.status, result.evidence.broke) == ("wrong", "framework")


def test_a_subclass_counts_as_the_named_exception():
    calls = []
    source = "class Stale(ValueError): pass\ndef reply(): raise Stale"
    verdict(source, scenario=lambda t: calls.append(t.program.attempt("reply")))
    assert calls[0].raised("ValueError") and not calls[0].raised("KeyError")


def test_a_failure_quotes_its_sentence_wherever_it_is_shown():
    result = verdict(SDK.replace("SQLiteSession(thread_id,", "SQLiteSession(user_id,"))
    sentence = LAB.rules[result.evidence.broke]
    assert "nother thread" in sentence
    assert sentence in report(result).text and sentence in draw_scorecard("Lab", [("SDK", result)]).html


def test_prints_are_shown_across_restarts_and_on_a_pass():
    result = verdict(SDK.replace("-> str:\n", "-> str:\n    print('got', text[:8])\n"))
    assert result.status == "passed"
    assert result.output.startswith("got My order") and "a new process" in result.output
    assert "got My order" in report(result).html
