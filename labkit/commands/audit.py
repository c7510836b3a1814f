"""`course audit`"""

import json
import os
import shutil
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from ..audit.findings import CHECKS, ON_REQUEST, Finding, audit, loaded
from ..audit.subject import Target
from ..content import CourseError
from ..views.inspector import draw_request
from .on_option import add_rules, rule_of


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="FILE.py:FUNCTION", help="a function that takes (folder, user_id, thread_id, text)"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "--only",
        action="append",
        choices=[check.id for check in CHECKS + ON_REQUEST],
        help="run this check; may be repeated",
    )
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        choices=[check.id for check in ON_REQUEST],
        help="add this check to the usual ones; may be repeated",
    )
    parser.add_argument(
        "--python", metavar="PATH", help="your agent's own Python, or its virtual environment"
    )
    add_rules(parser)
    parser.add_argument(
        "--timeout", type=float, default=30, metavar="SECONDS", help="for each call (default %(default)s)"
    )


def _split(target: str) -> tuple[Path, str]:
    file, _, function = target.rpartition(":")
    if not file or not function.isidentifier():
        raise CourseError(f"Name a file and a function in it, such as agent.py:reply, not {target}")
    if not Path(file).is_file():
        raise CourseError(f"There is no file {file}.")
    if Path(file).suffix.lower() != ".py":
        raise CourseError(f"{file} is not a .py file. Copy the function and its imports into one.")
    return Path(file), function


def _python(given: str | None) -> str:
    """A link is not followed: behind a virtual environment's `python` is one without its packages."""
    if given is None:
        return sys.executable
    inside = os.path.join(given, "Scripts" if sys.platform == "win32" else "bin", "python")
    if not (found := shutil.which(inside if os.path.isdir(given) else given)):
        raise CourseError(f"There is no Python at {given}.")
    return os.path.abspath(found)


def _as_text(finding: Finding) -> str:
    check, evidence = finding.check, finding.evidence
    lines = [evidence.text()]
    if evidence.request:
        lines.append(draw_request(evidence.request).text)
    if finding.status == "failed":
        lines.append(f"Read      notebooks/{check.lesson}.ipynb")
    heading = f"{finding.status.upper():<8} {check.question} ({check.id}, lesson {check.lesson[:2]})"
    return "\n".join([heading, textwrap.indent("\n".join(lines), " " * 9), ""])


def _as_json(finding: Finding) -> dict[str, object]:
    check, evidence, request = finding.check, finding.evidence, finding.evidence.request
    return {
        "id": check.id,
        "question": check.question,
        "status": finding.status,
        "lesson": check.lesson,
        "story": evidence.story,
        "evidence": {label.lower(): text for label, text in evidence.findings.items()},
        "request": [{"role": item.role, "text": item.text} for item in request.items] if request else None,
    }


def run(args: Namespace) -> int:
    path, function = _split(args.target)
    if not args.timeout > 0:
        raise CourseError("--timeout must be more than 0.")
    asked = [*(args.only or (check.id for check in CHECKS)), *args.also]
    chosen = [check for check in CHECKS + ON_REQUEST if check.id in asked]
    rules = [rule_of(words) for words in args.on]
    target = Target(path.resolve(), function, _python(args.python), args.timeout, rules)
    findings = []
    try:
        with loaded(target) as agent:
            for finding in audit(agent, chosen):
                findings.append(finding)
                if not args.json:
                    print(_as_text(finding), flush=True)
    except CourseError as error:
        raise CourseError(f"Cannot audit {path}. {error}") from None
    refused = list(dict.fromkeys(reason for reason, _ in agent.mock.refusals))
    gaps = agent.reach.missed() | {"refused_calls": refused}
    counts = Counter(finding.status for finding in findings)
    passed = counts["passed"] > 0 and not counts["failed"] and not counts["crashed"] and not refused
    if args.json:
        report = {"target": args.target, "passed": passed, "checks": list(map(_as_json, findings))}
        print(json.dumps(report | gaps, indent=2))
    else:
        for label, names in gaps.items():
            if names:
                print(f"{label.replace('_', ' ').capitalize()}: {', '.join(names)}")
        print(", ".join(f"{count} {status}" for status, count in counts.items()) + ".")
    return 0 if passed else 1
