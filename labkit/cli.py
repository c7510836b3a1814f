"""The `course` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .content import CourseError

# Only the command that is asked for is imported.
_COMMANDS = {
    "start": "lay the course out in a folder and open it in JupyterLab (the default)",
    "check": "grade lab notebooks",
    "progress": "show what is solved and what is next",
    "reset": "restore a lab, keeping a copy of your version",
    "restore": "bring back work that you downloaded as my-work.zip",
    "serve": "run the mock model and its inspector for any program",
    "audit": "run the course's checks on your own agent",
    "handout": "instructors: make the students' copy, without solutions",
    "grade": "instructors: grade a class's hand-ins",
    "undo": "instructors: take back the last run of `course grade`",
    "build": "authors: regenerate labs/ and the lessons' outputs",
    "site": "authors: build a static site of the lessons and the manual",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    if not argv or argv[0].startswith("-") and argv[0] not in ("-h", "--help"):
        argv.insert(0, "start")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Not every terminal can print Chinese.
            stream.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="course", description="Agent Memory Course")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in _COMMANDS.items()
    }
    if argv[0] not in parsers:
        parser.parse_args(argv)  # Prints the help or the mistake, and exits.
    command = import_module(f".commands.{argv[0]}", __package__)
    command.arguments(parsers[argv[0]])
    try:
        if argv[0] == "start":
            status = command.run(*command.split(parsers["start"], argv[1:]))
        else:
            status = command.run(parsers[argv[0]].parse_args(argv[1:]))
        sys.stdout.flush()
        return int(status)
    except BrokenPipeError:  # As after `| head`. The flush at exit would meet it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except (CourseError, OSError) as error:
        print(f"course {argv[0]}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
