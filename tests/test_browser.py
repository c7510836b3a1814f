"""A learner in Chromium. One server and one browser serve every test."""

import json
import random
import re
import shutil
import zipfile
from contextlib import contextmanager

import httpx2
import nbformat
import psutil
import pytest
from browsing import choose, chromium, course_server, notebook_in, run_all, run_cell, type_into
from support import solved

from labkit.cli import main
from labkit.content import ROOT, lab_path
from labkit.workspace import backup as backups
from labkit.workspace.progress import verdicts

RIGHT = solved("lab01")["agno"].source
BROKEN = RIGHT.replace("add_history_to_context=True", "add_history_to_context=bool(0)")


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """The server, its address and its workspace. The learner's own Jupyter settings name other folders."""
    folder = tmp_path_factory.mktemp("site") / "course [2026]"
    (settings := folder / "JUPYTER_CONFIG_DIR").mkdir(parents=True)
    theirs = {"root_dir": str(settings), "preferred_dir": str(folder)}
    owners = ("ServerApp", "ContentsManager", "FileContentsManager", "LargeFileManager")
    for name in ("jupyter_server_config.json", "jupyter_lab_config.json"):
        (settings / name).write_text(json.dumps(dict.fromkeys(owners, theirs)), "utf-8")
    with course_server(folder) as (server, address):
        yield server, address, folder / "work"


@contextmanager
def new_page(browser, site):
    """A tall page, since JupyterLab draws only the cells in view. Its kernels end with it."""
    with browser.new_page(viewport={"width": 1300, "height": 6000}) as page:
        page.set_default_timeout(120_000)
        yield page
    with httpx2.Client(base_url=site[1], params={"token": "secret"}, trust_env=False, timeout=120) as api:
        for session in api.get("/api/sessions").json():
            api.delete(f"/api/sessions/{session['id']}")


@pytest.fixture
def page(browser, site):
    with new_page(browser, site) as opened:
        yield opened


def open_notebook(page, site, name):
    page.goto(f"{site[1]}/lab/tree/{name}?token=secret&reset")
    return notebook_in(page)


