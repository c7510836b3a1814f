"""`course grade`"""

import codecs
import os
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from ..classroom.gradebook.arrivals import Arrivals
from ..classroom.gradebook.class_list import ClassList
from ..classroom.gradebook.folder import CourseFolder
from ..classroom.gradebook.journal import Journal
from ..classroom.gradebook.lock import full_disk_explained, locked
from ..classroom.gradebook.mending import mend
from ..classroom.gradebook.records import Records
from ..classroom.gradebook.undo import facts_of
from ..classroom.gradebook.update import Grading
from ..classroom.intake.download import Intake, locate, read_class, refuse_another_labs
from ..classroom.intake.handins import HandIn
from ..classroom.intake.roster import RosterFile
from ..classroom.reports.changes import changes, grades_of, log
from ..classroom.reports.console import say, say_changes, say_matches, say_notes, say_outputs
from ..classroom.reports.exports import Exports
from ..classroom.reports.pages import summary
from ..classroom.reports.rows import lab_rows
from ..classroom.scoring.rubric import Checks
from ..classroom.scoring.workers import Workers, default_jobs
from ..content import CourseError, lab_named
from ..judge.labs import load_lab
from ..process.sandbox import why_no_sandbox


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("lab", metavar="LAB", help="such as lab01")
    add("handins", type=Path, metavar="HANDINS", help="an LMS's zip, a folder, or nbgrader's submitted/")
    add("--out", type=Path, required=True, metavar="DIR", help="an nbgrader course folder; made if need be")
    add("--roster", type=Path, metavar="CSV", help="your Canvas export or Moodle worksheet, to be filled in")
    add("--column", metavar="NAME", help="the roster's column for this lab, if that is not clear")
    add("--id-column", metavar="NAME", help="the roster's column of ids, if that is not clear")
    add(
        "--match", action="append", default=[], metavar="HANDIN=ID", help="count a hand-in for this roster id"
    )
    add("--zip-encoding", default="utf-8", metavar="NAME", help="the encoding of a zip's names, such as gbk")
    add("--dry-run", action="store_true", help="show the matches and changes, and write nothing")
    add("--restore", action="append", default=[], metavar="ID[=N]", help="count a student's earlier hand-in")
    add("--framework", choices=("agno", "sdk"), help="the handout had only this framework")
    add(
        "--seed",
        default=os.environ.get("COURSE_SEED", "0"),
        help="a private seed for the checks' names and values",
    )
    add("--checks", type=Path, metavar="FILE.py", help="extra checks of your own")
    add("--student", action="append", metavar="ID", help="grade only this student, afresh; may be repeated")
    add("--force", action="store_true", help="grade everyone afresh")
    add("--jobs", type=int, metavar="N", help="hand-ins to grade at once (default: one more than the cores)")
    add("--no-sandbox", action="store_true", help="run hand-ins with your own rights")


def _hidden_from_sandbox(args: Namespace) -> list[Path] | None:
    if reason := "you passed --no-sandbox" if args.no_sandbox else why_no_sandbox():
        say(
            f"No sandbox: {reason}. Hand-ins will run with your rights: they can read and change your files, the "
            "gradebook included, and use the network. Their environment is cleared, and time and memory are capped."
        )
        return None
    say("Sandbox on: a hand-in sees none of your files, no other hand-in and no network.")
    return [path.resolve() for path in (args.handins, args.out, args.roster, args.checks) if path]


def _validate(args: Namespace) -> None:
    if args.jobs is not None and args.jobs < 1:
        raise CourseError("--jobs must be 1 or more.")
    if (args.column or args.id_column) and not args.roster:
        raise CourseError(
            f"--{'column' if args.column else 'id-column'} names a column of --roster, which was not given."
        )
    try:
        "".encode(codecs.lookup(args.zip_encoding).name)
    except LookupError:
        raise CourseError(
            f"There is no encoding {args.zip_encoding!r}. Try gbk, big5, cp932 or cp850."
        ) from None
    outputs = [
        "grades.csv",
        "term.csv",
        *(f"reports/{args.lab}/{name}.csv" for name in ("roster", "upload", "grades")),
    ]
    if args.roster and args.roster.resolve() in ((args.out / name).resolve() for name in outputs):
        raise CourseError(f"{args.roster} would be overwritten. Move it out of {args.out} first.")


def _read(args: Namespace, checks: Checks) -> Intake:
    """The download and the roster. Whatever is wrong with them is refused before anything is written."""
    earlier = {one.handin.student: one.latest for one in Records(Journal(args.out, args.lab), args.lab)}
    roster = args.roster and RosterFile(args.roster, args.column, args.id_column)
    intake = read_class(args.handins, args.out, checks, roster, earlier, args.zip_encoding)
    labels = {f"{one.name}_{one.student}": one.student for one in [*earlier.values(), *intake.handins]}
    labels |= {student: student for student in labels.values()}  # grades.csv may put a name before an id.
    if unknown := [student for student in args.student or () if student not in labels]:
        some = ", ".join(list(dict.fromkeys(labels.values()))[:5])
        raise CourseError(f"There is no student {unknown[0]!r}. Use the ids in grades.csv, such as {some}.")
    args.student = [labels[student] for student in args.student or ()]
    for pairs in (args.match, args.restore):
        pairs[:] = [
            labels.get(one, one) + sign + rest for one, sign, rest in (pair.partition("=") for pair in pairs)
        ]
    if not args.student or any(
        one.status != "graded" for one in intake.handins if one.student in args.student
    ):
        refuse_another_labs(intake.handins, args.lab, earlier)
    return intake


