"""`course grade`"""

import os
import re
import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from ..classroom.gradebook.records import Records
from ..classroom.intake.download import Intake, locate, read_class
from ..classroom.intake.handins import HandIn
from ..classroom.reports.roster import Roster, read_roster
from ..classroom.scoring.rubric import Checks, Verdict
from ..classroom.scoring.workers import Workers, default_jobs
from ..content import CourseError, lab_named
from ..process.sandbox import why_no_sandbox


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("lab", metavar="LAB", help="such as lab01")
    add("handins", type=Path, metavar="HANDINS", help="an LMS's zip, a folder, or nbgrader's submitted/")
    add("--out", type=Path, required=True, metavar="DIR", help="an nbgrader course folder; made if need be")
    add("--roster", type=Path, metavar="CSV", help="your Canvas export or Moodle worksheet, to be filled in")
    add("--column", metavar="NAME", help="the roster's column for this lab, if that is not clear")
    add("--framework", choices=("agno", "sdk"), help="the handout had only this framework")
    add(
        "--seed",
        default=os.environ.get("COURSE_SEED", "0"),
        help="a private seed for the checks' names and values",
    )
    add("--checks", type=Path, metavar="FILE.py", help="extra checks of your own")
    add("--student", action="append", metavar="ID", help="grade only this student, afresh; may be repeated")
    add("--force", action="store_true", help="grade everyone afresh")
    add("--jobs", type=int, metavar="N", help="hand-ins to grade at once (default: one a core)")
    add("--no-sandbox", action="store_true", help="run hand-ins with your own rights")


def _say(line: str) -> None:
    """A file's name may hold anything, and a terminal obeys control characters."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line), flush=True)


def _hidden_from_sandbox(args: Namespace) -> list[Path] | None:
    if reason := "you passed --no-sandbox" if args.no_sandbox else why_no_sandbox():
        _say(
            f"No sandbox: {reason}. Hand-ins will run with your rights: they can read and change your files, the "
            "gradebook included, and use the network. Their environment is cleared, and time and memory are capped."
        )
        return None
    _say("Sandbox on: a hand-in sees none of your files, no other hand-in and no network.")
    return [path.resolve() for path in (args.handins, args.out, args.roster, args.checks) if path]


def _chosen(handins: dict[str, HandIn], wanted: list[str] | None) -> list[HandIn]:
    if unknown := [student for student in wanted or () if student not in handins]:
        some = ", ".join(list(handins)[:5])
        raise CourseError(f"There is no student {unknown[0]!r}. Use the ids in grades.csv, such as {some}.")
    return [handins[student] for student in dict.fromkeys(wanted or handins)]


def _grade(args: Namespace, checks: Checks, intake: Intake, roster: Roster | None, workers: Workers) -> None:
    # nbgrader is imported only now, while the workers warm up. Without this optional package of
    # jsonschema's, which checks a format that no notebook uses, that takes half the time.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from ..classroom.gradebook.folder import CourseFolder, locked
    from ..classroom.gradebook.marks import open_gradebook
    from ..classroom.gradebook.update import Grading
    from ..classroom.reports.exports import Exports
    from ..classroom.reports.pages import summary

    lab, records = checks.lab, Records(args.out / "records" / checks.name)
    with ExitStack() as stack:
        stack.enter_context(locked(args.out))
        folder = CourseFolder(args.out, checks, args.handins)
        gradebook = stack.enter_context(open_gradebook(folder, lab.name))
        grading = Grading(checks, folder, records, gradebook)
        chosen = _chosen(grading.whole_class(intake.handins), args.student)
        grading.add_lab(whole_class=not args.student)
        to_judge = grading.settle(chosen, force=args.force or bool(args.student))
        if kept := sum(one.status == "graded" for one in chosen) - len(to_judge):
            _say(f"Already graded and unchanged: {kept}.")
        if grading.outdated:
            _say(
                f"Graded before with another seed, framework or checks, and graded again now: {grading.outdated}."
            )
        finished = count(1)

        def progress(handin: HandIn, verdicts: list[Verdict]) -> None:
            score = f"{sum(one.score for one in verdicts)} of {lab.max_score}" if verdicts else handin.status
            _say(f"[{next(finished)}/{len(to_judge)}] {handin.student} {handin.name}".rstrip() + f": {score}")

        if to_judge:
            _say(f"Grading the solution as a control, then {len(to_judge)} of the hand-ins.")
            grading.judge(to_judge, workers, progress)
        exports = Exports(lab, folder, records, gradebook)
        exports.messages += intake.messages
        if behind := sum(bool(one.verdicts) and one.version != checks.version for one in records):
            exports.messages.append(
                f"Students whose grade still comes from another seed or other checks: {behind}. "
                "Run this without --student to grade them alike."
            )
        if roster:
            exports.fill_roster(roster)
        exports.write()
    print()
    for row in exports.rows:
        if row.handin.status != "graded" or row.handin.notes or row.remarks or row.late:
            _say(f"{row.handin.student} {row.handin.name}".rstrip() + f" ({row.handin.status}): {row.note}")
    for line in [summary(exports.rows), *exports.messages]:
        _say(line)
    reports = args.out / "reports" / lab.name
    print(f"\nGrades      {args.out / 'grades.csv'}\nReport      {reports / 'report.html'}")
    print(f"Feedback    {reports / 'feedback.zip'}")
    if roster:
        print(f"Roster      {reports / 'roster.csv'}")
    python = f'"{sys.executable}"' if os.name == "nt" else shlex.quote(sys.executable)
    launch = "" if "JUPYTERHUB_USER" in os.environ else f"in {args.out}, run {python} -m jupyterlab and "
    print(f"Formgrader  {launch}choose Nbgrader > Formgrader")


def run(args: Namespace) -> int:
    args.lab = lab_named(args.lab)
    checks = Checks(args.lab, args.framework, args.seed, args.checks and args.checks.resolve())
    checks.validate()
    if args.jobs is not None and args.jobs < 1:
        raise CourseError("--jobs must be 1 or more.")
    if args.column and not args.roster:
        raise CourseError("--column names a column of --roster, which was not given.")
    args.handins = locate(args.handins, args.out)
    if args.roster and args.roster.resolve() in (
        (args.out / name).resolve() for name in ("grades.csv", f"reports/{args.lab}/roster.csv")
    ):
        raise CourseError(f"{args.roster} would be overwritten. Move it out of {args.out} first.")
    roster = args.roster and read_roster(args.roster, checks.lab, args.column)
    intake = read_class(args.handins, args.out, checks)
    jobs = min(args.jobs or default_jobs(), len(args.student or intake.handins) + 1)
    try:
        with Workers(checks, jobs, _hidden_from_sandbox(args)) as workers:
            _grade(args, checks, intake, roster, workers)
    except KeyboardInterrupt:
        print(
            "\nInterrupted. Finished grades are saved; the same command goes on from here.", file=sys.stderr
        )
        raise
    return 0
