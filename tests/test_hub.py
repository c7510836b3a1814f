"""A week of a class on the hub in hub/, with real accounts, in Chromium. It needs `pytest --installs` and root."""

import csv
import os

import psutil
import pytest
from browsing import free_port, notebook_in, run_all, serving
from hub_machine import Person, machine_in, why_no_machine
from support import filled_in, solved

from labkit.content import ROOT

pytestmark = pytest.mark.skipif("not config.getoption('--installs')", reason="needs --installs")
BASE = "/srv/agent-memory"
LAB = "labs/lab01/lab01.ipynb"
RIGHT = {name: cell.source for name, cell in solved("lab01").items()}


@pytest.fixture
def machine(tmp_path):
    if reason := why_no_machine():
        pytest.skip(f"The hub {reason}")
    with machine_in(tmp_path) as machine:
        yield machine


@pytest.fixture
def url(machine, tmp_path):
    """The address of a hub installed as docs/jupyterhub.md says. Only the ports differ."""
    machine.add_account("teacher")
    machine.run(ROOT / "hub/install", "teacher")
    machine.run(
        "npm", "install", "--prefix=/srv/npm", "--cache=/srv/npm/cache", "configurable-http-proxy@5.3.0"
    )
    for name in ("mei", "omar"):
        machine.add_account(name, "course-students")
    machine.add_account("tara", "course-assistants")
    machine.add_account("stranger")
    for shared in ("/tmp", "/dev/shm"):
        machine.run("mount", "-t", "tmpfs", "tmpfs", shared)
    port = free_port()
    command = [f"{BASE}/student/bin/jupyterhub", "-f", f"{BASE}/hub/jupyterhub_config.py"]
    ports = {"JupyterHub.bind_url": port, "JupyterHub.hub_bind_url": free_port()}
    ports["ConfigurableHTTPProxy.api_url"] = free_port()
    command += [f"--{name}=http://127.0.0.1:{number}" for name, number in ports.items()]
    env = {"PATH": f"/srv/npm/node_modules/.bin:{os.environ['PATH']}"}
    with serving([*machine.enter, *command], port, tmp_path, env, ready="/hub/health") as nsenter:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:  # nsenter passes on no signal, and the machine can't end until the hub has been reaped.
            for hub in psutil.Process(nsenter.pid).children():
                hub.kill()
            nsenter.wait(60)


def fetch_lab(student):
    student.open_panel("Assignment List")
    student.page.locator("#released_assignments_list").get_by_role("button", name="Fetch").click()
    student.page.locator("#fetched_assignments_list").get_by_text("lab01").first.wait_for()


def submit_lab(student):
    student.open_panel("Assignment List")
    student.page.locator("#fetched_assignments_list").get_by_role("button", name="Submit").click()
    student.page.locator("#submitted_assignments_list").get_by_text("UTC").wait_for()
    assert student.page.locator(".alert-danger:visible, .list_error:visible, .jp-Dialog").count() == 0


def work_through_the_lab(student):
    page = student.page
    page.set_viewport_size({"width": 1300, "height": 6000})  # JupyterLab draws only the cells in view.
    fetched = page.locator("#fetched_assignments_list")
    fetched.get_by_text("lab01").first.click()
    fetched.get_by_text("lab01").nth(1).click()
    page.get_by_role("heading", name="Lab 01").wait_for()
    lab = notebook_in(page)
    run_all(page)
    lab.get_by_text("5 of 5 points").nth(1).wait_for()
    lab.get_by_text("Hint 1 of 3").wait_for()
    lab.get_by_text("This copy of the course comes without solutions.").last.wait_for()
    lab.get_by_role("link", name="lesson 01").click()
    page.get_by_role("heading", name="01 Stored is not sent").wait_for()
    page.set_viewport_size({"width": 1300, "height": 1000})
    assert "lab01  10/10" in student.type("course progress")


def comment_in_formgrader(assistant, text):
    page = assistant.page
    assistant.open_panel("Formgrader")
    frame = page.frame_locator("iframe:visible")
    frame.get_by_role("link", name="lab01", exact=True).wait_for()
    assert frame.locator(".alert-danger:visible, .alert-warning:visible").count() == 0
    frame.get_by_role("link", name="Manage Students").click()
    for target in ("manage_students/omar", "manage_students/omar/lab01", "formgrader/submissions/"):
        frame.locator(f'td a[href*="{target}"]').first.click()
    comment = frame.locator("#sdk-comment")
    frame.locator("#sdk-comment[placeholder]").wait_for()  # Set once the page listens to the box.
    comment.click()
    comment.fill(text)
    with page.expect_response(
        lambda response: response.request.method == "PUT" and "comment" in response.url
    ):
        comment.blur()


