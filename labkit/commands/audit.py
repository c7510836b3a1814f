"""`course audit`"""

import json
import textwrap
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import closing
from pathlib import Path

from ..audit.findings import CHECKS, Finding, audit
from ..audit.subject import OwnEnvironment
from ..content import CourseError
from ..views.inspector import draw_request


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="FILE.py:FUNCTION", help="a function that takes (folder, user_id, thread_id, text)"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "--only",
        action="append",
        choices=[check.id for check in CHECKS],
        help="run this check; may be repeated",
    )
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
    chosen = tuple(check for check in CHECKS if not args.only or check.id in args.only)
    findings = []
    try:
        with closing(OwnEnvironment()) as launcher:
            for finding in audit(path, function, launcher, args.timeout, chosen):
                findings.append(finding)
                if not args.json:
                    print(_as_text(finding), flush=True)
    except CourseError as error:
        raise CourseError(f"Cannot audit {path}. {error}") from None
    counts = Counter(finding.status for finding in findings)
    passed = counts["passed"] > 0 and not counts["failed"] and not counts["crashed"]
    if args.json:
        print(
            json.dumps(
                {"target": args.target, "passed": passed, "checks": list(map(_as_json, findings))}, indent=2
            )
        )
    else:
        print(", ".join(f"{count} {status}" for status, count in counts.items()) + ".")
    return 0 if passed else 1
