"""A term through each LMS, with a teacher's ordinary slips."""

import nbformat
import pytest
from classroom import work
from term import Teacher, moodle, worksheet

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")
EXPORT = """Student,ID,SIS User ID,SIS Login ID,Section,Lab 01 (7),Lab 02 (8),Lab 12 (9),Current Score
    Points Possible,,,,,10,20,15,(read only)
"Abe, Zed",1,S1,zed,A,,,,
"Doe, Jane",101,S2,jdoe,A,3,,,30
"Roe, Al",102,S3,aroe,A,,EX,,
"Wu, Mei",103,S4,mwu,A,,,,
"""


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    return Teacher(tmp_path, monkeypatch)


def test_a_term_in_canvas(teacher):
    first = {"doejane_101_9001_a.ipynb": work(sdk="wrong"), "roeal_102_9002_a.ipynb": work()}
    first["team_1_103_9003_a.ipynb"] = work(sdk="wrong")
    assert teacher.changes_nothing("lab01", first, EXPORT, "--dry-run") == 0 and not teacher.out.exists()
    assert "team_1_103_9003_a.ipynb -> Wu, Mei (103): 5" in teacher.printed
    assert teacher.grade("lab01", first, EXPORT) == {"1": "missing", "101": "5", "102": "10", "103": "5"}
    assert "Doe, Jane (3 to 5)" in teacher.printed
    assert "“Keep &lt;lab01&gt; apart.”" in teacher.text("feedback/101/lab01/lab01.html")

    # Jane resubmits. Then the old download is graded again, and then next week's under this week's name.
    again = {"doejane_LATE_101_9100_a-1.ipynb": work()}
    assert teacher.changes_nothing("lab01", again, EXPORT, "--dry-run") == 0
    assert "would change: 1" in teacher.printed and "Doe, Jane (101): from 5 to 10" in teacher.printed
    assert teacher.grade("lab01", again, EXPORT)["101"] == "10" and "from 5 to 10" in teacher.printed
    assert (
        teacher.grade("lab01", first, EXPORT, "--force")["101"] == "10"
        and "newer one stands" in teacher.printed
    )
    second = {"doejane_101_9201_a.ipynb": work("lab02"), "roeal_102_9202_a.ipynb": work("lab02", sdk="wrong")}
    assert teacher.changes_nothing("lab01", second, EXPORT, "--force") == 2
    assert "download of lab02, not of lab01" in teacher.printed
    sent = teacher.feedback("lab01")["doejane_LATE_101_9100_lab01-feedback.ipynb"]
    nbformat.validate(page := nbformat.reads(sent, 4))
    assert "10 of 10 points" in page.cells[0].outputs[0].data["text/html"]

    teacher.grade("lab02", second | {"wumei_103_9203_a.ipynb": b"{"}, EXPORT)
    assert teacher.upload("lab02") == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 02 (8)",
        "    Points Possible,,,,,20",
        '"Doe, Jane",101,S2,jdoe,A,20',
    ]
    assert "aroe,A,,EX,," in teacher.text("reports/lab02/roster.csv")

    # Al gets 2 points by hand for a wrong answer, and then repairs it.
    third = {
        "doejane_101_9301_a.ipynb": work("lab12", written="why"),
        "roeal_102_9302_a.ipynb": work("lab12", sdk="wrong"),
    }
    teacher.grade("lab12", third, EXPORT)
    teacher.mark("lab12", "101", "written", 4)
    teacher.mark("lab12", "102", "sdk-test", 2, "**Nearly** <i>![a](http://x/a.png) [b](javascript:x)")
    repaired = {"roeal_102_9400_a.ipynb": work("lab12")}
    teacher.grade("lab12", repaired, EXPORT)
    assert (
        teacher.upload("lab12")[2:] == ['"Doe, Jane",101,S2,jdoe,A,14']
        and "held" in teacher.rows["102"]["note"]
    )
    page = teacher.text("feedback/102/lab12/lab12.html")
    assert "on version 1</b>, not the one graded here" in page and "<strong>Nearly</strong> &lt;i&gt;" in page
    assert "<img" not in page and 'href="javascript' not in page and "not final" in teacher.text("term.html")
    teacher.mark("lab12", "102", "sdk-test", None)
    teacher.grade("lab12", repaired, EXPORT)
    assert "Roe, Al (102): from 7 to 10" in teacher.printed

    assert teacher.text("term.csv").startswith("student,name,lab01,lab02,lab12,total")
    assert teacher.standing() == [
        ["1", "Abe, Zed", "missing", "missing", "missing", ""],
        ["101", "Doe, Jane", "10", "10", "14", "34"],
        ["102", "Roe, Al", "10", "excused", "10", "20"],
        ["103", "Wu, Mei", "5", "unreadable", "missing", "5"],
    ]
    behind, _, rest = teacher.text("term.html").partition("Requirements broken most")
    assert [name in behind for name in ("Abe", "Doe", "Roe", "Wu")] == [True, False, False, True]
    assert "1 of 3</td><td>lab01</td><td>Keep &lt;lab01&gt; apart." in rest


