"""`course progress`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..views.standings import draw_standings
from ..workspace.layout import locate
from ..workspace.outline import standings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, help="your copy of the course (default: work)")


def run(args: Namespace) -> int:
    print(draw_standings(standings(locate(args.dir))).text)
    return 0
