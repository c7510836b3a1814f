"""`course progress`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..views.standings import draw_standings
from ..workspace.layout import locate
from ..workspace.outline import standings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, help="your copy of the course (default: work)")


def run(args: Namespace) -> int:
    workspace = locate(args.dir)
    print(draw_standings(standings(workspace), workspace).text)
    return 0