def _update(args: Namespace, grading: Grading, intake: Intake, private: list[Path] | None) -> None:
    arrivals = grading.arrivals
    restored = [arrivals.restore(wanted) for wanted in args.restore]
    for record in [] if args.student else arrivals.phantoms(intake.handins, intake.roster):
        grading.remove(record)
        say(
            f"Removed {record.handin.student} {record.handin.name}, who is nobody in this lab. It is kept in history/."
        )
    everyone = arrivals.whole_class(intake.handins) | {one.student: one for one in restored}
    chosen = [
        everyone[student] for student in dict.fromkeys([*(args.student or everyone), *arrivals.restored])
    ]
    to_judge = grading.to_judge(chosen, force=args.force or bool(args.student))
    if kept := sum(one.status == "graded" for one in chosen) - len(to_judge):
        say(f"Already graded and unchanged: {kept}.")
    if grading.outdated:
        say(
            f"Graded before with another seed, framework or checks, and graded again now: {grading.outdated}."
        )
    finished = count(1)

    def progress(handin: HandIn, score: int | None) -> None:
        outcome = "unjudged" if score is None else f"{score} of {grading.checks.lab.max_score}"
        say(f"[{next(finished)}/{len(to_judge)}] {handin.student} {handin.name}".rstrip() + f": {outcome}")

    if to_judge:
        say(f"Grading the solution as a control, then {len(to_judge)} of the hand-ins.")
        with Workers(grading.checks, min(args.jobs or default_jobs(), len(to_judge) + 1), private) as workers:
            grading.judge(to_judge, workers, progress)
    judged = {one.student for one in to_judge}
    grading.settle(one for one in chosen if one.student not in judged)


def _grade(args: Namespace, checks: Checks, intake: Intake, stack: ExitStack) -> int:
    private, lab = _hidden_from_sandbox(args), args.lab
    journal = Journal(args.out, lab, args.dry_run)
    folder = CourseFolder(journal, lab, args.framework)
    folder.take_from(args.handins)
    if args.dry_run:
        folder.rehearse_in(Path(stack.enter_context(tempfile.TemporaryDirectory())))
    book, records = folder.read_book(), Records(journal, lab)
    journal.facts = facts_of(book, lab)
    if args.student and book.points[lab] and load_lab(lab).only(journal.facts["framework"]) != checks.lab:
        raise CourseError("The class was graded with another --framework. Change it without --student.")
    for message in mend(records, folder, book):
        say(message)
    listed = ClassList.load(journal.root, records)
    before = listed.published or grades_of(lab_rows(records, book.marks[lab], listed))
    handins = list(
        {one.student: one for one in [*(record.latest for record in records), *intake.handins]}.values()
    )
    listed.pin(args.match, {one.student for one in handins}, intake.roster)
    if intake.roster and not listed.take(intake.roster, handins):
        intake.messages.append(
            "No hand-in matches the roster. Is it the export for this class and assignment?"
        )
    grading = Grading(checks, folder, records, book.marks[lab], Arrivals(folder, records), stack)
    _update(args, grading, intake, private)
    if behind := sum(
        bool(one.verdicts) and not one.pending and one.version != checks.version for one in records
    ):
        intake.messages.append(
            f"Students whose grade still comes from another seed or other checks: {behind}. "
            "Run this without --student to grade them alike."
        )
    book = folder.read_book()
    exports = Exports(checks.lab, folder, book, lab_rows(records, book.marks[lab], listed), intake.messages)
    for row in exports.rows:
        if row.handin.status != "missing" and (remark := grading.arrivals.remarks.get(row.handin.student)):
            row.remarks.append(remark)
    exports.write(intake.roster)
    found, listed.published = changes(before, exports.rows), grades_of(exports.rows)
    log(journal, lab, found, "grade")
    listed.save(journal, records)
    journal.finish()
    print()
    if args.dry_run:
        say_matches(exports.rows)
    say_notes(exports.rows)
    for line in [summary(exports.rows), *exports.messages]:
        say(line)
    say_changes(found, args.dry_run)
    if args.dry_run:
        say("This was a dry run: nothing was written.")
    else:
        say_outputs(args.out, lab, bool(intake.roster))
    return int(any(record.pending for record in records))


def run(args: Namespace) -> int:
    args.lab = lab_named(args.lab)
    checks = Checks(args.lab, args.framework, args.seed, args.checks and args.checks.resolve())
    checks.validate()
    _validate(args)
    args.handins = locate(args.handins, args.out)
    try:
        with full_disk_explained(args.out), ExitStack() as stack:
            intake = _read(args, checks)
            if not args.dry_run:
                stack.enter_context(locked(args.out))
            return _grade(args, checks, intake, stack)
    except KeyboardInterrupt:
        saved = "" if args.dry_run else " Finished grades are saved; the same command goes on from here."
        print(f"\nInterrupted.{saved}", file=sys.stderr)
        raise