def download_my_work(page, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my work").click()
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / backups.NAME


def restore_my_work(page, backup):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Restore my work").click()
    chooser.value.set_files(backup)


def kernels(server):
    return [
        child for child in psutil.Process(server.pid).children() if child.status() != psutil.STATUS_ZOMBIE
    ]


@pytest.mark.thorough
def test_from_the_first_page_to_a_repaired_lab_and_back_from_a_backup(page, site, tmp_path):
    server, address, work = site
    main(["reset", "lab01", "--dir", str(work)])
    elsewhere = []
    page.on(
        "request",
        lambda r: r.url.startswith("http") and "//127.0.0.1" not in r.url and elsewhere.append(r.url),
    )
    page.goto(f"{address}/?token=secret&reset")
    lesson = notebook_in(page)
    lesson.get_by_text("What the model saw").first.wait_for()  # Saved outputs show before any run.
    assert page.locator(".jp-Dialog, .jp-Notification-Toast").count() == 0
    assert page.get_by_role("menuitem", name="Nbgrader").count() == 0

    lesson.get_by_role("link", name="lesson 01, Stored is not sent").click()
    lesson.get_by_role("heading", name="01 Stored is not sent").wait_for()
    run_all(notebook_in(page).page)
    widget = lesson.locator(".jp-OutputArea-output", has=page.locator(".noUi-handle"))
    widget.get_by_text("7 items").wait_for()
    widget.locator(".noUi-handle").press("ArrowRight")
    widget.get_by_text("9 items").wait_for()

    lesson.get_by_role("link", name="lab 01, The assistant forgets overnight").click()
    lesson.get_by_role("heading", name="Lab 01").wait_for()
    lab = notebook_in(page)
    run_all(page)
    lab.get_by_text("This is still the starter").nth(1).wait_for()
    answer = lab.locator(".jp-CodeCell").nth(1)
    type_into(page, answer, RIGHT.partition("\n")[2])
    run_cell(page, answer)
    run_cell(page, lab.locator(".jp-CodeCell").nth(3))
    lab.get_by_text("5 of 5 points").wait_for()
    with page.expect_response(lambda response: response.request.method == "PUT" and "lab01" in response.url):
        page.keyboard.press("ControlOrMeta+s")

    running = kernels(server)
    page.locator(".lm-TabBar-tab", has_text="lab01.ipynb").locator(".lm-TabBar-tabCloseIcon").click()
    assert len(psutil.wait_procs([max(running, key=psutil.Process.create_time)], timeout=60)[0]) == 1

    open_notebook(page, site, "notebooks/progress.ipynb")
    backup = download_my_work(page, tmp_path)
    mine = zipfile.ZipFile(backup).read("labs/lab01/lab01.ipynb")
    assert b"add_history_to_context=True" in mine
    with zipfile.ZipFile(backup, "a") as archive:  # Jupyter's own limit on a message is 10 MiB.
        archive.writestr("large.bin", random.Random(0).randbytes(12 * 2**20))

    lab_path("lab01", work).unlink()
    run_all(page)
    page.get_by_role("cell", name="5 / 10").wait_for()
    page.get_by_text(f"Your progress in {work}").wait_for()
    restore_my_work(page, backup)
    page.get_by_text("Restored labs/lab01/lab01.ipynb").wait_for()
    assert lab_path("lab01", work).read_bytes() == mine
    assert (work / "large.bin").stat().st_size == 12 * 2**20
    (work / "large.bin").unlink()
    assert elsewhere == []


class OpenLab:
    """Lab 01 on a page. The cell of `show("agno")` serves as a spare one."""

    def __init__(self, page, work):
        self.page, self.work = page, work
        cells = page.locator(".jp-Notebook:visible .jp-CodeCell")
        self.setup, self.answer, self.spare, self.test = map(cells.nth, range(4))

    def said(self, cell, run=run_cell):
        """Run a cell, and return its output."""
        before = cell.locator(".jp-InputPrompt").inner_text()
        run(self.page, cell)
        prompt = cell.locator(".jp-InputPrompt")
        prompt.filter(has_not_text=before).filter(has_text=re.compile(r"\d")).wait_for()
        return cell.locator(".jp-OutputArea").inner_text()

    def verdict(self, source, run=run_cell):
        """Type an answer, and run only its check."""
        type_into(self.page, self.answer, source)
        return self.said(self.test, run)

    def run(self, source):
        type_into(self.page, self.spare, source)
        return self.said(self.spare)

    @property
    def recorded(self):
        return verdicts(self.work, "lab01").get("agno")


def from_the_menu(page, cell):
    cell.locator(".jp-InputPrompt").click()
    choose(page, "Run", "runmenu:run")


def from_the_toolbar(page, cell):
    cell.locator(".jp-InputPrompt").click()
    page.locator('.jp-NotebookPanel-toolbar [data-jp-item-name="run"]').click()


def inside(line):
    return RIGHT.replace("    agent = Agent(", f"    {line}\n    agent = Agent(")


@pytest.mark.thorough
class TestInALab:
    @pytest.fixture(scope="class")
    @staticmethod
    def lab(browser, site):
        """A copy of the lab under another name, as after a rename."""
        work = site[2]
        shutil.copyfile(lab_path("lab01"), work / "labs/lab01/my try.ipynb")
        with new_page(browser, site) as page:
            open_notebook(page, site, "labs/lab01/my try.ipynb")
            lab = OpenLab(page, work)
            lab.said(lab.setup)
            yield lab

    @pytest.mark.parametrize("run", [run_cell, from_the_menu, from_the_toolbar])
    def test_a_check_judges_what_is_typed_though_it_was_neither_run_nor_saved(self, lab, run):
        assert "Passed" in lab.verdict(RIGHT, run)
        assert lab.recorded == "passed"
        assert "Not yet" in lab.verdict(BROKEN, run)
        assert lab.recorded == "wrong"

    def test_after_a_reset_and_a_reload_the_starter_is_judged(self, lab):
        type_into(lab.page, lab.answer, RIGHT)
        lab.said(lab.answer)
        assert "Passed" in lab.said(lab.test)
        shutil.copyfile(lab_path("lab01"), lab.work / "labs/lab01/my try.ipynb")
        choose(lab.page, "File", "docmanager:reload")
        lab.page.locator(".jp-Dialog").get_by_role("button", name="Reload").click()
        lab.answer.filter(has_not_text="add_history_to_context").wait_for()
        assert "This is still the starter" in lab.said(lab.test)
        assert lab.recorded == "unchanged"

    def test_a_pass_shows_what_every_process_printed(self, lab):
        said = lab.verdict(inside("print('asked:', text)"))
        assert "Passed" in said and "--- a new process ---" in said and said.count("asked:") > 2

    def test_a_breakpoint_is_named(self, lab):
        said = lab.verdict(inside("breakpoint()"))
        assert "calls breakpoint()" in said and "input()" not in said

    def test_an_answer_can_be_stepped_through_as_the_manual_says(self, lab):
        def stepping(page, cell):
            run_cell(page, cell)
            for key, shown in (("p text.upper()", "breakpoint()"), ("c", "'HELLO'")):
                cell.locator(".jp-OutputArea", has_text=shown).wait_for()
                cell.locator(".jp-Stdin-input:placeholder-shown").fill(key)
                page.keyboard.press("Enter")

        type_into(lab.page, lab.answer, inside("breakpoint()"))
        lab.said(lab.answer)
        manual = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
        type_into(lab.page, lab.spare, re.search(r"```python\n(.*?)```", manual, re.S)[1])
        assert "Noted." in lab.said(lab.spare, stepping)

    def test_an_interrupt_is_one_line_and_records_nothing(self, lab, tmp_path):
        def interrupted(page, cell):
            run_cell(page, cell)
            while not (tmp_path / "running").exists():
                assert not cell.locator(".jp-OutputArea-output").count()
                page.wait_for_timeout(50)
            choose(page, "Kernel", "kernelmenu:interrupt")
            cell.locator(".jp-OutputArea-output").wait_for()  # The prompt's number can arrive before it.

        assert "Passed" in lab.verdict(RIGHT)
        endless = inside(f"Path({str(tmp_path / 'running')!r}).touch(); import time; time.sleep(600)")
        (line,) = lab.verdict(endless, interrupted).strip().splitlines()
        assert line.startswith("Interrupted")
        assert lab.recorded == "passed"

    def test_an_answer_that_sends_nothing_is_told_so(self, lab):
        assert "No request reached the mock" in lab.verdict(inside("return 'Hello'"))

    def test_hints_outlast_the_kernel(self, lab):
        assert "Hint 2 of 3" in lab.run('hint("agno"); hint("agno")')
        choose(lab.page, "Kernel", "kernelmenu:restart-and-clear")
        with lab.page.expect_response(lambda response: "/restart" in response.url):
            lab.page.locator(".jp-Dialog").get_by_role("button", name="Confirm Kernel Restart").click()
        lab.setup.locator(".jp-InputPrompt", has_text="[ ]").wait_for()
        notebook_in(lab.page)
        lab.said(lab.setup)
        assert "Hint 3 of 3" in lab.run('hint("agno")')
        assert "Passed" in lab.verdict(RIGHT)


@pytest.mark.thorough
def test_a_written_answer_takes_typing_after_a_double_click_and_is_downloaded_unsaved(page, site, tmp_path):
    lab = open_notebook(page, site, "labs/lab12/lab12.ipynb")
    written = lab.locator(".jp-MarkdownCell", has_text="YOUR ANSWER HERE")
    box = written.bounding_box()
    written.dblclick(position={"x": box["width"] / 2, "y": box["height"] - 8})
    written.locator(".cm-focused").wait_for()
    page.keyboard.press("End")
    page.keyboard.type(" a box may be added")
    saved = zipfile.ZipFile(download_my_work(page, tmp_path)).read("labs/lab12/lab12.ipynb")
    before, after = (nbformat.reads(data, 4).cells for data in (lab_path("lab12").read_bytes(), saved))
    changed = [new.source for old, new in zip(before, after, strict=True) if new.source != old.source]
    assert changed == ["YOUR ANSWER HERE a box may be added"]

    with (site[2] / "huge.bin").open("wb") as file:
        file.truncate(backups.MAX_BYTES + 1)
    page.get_by_role("button", name="Download my work").click()
    page.get_by_text("Nothing was downloaded. A backup may hold").wait_for()
    (site[2] / "huge.bin").unlink()


PANEL = """
from labkit.mock import Item, Prompt, Request
from labkit.views.memories import MemoryRow, memory_panel
store = {1: "I like tea.", 2: "I sell toys."}
memory_panel(
    lambda: [MemoryRow(key, text, "chat", 1, "current") for key, text in store.items()],
    edit=store.__setitem__,
    delete=store.pop,
    ask=lambda: Request("chat", {}, prompt=Prompt((Item("system", "\\n".join(store.values())),))),
)"""


@pytest.mark.thorough
def test_saving_one_memory_keeps_what_is_typed_in_another(page, site):
    notebook = nbformat.read(lab_path("lab01"), 4) | {"cells": [nbformat.v4.new_code_cell(PANEL)]}
    nbformat.write(nbformat.from_dict(notebook), site[2] / "panel.ipynb")
    notebook = open_notebook(page, site, "panel.ipynb")
    run_all(page)
    for row, text in enumerate(["I like coffee.", "I sell lamps."]):
        notebook.locator(".widget-text input").nth(row).fill(text)
    for row, text in enumerate(["I like coffee.", "I sell lamps."]):
        notebook.get_by_role("button", name="Save").nth(row).click()
        notebook.get_by_text(f"Entered the prompt: {text}").wait_for()
