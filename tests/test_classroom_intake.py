"""Whose work is it, and which text is the answer? Nothing here runs a hand-in."""

import copy
import gzip
import io
import json
import os
import tarfile
import zipfile

import pytest
from classroom import AGNO, SDK, as_bytes, lay_out, notebook, right, zipped
from hypothesis import given
from hypothesis import strategies as st
from support import solved

from labkit.classroom.gradebook.records import safe_id
from labkit.classroom.intake import files
from labkit.classroom.intake.download import read_class
from labkit.classroom.scoring.rubric import Checks
from labkit.content import CourseError, lab_names, lesson_paths, solution_path
from labkit.notebook.source import fingerprint

RIGHT, BLANK = right(), notebook()
HALF = notebook(agno=AGNO)


def read(tmp_path, layout, lab="lab01", as_zip=True):
    path = tmp_path / "in.zip" if as_zip else lay_out(tmp_path / "in", layout)
    if as_zip:
        path.write_bytes(zipped(layout))
    return {one.student: one for one in read_class(path, tmp_path / "out", Checks(lab)).handins}


def one(tmp_path, layout, lab="lab01"):
    return read(tmp_path, {f"ana/{name}": data for name, data in layout.items()} | {"bo/x.ipynb": b""}, lab)[
        "ana"
    ]


def assert_solved(handin):
    assert handin.status == "graded", handin.notes
    assert {name: fingerprint(text) for name, text in handin.answers.items()} == {
        "agno": fingerprint(AGNO),
        "sdk": fingerprint(SDK),
    }


LAYOUTS = {
    "canvas": (
        [
            "doejane_101_9001_lab01.ipynb",
            "王芳_LATE_102_9002_lab01-1.ipynb",
            "roe_al_late_103_7_my_1_2_lab.ipynb",
        ],
        {"101", "102", "103"},
    ),
    "canvas, anonymous": (
        ["anon_x7Kq2_55_lab01.ipynb", "LATE_anon_9bb1c_56_a.ipynb"],
        {"anon_x7Kq2", "anon_9bb1c"},
    ),
    "canvas, zipped again": (["submissions/doe_1_11_a.ipynb", "submissions/roe_2_12_a.ipynb"], {"1", "2"}),
    "canvas, one student": (["submissions/doe_1_11_a.ipynb"], {"1"}),
    "moodle": (
        ["Jo O'Neil_7_assignsubmission_file_/a.ipynb", "Team A_8_assignsubmission_file/labs/lab01.ipynb"],
        {"7", "8"},
    ),
    "moodle, flat": (
        ["A B_7_assignsubmission_file_lab_1_2_x.ipynb", "C_8_assignsubmission_file_b.ipynb"],
        {"7", "8"},
    ),
    "blackboard": (["Lab 1_ab12_attempt_2026-10-01-09-30-00_lab01.ipynb"], {"ab12"}),
    "blackboard, underscores": (
        [
            f"Lab_1_{user}_attempt_2026-10-01-09-30-00_a.ipynb"
            for user in ("jane_doe", "john_doe", "jane_roe")
        ],
        {"jane_doe", "john_doe", "jane_roe"},
    ),
    "blackboard, one first name": (
        [f"Lab 1_{user}_attempt_2026-10-01-09-30-00_a.ipynb" for user in ("jane_doe", "jane_roe")],
        {"jane_doe", "jane_roe"},
    ),
    "canvas, groups": (
        [
            "team_1_101_9001_a.ipynb",
            "owls_2_102_9002_a.ipynb",
            "doe_103_9003_2026001_a.ipynb",
            "roe_104_9004_a.ipynb",
        ],
        {"101", "102", "103", "104"},
    ),
    "moodle, default group": (["Default group_assignsubmission_file/a.ipynb"], {"Default group"}),
    "moodle, one number twice": (
        ["Ana_3_assignsubmission_file/a.ipynb", "Team A_3_assignsubmission_file/a.ipynb"],
        {"3", "Team A_3"},
    ),
    "brightspace": (["311-52 - Jo Doe - Oct 1, 2026 930 AM/lab01.ipynb"], {"311"}),
    "folders": (
        ["ana/lab01.ipynb", "Doe, Jane/a/b/LAB01.IPYNB", "bo/lab_1_2_x.ipynb"],
        {"ana", "Doe, Jane", "bo"},
    ),
    "folders, wrapped": (["week 1/all/ana/lab01.ipynb", "week 1/all/bo/lab01.ipynb"], {"ana", "bo"}),
    "folders, numbered": (
        ["class/s1/a.ipynb", "class/s2/a.ipynb", "class/2041/a.ipynb"],
        {"s1", "s2", "2041"},
    ),
    "folders in sections": (
        ["am/ana/a.ipynb", "am/bo/a.ipynb", "pm/cy/a.ipynb", "pm/di/a.ipynb"],
        {"ana", "bo", "cy", "di"},
    ),
    "folders by week": (
        ["ana/week1/a.ipynb", "ana/week2/a.ipynb", "bo/week1/a.ipynb", "bo/week2/a.ipynb"],
        {"ana", "bo"},
    ),
    "folders by lab": (["lab01/ana/a.ipynb", "lab01/bo/a.ipynb", "lab02/cy/a.ipynb"], {"ana", "bo"}),
    "one folder": (["ana/lab01/lab01.ipynb"], {"ana"}),
    "one folder, two files": (["ana/lab01.ipynb", "ana/lab01 (1).ipynb"], {"ana"}),
    "nbgrader": (["submitted/ana/lab01/lab01.ipynb"], {"ana"}),
    "loose": (["ana.ipynb", "ana (1).ipynb", "bo.k.ipynb"], {"ana", "bo.k"}),
    "loose, wrapped": (["lab01/ana.ipynb", "lab01/bo.ipynb"], {"ana", "bo"}),
    "loose downloads": (["lab01.ipynb", "lab01 (1).ipynb"], {"lab01", "lab01 (1)"}),
    "loose, dated": (["ana_2026_10_01_x.ipynb"], {"ana_2026_10_01_x"}),
    "loose, same numbers": (["ana_1_2_x.ipynb", "bo_1_2_x.ipynb"], {"ana_1_2_x", "bo_1_2_x"}),
}


