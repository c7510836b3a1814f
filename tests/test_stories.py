"""An exercise's several stories give one verdict, whether they are played in turn or side by side."""

import os
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace

import psutil
import pytest
from support import solved, starters

from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.process.launcher import ForkLauncher, default_launcher

LAB = load_lab("lab01")


@pytest.fixture(params=[False, True], ids=["in turn", "side by side"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(default_launcher(), "hurried", request.param)


@pytest.fixture
def side_by_side(monkeypatch):
    monkeypatch.setattr(default_launcher(), "hurried", True)


@pytest.fixture
def own_machine(monkeypatch):
    """Two cores, and no hub."""
    monkeypatch.setattr("labkit.process.launcher.usable_cores", lambda: 2)
    monkeypatch.delenv("MEM_LIMIT", raising=False)
    monkeypatch.delenv("JUPYTERHUB_USER", raising=False)


def verdict(check, *also):
    return judge(LAB, replace(LAB.exercise("sdk"), check=check, also=also), solved("lab01"))


def shout(answer, word):
    print(word)


def forever(answer, started):
    started.touch()
    while True:
        pass


def test_each_story_has_its_own_folder_mock_and_values(either_way):
    seen = []

    def story(t):
        t.program.call("reply", t.folder, "mei", "one", "Hello.")
        seen.append((t.folder, t.random.random(), len(t.mock.requests)))

    assert verdict(story, story, story).status == "passed"
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [3, 3, 1]


def test_a_later_story_can_fail_the_exercise_and_all_that_was_printed_is_kept(either_way):
    def second(t):
        t.program.run(shout, "two")
        t.fail("The second.", broke="apart")

    result = verdict(lambda t: t.program.run(shout, "one"), second)
    assert (result.status, result.evidence.story) == ("wrong", "The second.")
    assert result.output == "one\n--- a new process ---\ntwo\n"


def test_a_fault_in_a_later_story_is_not_judged(either_way):
    assert verdict(lambda t: None, lambda t: t.lats).status == "unjudged"


def test_order_and_not_time_decides_which_failure_is_told(side_by_side):
    failing = threading.Event()

    def slow(t):
        assert failing.wait(30)
        t.program.run(shout, "late")
        t.fail("The first.", broke="apart")

    def quick(t):
        failing.set()
        t.fail("The second.", broke="apart")

    assert verdict(slow, quick).evidence.story == "The first."


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_story_that_is_still_playing_is_stopped(side_by_side, tmp_path, interrupted):
    started, calls = tmp_path / "started", []

    def first(t):
        while not started.exists():
            t.program.run(shout, "")
        if interrupted:
            raise KeyboardInterrupt
        t.fail("The first.", broke="apart")

    def endless(t):
        calls.append(t.program.run(forever, started))
        calls.append(t.program.run(forever, started))

    if interrupted:
        with pytest.raises(KeyboardInterrupt):
            verdict(first, endless)
    else:
        assert verdict(first, endless).evidence.story == "The first."
    assert [call.killed for call in calls] == [True]


@pytest.mark.parametrize("name", ["lab10", "lab12"])
def test_real_checks_agree_both_ways(either_way, name):
    lab = load_lab(name)
    exercise = lab.exercise("sdk")
    assert exercise.also
    assert [judge(lab, exercise, cells(name)).status for cells in (solved, starters)] == [
        "passed",
        "unchanged",
    ]


@pytest.mark.parametrize(("name", "value"), [("MEM_LIMIT", str(2**31)), ("JUPYTERHUB_USER", "mei")])
def test_a_shared_hub_is_not_hurried(monkeypatch, side_by_side, name, value):
    monkeypatch.setenv(name, value)
    default_launcher().hurry()
    assert not default_launcher().hurried


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forks_made_ahead_share_nothing_and_a_dead_one_is_passed_over(monkeypatch, own_machine):
    monkeypatch.setattr("labkit.process.launcher._spare_count", lambda: 3)
    seen = []

    def identify(answer):
        import os
        import random

        return os.getpid(), random.random()

    def two_processes(t):
        for _ in range(2):
            seen.append(t.program.run(identify).value)
            t.program.restart()

    def judged(**options):
        return judge(LAB, LAB.exercise("agno"), solved("lab01"), launcher=launcher, **options).status

    with closing(ForkLauncher()) as launcher:
        launcher.hurry()
        assert judged() == "passed"
        spares = waiting_forks(psutil.Process(launcher._zygote.pid), 6)
        spares[0].kill()
        spares[0].wait(30)
        assert judged(scenario=two_processes) == "passed"
        assert {pid for pid, _ in seen} < {spare.pid for spare in spares[1:]}
        assert len({number for _, number in seen}) == 2
        assert judged() == "passed"
        spares = waiting_forks(psutil.Process(launcher._zygote.pid), 6)
    assert not [one for one in psutil.wait_procs(spares, 30)[1] if one.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forks_are_made_ahead_only_between_checks(monkeypatch, own_machine):
    monkeypatch.setattr("labkit.process.launcher._spare_count", lambda: 1)

    def slow(t):
        t.program.start()
        time.sleep(4)
        assert len(zygote.children()) == 1

    with closing(ForkLauncher()) as launcher:
        launcher.hurry()
        zygote = psutil.Process(launcher._zygote.pid)
        result = judge(LAB, LAB.exercise("sdk"), solved("lab01"), launcher=launcher, scenario=slow)
        assert result.status == "passed"
        assert len(waiting_forks(zygote, 2)) == 2


def waiting_forks(zygote, count):
    """Its children, once that many have stopped using the processor."""
    before = None
    for _ in range(240):
        time.sleep(0.5)
        with suppress(psutil.Error):
            now = {child: (child.cpu_times()[:2], child.num_threads()) for child in zygote.children()}
            if len(now) == count and now == before:
                return list(now)
            before = now
    pytest.fail("The zygote made no forks ahead.")
