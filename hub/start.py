"""Brings a user's folder up to date, then becomes their server. It runs as that user, in their environment."""

import os
import shutil
import sys
from pathlib import Path

from labkit.content import lab_names, solution_path
from labkit.workspace.jupyter import first_page, write_settings
from labkit.workspace.layout import lay_out
from labkit.workspace.writing import write_atomically

HUB = Path(__file__).parent
ENVIRONMENT = Path(sys.prefix)
ROLE = ENVIRONMENT.name


def lay_out_lessons(workspace: Path) -> None:
    """Labs come through the exchange, and nbgrader takes a lab whose folder exists for fetched."""
    lay_out(workspace, labs=())
    (workspace / "labs").mkdir(exist_ok=True)


def lay_out_course(workspace: Path) -> None:
    """Adds what nbgrader needs, and replaces none of it."""
    from labkit.classroom.gradebook.clean_notebooks import serialised, variant

    lay_out(workspace)
    framework = (HUB / "framework").read_text("utf-8").strip() or None
    for name in lab_names():
        if not (source := workspace / "source" / name / f"{name}.ipynb").exists():
            write_atomically(source, serialised(variant(solution_path(name), framework)))
    if not (config := workspace / "nbgrader_config.py").exists():
        shutil.copyfile(HUB / "instructor/course_config.py", config)


def main() -> None:
    # A private home hides everything in it. Files must be readable once nbgrader copies them to the exchange.
    Path.home().chmod(0o700)
    os.umask(0o022)
    workspace = Path.home() / "agent-memory"
    (lay_out_course if ROLE == "instructor" else lay_out_lessons)(workspace)
    os.chdir(workspace)
    os.environ.update(
        PATH=f"{ENVIRONMENT}/bin:/usr/local/bin:/usr/bin:/bin",
        JUPYTER_CONFIG_PATH=f"{HUB / ROLE}:{HUB}:{write_settings(workspace)}",
        JUPYTER_PREFER_ENV_PATH="1",
        JUPYTER_RUNTIME_DIR=str(Path.home() / ".jupyter/run"),  # A socket's path must be short.
        JUPYTERHUB_DEFAULT_URL=first_page(),
        PYTHONUTF8="1",
    )
    server = f"{ENVIRONMENT}/bin/jupyterhub-singleuser"
    os.execv(server, [server, *sys.argv[1:]])


if __name__ == "__main__":
    main()
