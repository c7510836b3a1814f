"""What `course grade` stored stays readable."""

import json

import pytest

from labkit.classroom.gradebook.records import Records
from labkit.content import CourseError

FORMAT_1 = {
    "format": 1,
    "key": "101",
    "handin": {
        "student": "101",
        "status": "graded",
        "name": "doejane",
        "late": True,
        "file": "doejane_LATE_101_9001_lab01.ipynb",
        "feedback": "doejane_LATE_101_9001_",
        "framework": "",
        "answers": {"agno": "# answer: agno"},
        "notes": ["There is no `sdk` answer: its cell is gone or empty."],
        "receipts": {},
    },
    "version": "5f1c",
    "verdicts": [{"id": "agno", "status": "passed", "score": 5, "story": "", "html": "<b>Passed</b>"}],
    "copy": "9a0e",
}
FILE = "16dc368a89b428b24854.json"


def test_a_record_in_format_1_opens_whole(tmp_path):
    (tmp_path / FILE).write_text(json.dumps(FORMAT_1), "utf-8")
    Records(tmp_path / "again").save(Records(tmp_path).get("101"))
    assert json.loads((tmp_path / "again" / FILE).read_bytes()) == FORMAT_1


def test_a_record_with_no_format_number_is_format_1(tmp_path):
    unnumbered = {name: value for name, value in FORMAT_1.items() if name != "format"}
    (tmp_path / FILE).write_text(json.dumps(unnumbered), "utf-8")
    assert [record.key for record in Records(tmp_path)] == ["101"]


def test_a_record_from_a_later_release_is_refused_and_not_graded_over(tmp_path):
    (tmp_path / FILE).write_text(json.dumps({"format": 2}), "utf-8")
    with pytest.raises(CourseError, match="later release"):
        list(Records(tmp_path))
