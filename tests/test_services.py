"""Services that stay in the checker, crashes in mid-call, and programs that run at the same time."""

import threading

import pytest

from labkit.grading import Service, Trial
from labkit.judge.program import Setup
from labkit.judge.results import Failure
from labkit.notebook.source import Cell
from labkit.process.launcher import default_launcher
from labkit.process.limits import Limits

ANSWER = """
import copy, os, sqlite3, time
from concurrent.futures import ThreadPoolExecutor

def use(service, method, *args, **kwargs):
    return getattr(copy.deepcopy(service), method)(*args, **kwargs)

def from_threads(service):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(service.note, range(20)))

def note_then_write(service, folder):
    try:
        service.note("paid")
    finally:
        (folder / "saved").touch()

def ask_model(service):
    from openai import OpenAI
    OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hello."}])
    service.note("answered")

def pid():
    return os.getpid()

def work_in_a_thread(service, name):
    def work():
        until = time.thread_time() + 0.4
        while time.thread_time() < until:
            pass
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
    service.note(name)

def under_lock(service, folder, name, timeout=60, pause=0):
    db = sqlite3.connect(folder / "lock", timeout=timeout)
    while not db.in_transaction:
        try:
            db.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            time.sleep(pause)
    service.note(name)
    db.close()
"""


class Notes(Service):
    def __init__(self, during=lambda text: None):
        self.notes, self._during = [], during

    def note(self, text):
        self._during(text)
        self.notes.append(text)
        return text

    def refuse(self):
        raise KeyError("no such order")


@pytest.fixture
def t():
    with Trial(Setup([Cell("the answer", ANSWER)], (), default_launcher(), Limits()), None, "0") as trial:
        yield trial


def test_a_service_records_in_the_checker_across_threads_and_restarts(t):
    notes = Notes()
    assert t.program.call("from_threads", notes).value == list(range(20))
    t.program.restart()
    assert t.program.call("use", notes, "note", text={"箱": 1}).value == {"箱": 1}
    assert (sorted(notes.notes[:20]), notes.notes[20:]) == (list(range(20)), [{"箱": 1}])


@pytest.mark.parametrize(
    ("method", "error"), [("refuse", "KeyError"), ("note", "TypeError"), ("notes", "AttributeError")]
)
def test_a_bad_use_of_a_service_raises_in_the_answer(t, method, error):
    assert t.program.attempt("use", Notes(), method).error.startswith(error)


def test_a_kill_from_a_service_keeps_the_effect_and_runs_no_clean_up(t):
    notes, before = Notes(lambda text: t.program.kill()), t.program.call("pid").value
    assert t.program.call("note_then_write", notes, t.folder).killed
    assert (notes.notes, list(t.folder.iterdir())) == (["paid"], [])
    assert t.program.call("pid").value != before


def test_a_kill_from_a_skill_lands_before_the_reply(t):
    notes = Notes()
    t.mock.skill(lambda prompt: t.program.kill())
    assert t.program.call("ask_model", notes).killed
    assert notes.notes == []


def test_a_crash_releases_the_lock_that_it_held(t):
    assert t.program.call("under_lock", Notes(lambda text: t.program.kill()), t.folder, "first").killed
    notes = Notes()
    t.program.call("under_lock", notes, t.folder, "second", timeout=0)
    assert notes.notes == ["second"]


def test_steps_run_at_once_and_results_keep_their_order(t):
    barrier, other = threading.Barrier(2, timeout=60), t.new_program()
    notes = Notes(lambda text: barrier.wait())
    calls = t.together(
        lambda: t.program.call("use", notes, "note", "a"), lambda: other.call("use", notes, "note", "b")
    )
    assert [call.value for call in calls] == ["a", "b"]


def overtake(t, step):
    """Hold the first program inside its lock while `step(rival, notes)` ends or stalls."""
    rival, held, ended = t.new_program(), threading.Event(), threading.Event()

    def hold(text):
        if text == "first":
            held.set()
            rival.wait_while_busy(ended)

    def follow():
        held.wait(60)
        step(rival, notes)
        ended.set()

    notes = Notes(hold)
    t.together(lambda: t.program.call("under_lock", notes, t.folder, "first"), follow)
    return notes.notes


def test_a_rival_that_is_only_slow_overtakes(t):
    order = overtake(t, lambda rival, notes: rival.call("work_in_a_thread", notes, "second"))
    assert order == ["second", "first"]


@pytest.mark.parametrize("waiting", [{}, {"timeout": 0, "pause": 0.01}, {"timeout": 0}], ids=str)
def test_a_rival_that_waits_for_the_lock_does_not_deadlock(t, waiting):
    order = overtake(t, lambda rival, notes: rival.call("under_lock", notes, t.folder, "second", **waiting))
    assert order == ["first", "second"]


def test_the_first_failure_is_raised_and_frees_the_other_steps(t):
    rival, held, outcomes = t.new_program(), threading.Event(), []

    def fail(text):
        held.set()
        rival.wait_while_busy(threading.Event())
        t.fail("It paid the wrong order.")

    def follow():
        held.wait(60)
        outcomes.append(rival.call("under_lock", Notes(), t.folder, "second"))

    with pytest.raises(Failure, match="wrong order"):
        t.together(follow, lambda: t.program.call("under_lock", Notes(fail), t.folder, "first"))
    assert len(outcomes) == 1  # It was killed or got the lock. It did not time out.