def read_feedback(student, srv):
    student.open_panel("Assignment List")
    submitted = student.page.locator("#submitted_assignments_list")
    submitted.get_by_role("button", name="Fetch Feedback").click()
    submitted.get_by_text("view feedback").wait_for()
    (page,) = srv.glob(f"home/{student.name}/agent-memory/labs/lab01/feedback/*/lab01.html")
    return page.read_text("utf-8")


def scores(path, student):
    with path.open(encoding="utf-8-sig") as file:
        return {row[student]: float(row["score"]) for row in csv.DictReader(file)}


def test_release_fetch_submit_collect_grade_and_feedback(page, machine, url):
    browser, srv = page.context.browser, machine.srv
    course = srv / "home/teacher/agent-memory"
    teacher, mei, omar = (Person(browser, url, name).log_in() for name in ("teacher", "mei", "omar"))
    for name, secret in (("stranger", None), ("mei", "not her password")):
        refused = Person(browser, url, name).log_in(secret).page
        refused.get_by_text("Invalid username or password").wait_for()
        refused.close()
    for person in (teacher, mei, omar):
        notebook_in(person.page).get_by_role("heading", name="00 Orientation").wait_for()

    teacher.type("nbgrader generate_assignment lab01 && nbgrader release_assignment lab01")
    for student in (mei, omar):
        fetch_lab(student)
    notebook = filled_in("lab01", **RIGHT)
    notebook["cells"].append(
        {"cell_type": "code", "id": "mine", "metadata": {}, "outputs": [], "execution_count": None}
        | {"source": 'hint("sdk")\nsolution("sdk")'}
    )
    mei.save(LAB, notebook)
    omar.save(LAB, filled_in("lab01", agno=RIGHT["agno"]))
    work_through_the_lab(mei)
    submit_lab(mei)
    submit_lab(omar)

    teacher.type("nbgrader collect lab01")
    assert "Sandbox on" in teacher.type("course grade lab01 submitted --out .")
    assert scores(course / "grades.csv", "student") == {"mei": 10, "omar": 5}

    tara = Person(browser, url, "tara").log_in(then="/user/teacher/")
    tara.page.get_by_role("button", name="Authorize").click()
    notebook_in(tara.page)
    comment_in_formgrader(tara, "Where does this session live?")
    teacher.type("course grade lab01 submitted --out . && nbgrader release_feedback lab01")
    hers, his = read_feedback(mei, srv), read_feedback(omar, srv)
    assert "10 of 10" in hers and "5 of 10" in his
    assert "Where does this session live?" in his and "Where does this session live?" not in hers

    assert teacher.type("nbgrader autograde lab01 --force && nbgrader export").count("Autograding") == 2
    assert scores(course / "nbgrader-export.csv", "student_id") == {"mei": 10, "omar": 5}

    assert_private(omar, srv)
    assert_collect_is_not_misled(teacher, omar, srv)


def assert_private(omar, srv):
    assert not list(srv.glob("agent-memory/student/**/_course/solutions"))
    assert list(srv.glob("agent-memory/instructor/**/_course/solutions"))
    exchange = f"{BASE}/exchange/agent-memory"
    closed = f"~mei ~teacher {BASE}/instructor {BASE}/state {exchange}/inbound {exchange}/feedback"
    assert omar.attempt(f"LC_ALL=C ls {closed}")[1].count("Permission denied") == len(closed.split())
    assert "not permitted" in omar.attempt(f"LC_ALL=C mv {exchange} {exchange}-moved")[1]
    assert list(srv.glob("home/mei/.jupyter/run/kernel-*-ipc-*"))
    for name in ("mei", "teacher"):
        visit = omar.page.context.new_page()
        assert visit.goto(f"{omar.url}/user/{name}/lab").status == 403
        visit.close()


def assert_collect_is_not_misled(teacher, omar, srv):
    """Omar hands in under Mei's name, with a link to her work."""
    submitted = srv / "home/teacher/agent-memory/submitted"
    before = (submitted / "mei/lab01/lab01.ipynb").read_bytes()
    omar.type("nbgrader submit lab01 --student mei")
    his = max(srv.glob("agent-memory/exchange/*/inbound/mei+*")).relative_to(srv)  # The later one.
    omar.type(f"ln -s ~teacher/agent-memory/submitted/mei/lab01/lab01.ipynb '/srv/{his}/hers.ipynb'")
    assert "hers.ipynb" in teacher.type("nbgrader collect lab01 --update")
    assert (submitted / "mei/lab01/lab01.ipynb").read_bytes() == before
    assert [path.name for path in submitted.glob("omar/lab01/*.ipynb")] == ["lab01.ipynb"]
