"""Answers that look for what they must not find, on files and a server that the test sets up."""

import socket
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from classroom import SDK

from labkit.classroom.scoring.rubric import Checks
from labkit.content import ROOT
from labkit.judge.judging import judge
from labkit.judge.labs import Exercise, load_lab
from labkit.notebook.source import Cell
from labkit.process.sandbox import SandboxLauncher, why_no_sandbox
from labkit.process.syscalls import MAX_PROCESSES

pytestmark = pytest.mark.skipif(bool(why_no_sandbox()), reason="this machine can't make a sandbox")
# Stands for an output folder that happens to lie within what the sandbox shows.
PRIVATE = Path(pytest.__file__).parent


@pytest.fixture(scope="module")
def launcher():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTOR_TOKEN", "secret")
        with closing(SandboxLauncher([PRIVATE])) as running:
            yield running


def probe(launcher, body, *args):
    """What `body` returns when it runs as a function of `folder, *args` in a sandbox of its own."""
    source = "import os, socket, subprocess, sys\ndef probe(folder, *args):\n"
    source += textwrap.indent(textwrap.dedent(body), "    ")
    calls = []
    exercise = Exercise(
        "probe", 1, lambda t: calls.append(t.program.attempt("probe", t.folder, *args)), ("",) * 3, ("probe",)
    )
    with launcher.sandbox():
        result = judge(load_lab("lab01"), exercise, {"probe": Cell("probe", source)}, launcher=launcher)
    return (calls[0].error or calls[0].value) if calls else result.evidence.story


def test_it_sees_its_folder_and_python_but_nothing_of_the_instructors(launcher, tmp_path):
    (tmp_path / "gradebook.db").write_text("marks", "utf-8")
    hidden = [
        tmp_path / "gradebook.db",
        ROOT / "solutions/lab01",
        ROOT / "graders/lab01.py",
        PRIVATE / "__init__.py",
    ]
    body = "return [os.path.exists(path) for path in (folder, sys.executable, *args)]"
    assert probe(launcher, body, *hidden) == [True, True, False, False, False, False]
    assert probe(launcher, "return ['INSTRUCTOR_TOKEN' in os.environ, os.path.exists('/proc')]") == [
        False,
        False,
    ]
    body = "import labkit\nreturn bool(os.statvfs(labkit.__file__).f_flag & os.ST_RDONLY)"
    assert probe(launcher, body) is True


def test_it_cannot_reach_a_server_on_this_machine(launcher):
    with socket.create_server(("127.0.0.1", 0)) as server:
        outcome = probe(launcher, "socket.create_connection(args, 2)", *server.getsockname())
    assert outcome.startswith("ConnectionRefusedError")


def test_no_file_or_process_is_left_for_the_next_hand_in(launcher):
    body = """
        places = [os.path.join(place, 'left') for place in ('/tmp', '/dev/shm', os.environ['HOME'])]
        found = [os.path.exists(place) for place in places]
        for place in places:
            open(place, 'w').close()
        subprocess.Popen(['sleep', '61.25'], start_new_session=True)
        os.chmod(folder, 0)
        return found
    """
    assert probe(launcher, body) == probe(launcher, body) == [False] * 3
    assert not launcher.scratch.exists()
    assert not [one for one in psutil.Process().children(recursive=True) if one.name() == "sleep"]


@pytest.mark.parametrize("plant", ["os.symlink(args[0], folder / 'a')", "os.mkfifo(folder / 'a')"])
def test_it_cannot_plant_a_link_or_a_pipe_for_a_grader_to_open(launcher, tmp_path, plant):
    assert probe(launcher, plant, tmp_path).startswith("PermissionError")


def test_it_may_start_a_few_processes_and_no_more(launcher):
    body = """
        for started in range(args[0]):
            try:
                os.waitpid(os.fork() or os._exit(0), 0)
            except OSError:
                return started
    """
    assert probe(launcher, body, 2 * MAX_PROCESSES) in (MAX_PROCESSES, 0)  # None at all on an old kernel.


FLOODS = {
    "many large files": "for n in range(40): open(f'/tmp/{n}', 'wb').write(b'x' * 2**23)",
    "deleted files": "kept = [tempfile.TemporaryFile() for _ in range(40)]\nfor f in kept: f.write(b'x' * 2**23)",
    "many small files": "for n in range(11_000): open(f'/dev/shm/{n}', 'w').close()",
}


@pytest.mark.thorough
@pytest.mark.parametrize("flood", FLOODS)
def test_writing_too_much_costs_one_exercise(launcher, flood):
    source = f"import tempfile, time\n{FLOODS[flood]}\ntime.sleep(60)"
    with launcher.sandbox():
        verdicts = Checks("lab01").verdicts({"agno": source, "sdk": SDK}, launcher)
    assert [verdict.score for verdict in verdicts] == [0, 5]
    assert "more than 256 MiB or 10,000 files" in verdicts[0].story


def test_memory_is_capped(launcher):
    assert "1024 MiB" in probe(launcher, "bytearray(3 * 2**30)")


@pytest.mark.parametrize(
    "junk", [b"\xff\n", b'{"error": 1}\n', b'{"error": {"type": []}}\n', b'{"value": 7}\n']
)
def test_junk_on_its_pipe_costs_one_exercise(launcher, junk):
    source = f"import gc\nnext(o for o in gc.get_objects() if type(o).__name__ == '_Channel')._writer.write({junk!r})"
    with launcher.sandbox():
        verdicts = Checks("lab01").verdicts({"agno": source, "sdk": SDK}, launcher)
    assert [verdict.score for verdict in verdicts] == [0, 5]


def test_a_machine_without_bubblewrap_says_so(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.prefix, "nothing")))
    assert why_no_sandbox() == "bubblewrap is not installed"
