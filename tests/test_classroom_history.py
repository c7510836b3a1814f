"""No grade is lost: to a run that was a mistake, to damage, to a full disk or to a fault of ours."""

import errno
import io
import tarfile
import zipfile

import pytest
from classroom import FakeWorkers, as_bytes, contents, read_csv, work, zipped
from term import Teacher

from labkit.classroom.gradebook import journal
from labkit.classroom.gradebook.lock import locked

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")
FIRST = {"ana/a.ipynb": work(), "bo/a.ipynb": work(sdk="wrong")}
LATER = {"ana/a.ipynb": b"", "bo/a.ipynb": work(), "cy/a.ipynb": work()}


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    teacher = Teacher(tmp_path, monkeypatch)
    teacher.grade("lab01", FIRST)
    return teacher


def files(teacher):
    kept = contents(teacher.out).items()
    return {path: data for path, data in kept if "history" not in path.parts and path.suffix != ".db"}


def in_gradebook(teacher):
    with teacher.book() as book:
        entries = book.assignment_submissions("lab01")
        return {one.student_id: (one.score, one.max_score, one.needs_manual_grade) for one in entries}


@pytest.mark.parametrize("options", [(), ("--framework", "sdk")])
def test_undo_takes_back_the_last_run_that_changed_something(teacher, options):
    teacher.mark("lab01", "bo", "sdk-test", 2)
    teacher.grade("lab01", FIRST)
    before = files(teacher), in_gradebook(teacher)
    teacher.grade("lab01", LATER, None, *options)
    assert "ana: from 10 to unreadable" in teacher.printed
    assert teacher.changes_nothing("lab01", LATER, None, *options) == 0
    assert teacher.undo() == 0 and "ana: from unreadable to 10" in teacher.printed
    assert (files(teacher), in_gradebook(teacher)) == before
    assert (teacher.out / "history/lab01/cy/1.ipynb").exists()
    logged = [(row["from"], row["to"], row["by"]) for row in read_csv(teacher.out / "history/grades.csv")]
    assert logged[-3:].count(("unreadable", "10", "undo")) == 1 and ("5", "7", "grade") in logged


def test_undo_keeps_later_marks_and_goes_back_to_the_start(teacher):
    teacher.grade("lab01", {"bo/a.ipynb": work()})
    teacher.mark("lab01", "ana", "sdk-test", 1)
    assert teacher.undo() == 0
    assert in_gradebook(teacher) == {"ana": (6, 10, False), "bo": (5, 10, False)}
    assert teacher.undo() == 0 and not (teacher.out / "term.csv").exists()
    assert teacher.undo() == 2 and "no run" in teacher.printed
    assert teacher.grade("lab01", FIRST) == {"ana": "6", "bo": "5"}


def test_extra_credit_on_a_changed_answer_is_held_too(teacher):
    with teacher.book() as book:
        book.find_grade("sdk-test", "lab01", "lab01", "bo").extra_credit = 3
        book.db.commit()
    teacher.grade("lab01", {"bo/a.ipynb": work()}, "id\nana\nbo\n")
    assert teacher.upload("lab01") == ["id,lab01", "ana,10"]


def test_an_older_brightspace_download_does_not_stand_but_can_be_chosen(teacher):
    old, new = (
        {f"311-5 - Jo - Oct {day}, 2026 930 AM/a.ipynb": data}
        for day, data in ((9, work()), (10, work(sdk="wrong")))
    )
    teacher.grade("lab01", new)
    assert teacher.grade("lab01", old)["311"] == "5"
    assert teacher.grade("lab01", old, None, "--restore", "311")["311"] == "10"
    assert teacher.grade("lab01", new)["311"] == "10"


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"key": "ana"}', b"\xff\0", None])
def test_a_damaged_record_is_made_again(teacher, damage):
    for path in teacher.out.glob("records/lab01/*.json"):
        path.unlink() if damage is None else path.write_bytes(damage)
    for name in ("lock", "lab01.json"):
        (teacher.out / "records" / name).write_bytes(b"damaged" * 200)
    assert teacher.grade("lab01", {"cy/a.ipynb": work()}) == {"ana": "10", "bo": "5", "cy": "10"}
    assert "made again from the gradebook: ana, bo" in teacher.printed


