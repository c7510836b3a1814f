import csv
import io

import pytest

from labkit.classroom.intake.handins import HandIn
from labkit.classroom.reports.roster import read_roster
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


def load(tmp_path, data, column=None):
    (tmp_path / "roster.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_roster(tmp_path / "roster.csv", load_lab("lab01"), column)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("rows", "column", "grade"), [(CANVAS, 6, "2.5"), (MOODLE, 5, "12.5")])
def test_one_cell_is_filled_however_the_file_was_saved(tmp_path, saved, rows, column, grade):
    roster = load(tmp_path, SAVED[saved](rows))
    assert [member.id for member in roster.members] == ["101", "102"]
    before = [list(row) for row in roster.table]
    filled = roster.filled_in({"101": 5}, 10).decode()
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
    matches = roster.match([HandIn(student, "graded", name, feedback=feedback)])
    return [member.id for member in matches.get(student, [])]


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
    assert [member.late for member in roster.members] == [False, True]


def test_a_class_list_gains_a_column_and_formulas_stay_text(tmp_path):
    roster = load(tmp_path, "name,id\n=1+1,ana\nBo,bo\n")
    assert roster.filled_in({"ana": 7}, 10) == b"name,id,lab01\r\n'=1+1,ana,7\r\nBo,bo,\r\n"


@pytest.mark.parametrize("points", ["5.00E+00", "５.００"])
def test_points_possible_are_read_however_a_spreadsheet_spells_them(tmp_path, points):
    assert load(tmp_path, written(swapped(CANVAS, "5.00", points))).out_of == 5


def test_points_possible_that_are_no_number_are_refused_and_not_taken_as_unscaled(tmp_path):
    with pytest.raises(CourseError, match="'#REF!', which is no number"):
        load(tmp_path, written(swapped(CANVAS, "5.00", "#REF!")))


def test_names_and_lateness_survive_reordered_columns(tmp_path):
    canvas, moodle = (load(tmp_path, written([row[::-1] for row in rows])) for rows in (CANVAS, MOODLE))
    assert [member.name for member in canvas.members] == ["Doe, Jane", "Núñez, Al"]
    assert [member.late for member in moodle.members] == [False, True]
