"""A newcomer's first minutes, in Chromium."""

import zipfile

import psutil
from browsing import course_server, notebook_in, run_all, run_cell
from support import solved

from labkit.content import lab_path


def kernels(server):
    return [
        child for child in psutil.Process(server.pid).children() if child.status() != psutil.STATUS_ZOMBIE
    ]


def test_from_the_first_page_to_a_repaired_lab_and_back_from_a_backup(page, tmp_path):
    page.set_viewport_size({"width": 1300, "height": 9000})  # JupyterLab draws only the cells in view.
    elsewhere = []
    page.on(
        "request",
        lambda r: r.url.startswith("http") and "//127.0.0.1" not in r.url and elsewhere.append(r.url),
    )
    with course_server(tmp_path) as (server, address):
        page.goto(f"{address}/?token=secret")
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
        answer.locator(".jp-InputArea-editor").click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(solved("lab01")["agno"].source.partition("\n")[2])
        run_cell(page, answer)
        run_cell(page, lab.locator(".jp-CodeCell").nth(3))
        lab.get_by_text("5 of 5 points").wait_for()
        with page.expect_response(
            lambda response: response.request.method == "PUT" and "lab01" in response.url
        ):
            page.keyboard.press("ControlOrMeta+s")

        running = kernels(server)
        page.locator(".lm-TabBar-tab", has_text="lab01.ipynb").locator(".lm-TabBar-tabCloseIcon").click()
        assert len(psutil.wait_procs([max(running, key=psutil.Process.create_time)], timeout=60)[0]) == 1

        page.goto(f"{address}/lab/tree/notebooks/progress.ipynb?reset")
        with page.expect_download() as download:
            notebook_in(page)
            page.get_by_role("button", name="Download my work").click()
        backup = tmp_path / download.value.suggested_filename
        download.value.save_as(backup)
        mine = zipfile.ZipFile(backup).read("labs/lab01/lab01.ipynb")
        assert b"add_history_to_context=True" in mine

        lab_path("lab01", tmp_path / "work").unlink()
        run_all(page)
        page.get_by_role("cell", name="5 / 10").wait_for()
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Restore my work").click()
        chooser.value.set_files(backup)
        page.get_by_text("Restored labs/lab01/lab01.ipynb").wait_for()
        assert lab_path("lab01", tmp_path / "work").read_bytes() == mine
    assert elsewhere == []