@pytest.mark.parametrize("as_zip", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_students(tmp_path, layout, as_zip):
    names, students = LAYOUTS[layout]
    clutter = {"__MACOSX/._a.ipynb": b"\0", ".DS_Store": b"\0", "README.txt": b"hello", "grades.csv": b"a,b"}
    handins = read(tmp_path, dict.fromkeys(names, RIGHT) | clutter, as_zip=as_zip)
    assert set(handins) == students
    for handin in handins.values():
        assert_solved(handin)


def test_canvas_says_who_is_late_and_which_upload_is_newer(tmp_path):
    layout = {
        "doe_LATE_1_100_a.ipynb": notebook(sdk=SDK),
        "doe_LATE_1_99_z.ipynb": HALF,
        "roe_2_link.html": b"<a>",
    }
    doe, roe = read(tmp_path, layout).values()
    assert (doe.late, doe.file, doe.feedback) == (True, "doe_LATE_1_100_a.ipynb", "doe_LATE_1_100_")
    assert "newer" in doe.notes[0]
    assert (roe.student, roe.status, roe.late) == ("2", "unreadable", False)
    assert "a link" in roe.notes[0]


def test_another_labs_folder_in_submitted_is_no_hand_in(tmp_path):
    layout = {"ana/lab02/lab02.ipynb": notebook("lab02"), "bo/lab01/lab01.ipynb": RIGHT}
    layout["bo/lab01/timestamp.txt"] = b"2026-10-01 09:00:00 UTC"
    handins = read(tmp_path, layout)
    assert [handin.status for handin in handins.values()] == ["missing", "graded"]
    assert handins["bo"].receipts == {"timestamp.txt": "2026-10-01 09:00:00 UTC"}


def tarred(name, data):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        info = tarfile.TarInfo(name)
        info.size = len(data)
        archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


FOUND = {
    "byte order mark": ({"a.ipynb": b"\xef\xbb\xbf" + as_bytes(RIGHT)}, ""),
    "UTF-16": ({"a.ipynb": json.dumps(RIGHT).encode("utf-16")}, ""),
    "saved as .json": ({"lab01.ipynb.json": RIGHT}, ""),
    "no extension": ({"lab01": RIGHT, "agents.py": b"raise SystemExit"}, ""),
    "zip in a zip": ({"a.zip": zipped({"b.zip": zipped({"work/lab01.ipynb": RIGHT})})}, ""),
    "tar": ({"a.tar.gz": tarred("lab01.ipynb", as_bytes(RIGHT))}, ""),
    "tar, renamed by Canvas": ({"a.tar-1.gz": tarred("lab01.ipynb", as_bytes(RIGHT))}, ""),
    "zip called a notebook": ({"a.ipynb": zipped({"lab01.ipynb": RIGHT})}, ""),
    "zip called a PDF": ({"a.pdf": zipped({"lab01.ipynb": RIGHT})}, ""),
    "notebook called a zip": ({"a.zip": RIGHT}, ""),
    "untouched original": ({"lab01.ipynb": BLANK, "lab01 (1).ipynb": RIGHT}, "Chose ana/lab01 (1).ipynb"),
    "half-done copy": ({"lab01.ipynb": RIGHT, "lab01 (1).ipynb": HALF}, "more answers changed"),
    "stale autosave": ({"lab01.ipynb": RIGHT, ".ipynb_checkpoints/lab01-checkpoint.ipynb": HALF}, ""),
    "only the autosave": ({"lab01.ipynb": b"", ".ipynb_checkpoints/a.ipynb": RIGHT}, "autosaved"),
    "beside other labs": ({"lab01.ipynb": notebook("lab02"), "lab02.ipynb": RIGHT, "a.pdf": b"%PDF"}, ""),
}


@pytest.mark.parametrize("kind", FOUND)
def test_the_work_is_found_by_content(tmp_path, kind):
    layout, says = FOUND[kind]
    handin = one(tmp_path, layout)
    assert_solved(handin)
    assert says in " ".join(handin.notes) if says else not handin.notes


def test_a_whole_clone_is_graded_on_the_lab_and_not_on_the_solution(tmp_path):
    solution = solution_path("lab01").read_bytes()
    handin = one(tmp_path, {"solutions/lab01/lab01.ipynb": solution, "work/labs/lab01/lab01.ipynb": HALF})
    assert handin.file == "ana/work/labs/lab01/lab01.ipynb"
    assert "solution notebook" in one(tmp_path, {"lab01.ipynb": solution}).notes[0]


REFUSED = {
    "empty": ({"a.ipynb": b""}, "unreadable", "empty"),
    "truncated": ({"a.ipynb": as_bytes(RIGHT)[:900]}, "unreadable", "cut short"),
    "truncated beside the original": ({"a.ipynb": BLANK, "b.ipynb": b"{"}, "unreadable", "b.ipynb"),
    "merge conflict": ({"a.ipynb": b"{\n<<<<<<< HEAD\n"}, "unreadable", "conflict"),
    "PDF": ({"a.pdf": b"%PDF-1.7"}, "unreadable", "a PDF"),
    "renamed page": ({"a.ipynb": b"<!DOCTYPE html>"}, "unreadable", "web page"),
    "script": ({"a.py": AGNO.encode()}, "unreadable", "Python script"),
    "Word": ({"a.docx": zipped({"[Content_Types].xml": b"<a/>"})}, "unreadable", "a document"),
    "rar": ({"a.rar": b"Rar!"}, "unreadable", "archive"),
    "broken zip": ({"a.zip": zipped({"a.ipynb": RIGHT})[:200]}, "unreadable", "damaged"),
    "deep zip": (
        {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.bin": zipped({"a.ipynb": RIGHT})})})})},
        "unreadable",
        "nested",
    ),
    "deep JSON": ({"a.ipynb": b"[" * 100_000}, "unreadable", "nested"),
    "too large": ({"a.ipynb": b" " * (50 * 10**6 + 1)}, "unreadable", "50 MB"),
    "endless answer": ({"a.ipynb": right(agno="!a\n" * 3000)}, "unreadable", "2,000 lines"),
    "no answer cells": ({"a.ipynb": notebook(agno="", sdk="")}, "unreadable", "gone or empty"),
    "another lab": ({"lab01.ipynb": notebook("lab02")}, "wrong-lab", "is lab02, not lab01"),
    "no lab": ({"lab01.ipynb": {"cells": [{"cell_type": "code", "source": "1"}]}}, "wrong-lab", "no lab"),
    "nothing": ({"": b""}, "missing", "Nothing"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_cannot_be_graded_gets_a_line_that_names_the_cause(tmp_path, kind):
    layout, status, says = REFUSED[kind]
    handin = one(tmp_path, layout)
    assert (handin.status, handin.answers) == (status, {})
    assert says in " ".join(handin.notes)


def replaced(cell_id, *changes, base=RIGHT):
    """The notebook with one cell replaced by a changed copy of it for each of `changes`."""
    cells = []
    for cell in copy.deepcopy(base["cells"]):
        cells += [cell | change for change in changes] if cell["id"] == cell_id else [cell]
    return base | {"cells": cells}


def stripped(source):
    cells = [{"cell_type": cell["cell_type"], "source": cell["source"]} for cell in source["cells"]]
    return {"cells": cells, "nbformat": 4}


NEW = {"id": "new", "metadata": {}}
STARTER = next(cell["source"] for cell in BLANK["cells"] if cell["id"] == "agno")
UNMARKED = right(agno=AGNO.partition("\n")[2], sdk=SDK.partition("\n")[2])
DEF, RUN = AGNO.index("async def"), AGNO.index("    run = ")
DAMAGE = {
    "duplicated": (replaced("agno", {}, {"id": "copy"}), ""),
    "copy solved": (replaced("agno", {"source": STARTER}, {"id": "copy"}), "chose number 2"),
    "copy untouched": (replaced("agno", {}, {"id": "copy", "source": STARTER}), "chose number 1"),
    "copy run last": (
        replaced("agno", {"source": AGNO + "\nx = 1", "execution_count": 3}, NEW | {"execution_count": 8}),
        "run last",
    ),
    "split": (replaced("agno", {"source": AGNO[:DEF]}, {"id": "b", "source": AGNO[DEF:]}), "joined its 2"),
    "split, new top": (replaced("agno", NEW | {"source": AGNO[:DEF]}, {"source": AGNO[DEF:]}), "joined"),
    "split, new bottom": (replaced("agno", {"source": AGNO[:DEF]}, NEW | {"source": AGNO[DEF:]}), "joined"),
    "split in a function": (replaced("agno", {"source": AGNO[:RUN]}, NEW | {"source": AGNO[RUN:]}), "joined"),
    "scratch cell below": (replaced("agno", {}, NEW | {"source": "1 / 0"}), ""),
    "made a text cell": (replaced("agno", {"cell_type": "markdown"}), "text cell"),
    "merged with the cell above": (
        replaced("agno", NEW | {"source": f"The task\n\n{AGNO}"}),
        "looks like it",
    ),
    "test deleted": (replaced("agno-test"), ""),
    "test duplicated": (replaced("agno-test", {}, {"id": "copy"}), ""),
    "set-up deleted": (replaced("setup"), ""),
    "set-up names another lab": (replaced("setup", {"source": 'start_lab("lab02")'}), ""),
    "metadata stripped": (stripped(RIGHT), ""),
    "markers deleted": (UNMARKED, ""),
    "both gone": (stripped(UNMARKED), "looks like it"),
    "answers alone": (
        stripped({"cells": [{"cell_type": "code", "source": s} for s in (SDK, AGNO)]}),
        "which lab",
    ),
    "Colab": (
        {"cells": [{**cell, "id": None, "metadata": {"id": cell["id"]}} for cell in UNMARKED["cells"]]},
        "",
    ),
    "Windows line ends": (right(agno=AGNO.replace("\n", "\r\n")), ""),
    "half a surrogate": (right(agno=AGNO + "\n# \ud83d"), ""),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_answers_survive_damage(tmp_path, kind):
    damaged, says = DAMAGE[kind]
    handin = one(tmp_path, {"lab01.ipynb": damaged})
    assert_solved(handin)
    assert says in " ".join(handin.notes) if says else not handin.notes


@pytest.mark.parametrize(
    "changes",
    [
        [{"source": "My answer."}],
        [{}, NEW | {"source": "My answer."}],
        [NEW | {"source": "My answer."}],
        [{"source": "My answer.", "cell_type": "code"}],
    ],
)
def test_a_written_answer_is_found_wherever_it_was_typed(tmp_path, changes):
    damaged = replaced("written", *changes, base=notebook("lab12"))
    assert one(tmp_path, {"a.ipynb": damaged}, "lab12").answers["written"] == "My answer."
    assert "written" not in one(tmp_path, {"a.ipynb": stripped(notebook("lab12"))}, "lab12").answers


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["agno", "code", "# answer: sdk", " ", "\0", "lab01"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "nbgrader", "grade_id"]), inner)
    ),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(["id", "source", "metadata", "cell_type", "execution_count"]), JSON))
