"""What `course grade` stored stays readable."""

import json

import pytest
from classroom import lay_out

from labkit.classroom.gradebook.journal import Journal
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


def records(root, saved):
    lay_out(root, {f"records/lab01/{FILE}": saved})
    return Records(Journal(root, "lab01"), "lab01")


def test_a_record_in_format_1_opens_whole(tmp_path):
    opened = records(tmp_path, FORMAT_1)
    opened.save(opened.get("101"))
    again = json.loads((opened.folder / FILE).read_bytes())
    assert again["handin"].items() >= FORMAT_1["handin"].items()
    assert again["verdicts"][0].items() >= FORMAT_1["verdicts"][0].items()
    assert [again[name] for name in ("format", "key", "version", "copy")] == [1, "101", "5f1c", "9a0e"]
    assert (again["handin"]["order"], again["handin"]["upload"]) == (9001, FORMAT_1["handin"]["file"])


def test_a_record_with_no_format_number_is_format_1(tmp_path):
    unnumbered = {name: value for name, value in FORMAT_1.items() if name != "format"}
    assert [record.key for record in records(tmp_path, unnumbered)] == ["101"]


def test_a_record_from_a_later_release_is_refused_and_not_graded_over(tmp_path):
    with pytest.raises(CourseError, match="later release"):
        records(tmp_path, {"format": 2})
