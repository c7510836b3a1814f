"""Helpers that several test modules share."""

import json
import os
import subprocess
import sys
from functools import cache

from labkit.content import ROOT, lab_path, solution_path
from labkit.judge.labs import load_lab
from labkit.notebook.answers import find_answers
from labkit.notebook.reading import read_notebook


@cache
def solved(name):
    """A lab's answer cells, from its solution."""
    return find_answers(load_lab(name), read_notebook(solution_path(name))).cells


def starters(name):
    return find_answers(load_lab(name), load_lab(name).released).cells


def filled_in(name, **sources):
    """The released lab as a dict, with the given source in each named cell."""
    notebook = json.loads(lab_path(name).read_bytes())
    for cell in notebook["cells"]:
        cell["source"] = sources.get(cell["id"], cell["source"])
    return notebook


def save(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return path


def run_module(module, *args, cwd=ROOT, env=None):
    return subprocess.run(
        [sys.executable, "-m", module, *map(str, args)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=900,
    )


def course(*args, **options):
    """Run the `course` command in a process of its own."""
    return run_module("labkit", *args, **options)
