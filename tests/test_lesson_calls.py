"""What a lesson's cells call holds up when they are run again, and leaves no folder behind."""

import os
import subprocess
import sys
import tempfile

import pytest

from labkit import lesson
from labkit.mock.prompt import Item, Prompt


@pytest.fixture
def lessons_mock(monkeypatch):
    with lesson._LessonMock() as mock:
        monkeypatch.setattr(lesson, "_the_mock", lambda: mock)
        monkeypatch.setattr(lesson, "point_at", lambda url: None)
        yield lesson.start(allow_live=False)


def replies(mock):
    return [skill(Prompt((Item("user", "Hello."),))) for skill in mock._skills]


def test_rules_and_skills_outlive_a_new_start_and_do_not_pile_up(lessons_mock):
    for reply in ("first", "edited"):
        cell = f"@mock.skill\ndef greet(prompt): return {reply!r}\nmock.on('track', 'track')"
        exec(cell, {"mock": lessons_mock})
        lesson.start(allow_live=False)
        assert replies(lessons_mock) == [reply, None]
    lessons_mock.reset()
    lessons_mock.on("track", "track")
    assert replies(lessons_mock) == [None]


def test_a_mock_that_nothing_has_reached_says_what_to_look_for(lessons_mock):
    with pytest.raises(LookupError, match="No request has reached the mock.*load_dotenv"):
        _ = lessons_mock.last


def test_different_rules_and_nameless_skills_all_stay(lessons_mock):
    for word in ("one", "two"):
        lessons_mock.on(word, "track")
        lessons_mock.skill(lambda prompt, word=word: word)
    assert replies(lessons_mock) == [None, "one", None, "two"]


@pytest.mark.parametrize("ending", ["", "os._exit(1)"], ids=["stopped", "killed"])
def test_start_sweeps_a_dead_kernels_folders_and_no_others(lessons_mock, tmp_path, monkeypatch, ending):
    code = f"import os, labkit; (labkit.scratch() / 'chat.db').touch(); {ending}"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert len(list(tmp_path.rglob("chat.db"))) == (1 if ending else 0)
    living = tmp_path / f"course-scratch-{lesson._machine()}-{os.getpid()}-a"
    another_machines = tmp_path / "course-scratch-0-999999999-a"
    living.mkdir()
    another_machines.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    lesson.start(allow_live=False)
    assert set(tmp_path.iterdir()) == {living, another_machines}
