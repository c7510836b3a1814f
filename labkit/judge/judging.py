"""Running an exercise's scenario on a learner's answer."""

import os
from collections.abc import Mapping

from ..notebook.source import Cell
from ..process.launcher import Launcher, default_launcher
from ..process.limits import Limits
from .labs import Exercise, Lab, Scenario
from .program import Setup
from .results import Evidence, Failure, Result
from .trial import Trial

UNUSABLE = "The check could not use what your code returned or stored. Compare it with the task's text."
_FRAMEWORKS = {"agno": "Agno", "sdk": "the Agents SDK"}


def _require_framework(trial: Trial) -> None:
    """The User-Agent header tells the frameworks apart, so one answer can't earn both exercises."""
    used = "sdk" if any(request.from_sdk for request in trial.mock.requests) else "agno"
    if trial.framework and trial.mock.requests and used != trial.framework:
        trial.fail(
            f"This exercise is to be solved with {_FRAMEWORKS[trial.framework]}.",
            found=f"the requests {'came' if used == 'sdk' else 'did not come'} from the Agents SDK",
        )


def _play(scenario: Scenario, trial: Trial) -> Failure | None:
    try:
        scenario(trial)
        _require_framework(trial)
    except Failure as failure:
        return failure
    except Exception as error:
        if not trial.program.started:  # Nothing of the learner's has run, so the fault is not theirs.
            raise
        return Failure("wrong", Evidence(UNUSABLE, {"Found": f"{type(error).__name__}: {error}"}))
    return None


def judge(
    lab: Lab,
    exercise: Exercise,
    answers: Mapping[str, Cell],
    *,
    scenario: Scenario | None = None,
    seed: str | None = None,
    launcher: Launcher | None = None,
    limits: Limits | None = None,
) -> Result:
    """Run the exercise's check, or another scenario. The seed defaults to COURSE_SEED, or else "0"."""
    for name in exercise.cells:
        if name not in answers:
            story = f"There is no answer for `{name}`: a code cell that starts with `# answer: {name}`."
            return Result(exercise.id, exercise.points, "missing", Evidence(story))
    cells = lab.given() + [answers[name] for name in exercise.cells]
    seed = f"{os.environ.get('COURSE_SEED', '0') if seed is None else seed}/{lab.name}/{exercise.id}"
    setup = Setup(cells, exercise.defines, launcher or default_launcher(), limits or Limits())
    with Trial(setup, exercise.framework, seed) as trial:
        failure = _play(scenario or exercise.check, trial)
    result = Result(exercise.id, exercise.points, "passed", None, trial.scenes, trial.program.output)
    if failure:
        own = exercise.cells[-1]
        unchanged = failure.status != "timed-out" and lab.is_starter(own, answers[own].source)
        result.status, result.evidence = "unchanged" if unchanged else failure.status, failure.evidence
        for name in exercise.after:
            if lab.is_starter(name, answers[name].source):
                failure.evidence.findings["First"] = (
                    f"repair `{name}`: this builds on it, and it is unchanged"
                )
        if trial.program.skipped:
            failure.evidence.findings["Skipped"] = "; ".join(trial.program.skipped)
    return result
