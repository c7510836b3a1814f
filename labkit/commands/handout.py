"""`course handout`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..classroom.handout import make_handout
from ..content import lab_named, lab_names
from ..judge.labs import load_lab


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder")
    parser.add_argument("--labs", nargs="+", metavar="LAB", help="such as lab01 lab02 (default: all)")
    parser.add_argument("--framework", choices=("agno", "sdk"), help="keep one framework's exercises only")


def run(args: Namespace) -> int:
    typed = [name for word in args.labs or [] for name in word.split(",") if name]
    labs = sorted({lab_named(name) for name in typed}) or lab_names()
    make_handout(args.folder, labs, args.framework)
    for name in labs:
        print(f"{name}: {load_lab(name).only(args.framework).max_score} auto-graded points")
    print(f"Zip {args.folder} and give it to your students. They run `uv run course` in it.")
    return 0
