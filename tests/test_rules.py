"""Each requirement in a lab's text has a check and a wrong attempt, and each check has its sentence."""

import ast
import re

import pytest
from attempts import listed

from labkit.content import ROOT, lab_names
from labkit.inventory import lab_files
from labkit.judge.labs import load_lab
from labkit.notebook.reading import Notebook, NotebookCell
from labkit.notebook.rules import rules_in

every_lab = pytest.mark.parametrize("name", lab_names())


def calls_in(path):
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return [node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)]


def test_a_rule_runs_from_the_mark_or_the_bullet_before_it():
    text = (
        "Not this.\n\nReturn it. <!-- rule: a -->\n\n- Keep **`x`**,\n  whole. <!-- rule: b -->"
        " Once. <!-- rule: c -->\n"
        "- Free.\n\n| Call | Does |\n|---|---|\n| `f()` | Pays <!-- rule: d --> |"
    )
    found = rules_in(Notebook([NotebookCell("", "markdown", text)], {}))
    assert found == [("a", "Return it."), ("b", "Keep `x`, whole."), ("c", "Once."), ("d", "`f()`: Pays")]


@every_lab
def test_each_rule_is_named_once_and_has_words(name):
    found = rules_in(load_lab(name).released)
    assert len(found) == len(dict(found)) and all(len(words) > 10 for _, words in found)


@every_lab
def test_each_bullet_of_the_task_is_a_rule(name):
    text = "\n\n".join(cell.source for cell in load_lab(name).released.cells if cell.kind == "markdown")
    bullets = re.findall(r"^- .*(?:\n  +\S.*)*", text, re.M)
    assert [bullet for bullet in bullets if not bullet.rstrip().endswith("-->")] == []


@every_lab
def test_each_rule_has_a_wrong_attempt_that_breaks_it(name):
    """The engine checks the framework, alike in every lab: see test_faults.py."""
    lab = load_lab(name)
    broken = {one["breaks"] for one in listed(name)["attempt"] if "breaks" in one}
    assert set(lab.rules) == broken | {"framework" for one in lab.exercises if one.framework}


@every_lab
def test_each_starter_has_a_pitfall(name):
    pitfalls = listed(name)["starter"]
    assert set(pitfalls) == {one.id for one in load_lab(name).exercises}
    assert all(one["breaks"] in load_lab(name).rules and one["says"] for one in pitfalls.values())


@pytest.mark.parametrize(
    "path", sorted((ROOT / "graders").rglob("*.py")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_each_check_names_a_rule(path):
    fails = [call for call in calls_in(path) if call.func.attr == "fail"]
    assert [call.lineno for call in fails if "broke" not in {word.arg for word in call.keywords}] == []


@every_lab
def test_each_rule_that_a_check_names_is_in_the_text(name):
    own = [
        path
        for path in lab_files(ROOT, name)
        if path.suffix == ".py" and name in path.relative_to(ROOT).as_posix()
    ]
    nodes = [node for path in own for node in ast.walk(ast.parse(path.read_bytes()))]
    named = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "broke"]
    named += [call.args[0] for path in own for call in calls_in(path) if call.func.attr == "checking"]
    assert {one.value for one in named if isinstance(one, ast.Constant)} <= set(load_lab(name).rules)