def test_no_value_in_one_cell_loses_the_other_answer(tmp_path_factory, change):
    handin = one(tmp_path_factory.mktemp("any"), {"a.ipynb": replaced("agno", change)})
    assert (handin.status, handin.answers["sdk"]) == ("graded", SDK)


def test_a_path_that_climbs_out_is_nobodys(tmp_path):
    (tmp_path / "in.zip").write_bytes(
        zipped({"ana/a.ipynb": RIGHT, "../../up.ipynb": RIGHT, "..\\b.ipynb": RIGHT})
    )
    intake = read_class(tmp_path / "in.zip", tmp_path / "out", Checks("lab01"))
    assert [handin.student for handin in intake.handins] == ["ana"]
    assert "../../up.ipynb" in intake.messages[0]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_links_and_pipes_are_not_opened(tmp_path):
    folder = lay_out(tmp_path / "in", {"ana/notes.txt": b"", "bo/notes.txt": b""})
    (folder / "ana/lab01.ipynb").symlink_to(solution_path("lab01"))
    os.mkfifo(folder / "bo/lab01.ipynb")
    handins = read_class(folder, tmp_path / "out", Checks("lab01")).handins
    assert [(one.status, "never followed" in one.notes[0]) for one in handins] == [("unreadable", True)] * 2


