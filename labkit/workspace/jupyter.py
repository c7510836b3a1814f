"""JupyterLab's settings for a learner. They are written to a folder of their own, never to the user's."""

import glob
import json
import zlib
from pathlib import Path

from jinja2 import Template

from ..content import lesson_paths
from .backup import MAX_BYTES, NAME
from .writing import STATE_DIR, write_atomically

# Without an exchange nbgrader's panels only show errors, and `check` does the job of its Validate button.
_NBGRADER_PANELS = ("formgrader", "validate_assignment", "assignment_list", "course_list")
DOWNLOAD_LINK = "download-my-work"
SCREEN = "course_screen"  # In a request to run a cell, the key of the notebook as it is on the screen.
_EXTENSION = "agent-memory-course"
_DOWNLOAD_BUTTON = {"name": DOWNLOAD_LINK, "command": f"{_EXTENSION}:{DOWNLOAD_LINK}", "rank": 60}


def _write_extension(folder: Path) -> list[str]:
    """Returns where JupyterLab must look for it."""
    template = Template(Path(__file__).with_name("extension.js.j2").read_text("utf-8"))
    script = template.render(extension=_EXTENSION, link=DOWNLOAD_LINK, backup=NAME, screen=SCREEN).encode()
    # Browsers cache the script by its address.
    build = {"load": f"static/main.js?v={zlib.crc32(script)}", "extension": "./extension"}
    package = {"name": _EXTENSION, "version": "1.0.0", "jupyterlab": {"extension": True, "_build": build}}
    write_atomically(folder / _EXTENSION / "static" / "main.js", script)
    write_atomically(folder / _EXTENSION / "package.json", json.dumps(package).encode())
    return sorted({str(folder), glob.escape(str(folder))})  # It reads these both as paths and as patterns.


def write_settings(workspace: Path) -> Path:
    """Returns a folder for JUPYTER_CONFIG_PATH."""
    folder = workspace / STATE_DIR / "jupyter"
    extensions = {f"nbgrader.server_extensions.{panel}": False for panel in _NBGRADER_PANELS}
    extensions |= {"jupyter_lsp": False, "labkit.workspace.download": True, "labkit.workspace.hangup": True}
    files = {
        "jupyter_server_config.json": {
            "ServerApp": {
                "jpserver_extensions": extensions,
                # "Restore my work" uploads a backup as one message. A zip file's index takes room too.
                "tornado_settings": {"websocket_max_message_size": MAX_BYTES * 11 // 10},
            },
            "LabApp": {
                "extra_labextensions_path": _write_extension(folder.resolve() / "labextensions"),
                "extension_manager": "readonly",
                "news_url": None,
                "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            },
            # Ends the kernels of a browser window that was closed.
            "MappingKernelManager": {"cull_idle_timeout": 300, "cull_interval": 60, "cull_connected": False},
        },
        "labconfig/page_config.json": {
            "disabledExtensions": {
                "@jupyter/nbgrader": True,
                "@jupyterlab/apputils-extension:announcements": True,
            },
        },
        "labconfig/default_setting_overrides.json": {
            "@jupyterlab/notebook-extension:tracker": {
                "kernelShutdown": True,
                "codeCellConfig": {"lineNumbers": False, "lineWrap": True},
            },
            "@jupyterlab/notebook-extension:panel": {"toolbar": [_DOWNLOAD_BUTTON]},
            "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
        },
    }
    for name, settings in files.items():
        write_atomically(folder / name, json.dumps(settings, indent=1).encode())
    return folder


def first_page() -> str:
    return f"/lab/tree/notebooks/{lesson_paths()[0].name}"
