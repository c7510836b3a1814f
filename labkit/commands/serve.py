"""`course serve`"""

import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from ..content import CourseError
from ..mock.environment import offline_settings
from ..mock.live import endpoint_from_environment
from ..mock.model import DEFAULT_WINDOW
from ..mock.server import listen
from ..serve.site import Site
from .on_option import add_rules, rule_of


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8765, help="default %(default)s; 0 takes any free port")
    parser.add_argument("--folder", type=Path, help="also draw what your program stores in this folder")
    parser.add_argument("--window", type=int, default=DEFAULT_WINDOW, help="refuse requests of more tokens")
    add_rules(parser)


def _settings(url: str) -> str:
    settings = offline_settings(url) | {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
    line = "  $env:{} = '{}'" if sys.platform == "win32" else "  export {}='{}'"
    return "\n".join(line.format(*setting) for setting in settings.items())


def run(args: Namespace) -> int:
    rules = [rule_of(words) for words in args.on]
    if args.window < 1:
        raise CourseError("--window must be at least 1.")
    if args.folder and args.folder.exists() and not args.folder.is_dir():
        raise CourseError(f"{args.folder} is a file, and --folder takes a folder.")
    endpoint = endpoint_from_environment()
    try:
        listener = listen(args.port)
    except (OSError, OverflowError) as error:
        raise CourseError(f"Cannot listen on port {args.port}; choose another with --port. {error}") from None
    with Site(listener, args.window, args.folder, endpoint) as site, suppress(KeyboardInterrupt):
        print(endpoint.announcement() if endpoint else "The mock model answers. Nothing leaves this machine.")
        for rule in rules:
            site.on(*rule)
        print(f"\nRun your program in a terminal with these settings:\n\n{_settings(site.url)}\n")
        print(f"Inspector: {site.page}  (Ctrl+C stops the server)", flush=True)
        while True:
            time.sleep(3600)
    return 0