def test_a_download_past_the_limits_is_refused_from_its_index(tmp_path):
    with pytest.raises(CourseError, match="more than 20,000 files"):
        read(tmp_path, {f"a/{n}": b"" for n in range(files.MAX_FILES + 1)})
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("a.ipynb", b"")
        archive.infolist()[0].file_size = files.MAX_BYTES + 1
    with pytest.raises(CourseError, match="more than 2 GB"):
        read_class(tmp_path / "big.zip", tmp_path / "out", Checks("lab01"))
    handin = one(tmp_path, {"big.zip": (tmp_path / "big.zip").read_bytes()})
    assert (handin.status, "more than 2 GB" in handin.notes[0]) == ("unreadable", True)


def test_a_one_framework_hand_in_is_pointed_out(tmp_path):
    handout = HALF | {"metadata": {"course": {"lab": "lab01", "framework": "agno"}}}
    folder = lay_out(tmp_path / "in", {"ana/a.ipynb": handout})
    assert "--framework agno" in read_class(folder, tmp_path / "out", Checks("lab01")).messages[0]
    assert not read_class(folder, tmp_path / "out", Checks("lab01", "agno")).messages


def test_gradebook_ids_are_plain_and_distinct():
    odd = ["Doe, Jane", "Doe; Jane", "=1+1", "<b>", "a[1]", "con", "..", "x" * 300]
    ids = {safe_id(student) for student in odd}
    assert len(ids) == len(odd)
    assert all(key[0] not in "=+-@." and not set(key) & set(",<[/") and len(key) < 60 for key in ids)
    assert [safe_id(student) for student in ("101", "王芳", "jo.doe@uni")] == ["101", "王芳", "jo.doe@uni"]


