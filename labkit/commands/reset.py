"""`course reset`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..content import lab_named
from ..workspace.layout import locate, reset


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lab", metavar="LAB", help="such as lab01")
    parser.add_argument("--dir", type=Path, help="your copy of the course (default: work)")


def run(args: Namespace) -> int:
    lab, workspace = lab_named(args.lab), locate(args.dir)
    copy = reset(workspace, lab)
    print(f"{lab} is as it was released." + (f" Your version is beside it, as {copy.name}." if copy else ""))
    print("If it is open in JupyterLab, choose File > Reload Notebook from Disk.")
    return 0
