"""Every solution passes on Windows CPython, under Wine. It is slow, and runs only if COURSE_WINE is set."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from labkit.content import ROOT, lab_names, solution_path

pytestmark = pytest.mark.skipif(not os.environ.get("COURSE_WINE"), reason="see .ci/install-wine")


WINE = "/usr/lib/wine/wine64"
# Wine takes the temporary folder from its registry, not from the environment.
COURSE = "import os, tempfile, labkit.cli; tempfile.tempdir = os.path.abspath('temp'); labkit.cli.main()"


@pytest.fixture(scope="module")
def wine():
    """Its settings. Its services are started here, since they would hold a command's pipes open."""
    env = {"WINEPREFIX": os.environ["COURSE_WINE"], "WINEDEBUG": "-all", "LANG": "C.UTF-8"}
    # NumPy needs functions that Wine's C runtime lacks, so take the one that came with Python.
    env |= {"PYTHONPATH": f"Z:{ROOT}", "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b"}
    for command in (["/usr/lib/wine/wineserver", "--persistent=60"], [WINE, "wineboot"]):
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return env


def on_windows(env, folder, *args):
    """Returns what `course` printed, and what it left in its temporary folder."""
    (folder / "temp").mkdir()
    command = [WINE, Path(env["WINEPREFIX"], "drive_c/venv/Scripts/python.exe"), "-c", COURSE, *args]
    done = subprocess.run(command, env=env, cwd=folder, input=b"", capture_output=True, timeout=3600)
    return (done.stdout + done.stderr).decode(errors="replace"), os.listdir(folder / "temp")


@pytest.mark.parametrize("name", lab_names())
def test_a_solution_passes(name, wine, tmp_path):
    printed, left = on_windows(wine, tmp_path, "check", f"Z:{solution_path(name)}")
    points = 30 if name == "lab21" else 10
    assert f"{name}: {points} of {points} points" in printed, printed
    assert left == []


def test_the_limits_watch_the_interpreter_and_not_its_redirector(wine, tmp_path):
    notebook = json.loads(solution_path("lab06").read_bytes())
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["id"] in ("setup", "core")]
    notebook["cells"][1]["source"] = "# answer: core\nimport time\nheld = b'x' * 1200 * 2**20\ntime.sleep(60)"
    (tmp_path / "lab.ipynb").write_text(json.dumps(notebook), "utf-8")
    assert "more than 1024 MiB of memory" in on_windows(wine, tmp_path, "check", "lab.ipynb")[0]