def test_another_run_is_waited_for(teacher):
    with locked(teacher.out):
        assert teacher.undo() == 2 and "Another `course grade`" in teacher.printed


@pytest.mark.parametrize("room", [0, 3, 8, 14, 25])
def test_a_full_disk_is_named_and_the_run_goes_on_afterwards(teacher, monkeypatch, room):
    before, write, left = files(teacher), journal.write_atomically, iter(range(room))

    def until_full(path, data):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(journal, "write_atomically", until_full)
        teacher.grade("lab01", LATER, code=2)
    assert teacher.grade("lab01", LATER) == {"ana": "unreadable", "bo": "10", "cy": "10"}
    assert teacher.undo() == 0 and files(teacher) == before


def test_our_fault_keeps_the_earlier_grade_and_is_judged_again(teacher, monkeypatch):
    faulty = {"bo/a.ipynb": work(sdk="fault"), "cy/a.ipynb": work(agno="fault")}
    assert teacher.grade("lab01", faulty, "id\nana\nbo\ncy\n", code=1) == {
        "ana": "10",
        "bo": "5",
        "cy": "unjudged",
    }
    assert teacher.rows["bo"]["status"] == "unjudged" and teacher.upload("lab01")[1:] == ["ana,10"]
    assert [row[2] for row in teacher.standing()] == ["10", "5", "unjudged"]
    assert "Falling behind (0)" in teacher.text("term.html")
    for page in ("feedback/cy/lab01/lab01.html", "reports/lab01/report.html", "grades.csv"):
        assert "fault of the course" in teacher.text(page) and "graders/x.py, line 7" in teacher.text(page)
    monkeypatch.setattr(FakeWorkers, "faulty", False)
    assert teacher.grade("lab01", {"ana/a.ipynb": work()}) == {"ana": "10", "bo": "10", "cy": "10"}
    assert FakeWorkers.judged[-3:] == ["", "bo", "cy"]


def test_canvas_gets_feedback_that_opens_under_the_uploads_name(teacher):
    inner = zipped({"a.ipynb": work()})
    uploads = {"1_11_a.zip": inner, "2_12_a.tar-1.gz": inner, "3_13_a.py": b"x", "4_14_a.pdf": b"%PDF"}
    uploads |= {"5_15_notes.txt": b"", "5_16_a.ipynb": as_bytes(work())}
    teacher.grade("lab01", {f"jo_{name}": data for name, data in uploads.items()})
    sent = {
        name: io.BytesIO(data) for name, data in teacher.feedback("lab01").items() if name.startswith("jo")
    }
    assert zipfile.ZipFile(sent.pop("jo_1_11_lab01-feedback.zip")).namelist() == ["lab01-feedback.html"]
    with tarfile.open(fileobj=sent.pop("jo_2_12_lab01-feedback.tar.gz"), mode="r:gz") as archive:
        assert archive.getnames() == ["lab01-feedback.html"]
    assert b"\n# Not graded." in sent.pop("jo_3_13_lab01-feedback.py").read()
    assert list(sent) == ["jo_5_16_lab01-feedback.ipynb"] and "won't open: jo (4)" in teacher.printed


def test_a_student_whose_name_was_misread_by_an_earlier_release_is_not_left_behind(teacher, monkeypatch):
    download = {"team_1_101_9001_a.ipynb": work()}
    with monkeypatch.context() as patch:
        patch.setattr("labkit.classroom.intake.lms.is_group", lambda name: False)
        assert "1" in teacher.grade("lab01", download)
    assert teacher.grade("lab01", download) == {"ana": "10", "bo": "5", "101": "10"}
    assert "1" not in in_gradebook(teacher) and (teacher.out / "history/lab01/1/1.ipynb").exists()
