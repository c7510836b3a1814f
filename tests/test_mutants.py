"""Every small change to a solution fails a check, or is listed as harmless with the reason."""

from functools import cache

import pytest
from attempts import listed
from mutants import mutants
from support import solved

from labkit.content import lab_names
from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.notebook.source import Cell
from labkit.process.limits import Limits


@cache
def mutants_of(name):
    """Each one's cell and source, by label."""
    cells = solved(name).items()
    return {
        f"{cell} {label}": (cell, text) for cell, one in cells for label, text in mutants(one.source).items()
    }


def harmless(name):
    return {label for group in listed(name)["harmless"] for label in group["mutants"]}


def pytest_generate_tests(metafunc):
    if "label" in metafunc.fixturenames:
        names = lab_names() if metafunc.config.getoption("--exhaustive") else []
        cases = [(name, label) for name in names for label in mutants_of(name) if label not in harmless(name)]
        metafunc.parametrize(("name", "label"), cases)


def test_each_kind_of_change_is_made():
    source = "def f(a_id, b_id):\n    if a_id and n < 3:\n        g(b_id, keep=True)"
    bodies = {" ".join(text.split()[3:]) for text in mutants(source).values()}
    assert {
        "pass",
        "if not (a_id and n < 3): g(b_id, keep=True)",
        "if a_id: g(b_id, keep=True)",
        "if a_id and n <= 3: g(b_id, keep=True)",
        "if a_id and n < 6: g(b_id, keep=True)",
        "if a_id and n < 3: g(a_id, keep=True)",
        "if a_id and n < 3: g(b_id)",
        "if a_id and n < 3: g(b_id, keep=False)",
    } <= bodies


@pytest.mark.parametrize("name", lab_names())
def test_what_is_listed_as_harmless_is_a_mutant_and_has_a_reason(name):
    assert harmless(name) <= set(mutants_of(name))
    assert all(group["why"] for group in listed(name)["harmless"])


@pytest.mark.exhaustive
def test_a_mutant_fails(name, label):
    lab, (cell, source) = load_lab(name), mutants_of(name)[label]
    answers = solved(name) | {cell: Cell("the mutant", source)}
    for exercise in (one for one in lab.exercises if one.cells[-1] == cell):
        result = judge(lab, exercise, answers, limits=Limits(seconds=3))
        assert result.status != "unjudged", result.evidence.text()
        if result.status != "passed":
            return
    pytest.fail(f"It survives: {label}", pytrace=False)
