"""Starting `course` and driving its JupyterLab, for the browser tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2
import pytest

# For a moment after a notebook opens, the status bar still speaks of the one before it.
_KERNEL_IS_READY = """() => {
    const front = document.querySelector(".lm-TabBar-tab.jp-mod-current")?.textContent;
    return [...document.querySelectorAll("#jp-main-statusbar span")].some(status =>
        status.title === `Change kernel for ${front}` && status.textContent === "Python 3 (ipykernel) | Idle");
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(port, path):
    """An open port is not enough: a hub's proxy listens, and says 404, before it has a route to the hub."""
    try:
        return httpx2.get(f"http://127.0.0.1:{port}{path}", trust_env=False).is_success
    except httpx2.TransportError:
        return False


@contextmanager
def serving(command, port, folder, env=None, ready="/api"):
    """Run a server, from when it answers at `ready` until the block ends. Its output is in folder/server.log."""
    with (folder / "server.log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | (env or {}), stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not answers(port, ready):
            starting = server.poll() is None and time.monotonic() < deadline
            assert starting, (folder / "server.log").read_text("utf-8")
            time.sleep(0.1)
        yield server
    finally:
        server.terminate()
        server.wait(60)


@contextmanager
def course_server(folder):
    """Yields the server's process and address. It sees none of this user's Jupyter settings."""
    port = free_port()
    options = ["--no-browser", "--ip=127.0.0.1", "--port", str(port), "--IdentityProvider.token=secret"]
    env = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")}
    with serving([sys.executable, "-m", "labkit", *options], port, folder, env) as server:
        yield server, f"http://127.0.0.1:{port}"


@contextmanager
def chromium():
    """A headless browser. Without one the test is skipped, except in CI."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        (pytest.fail if os.environ.get("COURSE_REQUIRE_BROWSER") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=["--disable-quic"]) as browser,
    ):
        yield browser


def notebook_in(page):
    """The notebook in front, once its kernel is ready. JupyterLab drops a run that is asked for any sooner."""
    page.wait_for_function(_KERNEL_IS_READY)
    return page.locator(".jp-Notebook:visible")


def choose(page, menu, command):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f'.lm-Menu-item[data-command="{command}"]').click()


def run_all(page):
    choose(page, "Run", "runmenu:run-all")


def type_into(page, cell, source):
    cell.locator(".jp-InputArea-editor").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(source)


def run_cell(page, cell):
    cell.locator(".jp-InputPrompt").click()
    page.keyboard.press("Shift+Enter")
