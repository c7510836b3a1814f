"""`course reset`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..content import lab_named
from ..workspace.layout import locate, reset
from ..workspace.progress import progress_path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lab", metavar="LAB", help="such as lab01")
    parser.add_argument("--dir", type=Path, help="your copy of the course (default: work)")


def run(args: Namespace) -> int:
    lab, workspace = lab_named(args.lab), locate(args.dir)
    copy = reset(workspace, lab)
    progress_path(workspace, lab).unlink(missing_ok=True)
    print(f"{lab} is as it was released." + (f" Your version is beside it, as {copy.name}." if copy else ""))
    return 0
