"""What a learner waits for, and the memory that Binder must find. Run it on a quiet machine.

uv run python benchmarks/learner.py [checks] [command] [memory]
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import nbformat
import psutil
from nbclient import NotebookClient

from labkit.content import ROOT, lab_names, solution_path
from labkit.judge.labs import load_lab
from labkit.notebook.reading import read_notebook

_TIMER = """
import json, time
def timed(exercise):
    began = time.perf_counter()
    check(exercise)
    return time.perf_counter() - began
timed({first!r})
print(json.dumps({{one: timed(one) for one in {ids!r}}}))
"""


def _warm_checks(name: str) -> dict[str, float]:
    """Seconds for each `check()` of a lab's solution, in a real kernel that has run one already."""
    cells = [cell for cell in read_notebook(solution_path(name)).cells if cell.kind == "code"]
    sources = [cell.source for cell in cells if "nbgrader" in cell.metadata and not cell.id.endswith("-test")]
    ids = [exercise.id for exercise in load_lab(name).exercises]
    sources.append(_TIMER.format(first=ids[0], ids=ids))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=300, extra_arguments=["--log-level=ERROR"]).execute(cwd=folder)
    return dict(json.loads("".join(output.get("text", "") for output in notebook.cells[-1].outputs)))


def checks() -> None:
    seconds = {name: _warm_checks(name) for name in lab_names()}
    for name, times in seconds.items():
        print(name, *(f"{exercise} {taken:.2f}" for exercise, taken in times.items()), sep="  ")
    for first, last in ((1, 4), (5, 12), (13, 21)):
        group = [
            t for name, times in seconds.items() if first <= int(name[3:]) <= last for t in times.values()
        ]
        print(f"warm check, labs {first} to {last}: median {median(group):.2f} s, slowest {max(group):.2f} s")
    print(f"the whole capstone: {sum(seconds['lab21'].values()):.1f} s")


def _seconds(*command: str | Path) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    return time.perf_counter() - began


def command() -> None:
    imports = ("-c", "import agents, agno.agent, agno.db.sqlite, agno.models.openai")
    check = ("-m", "labkit", "check", solution_path("lab01"))
    pairs = [(_seconds(*imports), _seconds(*check)) for _ in range(5)]
    importing, checking = (median(times) for times in zip(*pairs, strict=True))
    print(
        f"importing both frameworks {importing:.2f} s; course check {checking:.2f} s; {checking / importing:.2f}x"
    )


def memory() -> None:
    """The server and all below it, with lesson 01 and lab 01 open in Chromium and run. Linux only."""
    sys.path.append(str(ROOT / "tests"))
    from browsing import course_server, notebook_in, run_all
    from playwright.sync_api import sync_playwright

    pages = ("notebooks/01-stored-is-not-sent.ipynb", "labs/lab01/lab01.ipynb")
    with (
        tempfile.TemporaryDirectory() as folder,
        course_server(Path(folder)) as (server, address),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        family, peak = psutil.Process(server.pid), 0
        for number, notebook in enumerate(pages):
            page = browser.new_page(viewport={"width": 1300, "height": 9000})
            page.goto(f"{address}/lab/workspaces/w{number}/tree/{notebook}?token=secret")
            notebook_in(page)
            run_all(page)
            page.get_by_text("[*]:").first.wait_for()
            while page.get_by_text("[*]:").count():
                peak = max(peak, _proportional_size(family))
        print(
            f"a lesson and a lab: {_proportional_size(family) / 2**20:.0f} MiB, peak {peak / 2**20:.0f} MiB (PSS)"
        )


def _proportional_size(parent: psutil.Process) -> int:
    family = [parent, *parent.children(recursive=True)]
    sizes = []
    for process in family:
        with suppress(psutil.Error):
            sizes.append(process.memory_full_info().pss)
    return sum(sizes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (checks, command, memory)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
