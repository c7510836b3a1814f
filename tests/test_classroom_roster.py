import csv
import io

import pytest

from labkit.classroom.gradebook.marks import Marks
from labkit.classroom.intake.handins import HandIn
from labkit.classroom.intake.matching import match
from labkit.classroom.intake.names import pieces
from labkit.classroom.intake.roster import RosterFile
from labkit.classroom.intake.statuses import is_late, remarks
from labkit.classroom.reports.rows import missing
from labkit.classroom.reports.uploads import Filled
from labkit.content import CourseError
from labkit.judge.labs import load_lab

CANVAS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Lab 10 (54)", "Lab 1 (55)", "Current Score"],
    ["", "", "", "", "", "Manual Posting", "", ""],
    ["    Points Possible", "", "", "", "", "10.00", "5.00", "(read only)"],
    ["Doe, Jane", "101", "S0001", "jdoe", "A", "9.00", "", "90.00"],
    ["Núñez, Al", "102", "S0002", "anunez", "A", "", "EX", ""],
]
MOODLE = [
    ["Identifier", "Full name", "Email address", "Status", "Group", "Grade", "Maximum Grade"]
    + ["Grade can be changed", "Last modified (submission)", "Last modified (grade)", "Feedback comments"],
    [
        "Participant 101",
        "Jane Doe",
        "jdoe@example.org",
        "Submitted",
        "Team A",
        "",
        "25.00",
        "Yes",
        "1 May",
        "-",
        "",
    ],
    ["Participant 102", "Al Núñez", "al@example.org", "Submitted - 2 hours late", "Team A", "", "25.00"]
    + ["Yes", "-", "-", ""],
]


def written(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


def swapped(rows, old, new):
    return [[cell.replace(old, new) for cell in row] for row in rows]


def translated(rows):
    header = [
        name if name.endswith(("4)", "5)")) else f"Spalte {chr(65 + n)}" for n, name in enumerate(rows[0])
    ]
    return [header, *swapped(swapped(rows[1:], "Participant ", "Teilnehmer/in"), "Points Possible", "Punkte")]


SAVED = {
    "clean": written,
    "byte order mark": lambda rows: "\ufeff" + written(rows),
    "semicolons": lambda rows: written(rows, ";"),
    "tabs": lambda rows: written(rows, "\t"),
    "all quoted": lambda rows: written(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "decimal commas": lambda rows: written(swapped(rows, ".00", ",00"), ";"),
    "empty rows": lambda rows: written([[], *rows[:2], [""] * 8, *rows[2:], [], []]),
    "title": lambda rows: written([["Grades (2026)"], ["Exported", "1 May"], [], *rows]),
    "Excel's hint": lambda rows: "sep=;\r\n" + written(rows, ";"),
    "translated": lambda rows: written(translated(rows)),
    "capitals": lambda rows: written([[name.upper() for name in rows[0]], *rows[1:]]),
}


def load(tmp_path, data, column=None, ids=None, handin=""):
    (tmp_path / "roster.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return RosterFile(tmp_path / "roster.csv", column, ids).read(load_lab("lab01"), pieces(handin))


def first_gets(roster, score):
    row = missing("lab01", "x", "")
    row.marks, row.members = Marks({"sdk-test": score}), roster.members[:1]
    return Filled(roster, [row], 10)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("rows", "column", "grade"), [(CANVAS, 6, "2.5"), (MOODLE, 5, "12.5")])
def test_one_cell_is_filled_however_the_file_was_saved(tmp_path, saved, rows, column, grade):
    roster = load(tmp_path, SAVED[saved](rows))
    assert [member.id for member in roster.members] == ["101", "102"]
    before = [list(row) for row in roster.table]
    filled = first_gets(roster, 5).whole().decode()
    assert filled.startswith("\ufeff") == (saved == "byte order mark")
    after = list(csv.reader(io.StringIO(filled.removeprefix("\ufeff")), delimiter=roster.delimiter))
    before[-2][column] = grade.replace(".", ",") if saved == "decimal commas" else grade
    assert after == before
    assert len(after) == len(rows)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (written(CANVAS).encode("cp1252"), "not in UTF-8"),
        (written(CANVAS).encode("utf-16"), "not in UTF-8"),
        (b"PK\3\4", "workbook"),
        (b"", "no Canvas"),
        (written(CANVAS[:3]), "no students"),
        (written(swapped(CANVAS, "Lab 1 (", "Essay (")), "--column: 'Lab 10 .54.', 'Essay .55.'"),
        (written(swapped(CANVAS, "Lab 10", "Lab 01 retake")), "not clear which column"),
        (written([row[:5] for row in CANVAS]), "no assignment column"),
        (written(swapped(MOODLE, "25.00", "Pass")), "maximum grade"),
    ],
)
def test_a_roster_that_cannot_be_used_says_why(tmp_path, data, says):
    with pytest.raises(CourseError, match=says):
        load(tmp_path, data)


