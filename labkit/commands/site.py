"""`course site`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..authoring.site.generator import build_site


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder, or an earlier site")
    parser.add_argument(
        "--repository", metavar="URL", help="its public address; each page then links to Binder"
    )


def run(args: Namespace) -> int:
    build_site(args.folder, args.repository)
    print(f"Open {args.folder / 'index.html'}")
    return 0