@pytest.mark.parametrize("lab", lab_names())
def test_every_lab_is_read_as_course_check_reads_it(tmp_path, lab):
    answers = {name: cell.source for name, cell in solved(lab).items()}
    clean = notebook(lab, **answers)
    handins = read(tmp_path, {"ana/a.ipynb": clean, "bo/a.ipynb": stripped(clean)}, lab)
    assert [(handin.answers, handin.notes) for handin in handins.values()] == [(answers, [])] * 2
    assert not one(tmp_path, {"a.ipynb": notebook(lab)}, lab).notes


def test_a_lesson_is_no_lab(tmp_path):
    assert one(tmp_path, {path.name: path.read_bytes() for path in lesson_paths()}).status == "wrong-lab"


def test_the_later_attempt_stands_although_it_has_less_in_it(tmp_path):
    layout = {
        f"311-52 - Jo - {date}/a.ipynb": data
        for date, data in (("Oct 9, 2026 1130 AM", RIGHT), ("Oct 9, 2026 105 PM", HALF))
    }
    assert "105 PM" in read(tmp_path, layout)["311"].file


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_zip_that_does_not_say_how_its_names_are_encoded(tmp_path, encoding):
    name = "张三".encode(encoding)
    (tmp_path / "in.zip").write_bytes(
        zipped({f"{'Q' * len(name)}/a.ipynb": RIGHT}).replace(b"Q" * len(name), name)
    )
    arguments = tmp_path / "in.zip", tmp_path / "out", Checks("lab01")
    assert [one.student for one in read_class(*arguments, encoding=encoding).handins] == ["张三"]
    own = lay_out(tmp_path / "in", {"ana/own.zip": (tmp_path / "in.zip").read_bytes()})
    assert_solved(read_class(own, *arguments[1:]).handins[0])
    if encoding != "utf-8":
        with pytest.raises(CourseError, match="not in utf-8.*--zip-encoding"):
            read_class(*arguments)


def test_a_tar_out_of_name_order_is_not_unpacked_again_for_each_student(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "in.tgz", "w:gz") as archive:
        for number in range(20, 0, -1):
            archive.add(lay_out(tmp_path, {"a": RIGHT}) / "a", f"s{number:02}/a.ipynb")
    rewinds, rewind = [], gzip._GzipReader._rewind
    monkeypatch.setattr(gzip._GzipReader, "_rewind", lambda self: rewinds.append(rewind(self)))
    handins = read_class(tmp_path / "in.tgz", tmp_path / "out", Checks("lab01")).handins
    assert [one.status for one in handins] == ["graded"] * 20 and len(rewinds) < 5