def test_a_term_in_moodle(teacher):
    sheet = worksheet(
        (1, "Ana Ruiz"), (2, "Bo Chen"), (3, "Cy Dow", "", "Draft (not submitted)"), (4, "Di Fox")
    )
    first = moodle(**{"Ana Ruiz_1": work(), "Bo Chen_2": work(sdk="wrong"), "Cy Dow_3": work()})
    assert teacher.grade("lab01", first, sheet) == {"1": "10", "2": "5", "3": "10", "4": "missing"}
    assert "draft that was never submitted" in teacher.rows["3"]["note"]

    # Ana's resubmission is another lab. Her earlier work is brought back, and stays.
    slip = first | moodle(**{"Ana Ruiz_1": work("lab02")})
    assert teacher.grade("lab01", slip, sheet)["1"] == "wrong-lab" and "--restore 1=1" in teacher.printed
    assert teacher.grade("lab01", slip, sheet, "--restore", "1=1")["1"] == "10"
    assert teacher.grade("lab01", slip, sheet)["1"] == "10"

    # Group work. Team_A has the number of Cy, who handed in nothing.
    groups = worksheet(
        (1, "Bo Chen", "Team_A"),
        (2, "Ana Ruiz", "Team_A"),
        (3, "Cy Dow", "Owls"),
        (4, "Di Fox", "Default group"),
    )
    second = moodle(**{"Team A_3": work("lab02"), "Default group": work("lab02", sdk="wrong")})
    assert teacher.changes_nothing("lab01", second, groups) == 2
    assert teacher.grade("lab02", second, groups) == {"Team A_3": "10", "3": "missing", "Default group": "5"}
    assert teacher.upload("lab02") == [
        "Identifier,Full name,Grade,Last modified (grade)",
        "Participant 1,Bo Chen,10,-",
        "Participant 2,Ana Ruiz,10,-",
        "Participant 4,Di Fox,5,-",
    ]
    assert sorted(name.split("_assign")[0] for name in teacher.feedback("lab02")) == [
        "Ana Ruiz_2",
        "Bo Chen_1",
        "Di Fox_4",
    ]

    # The first week's worksheet is given by mistake, and has these numbers for other people.
    third = moodle(**{"Di Fox_1": work("lab12"), "Cy Dow_2": work("lab12", agno="wrong")})
    teacher.grade("lab12", third, sheet)
    assert len(teacher.upload("lab12")) == 1 and not teacher.feedback("lab12")
    assert "on the roster 1 is Ana Ruiz, not Di Fox" in teacher.printed
    teacher.grade(
        "lab12", third, worksheet((1, "Di Fox"), (2, "Cy Dow"), (3, "Bo Chen"), (4, "Ana Lee"), top=15)
    )
    assert teacher.standing() == [
        ["ana@example.edu", "Ana Lee", "10", "10", "missing", "20"],
        ["bo@example.edu", "Bo Chen", "5", "10", "missing", "15"],
        ["cy@example.edu", "Cy Dow", "10", "missing", "5", "15"],
        ["di@example.edu", "Di Fox", "missing", "5", "10", "15"],
    ]


