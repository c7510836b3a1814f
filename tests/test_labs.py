"""Every lab: the starter fails, the solution passes, and each attempt in attempts/ is judged rightly."""

import pytest
from attempts import listed, source_of
from support import solved, starters

from labkit.authoring.build import build_lab, solution_names
from labkit.content import lab_names
from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.notebook.source import Cell
from labkit.views.report import report, scene


def attempts_of(name):
    return listed(name)["attempt"]


EXERCISES = [
    pytest.param(n, one.id, id=f"{n}-{one.id}") for n in lab_names() for one in load_lab(n).exercises
]
ATTEMPTS = [
    pytest.param(n, a, id=f"{n}-{a['exercise']}-{a['name']}") for n in lab_names() for a in attempts_of(n)
]


def assert_fails_as_listed(result, expected, told):
    """A crash may break no rule in particular. Any other failure quotes the one that it broke."""
    assert expected["says"] in result.evidence.text(), told
    assert result.evidence.broke == expected.get("breaks", ""), f"broke {result.evidence.broke!r}. {told}"
    assert result.evidence.sentence or result.status == "crashed", told


@pytest.mark.parametrize("name", solution_names())
def test_released_lab_is_up_to_date(name):
    assert build_lab(name, write=False) == []


@pytest.mark.parametrize(("name", "exercise_id"), EXERCISES)
def test_solution_passes(name, exercise_id, seeds):
    lab = load_lab(name)
    for seed in seeds:
        result = judge(lab, lab.exercise(exercise_id), solved(name), seed=seed)
        assert result.status == "passed", f"seed {seed}: {report(result).text}\n{result.output}"


@pytest.mark.parametrize(("name", "exercise_id"), EXERCISES)
def test_starter_fails_on_its_own_pitfall(name, exercise_id, seeds):
    lab = load_lab(name)
    exercise = lab.exercise(exercise_id)
    own = exercise.cells[-1]
    for seed in seeds:
        result = judge(lab, exercise, solved(name) | {own: starters(name)[own]}, seed=seed)
        told = f"seed {seed}: {report(result).text}"
        assert result.status == "unchanged", told
        assert_fails_as_listed(result, listed(name)["starter"][exercise_id], told)


@pytest.mark.parametrize(("name", "exercise_id"), EXERCISES)
def test_symptom_is_drawn_from_the_released_lab(name, exercise_id):
    lab = load_lab(name)
    exercise = lab.exercise(exercise_id)
    result = judge(lab, exercise, starters(name), scenario=exercise.symptom)
    assert result.scenes or result.evidence
    assert all(scene(one).html for one in result.scenes)
    assert result.status != "unjudged", result.evidence.text()


@pytest.mark.parametrize(("name", "exercise_id"), EXERCISES)
def test_exercise_has_hints_and_attempts(name, exercise_id):
    hints = load_lab(name).exercise(exercise_id).hints
    verdicts = [one.get("right", False) for one in attempts_of(name) if one["exercise"] == exercise_id]
    assert len(set(filter(str.strip, hints))) == 3
    assert verdicts.count(False) >= 3
    assert verdicts.count(True) >= 1


@pytest.mark.parametrize("name", lab_names())
def test_lab_is_worth_ten_points_and_the_capstone_thirty(name):
    assert load_lab(name).max_score == (30 if name == "lab21" else 10)


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "attempt"), ATTEMPTS)
def test_attempt(name, attempt, seeds):
    lab = load_lab(name)
    exercise = lab.exercise(attempt["exercise"])
    own = exercise.cells[-1]
    answers = solved(name) | {own: Cell("the attempt", source_of(attempt, name, own))}
    for seed in seeds:
        result = judge(lab, exercise, answers, seed=seed)
        told = f"seed {seed}: {report(result).text}\n{result.output}"
        if attempt.get("right"):
            assert result.status == "passed", told
        else:
            assert result.status in ("wrong", "crashed"), told
            assert_fails_as_listed(result, attempt, told)


def test_a_failure_names_the_unchanged_cell_that_it_builds_on():
    lab = load_lab("lab11")
    for core, named in ((starters("lab11"), True), (solved("lab11"), False)):
        result = judge(lab, lab.exercise("sdk"), starters("lab11") | {"core": core["core"]})
        assert ("repair `core`" in result.evidence.text()) == named


JUNK = """
import functools, inspect

def _returning(function, junk):
    async def later(*args, **kwargs):
        await function(*args, **kwargs)
        return junk

    def now(*args, **kwargs):
        function(*args, **kwargs)
        return junk

    return functools.wraps(function)(later if inspect.iscoroutinefunction(function) else now)

if inspect.isfunction({name}):
    {name} = _returning({name}, {junk!r})
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize("junk", [None, 7, "text", [None], [{}], {"id": []}], ids=repr)
@pytest.mark.parametrize(("name", "exercise_id"), EXERCISES)
def test_a_value_of_the_wrong_shape_is_no_fault_of_the_check(name, exercise_id, junk):
    lab = load_lab(name)
    exercise = lab.exercise(exercise_id)
    own = exercise.cells[-1]
    for function in exercise.defines:
        source = solved(name)[own].source + JUNK.format(name=function, junk=junk)
        result = judge(lab, exercise, solved(name) | {own: Cell("the attempt", source)})
        assert result.status != "unjudged", f"{function}: {result.evidence.text()}"