def test_a_sheet_that_a_teacher_has_worked_in_still_has_its_students(tmp_path):
    moodle = load(tmp_path, written([row[::-1] for row in [*MOODLE, ["Total", *[""] * 10]]]))
    canvas = load(tmp_path, written(swapped(CANVAS, "101", "101.0")))
    assert [member.id for member in moodle.members + canvas.members] == ["101", "102"] * 2
    assert (moodle.table[0][moodle.column], moodle.out_of) == ("Grade", 25)


def test_a_column_can_be_named(tmp_path):
    assert load(tmp_path, written(CANVAS), "lab 10").column == 5
    with pytest.raises(CourseError, match="no column 'Lab 3'"):
        load(tmp_path, written(CANVAS), "Lab 3")


def matched(roster, student, name="", feedback=""):
    matches = match(roster.members, [HandIn(student, "graded", name, feedback=feedback)], {})
    return [member.id for member in matches[student].members]


def test_folders_match_by_id_login_or_name_but_never_by_a_guess(tmp_path):
    roster = load(tmp_path, written([*CANVAS, ["Doe, Jane", "103", "S0003", "jdoe2", "A"]]))
    for folder in ("102", "anunez", "S0002", "Al Nunez", "Núñez, Al", "anunez_lab01"):
        assert matched(roster, folder) == ["102"]
    assert matched(roster, "Jane Doe") == matched(roster, "A") == []
    assert matched(roster, "999", "nunezal", "nunezal_999_1_") == []


def test_a_moodle_group_counts_for_its_members_even_if_a_person_has_its_number(tmp_path):
    roster = load(tmp_path, written(MOODLE))
    assert matched(roster, "101", "Team A", "Team A_101_assignsubmission_file_/") == ["101", "102"]
    assert matched(roster, "101", "Jane Doe", "Jane Doe_101_assignsubmission_file_/") == ["101"]
    assert [is_late(member.status) for member in roster.members] == [False, True]


def test_a_class_list_gains_a_column_and_formulas_stay_text(tmp_path):
    roster = load(tmp_path, "name,id\n=1+1,ana\nBo,bo\n")
    assert first_gets(roster, 7).whole() == b"name,id,lab01\r\n'=1+1,ana,7\r\nBo,bo,\r\n"


@pytest.mark.parametrize("points", ["5.00E+00", "５.００"])
def test_points_possible_are_read_however_a_spreadsheet_spells_them(tmp_path, points):
    assert load(tmp_path, written(swapped(CANVAS, "5.00", points))).out_of == 5


def test_points_possible_that_are_no_number_are_refused_and_not_taken_as_unscaled(tmp_path):
    with pytest.raises(CourseError, match="'#REF!', which is no number"):
        load(tmp_path, written(swapped(CANVAS, "5.00", "#REF!")))


def test_names_and_lateness_survive_reordered_columns(tmp_path):
    canvas, moodle = (load(tmp_path, written([row[::-1] for row in rows])) for rows in (CANVAS, MOODLE))
    assert [member.name for member in canvas.members] == ["Doe, Jane", "Núñez, Al"]
    assert [is_late(member.status) for member in moodle.members] == [False, True]


@pytest.mark.parametrize("first", range(len(MOODLE[0])))
def test_any_column_of_a_worksheet_may_come_first(tmp_path, first):
    roster = load(tmp_path, written([[row[first], *row[:first], *row[first + 1 :]] for row in MOODLE]))
    assert [(one.id, one.name, one.keys) for one in roster.members][0] == (
        "101",
        "Jane Doe",
        ["jdoe@example.org"],
    )
    assert first_gets(roster, 5).upload().decode().splitlines() == [
        "Identifier,Full name,Grade,Last modified (grade)",
        "Participant 101,Jane Doe,12.5,-",
    ]


