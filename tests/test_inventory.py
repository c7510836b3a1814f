"""One list of a lab's files serves the wheel, the handout and the regrade fingerprint."""

import ast
import shutil

import pytest

from labkit.classroom.scoring import rubric
from labkit.cli import main
from labkit.content import ROOT, lab_names
from labkit.inventory import engine_files, lab_files

GRADERS = sorted((ROOT / "graders").rglob("*.py"))


@pytest.fixture
def copy(tmp_path, monkeypatch):
    for folder in ("graders", "labs", "assets"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.setattr(rubric, "ROOT", tmp_path)
    return tmp_path


def test_a_wheel_has_every_file_of_the_engine():
    files = {path for path in (ROOT / "labkit").rglob("[!.]*.*") if path.suffix != ".pyc"}
    assert files == engine_files(ROOT / "labkit")


def test_every_grader_file_belongs_to_a_lab():
    assert set(GRADERS) <= {path for name in lab_names() for path in lab_files(ROOT, name)}


@pytest.mark.parametrize(
    "path", sorted((ROOT / "graders/common").glob("[a-z]*.py")), ids=lambda path: path.name
)
def test_what_is_common_serves_two_labs(path):
    assert sum(path in lab_files(ROOT, name) for name in lab_names()) >= 2


def test_graders_import_only_what_is_public():
    nodes = [node for path in GRADERS for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {module for module in modules if module.startswith("labkit")} == {"labkit.grading"}


def test_a_handout_has_its_labs_graders_and_no_others(tmp_path):
    assert main(["handout", str(tmp_path), "--labs", "1", "19"]) == 0
    shipped = {path.relative_to(tmp_path / "graders").as_posix() for path in tmp_path.glob("graders/**/*.py")}
    assert {"lab19/bench.py", "common/conversations.py", "story.py"} <= shipped
    assert {name[:5] for name in shipped if name.startswith("lab")} == {"lab01", "lab19"}


@pytest.mark.parametrize(
    ("changed", "regraded"),
    [
        ("assets/handbook/zh-2026.txt", ["lab16"]),
        ("graders/lab16/handbook.py", ["lab16"]),
        ("graders/turns.py", ["lab01", "lab16"]),
        ("graders/lab21/world.py", []),
    ],
)
def test_a_change_regrades_the_labs_that_it_touches(copy, changed, regraded):
    before = {name: rubric.Checks(name).version for name in ("lab01", "lab16")}
    with (copy / changed).open("ab") as file:
        file.write(b"\n")
    assert [name for name, version in before.items() if rubric.Checks(name).version != version] == regraded


def test_a_package_brings_its_data_and_no_stray_file(copy):
    for name in ("cases.json", "chat.db", ".secret.txt"):
        (copy / "graders/lab19" / name).write_bytes(b"{}")
    names = {path.name for path in lab_files(copy, "lab19")}
    assert "cases.json" in names and not {"chat.db", ".secret.txt"} & names
