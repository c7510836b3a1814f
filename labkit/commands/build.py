"""`course build`"""

from argparse import ArgumentParser, Namespace

from ..authoring.build import build


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "only", nargs="*", metavar="NAME", help="lab01 for a lab, 01 for a lesson; default: all"
    )
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if anything is stale")


def run(args: Namespace) -> int:
    changed = 0
    for path in build(args.only, write=not args.check):
        changed += 1
        print("stale" if args.check else "wrote", path, flush=True)
    if not changed:
        print("Everything is up to date.")
    return int(args.check and changed > 0)
