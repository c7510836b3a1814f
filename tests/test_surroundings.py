"""A lesson and a check on an unfriendly machine: a key and proxies set, an ASCII locale, an awkward path."""

import json
import shutil
import socket
import sys

import pytest
from support import course, filled_in, save

from labkit.content import ROOT

# Every Python that starts, kernels and answers too, logs each address that it looks up or connects to.
SPY = """
import os, sys
def spy(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = args[1] if event in ("socket.connect", "socket.sendto") else args
        if isinstance(address, tuple):
            with open(os.path.join(os.path.dirname(__file__), "addresses.log"), "a", encoding="utf-8") as log:
                log.write(ascii(list(address[:2])) + "\\n")
sys.addaudithook(spy)
"""


@pytest.fixture
def unfriendly(tmp_path):
    """Runs `course` in a copy of the project, and afterwards asserts where it connected."""
    copy = tmp_path / "my 课程 files"
    for folder in ("labkit", "graders", "labs", "solutions", "notebooks", "assets"):
        shutil.copytree(ROOT / folder, copy / folder)
    (copy / "sitecustomize.py").write_text(SPY, "utf-8")
    (copy / "临时 tmp").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        port = proxy.getsockname()[1]
        env = {
            "PYTHONPATH": str(copy),
            "TMPDIR": str(copy / "临时 tmp"),
            "OPENAI_API_KEY": "sk-proj-" + "a1B2" * 12,
            "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
            **dict.fromkeys(
                ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), f"http://127.0.0.1:{port}"
            ),
            "ALL_PROXY": f"socks5://127.0.0.1:{port}",
            **{"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        }
        yield lambda *args, **more: course(*args, cwd=copy, env=env | more)
    addresses = (copy / "addresses.log").read_text("utf-8").splitlines()
    assert addresses
    assert [a for a in addresses if "'127.0.0.1'" not in a or a.endswith(f" {port}]")] == []


@pytest.mark.thorough
def test_a_lesson_stays_on_loopback(unfriendly):
    done = unfriendly("build", "01", "--check")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("method", ["spawn"] if sys.platform == "win32" else ["fork", "spawn"])
def test_a_check_stays_on_loopback(unfriendly, method):
    done = unfriendly("check", "solutions/lab01/lab01.ipynb", "--json", COURSE_START_METHOD=method)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)[0]["score"] == 10


def test_a_failure_in_chinese_prints_on_an_ascii_terminal(unfriendly, tmp_path):
    assert unfriendly("start", "--no-launch").returncode == 0
    done = unfriendly(
        "check", save(filled_in("lab01", agno="raise ValueError('玩具')"), tmp_path / "a.ipynb")
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "\\u73a9\\u5177" in done.stdout
