"""`course restore`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..workspace.backup import restore
from ..workspace.layout import locate


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("backup", type=Path, metavar="ZIP", help="a my-work.zip")
    parser.add_argument("--dir", type=Path, help="your copy of the course (default: work)")


def run(args: Namespace) -> int:
    print(restore(locate(args.dir), args.backup))
    return 0