def test_without_addresses_nobody_is_joined_by_a_name_or_a_number(teacher):
    for lab in ("lab01", "lab02"):
        teacher.grade(lab, moodle(**{"Ana Ruiz_1": work(lab)}))
    assert teacher.standing() == [
        ["1 in lab01", "Ana Ruiz", "10", "", "10"],
        ["1 in lab02", "Ana Ruiz", "", "10", "10"],
    ]
    assert "could not be joined" in teacher.printed


def test_two_sections_and_a_run_without_a_roster_keep_everyone(teacher):
    teacher.grade("lab01", moodle(**{"Ana Ruiz_1": work()}), worksheet((1, "Ana Ruiz"), (2, "Bo Chen")))
    teacher.grade("lab01", moodle(**{"Cy Dow_7": work()}), worksheet((7, "Cy Dow")))
    assert teacher.upload("lab01")[1:] == ["Participant 7,Cy Dow,10,-"]
    teacher.grade("lab01", moodle(**{"Bo Chen_2": work(sdk="wrong")}))
    assert [(row[0][:2], row[2]) for row in teacher.standing()] == [("an", "10"), ("bo", "5"), ("cy", "10")]
    assert not (teacher.out / "reports/lab01/upload.csv").exists()


def test_loose_files_are_joined_by_a_list_and_a_doubt_is_left_to_the_teacher(teacher):
    roster = "学号,姓名\n2026001,张三\n2026002,李四\n2026003,张三\n"
    teacher.grade("lab01", {"2026001_张三_lab01.ipynb": work(), "2026002_王五_lab01.ipynb": work()}, roster)
    assert teacher.upload("lab01") == ["学号,姓名,lab01", "2026001,张三,10"]
    teacher.grade(
        "lab01", {"2026002_王五_lab01.ipynb": work()}, roster, "--match", "2026002_王五_lab01=2026002"
    )
    twice = {"2026003_lab02.ipynb": work("lab02"), "2026003_lab02_v2.ipynb": work("lab02", sdk="wrong")}
    teacher.grade("lab02", twice, roster)
    assert len(teacher.upload("lab02")) == 1 and "Choose with --match" in teacher.printed
    teacher.grade("lab02", twice, roster, "--match", "2026003_lab02_v2=2026003")
    assert sorted(teacher.standing()) == [
        ["2026001", "张三", "10", "missing", "10"],
        ["2026002", "李四", "10", "missing", "10"],
        ["2026003", "张三", "missing", "5", "5"],
    ]


def test_a_groups_damaged_record_does_not_pass_to_the_person_with_its_number(teacher):
    sheet = worksheet((1, "Ana Ruiz", "10"), (3, "Cy Dow", "Owls"), (4, "Di Fox", "Bats"))
    teacher.grade("lab01", moodle(**{"10_3": work()}), sheet)
    next(teacher.out.glob("records/lab01/*.json")).write_bytes(b"")
    teacher.grade("lab01", moodle(Bats_9=work(sdk="wrong")), sheet)
    assert [row[2] for row in teacher.standing()] == ["10", "missing", "5"]


def test_a_new_surname_is_one_person_and_a_match_does_not_outlive_its_worksheet(teacher):
    teacher.grade("lab01", moodle(**{"Ana Ruiz_1": work(sdk="wrong")}), worksheet((1, "Ana Ruiz")))
    teacher.grade("lab01", moodle(**{"Ana Lee_1": work()}), worksheet((1, "Ana Lee")))
    assert teacher.standing() == [["ana@example.edu", "Ana Lee", "10", "10"]]
    mailed = {"by mail.ipynb": work("lab02")}
    teacher.grade("lab02", mailed, worksheet((1, "Ana Lee")), "--match", "by mail=1")
    assert teacher.upload("lab02")[1:] == ["Participant 1,Ana Lee,10,-"]
    teacher.grade("lab02", mailed, worksheet((1, "Bo Chen")))
    assert teacher.upload("lab02")[1:] == []


def test_a_copys_number_is_no_id(teacher):
    teacher.grade("lab01", {"lab01 (1).ipynb": work(), "lab01_1.ipynb": work(), "jdoe.ipynb": work()}, EXPORT)
    assert teacher.upload("lab01")[2:] == ['"Doe, Jane",101,S2,jdoe,A,10']
