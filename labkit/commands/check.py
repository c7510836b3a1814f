"""`course check`"""

import json
import signal
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..content import CourseError
from ..judge.judging import judge
from ..judge.labs import Lab, load_lab
from ..judge.results import Result, total
from ..notebook.answers import find_answers, which_lab
from ..notebook.reading import Unreadable, read_notebook
from ..process.launcher import default_launcher
from ..views.report import report
from ..workspace import hangup
from ..workspace.layout import framework_of
from ..workspace.progress import record


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("notebooks", nargs="+", type=Path, metavar="NOTEBOOK")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def _grade(path: Path) -> tuple[Lab, list[Result], list[str]]:
    notebook = read_notebook(path)
    if not (name := which_lab(notebook)):
        raise Unreadable("it is a notebook, but no lab of this course: it has no start_lab(...) cell")
    lab, notes = load_lab(name), []
    if (framework := framework_of(notebook)) and 0 < lab.only(framework).max_score < lab.max_score:
        lab, notes = lab.only(framework), [f"This notebook holds the exercises for {framework} only."]
    answers = find_answers(lab, notebook)
    results = [judge(lab, exercise, answers.cells) for exercise in lab.exercises]
    for problem in record(path.parent, name, results):
        print(problem, file=sys.stderr)
    return lab, results, notes + answers.notes


def run(args: Namespace) -> int:
    hangup.treat_as(signal.SIGINT)
    default_launcher()
    scores, exit_code = [], 0
    for path in args.notebooks:
        try:
            lab, results, notes = _grade(path)
        except (Unreadable, CourseError) as error:
            print(f"Cannot check {path}: {error}", file=sys.stderr)
            exit_code = 2
            continue
        score = total(results)
        exit_code = max(exit_code, 2 if score is None else int(score < lab.max_score))
        exercises = [result.summary() for result in results]
        scores.append({"lab": lab.name, "score": score, "max_score": lab.max_score, "exercises": exercises})
        if not args.json:
            standing = "not wholly judged" if score is None else f"{score} of {lab.max_score} points"
            print(f"{lab.name}: {standing} ({path})")
            for note in notes:
                print(f"  Note: {note}")
            for result in results:
                print(textwrap.indent(report(result, result.id).text.rstrip(), "  "))
    if args.json:
        print(json.dumps(scores, indent=2))
    return exit_code
