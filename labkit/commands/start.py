"""`course start`"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..workspace.jupyter import first_page, write_settings
from ..workspace.layout import DEFAULT_FOLDER, lay_out

_OURS = ("-h", "--help", "--no-launch")
_JUPYTER_FLAGS = ("--no-browser", "--allow-root", "--debug", "-y")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="default: work"
    )
    parser.add_argument("--no-launch", action="store_true", help="lay the course out, and stop")
    parser.epilog = "Other options, such as --port 8899 or --no-browser, go to JupyterLab."


def split(parser: ArgumentParser, words: list[str]) -> tuple[Namespace, list[str]]:
    """Our arguments and JupyterLab's. argparse alone would take the 8899 of `--port 8899` for DIR."""
    ours: list[str] = []
    theirs: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = before.startswith("-") and "=" not in before and before not in _OURS + _JUPYTER_FLAGS
        (ours if word in _OURS or not word.startswith("-") and not is_value else theirs).append(word)
    return parser.parse_args(ours), theirs


def run(args: Namespace, jupyter_options: list[str]) -> int:
    workspace = args.folder.resolve()
    for name in lay_out(workspace):
        print(f"Kept your {name}. There is a newer version: rename yours and start again to get it.")
    settings = write_settings(workspace)
    print(f"Your copy of the course is in {args.folder}.", flush=True)
    if args.no_launch:
        return 0
    defaults = {"--LabApp.default_url": first_page(), "--ServerApp.root_dir": str(workspace)}
    given = {option.partition("=")[0] for option in jupyter_options}
    command = [sys.executable, "-m", "jupyterlab", *jupyter_options]
    command += [f"{name}={value}" for name, value in defaults.items() if name not in given]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in given:  # As in a container.
        command.append("--allow-root")
    env = os.environ | {
        "JUPYTER_CONFIG_PATH": os.pathsep.join(
            filter(None, [str(settings), os.getenv("JUPYTER_CONFIG_PATH")])
        ),
        "JUPYTER_PREFER_ENV_PATH": "1",  # This environment's kernel, not one that the user installed.
        "JUPYTERLAB_WORKSPACES_DIR": str(settings / "workspaces"),
        "PYTHONUTF8": "1",
    }
    if sys.platform == "win32":
        return subprocess.call(command, env=env)
    os.execve(sys.executable, command, env)
