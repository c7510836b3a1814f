"""Every solution passes on Windows CPython, under Wine. It is slow, and runs only if COURSE_WINE is set."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from labkit.content import ROOT, lab_names, solution_path

pytestmark = pytest.mark.skipif(not os.environ.get("COURSE_WINE"), reason="see .ci/install-wine")


# Wine takes the temporary folder from its registry, not from the environment.
COURSE = "import os, tempfile, labkit.cli; tempfile.tempdir = os.path.abspath('temp'); labkit.cli.main()"


def on_windows(folder, *args):
    """Returns what `course` printed, and what it left in its temporary folder."""
    prefix, temp = Path(os.environ["COURSE_WINE"]), folder / "temp"
    temp.mkdir()
    env = {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all", "LANG": "C.UTF-8", "HOME": str(folder)}
    env |= {"PYTHONPATH": f"Z:{ROOT}"}
    command = ["/usr/lib/wine/wine64", prefix / "drive_c/venv/Scripts/python.exe", "-c", COURSE, *args]
    with (
        (folder / "out").open("wb") as out,
        (folder / "err").open("wb") as err,
    ):  # Wine would hold a pipe open.
        subprocess.run(
            command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err, timeout=3600
        )
    print((folder / "err").read_text("utf-8", "replace"))
    return (folder / "out").read_text("utf-8", "replace"), [path.name for path in temp.iterdir()]


@pytest.mark.parametrize("name", lab_names())
def test_a_solution_passes(name, tmp_path):
    printed, left = on_windows(tmp_path, "check", f"Z:{solution_path(name)}")
    points = 30 if name == "lab21" else 10
    assert f"{name}: {points} of {points} points" in printed
    assert left == []


def test_the_limits_watch_the_interpreter_and_not_its_redirector(tmp_path):
    notebook = json.loads(solution_path("lab06").read_bytes())
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["id"] in ("setup", "core")]
    notebook["cells"][1]["source"] = "# answer: core\nimport time\nheld = b'x' * 1200 * 2**20\ntime.sleep(60)"
    (tmp_path / "lab.ipynb").write_text(json.dumps(notebook), "utf-8")
    assert "more than 1024 MiB of memory" in on_windows(tmp_path, "check", "lab.ipynb")[0]