@pytest.mark.parametrize("first", range(len(CANVAS[0])))
def test_any_column_of_an_export_may_come_first(tmp_path, first):
    roster = load(tmp_path, written([[row[first], *row[:first], *row[first + 1 :]] for row in CANVAS]))
    assert matched(roster, "jdoe") == ["101"]
    assert first_gets(roster, 5).upload().decode().splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (55)",
        "    Points Possible,,,,,5.00",
        '"Doe, Jane",101,S0001,jdoe,A,2.5',
    ]


@pytest.mark.parametrize("saved", ["clean", "translated"])
def test_an_anonymous_worksheet_has_no_names(tmp_path, saved):
    roster = load(tmp_path, SAVED[saved]([[row[0], *row[3:]] for row in MOODLE]))
    assert [(one.name, is_late(one.status)) for one in roster.members] == [("", False), ("", True)]
    assert matched(roster, "101", "Participant", "Participant_101_assignsubmission_file_/") == ["101"]
    assert matched(roster, "101", "Team B", "Team B_101_assignsubmission_file_/") == []


def test_a_long_cell_is_kept(tmp_path):
    roster = load(tmp_path, written(swapped(MOODLE, "1 May", "x" * 140_000)))
    assert b"x" * 140_000 in first_gets(roster, 5).whole()


@pytest.mark.parametrize("header", ["学号,姓名", "Matr.,Teilnehmer"])
def test_a_class_list_in_any_language_is_matched_by_its_ids(tmp_path, header):
    roster = load(tmp_path, f"{header}\n2026001,张三\n2026002,李四\n", handin="2026001_张三_lab01.ipynb")
    for name in ("2026001_张三_lab01", "张三2026001", "lab01-2026001-final", "张三"):
        assert matched(roster, name) == ["2026001"]
    assert matched(roster, "2026001_李四_lab01") == matched(roster, "2026009_王五") == []


def test_an_id_column_that_is_not_clear_is_asked_for(tmp_path):
    sheet = "alt,neu\n1001,2001\n1002,2002\n"
    with pytest.raises(CourseError, match="'alt' or 'neu'.*--id-column"):
        load(tmp_path, sheet, handin="1001_2001")
    assert [one.id for one in load(tmp_path, sheet, ids="neu").members] == ["2001", "2002"]
    with pytest.raises(CourseError, match="first row is a student"):
        load(tmp_path, "1001,Ana\n1002,Bo\n", handin="1001 1002")


def test_a_number_is_not_matched_against_another_name(tmp_path):
    canvas, moodle = load(tmp_path, written(CANVAS)), load(tmp_path, written(MOODLE))
    assert matched(canvas, "101", "nunezal", "nunezal_101_1_") == []
    assert (
        matched(canvas, "102", "nezal", "nezal_102_1_") == matched(canvas, "102", "team_1", "t_") == ["102"]
    )
    assert matched(moodle, "101", "Al Núñez", "Al Núñez_101_assignsubmission_file_/") == []
    assert matched(moodle, "101", "doejane", "doejane_101_1_") == []


@pytest.mark.parametrize(
    ("status", "late", "says"),
    [
        ("Submitted for grading - 2 hours early", False, ""),
        ("No submission - Assignment is overdue by: 2 days", False, ""),
        ("Enviado para calificar - 2 horas después", True, ""),
        ("Enviado para avaliação - 2 horas atrasado", True, ""),
        ("已提交请评分 - 迟交 2 小时", True, ""),
        ("Draft (not submitted)", False, "never submitted"),
        ("Cyflwynwyd - 2 awr yn hwyr", False, "whether it is late"),
    ],
)
def test_a_status_is_read_or_said_to_be_unread(status, late, says):
    assert is_late(status) == late
    assert says in remarks(status)[0] if says else not remarks(status)


@pytest.mark.parametrize(
    "spelt", ["2026001.0", "2,026,001", "2\xa0026\xa0001", "2.026001E+06", "２０２６００１"]
)
def test_an_id_is_read_however_a_spreadsheet_spells_it(tmp_path, spelt):
    roster = load(tmp_path, written([["id", "name"], ["-", "-"], [spelt, "Ana"]]))
    assert [one.id for one in roster.members] == ["2026001"]


def test_an_id_that_a_spreadsheet_has_rounded_is_refused(tmp_path):
    with pytest.raises(CourseError, match="rounded the id 2.02601E"):
        load(tmp_path, "id,name\n2.02601E+11,Ana\n")
