"""The course installed outside the checkout. These download packages, so they need `pytest --installs`."""

import csv
import json
import os
import shutil
import subprocess
import urllib.request
import zipfile

import pytest
from browsing import free_port, serving
from support import filled_in, save, solved

from labkit.content import ROOT, lab_names

pytestmark = pytest.mark.skipif("not config.getoption('--installs')", reason="needs --installs")
RIGHT = {name: cell.source for name, cell in solved("lab01").items()}


def run(*command, cwd, env=None):
    clean = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    done = subprocess.run(command, cwd=cwd, env=clean | (env or {}), capture_output=True, timeout=900)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout.decode(errors="replace")


@pytest.fixture
def clone(tmp_path):
    """A repository of the tracked files as they are now."""
    folder = tmp_path / "clone"
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for words in ("init -q", "add -A", "-c user.name=test -c user.email=test@example.com commit -qm copy"):
        run("git", *words.split(), cwd=folder)
    return folder


def bare_path(venv):
    """PATH as it is for someone who has not activated any environment."""
    folders = [one for one in os.environ["PATH"].split(os.pathsep) if not one.startswith(str(ROOT))]
    return {"PATH": os.pathsep.join(folders), "JUPYTER_RUNTIME_DIR": str(venv / "runtime")}


def fetch(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(f"http://127.0.0.1:{port}{path}?token=secret", timeout=120).read()


def server_options(port):
    return ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=secret"]


@pytest.mark.parametrize(("source", "python"), [("wheel", "3.11"), ("git", "3.13")])
def test_an_install_starts_checks_hands_out_and_grades(clone, tmp_path, source, python):
    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":
        for stray in ("notebooks/chat.db", "labkit/.env", "labs/lab01/lab01-mine-1.ipynb"):
            (clone / stray).write_bytes(b"stray")
        run("uv", "build", "--wheel", cwd=clone)
        (requirement,) = clone.glob("dist/*.whl")
        shipped = {n.removeprefix("labkit/_course/") for n in zipfile.ZipFile(requirement).namelist()}
        tracked = set(run("git", "ls-files", cwd=clone).splitlines())
        content = ("labkit/", "notebooks/", "labs/", "solutions/", "graders/", "assets/", "docs/")
        assert {name for name in shipped if ".dist-info/" not in name} <= tracked
        assert {name for name in tracked if name.startswith(content)} <= shipped
    venv = tmp_path / "venv"
    run("uv", "venv", "--python", python, venv, cwd=tmp_path)
    run(
        "uv",
        "pip",
        "install",
        "--python",
        venv,
        "-c",
        clone / "binder/requirements.txt",
        requirement,
        cwd=tmp_path,
    )
    course, env, port = venv / "bin" / "course", bare_path(venv), free_port()

    with serving([course, *server_options(port)], port, tmp_path, env):
        assert b"Orientation" in fetch(port, "/api/contents/notebooks/00-orientation.ipynb")
    mine = save(filled_in("lab01", **RIGHT), tmp_path / "hand-ins" / "mei" / "lab01.ipynb")
    assert json.loads(run(course, "check", mine, "--json", cwd=tmp_path, env=env))[0]["score"] == 10
    run(course, "handout", "handout", cwd=tmp_path, env=env)
    assert sorted(path.name for path in (tmp_path / "handout" / "labs").iterdir()) == lab_names()
    save(filled_in("lab01"), tmp_path / "hand-ins" / "omar" / "lab01.ipynb")
    run(course, "grade", "lab01", "hand-ins", "--out", "graded", cwd=tmp_path, env=env)
    with (tmp_path / "graded" / "grades.csv").open(encoding="utf-8-sig") as file:
        assert {row["student"]: float(row["score"]) for row in csv.DictReader(file)} == {"mei": 10, "omar": 0}


def test_a_handout_runs_with_one_command_in_an_awkward_path_and_locale(tmp_path):
    folder = tmp_path / "第一周 week 1"
    run("course", "handout", folder, "--labs", "lab01", cwd=tmp_path)
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run("uv", "run", "--no-compile-bytecode", "course", "--no-launch", cwd=folder, env=env)
    save(filled_in("lab01", **RIGHT), folder / "work/labs/lab01/lab01.ipynb")
    assert "10 of 10" in run(
        "uv", "run", "--no-sync", "course", "check", "work/labs/lab01/lab01.ipynb", cwd=folder, env=env
    )


def test_binder_requirements_are_the_frozen_set(clone):
    options = ["--no-hashes", "--no-emit-project", "--no-dev", "--no-annotate", "--no-header"]
    assert run("uv", "export", *options, cwd=clone) == (ROOT / "binder/requirements.txt").read_text("utf-8")


def test_repo2docker_accepts_binder_and_its_steps_run_a_lab(clone, tmp_path):
    options = ["--no-build", "--no-run", "--user-id", "1000", "--user-name", "jovyan", "."]
    dockerfile = run(
        "uvx", "--from", "jupyter-repo2docker==2026.4.0", "jupyter-repo2docker", *options, cwd=clone
    )
    assert '-r "binder/requirements.txt"' in dockerfile and "RUN ./binder/postBuild" in dockerfile
    python = (clone / "binder/runtime.txt").read_text("utf-8").strip().removeprefix("python-")
    assert python.replace(".", "-2e") in dockerfile

    venv, port = tmp_path / "venv", free_port()
    run("uv", "venv", "--seed", "--python", python, venv, cwd=tmp_path)
    run("uv", "pip", "install", "--python", venv, "-r", clone / "binder/requirements.txt", cwd=tmp_path)
    env = {"HOME": str(clone), "PATH": f"{venv / 'bin'}{os.pathsep}{bare_path(venv)['PATH']}"}
    run("bash", "binder/postBuild", cwd=clone, env=env)
    lab = save(filled_in("lab01", **RIGHT), clone / "work/labs/lab01/lab01.ipynb")
    run(venv / "bin/jupyter", "execute", lab, cwd=clone, env=env)
    assert "lab01  10/10" in run(venv / "bin/course", "progress", cwd=clone, env=env)
    with serving([venv / "bin/jupyter", "lab", "--allow-root", *server_options(port)], port, clone, env):
        assert b"00-orientation.ipynb" in fetch(port, "/")
        assert b"labs/lab01/lab01.ipynb" in fetch(port, "/lab/tree/work/notebooks/download-my-work")
        settings = json.loads(fetch(port, "/lab/api/settings/@jupyterlab/notebook-extension:tracker"))
        assert settings["schema"]["properties"]["kernelShutdown"]["default"] is True
