"""Running an exercise's scenario on a learner's answer."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from ..notebook.source import Cell
from ..process.frameworks import AGNO_MARK
from ..process.launcher import Launcher, default_launcher
from ..process.limits import Limits
from .labs import Exercise, Lab, Scenario
from .program import Setup
from .results import Evidence, Failure, Fault, Result
from .trial import NEW_PROCESS, Trial

_FRAMEWORKS = {"agno": "Agno", "sdk": "the Agents SDK"}


def _wrong_framework(trial: Trial) -> Failure | None:
    """User-Agent tells the frameworks apart. A side call may use the plain `openai` client."""
    requests = trial.mock.requests
    sdk, agno = (
        any(one.from_sdk for one in requests),
        any(one.user_agent.endswith(AGNO_MARK) for one in requests),
    )
    used = "sdk" if sdk else "agno" if agno else ""
    if not trial.framework or not requests or used == trial.framework:
        return None
    found = {"Found": f"the requests came from {_FRAMEWORKS.get(used, 'the `openai` client alone')}"}
    story = f"This exercise is to be solved with {_FRAMEWORKS[trial.framework]}."
    return Failure("wrong", Evidence(story, found, broke="framework"))


def _verdict(scenario: Scenario, trial: Trial) -> Failure | None:
    try:
        scenario(trial)
    except Failure as failure:
        request = failure.evidence.request
        if request and request.code == "unsupported_by_mock":
            return Fault("the mock model", request.error)
        return failure
    return _wrong_framework(trial)


def _play(scenario: Scenario, trial: Trial) -> Failure | None:
    """A scenario checks the shape of all that it is given, so any exception in it is a fault of its own."""
    try:
        failure = _verdict(scenario, trial)
    except Exception as error:
        return Fault.of(error)
    finally:
        trial.abandon()
    return Fault.of(trial.mock.faults[0]) if trial.mock.faults else failure


def _play_all(stories: list[tuple[Scenario, Trial]], at_once: bool) -> tuple[list[Trial], Failure | None]:
    """The trials up to the first that failed, and its failure. Order decides which is first, and not time."""
    trials = [trial for _, trial in stories]
    plays: list[Callable[[], Failure | None]] = [partial(_play, *story) for story in stories]
    with ThreadPoolExecutor(len(stories)) as pool:
        try:
            if at_once:
                plays[1:] = [pool.submit(play).result for play in plays[1:]]
            for count, play in enumerate(plays, 1):
                if failure := play():
                    return trials[:count], failure
            return trials, None
        finally:
            for trial in trials:
                trial.abandon()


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
    given = lab.given()
    cells = given + [answers[name] for name in exercise.cells]
    seed = f"{os.environ.get('COURSE_SEED', '0') if seed is None else seed}/{lab.name}/{exercise.id}"
    with ExitStack() as stack:
        try:
            setup = Setup(
                cells, exercise.defines, launcher or default_launcher(), limits or Limits(), len(given)
            )
            setup.launcher.imports = lab.imports
            stories = [
                (story, stack.enter_context(Trial(setup, exercise.framework, seed + "+" * number)))
                for number, story in enumerate([scenario] if scenario else [exercise.check, *exercise.also])
            ]
        except OSError as error:
            return Result(exercise.id, exercise.points, "unjudged", Fault.of(error).evidence)
        played, failure = _play_all(stories, at_once=setup.launcher.hurried)
    trial, output = played[-1], NEW_PROCESS.join(one.output for one in played if one.output)
    result = Result(exercise.id, exercise.points, "passed", None, trial.scenes, output)
    if failure and failure.status == "unjudged":
        result.status, result.evidence = failure.status, failure.evidence
    elif failure:
        failure.evidence.sentence = lab.rules.get(failure.evidence.broke, "")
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
