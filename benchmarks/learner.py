"""What a learner waits for, and the memory that Binder must find. Run it on a quiet machine.

uv run python benchmarks/learner.py [checks] [slowest] [spawn] [command] [memory]
"""

import json
import os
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

from labkit.content import ROOT, lab_names, lab_path, solution_path
from labkit.judge.labs import load_lab
from labkit.notebook.reading import read_notebook

_IMPORTS = "import agents, agno.agent, agno.db.sqlite, agno.models.openai"
_SLOWEST = ("lab12", "lab19", "lab21")
_SETTLE = 3  # Seconds. In its first idle moment, the zygote imports what tracing needs.
_TIMER = """
import json, time
def timed(exercise):
    began = time.perf_counter()
    check(exercise)
    return time.perf_counter() - began
def after_a_pause(exercise):
    time.sleep({pause})
    return timed(exercise)
timed({first!r})
time.sleep({settle})
print(json.dumps({{one: after_a_pause(one) for one in {ids!r}}}))
"""


def _warm_checks(name: str, pause: float = 0, settle: float = 0, **env: str) -> dict[str, float]:
    """Seconds for each `check()` of a lab's solution, in a real kernel that has run one already."""
    cells = [cell for cell in read_notebook(solution_path(name)).cells if cell.kind == "code"]
    sources = [cell.source for cell in cells if "nbgrader" in cell.metadata and not cell.id.endswith("-test")]
    ids = [exercise.id for exercise in load_lab(name).exercises]
    sources.append(_TIMER.format(first=ids[0], ids=ids, pause=pause, settle=settle))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=300, extra_arguments=["--log-level=ERROR"])
        client.execute(cwd=folder, env=os.environ | env)
    return dict(json.loads("".join(output.get("text", "") for output in notebook.cells[-1].outputs)))


def _seconds(*command: str | Path) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    return time.perf_counter() - began


def _importing() -> float:
    return median(_seconds("-c", _IMPORTS) for _ in range(5))


def checks() -> None:
    """A shared machine's speed drifts, so the imports are timed after each lab."""
    seconds, imports = {}, []
    for name in lab_names():
        seconds[name] = _warm_checks(name, settle=_SETTLE)
        imports.append(_seconds("-c", _IMPORTS))
        print(name, *(f"{exercise} {taken:.2f}" for exercise, taken in seconds[name].items()), sep="  ")
    every, importing = [taken for times in seconds.values() for taken in times.values()], median(imports)
    print(f"importing both frameworks: {importing:.2f} s")
    for label, taken in (("median", median(every)), ("slowest", max(every))):
        print(f"{label} of {len(every)} warm checks: {taken:.2f} s, {taken / importing:.3f} of the imports")
    print(f"the whole capstone: {sum(seconds['lab21'].values()):.1f} s")


def slowest() -> None:
    """The longest of many single timings is partly luck, so time those labs thrice, in turn with the imports."""
    for name in _SLOWEST:
        runs = [(_warm_checks(name, settle=_SETTLE), _seconds("-c", _IMPORTS)) for _ in range(3)]
        taken, exercise = max((median(times[one] for times, _ in runs), one) for one in runs[0][0])
        importing = median(seconds for _, seconds in runs)
        print(f"{name} {exercise}: {taken:.2f} s, {taken / importing:.2f} of the imports' {importing:.2f} s")


def spawn() -> None:
    """Lab 01 as on Windows. Spare processes warm up while the learner edits, so the pause matters."""
    for pause in (15, 0):
        times = _warm_checks("lab01", pause, COURSE_START_METHOD="spawn").values()
        print(f"lab 01 with spawn, {pause} s after the last check: {median(times):.2f} s")


def command() -> None:
    checking = median(_seconds("-m", "labkit", "check", solution_path("lab01")) for _ in range(5))
    print(f"course check on lab 01: {checking:.2f} s, {checking / _importing():.2f} of the imports")


def memory() -> None:
    for number in ("01", "22"):
        _memory(number)


def _memory(number: str) -> None:
    """The server and all below it, with a lesson and its lab open in Chromium and run. Linux only."""
    sys.path.append(str(ROOT / "tests"))
    from browsing import course_server, notebook_in, run_all
    from playwright.sync_api import sync_playwright

    pages = [
        path.relative_to(ROOT) for path in (*ROOT.glob(f"notebooks/{number}-*"), lab_path(f"lab{number}"))
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        course_server(Path(folder)) as (server, address),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        family, peak = psutil.Process(server.pid), 0
        for window, notebook in enumerate(pages):
            page = browser.new_page(viewport={"width": 1300, "height": 9000})
            page.goto(f"{address}/lab/workspaces/w{window}/tree/{notebook}?token=secret")
            notebook_in(page)
            run_all(page)
            page.get_by_text("[*]:").first.wait_for()
            while page.get_by_text("[*]:").count():
                peak = max(peak, _proportional_size(family))
        page.wait_for_timeout(2000 * _SETTLE)
        idle = _proportional_size(family)
        print(f"lesson and lab {number}: peak {peak / 2**20:.0f} MiB, then {idle / 2**20:.0f} MiB idle (PSS)")


def _proportional_size(parent: psutil.Process) -> int:
    family = [parent, *parent.children(recursive=True)]
    sizes = []
    for process in family:
        with suppress(psutil.Error):
            sizes.append(process.memory_full_info().pss)
    return sum(sizes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (checks, slowest, spawn, command, memory)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
