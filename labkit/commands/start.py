"""`course start`"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..workspace.jupyter import first_page, write_settings
from ..workspace.layout import DEFAULT_FOLDER, FRAMEWORKS, choose_framework, chosen_framework, lay_out

_OURS = ("-h", "--help", "--no-launch")
_JUPYTER_FLAGS = ("--no-browser", "--allow-root", "--debug", "-y")
_ROOT_OPTIONS = {"--ServerApp.root_dir", "--notebook-dir", "--FileContentsManager.root_dir"}
# A setting on a subclass beats one on its base, even from the command line.
_FOLDER_OWNERS = ("ServerApp", "FileContentsManager", "AsyncLargeFileManager")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="default: work"
    )
    parser.add_argument("--no-launch", action="store_true", help="lay the course out, and stop")
    parser.add_argument(
        "--framework", choices=FRAMEWORKS, help="only its exercises; name the other later to add it"
    )
    parser.epilog = "Other options, such as --port 8899 or --no-browser, go to JupyterLab."


def split(parser: ArgumentParser, words: list[str]) -> tuple[Namespace, list[str]]:
    """Our arguments and JupyterLab's. argparse alone would take the 8899 of `--port 8899` for DIR."""
    ours: list[str] = []
    theirs: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = before.startswith("-") and "=" not in before and before not in _OURS + _JUPYTER_FLAGS
        is_ours = word in _OURS or "--framework" in (before, word.partition("=")[0])
        (ours if is_ours or not word.startswith("-") and not is_value else theirs).append(word)
    return parser.parse_args(ours), theirs


def run(args: Namespace, jupyter_options: list[str]) -> int:
    workspace = args.folder.resolve()
    if args.framework:
        choose_framework(workspace, args.framework)
    for news in lay_out(workspace):
        print(news)
    settings = write_settings(workspace)
    only = f", with the labs for {framework}" if (framework := chosen_framework(workspace)) else ""
    print(f"Your copy of the course is in {args.folder}{only}.", flush=True)
    if args.no_launch:
        return 0
    defaults = {"--LabApp.default_url": first_page()}
    given = {option.partition("=")[0] for option in jupyter_options}
    if not given & _ROOT_OPTIONS:  # The learner's own Jupyter settings may name other folders.
        names = (f"--{owner}.{key}" for owner in _FOLDER_OWNERS for key in ("root_dir", "preferred_dir"))
        defaults |= dict.fromkeys(names, str(workspace))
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
